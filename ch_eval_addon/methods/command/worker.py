"""Runs the user's command, and finds the mesh that it saved."""

import subprocess
from pathlib import Path
from typing import Any

from ...errors import EvaluationError, InputError
from ...jobs import serve
from ...progress import Progress
from .template import MANY, fill, placeholders


def _saved_mesh(wanted: Path, program: str) -> Path:
    """A program that is given only the folder names its own file."""
    if wanted.is_file():
        return wanted
    output = wanted.parent
    files = sorted(path for path in output.rglob("*") if path.is_file())
    meshes = [path for path in files if path.suffix.lower() == wanted.suffix]
    if len(meshes) != 1:
        left = ", ".join(path.relative_to(output).as_posix() for path in files[:8]) or "nothing"
        raise EvaluationError(
            f"{program} ended well, but saved {len(meshes) or 'no'} {wanted.suffix} files where one was expected "
            f"(it left {left}); check the command and mesh-format"
        )
    if meshes[0].parent != output:
        # The record of how a mesh was made lies in the output folder, and is looked for beside the mesh.
        inner = meshes[0].parent.rename(output.with_name("inner"))
        for path in inner.iterdir():
            path.replace(output / path.name)
    return output / meshes[0].name


def work(request: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    folder = folder.absolute()
    images = [str(folder / name) for name in request["images"]]
    wanted = folder / "output" / f"mesh.{request['format']}"
    values = {
        "image": images[0],
        "image_dir": folder / "train",
        "cameras": folder / "transforms_train.json",
        "output": wanted,
        "output_dir": wanted.parent,
        "seed": request["seed"],
        "gpu": request["gpu"],
    }
    arguments = fill(request["arguments"], images, {name: str(value) for name, value in values.items()})
    # The program's name is all that is shown or recorded: its arguments may hold a token.
    program = Path(arguments[0]).name
    progress(f"Running {program}", 0.0)
    try:
        code = subprocess.call(arguments)
    except OSError as error:
        raise InputError(f"{arguments[0]} could not be started: {error.strerror}") from None
    if code:
        raise SystemExit(code if code > 0 else 128 - code)
    used = placeholders(request["arguments"])
    details = {"program": program, "mode": request["mode"], **({"seed": request["seed"]} if "seed" in used else {})}
    views = [Path(image).stem for image in images] if used & {"image", *MANY} else []
    return {"mesh": _saved_mesh(wanted, program).name, "views": views, "details": details}


if __name__ == "__main__":
    serve(work)
