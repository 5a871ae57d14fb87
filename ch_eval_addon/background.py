"""Finding Blender, to run one of this package's modules in it without a window."""

import importlib.util
import os
import shutil
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from .errors import InputError
from .jobs import PACKAGE, module_command, serve
from .progress import Progress


def blender_command(named: str, module: str, purpose: str) -> list[str]:
    """`named` is the `blender` setting, and `purpose` what needs Blender, for the message if there is none."""
    program = shutil.which(named or "blender")
    if not program and not named and importlib.util.find_spec("bpy"):
        program = sys.executable
    if not program:
        where = f"{named} is not a program" if named else "there is none on the PATH"
        raise InputError(f"{purpose} needs Blender, and {where}. Name it with --blender")
    if Path(program).name.lower().startswith("python"):
        return module_command(program, module)
    options = ["--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", "1"]
    return [program, *options, "--python", str(PACKAGE / "launch.py"), "--", module]


def serve_in_blender(work: Callable[[dict[str, Any], Path, Progress], dict[str, Any]]) -> NoReturn:
    """As `serve`, with no tidying up at the end: the bpy module hangs there once it has met a scripted driver."""
    try:
        serve(work)
    except BaseException as error:
        traceback.print_exc()
        os._exit(error.code if isinstance(error, SystemExit) and isinstance(error.code, int) else 1)
    os._exit(0)
