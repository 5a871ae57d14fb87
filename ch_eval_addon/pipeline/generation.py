"""The method stage: from the training views to candidate meshes, each with a record of how it was made."""

import json
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import EvaluationError, InputError
from ..methods import METHODS
from ..methods.runner import run_task
from ..methods.task import Task
from ..request import Source
from ..store import file_hash
from ..surface.formats import read_surface
from .context import Context
from .models import GENERATION, Model, load


def planned(context: Context) -> list[Task]:
    """Needs the cameras but not their views, so a choice that they cannot meet is refused before any rendering."""
    return METHODS[context.settings.method].load().plan(context.settings, context.rig["train"])


def generate(context: Context, train: list[Path]) -> list[Model]:
    images = {camera.name: path for camera, path in zip(context.rig["train"], train, strict=True)}
    return [_made_by(context, task, images) for task in planned(context)]


def _made_by(context: Context, task: Task, images: dict[str, Path]) -> Model:
    settings, store, entry = context.settings, context.store, f"candidates/{task.name}/generated"
    views = [(camera.to_json(), file_hash(images[camera.name])) for camera in task.views]
    inputs = settings.method, list(task.command), dict(task.options), task.identity, views
    folder = store.find(entry, context.key(inputs, task.revision()))
    if folder is None:
        log = store.log(task.name)
        with store.scratch() as scratch:
            result = run_task(task, images, Path(scratch), log=log, timeout=settings.timeout, progress=context.progress)
            output, revision = Path(scratch, "output"), task.revision()
            try:
                read_surface(output / result["mesh"], f"The mesh from {task.name}")
            except InputError as error:
                raise EvaluationError(f"{error}; see {log}") from None
            record = _record(context, task, result, file_hash(output / result["mesh"]), revision)
            (output / GENERATION).write_text(json.dumps(record, indent=1), encoding="utf-8")

            def keep(draft: Path) -> None:
                (draft / entry).parent.mkdir(parents=True)
                output.rename(draft / entry)

            # A fallback is never reused, so that the next run tries again for what was asked.
            key = uuid.uuid4().hex if result.get("fell_back") else context.key(inputs, revision)
            folder = store.build(entry, key, keep)
    mesh = json.loads((folder / entry / GENERATION).read_bytes())["mesh"]
    return replace(load(Source(folder / entry / mesh)), source=Source(store.root / entry / mesh))


def _record(context: Context, task: Task, result: dict[str, Any], sha256: str, revision: str | None) -> dict[str, Any]:
    method = METHODS[context.settings.method]
    used = result.get("views", [camera.name for camera in task.views])
    return {
        "name": task.name,
        "method": context.settings.method,
        "generative": method.generative,
        "in_camera_frame": method.in_camera_frame,
        "reference": context.reference.surface.fingerprint,
        "mesh": result["mesh"],
        "files": {result["mesh"]: sha256},  # The record would be untrue of another mesh in the folder.
        "views": used,
        "details": result.get("details", {}) | ({"model_revision": revision} if revision else {}),
        "warnings": result.get("warnings", []),
        "cameras": [camera.to_json() for camera in task.views if camera.name in used],
    }
