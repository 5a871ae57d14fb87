"""Any other generator, as a list of arguments with placeholders."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ...jobs import module_command
from ...request import safe_name
from ...settings import Settings
from .. import gpu
from ..programs import fingerprint
from ..task import Task, modes, views_for
from .template import MANY, parse, placeholders

if TYPE_CHECKING:
    from ...views.cameras import Camera


def _modes(settings: Settings, arguments: list[str]) -> list[str]:
    used = placeholders(arguments)
    if "image" in used and not used & (MANY - {"cameras"}):
        return modes(settings, ["single"], "the command takes one {image}, and neither {images} nor {image_dir}")
    return modes(settings, ["multi", "single"])


def check(settings: Settings) -> None:
    _modes(settings, parse(settings.command))


def plan(settings: Settings, views: list[Camera]) -> list[Task]:
    arguments = parse(settings.command)
    card = gpu.device(settings.gpu) if "gpu" in placeholders(arguments) else None
    options = {"arguments": arguments, "seed": settings.seed, "format": settings.mesh_format, "gpu": card}
    files = {Path(text) for argument in arguments for text in (argument, argument.partition("=")[2])}
    name = safe_name(settings.generator.strip() or "command")
    return [
        Task(
            f"{name}-{mode}",
            module_command(sys.executable, "methods.command.worker"),
            views_for(mode, views, settings),
            options | {"mode": mode},
            identity=fingerprint(files),
            gpu=card,
        )
        for mode in _modes(settings, arguments)
    ]
