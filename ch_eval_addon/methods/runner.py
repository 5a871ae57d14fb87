"""Running one task of a method in its own process.

The worker gets a folder as its last argument, laid out as `jobs` describes, with copies of the task's training views
and nothing else of the reference:

    request.json             the task's options, and "images": the views' paths within the folder, in order
    transforms_train.json    their cameras
    train/*.png
    output/                  for the worker's files, all of which are kept

Its result names the file in `output/` to score as "mesh". It may add "views", the names of the images that it really
used; "details", which go into the results as they are; and "warnings". Before a last step that it can do without, it
may send such a result as a fallback, with "unless" saying what the step was for.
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
from .task import Task


def run_task(
    task: Task, images: Mapping[str, Path], folder: Path, *, log: Path, timeout: float, progress: Progress
) -> dict[str, Any]:
    """`images` holds each training view's file by name. The worker's files end up in `folder / "output"`."""
    (folder / "train").mkdir()
    (folder / "output").mkdir()
    paths = [image_path(Path(), "train", camera) for camera in task.views]
    for camera, path in zip(task.views, paths, strict=True):
        shutil.copyfile(images[camera.name], folder / path)
    write_transforms(folder, "train", task.views, task.views)
    request = {**task.options, "images": [path.as_posix() for path in paths]}
    with gpu.turn(task.gpu, progress):
        job = Job(task.name, task.command, folder, request, log=log, environment=task.environment)
        try:
            return job.wait(progress, timeout)
        except EvaluationError as error:
            message = str(error) if str(log) in str(error) else f"{error}; see {log}"
            if job.fallback is None:
                raise type(error)(message) from None
    warnings = [*job.fallback.get("warnings", []), f"{job.fallback['unless']}: {message}"]
    return job.fallback | {"warnings": warnings, "fell_back": True}
