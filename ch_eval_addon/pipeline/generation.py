"""The method stage: from the training views to candidate meshes, each with a record of how it was made."""

import json
from dataclasses import replace
from pathlib import Path

from ..errors import EvaluationError, InputError
from ..methods import METHODS
from ..methods.runner import Task, run_task
from ..request import Source
from ..store import file_hash
from ..surface.formats import read_surface
from .context import Context
from .models import GENERATION, Model, load


def generate(context: Context, train: list[Path]) -> list[Model]:
    settings, cameras = context.settings, context.rig["train"]
    if settings.images > len(cameras):
        raise InputError(f"images is {settings.images}, but there are only {len(cameras)} training views")
    images = {camera.name: path for camera, path in zip(cameras, train, strict=True)}
    return [_made_by(context, task, images) for task in METHODS[settings.method].load().plan(settings, cameras)]


def _made_by(context: Context, task: Task, images: dict[str, Path]) -> Model:
    settings, store = context.settings, context.store
    method, entry = METHODS[settings.method], f"candidates/{task.name}/generated"

    def build(folder: Path) -> None:
        log = store.log(task.name)
        with store.scratch() as scratch:
            result = run_task(task, images, Path(scratch), log=log, timeout=settings.timeout, progress=context.progress)
            (folder / entry).parent.mkdir(parents=True)
            (Path(scratch) / "output").rename(folder / entry)
        try:
            read_surface(folder / entry / result["mesh"], f"The mesh from {task.name}")
        except InputError as error:
            raise EvaluationError(f"{error}; see {log}") from None
        record = {
            "name": task.name,
            "method": settings.method,
            "generative": method.generative,
            "in_camera_frame": method.in_camera_frame,
            "reference": context.reference.surface.fingerprint,
            "mesh": result["mesh"],
            "files": {path.name: file_hash(path) for path in sorted((folder / entry).iterdir()) if path.is_file()},
            "views": result.get("views", [camera.name for camera in task.views]),
            "details": result.get("details", {}),
            "warnings": result.get("warnings", []),
        }
        record["cameras"] = [camera.to_json() for camera in task.views if camera.name in record["views"]]
        (folder / entry / GENERATION).write_text(json.dumps(record, indent=1), encoding="utf-8")

    views = [(camera.to_json(), file_hash(images[camera.name])) for camera in task.views]
    key = context.key(settings.method, list(task.command), dict(task.options), task.identity, views)
    folder = store.build(entry, key, build) / entry
    mesh = json.loads((folder / GENERATION).read_bytes())["mesh"]
    return replace(load(Source(folder / mesh)), source=Source(store.root / entry / mesh))
