"""TRELLIS.2, which takes a single view. It shares TRELLIS's worker."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..doctor import Finding
from ..settings import Settings
from .task import Task, modes, views_for
from .trellis.install import TRELLIS2, Install

if TYPE_CHECKING:
    from ..views.cameras import Camera


def check(settings: Settings) -> None:
    modes(settings, ["single"], "TRELLIS.2 takes one view only")
    Install.of(TRELLIS2, settings).check()


def examine(settings: Settings) -> list[Finding]:
    return Install.of(TRELLIS2, settings).examine()


def plan(settings: Settings, views: list[Camera]) -> list[Task]:
    chosen = views_for("single", views, settings)
    return [Install.of(TRELLIS2, settings).task("single", chosen, {"pipeline": settings.trellis2_pipeline})]
