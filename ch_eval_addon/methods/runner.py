"""Running one task of a method in its own process.

The worker gets a folder as its last argument, laid out as `jobs` describes, with copies of the task's training views
and nothing else of the reference:

    request.json             the task's options, and "images": the views' paths within the folder, in order
    transforms_train.json    their cameras
    train/*.png
    output/                  for the worker's files, all of which are kept

Its result names the file in `output/` to score as "mesh". It may add "views", the names of the images that it really
used; "details", which go into the results as they are; and "warnings".
"""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..jobs import Job
from ..progress import Progress
from ..settings import Settings
from ..views.cameras import Camera
from ..views.dataset import image_path, write_transforms


@dataclass(frozen=True)
class Task:
    name: str  # of the candidate that it makes
    command: Sequence[str]
    views: list[Camera]
    options: Mapping[str, Any]
    environment: Mapping[str, str] = field(default_factory=dict)
    identity: Any = None  # whatever else its result depends on; a change here or above runs it again


def first_views(views: list[Camera], settings: Settings) -> list[Camera]:
    """As many views as the `images` setting asks for. Every prefix of the training views covers the sphere."""
    return views[: settings.images or None]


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
    return Job(task.name, task.command, folder, request, log=log, environment=task.environment).wait(progress, timeout)
