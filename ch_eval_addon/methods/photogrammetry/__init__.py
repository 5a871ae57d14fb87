"""Photogrammetry on a CPU: Structure from Motion, depth maps, their fusion and a Poisson surface."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from ...errors import InputError
from ...jobs import module_command
from ...settings import Settings
from .. import finishing
from ..task import Task, modes, views_for

if TYPE_CHECKING:
    from ...views.cameras import Camera

FEWEST = 3
_TOO_FEW = f"photogrammetry needs at least {FEWEST} training views"


def check(settings: Settings) -> None:
    modes(settings, ["multi"], _TOO_FEW)
    finishing.colmap_version()


def enough_views(settings: Settings, views: list[Camera]) -> list[Camera]:
    chosen = views_for("multi", views, settings)
    if len(chosen) < FEWEST:
        raise InputError(f"{_TOO_FEW.capitalize()}, and about 50 to go all round an object")
    return chosen


def plan(settings: Settings, views: list[Camera]) -> list[Task]:
    command = module_command(sys.executable, "methods.photogrammetry.worker")
    options = {"poses": settings.poses, "seed": settings.seed}
    task = Task("photogrammetry", command, enough_views(settings, views), options, finishing.colmap_version())
    return [finishing.finished(task, settings)]
