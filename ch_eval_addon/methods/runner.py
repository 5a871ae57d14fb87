"""Running one task of a method in its own process.

The worker gets a folder as its last argument, laid out as `jobs` describes, with copies of the task's training views
and nothing else of the reference:

    request.json             the task's options, and "images": the views' paths within the folder, in order
    transforms_train.json    their cameras
    train/*.png
    input/                   in a later stage, the output of the stage before it
    output/                  for the worker's files, all of which are kept

Its result names the file in `output/` to score as "mesh". It may add "views", the names of the images that it really
used; "details", which go into the results as they are; and "warnings". Before a last step that it can do without, it
may send such a result as a fallback, with "unless" saying what the step was for. A mesh that was moved to the
cameras' coordinates by estimated poses has that fit's record as "placed_by".
"""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import EvaluationError
from ..jobs import Job
from ..progress import Progress
from ..views.dataset import image_path, write_transforms
from . import gpu
from .task import Stage, Task


def run_stage(
    task: Task, stage: Stage, images: Mapping[str, Path], earlier: Path | None, folder: Path,
    *, log: Path, timeout: float, progress: Progress,
) -> dict[str, Any]:  # fmt: skip
    """`images` holds each training view's file by name. The worker's files end up in `folder / "output"`."""
    (folder / "train").mkdir()
    (folder / "output").mkdir()
    if earlier:
        shutil.copytree(earlier, folder / "input")
    paths = {camera.name: image_path(Path(), "train", camera) for camera in task.views if stage.reads_views}
    for name, path in paths.items():
        shutil.copyfile(images[name], folder / path)
    write_transforms(folder, "train", task.views, task.views)
    request = {**stage.options, "images": [path.as_posix() for path in paths.values()]}
    with gpu.turn(task.gpu, progress):
        job = Job(task.name, stage.command, folder, request, log=log, environment=task.environment)
        try:
            return job.wait(progress, timeout)
        except EvaluationError as error:
            message = str(error) if str(log) in str(error) else f"{error}; see {log}"
            if job.fallback is None:
                raise type(error)(message) from None
    warnings = [*job.fallback.get("warnings", []), f"{job.fallback['unless']}: {message}"]
    return job.fallback | {"warnings": warnings, "fell_back": True}
