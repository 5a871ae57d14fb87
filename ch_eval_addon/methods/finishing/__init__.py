"""The two stages that follow a reconstruction: decimation to a number of triangles, and texturing."""

import importlib.metadata
import sys
from dataclasses import replace

from ...errors import InputError
from ...jobs import module_command
from ...settings import Settings
from ..task import Stage, Task

TRIANGLES = 100_000
MEGAPIXELS = 16.0


def colmap_version() -> str:
    for name in ("pycolmap", "pycolmap-cuda12"):
        for found in importlib.metadata.distributions(name=name):
            return found.version
    raise InputError(
        f"Photogrammetry, decimation and texturing need pycolmap, which {sys.executable} lacks. Press Set up in the "
        "add-on, or install it with pip; on Linux and Windows it is published for x86-64 processors only"
    )


def finished(task: Task, settings: Settings) -> Task:
    """The task, whose worker must end with `handover.hand_over`, followed by both stages."""
    decimation, texturing = (
        module_command(sys.executable, f"methods.finishing.{name}") for name in ("decimation", "texturing")
    )
    stages = (
        Stage("decimation", decimation, {"triangles": settings.triangles or TRIANGLES}, reads_views=False),
        Stage("texturing", texturing, {"megapixels": settings.texture_megapixels or MEGAPIXELS}),
    )
    return replace(task, then=stages)
