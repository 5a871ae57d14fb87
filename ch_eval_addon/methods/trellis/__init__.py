"""TRELLIS, from one view or many. It runs in the user's own install, through `worker`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...doctor import Finding
from ...settings import Settings
from ..task import Task, modes, views_for
from .install import TRELLIS, Install

if TYPE_CHECKING:
    from ...views.cameras import Camera


def check(settings: Settings) -> None:
    Install.of(TRELLIS, settings).check()


def examine(settings: Settings) -> list[Finding]:
    return Install.of(TRELLIS, settings).examine()


def plan(settings: Settings, views: list[Camera]) -> list[Task]:
    install = Install.of(TRELLIS, settings)
    sampling = {"steps": settings.steps, "cfg": settings.cfg}
    many = {"fusion": settings.fusion, "use_all_views": settings.use_all_views}
    return [
        install.task(mode, views_for(mode, views, settings), sampling | (many if mode == "multi" else {}))
        for mode in modes(settings, ["multi", "single"])
    ]
