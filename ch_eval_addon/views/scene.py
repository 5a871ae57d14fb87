"""The scene look: Cycles or EEVEE in a background Blender, with the user's lights and materials."""

import importlib.util
import shutil
import sys
from pathlib import Path
from typing import Any

from ..arrays import Array
from ..errors import InputError
from ..jobs import PACKAGE, Job, module_command
from ..progress import Progress
from ..settings import Settings
from ..store import file_hash
from ..surface.bundle import write_bundle
from ..surface.model import Surface
from ..surface.textures import with_portable_textures
from .cameras import Camera

_WORKER = "blender.scene_worker"


def command(settings: Settings) -> list[str]:
    if settings.scene and not Path(settings.scene).is_file():
        raise InputError(f"{settings.scene}: no such file")
    program = shutil.which(settings.blender or "blender")
    if not program and not settings.blender and importlib.util.find_spec("bpy"):
        program = sys.executable
    if not program:
        where = f"{settings.blender} is not a program" if settings.blender else "there is none on the PATH"
        raise InputError(f"The scene look needs Blender, and {where}. Name it with --blender")
    if Path(program).name.lower().startswith("python"):
        return module_command(program, _WORKER)
    options = ["--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", "1"]
    return [program, *options, "--python", str(PACKAGE / "launch.py"), "--", _WORKER]


def identity(settings: Settings, blend: str) -> Any:
    """What the pictures depend on, beside the model and the cameras."""
    source = settings.scene or blend
    return settings.renderer, settings.samples, command(settings)[0], file_hash(Path(source)) if source else None


def render(
    surface: Surface,
    objects: tuple[str, ...],
    matrix: Array,
    targets: dict[Path, Camera],
    settings: Settings,
    blend: str,
    *,
    folder: Path,
    log: Path,
    progress: Progress,
) -> None:
    """Render `objects` of the file `blend` as they are, or else `surface`, moved by `matrix`."""
    write_bundle(folder / "model.npz", with_portable_textures(surface))
    request = {
        "blend": str(Path(settings.scene or blend).absolute()) if settings.scene or blend else "",
        "objects": () if settings.scene else objects,
        "matrix": matrix.tolist(),
        "renderer": settings.renderer,
        "samples": settings.samples,
        "views": {str(path): camera.to_json() for path, camera in targets.items()},
    }
    Job("Blender", command(settings), folder, request, log=log).wait(progress)
