"""The visual hull: the largest shape that agrees with every training silhouette."""

import sys

from ...errors import InputError
from ...jobs import module_command
from ...settings import Settings
from ...views.cameras import Camera
from ..runner import Task, first_views


def check(settings: Settings) -> None:
    if (settings.images or settings.views - settings.test_views) < 2:
        raise InputError("A visual hull needs at least two training views")


def plan(settings: Settings, views: list[Camera]) -> list[Task]:
    command = module_command(sys.executable, "methods.hull.worker")
    return [Task("hull", command, first_views(views, settings), {"grid": settings.grid})]
