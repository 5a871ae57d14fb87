"""Reading in a process of its own, since a damaged file can make a compiled decoder crash, hang or eat memory."""

import importlib
import sys
import tempfile
from pathlib import Path
from typing import Any

from ...background import blender_command
from ...errors import EvaluationError, InputError
from ...jobs import Job, module_command, serve
from ...progress import Progress
from ..bundle import read_bundle, write_bundle
from ..limits import cap_memory
from ..model import Surface
from . import refusing

# What a reader may take: a fixed allowance, and more for each byte of the file.
SECONDS, SECONDS_PER_BYTE = 60, 10e-6
MEMORY, MEMORY_PER_BYTE = 3 * 2**30, 400
_SCENES = {".blend": 4, ".usd": 4, ".usda": 4}  # times the fixed allowance: a small scene can link to large files


def read_apart(path: Path, reader: str, size: int = 0) -> Surface:
    """Call `decode` of the module `reader`. `size` is that of any further files that hold its data."""
    return _run("its decoder", module_command(sys.executable, "surface.formats.apart"), path, size, 1, reader=reader)


def read_in_blender(path: Path, blender: str) -> Surface:
    command = blender_command(blender, "blender.import_worker", "reading this format")
    return _run("Blender", command, path, 0, _SCENES.get(path.suffix.lower(), 1))


def _run(name: str, command: list[str], path: Path, size: int, allowance: int, **request: Any) -> Surface:
    size += path.stat().st_size
    request |= {"path": str(path.absolute()), "memory": allowance * MEMORY + MEMORY_PER_BYTE * size}
    with tempfile.TemporaryDirectory(prefix="ch-eval-", ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary)
        # What a crash leaves behind goes with the folder.
        variables = {"OPENBLAS_NUM_THREADS": "1", "TMPDIR": temporary, "TEMP": temporary}
        job = Job(name, command, folder, request, log=folder / "log", environment=variables)
        try:
            job.wait(timeout=allowance * SECONDS + SECONDS_PER_BYTE * size)
        except InputError:
            raise
        except EvaluationError as error:
            cause = str(error).removesuffix(f"; see {job.log}")
            raise InputError(f"it cannot be read, and may be damaged: {cause}") from None
        return read_bundle(folder / "model.npz")


def work(request: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    cap_memory(request["memory"])
    path = Path(request["path"])
    with refusing(path):
        write_bundle(folder / "model.npz", importlib.import_module(f".{request['reader']}", __package__).decode(path))
    return {}


if __name__ == "__main__":
    serve(work)
