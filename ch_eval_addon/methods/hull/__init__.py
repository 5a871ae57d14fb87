"""The visual hull: the largest shape that agrees with every training silhouette."""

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

_TOO_FEW = "a visual hull needs at least two training views"


def _is_finished(settings: Settings) -> bool:
    """A plain hull has vertex colours, which take a fraction of the time."""
    return bool(settings.triangles or settings.texture_megapixels)


def check(settings: Settings) -> None:
    modes(settings, ["multi"], _TOO_FEW)
    if _is_finished(settings):
        finishing.colmap_version()


def plan(settings: Settings, views: list[Camera]) -> list[Task]:
    chosen = views_for("multi", views, settings)
    if len(chosen) < 2:
        raise InputError(_TOO_FEW.capitalize())
    options = {"grid": settings.grid, "bare": _is_finished(settings)}
    task = Task("hull", module_command(sys.executable, "methods.hull.worker"), chosen, options)
    return [finishing.finished(task, settings) if options["bare"] else task]
