"""The method stage: from the training views to candidate meshes, each with a record of how it was made."""

import json
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import EvaluationError, InputError
from ..methods import METHODS
from ..methods.runner import run_stage
from ..methods.task import Stage, Task
from ..request import Source
from ..store import file_hash
from ..surface.formats import read_mesh
from .context import Context
from .models import GENERATION, Model, load

_RESULT = "stage.json"


def planned(context: Context) -> list[Task]:
    """Needs the cameras but not their views, so a choice that they cannot meet is refused before any rendering."""
    return METHODS[context.settings.method].load().plan(context.settings, context.rig["train"])


def generate(context: Context, train: list[Path]) -> list[Model]:
    models = []
    for task in planned(context):
        folder = staged(context, task, train, len(task.stages))
        model, home = made_in(folder), context.store.root / "candidates" / task.name / "generated"
        models.append(replace(model, source=Source(home / model.source.path.relative_to(folder))))
    return models


def made_in(folder: Path) -> Model:
    """The mesh in the folder of a method's last stage."""
    return load(Source(folder / json.loads((folder / GENERATION).read_bytes())["mesh"]))


def staged(context: Context, task: Task, train: list[Path], count: int) -> Path:
    """See the first `count` stages done, and give the folder of the last of them.

    Each stage is keyed by its own options and all before it, so another texture size reconstructs nothing.
    """
    images = {camera.name: path for camera, path in zip(context.rig["train"], train, strict=True)}
    place, stages = f"candidates/{task.name}", task.stages
    views = [(camera.to_json(), file_hash(images[camera.name])) for camera in task.views]
    inputs: list[Any] = [context.settings.method, task.identity, views]
    entries = [*(f"{place}/{stage.name}" for stage in stages[:-1]), f"{place}/generated"]
    for entry in context.store.entries:
        if entry.startswith(f"{place}/") and context.store.facts(entry).get("stage") and entry not in entries:
            context.store.drop(entry)
    folder = None
    for stage, entry in zip(stages[:count], entries, strict=False):
        # The earlier record holds its mesh's hash, since another program's work may differ each time it is done.
        inputs += list(stage.command), dict(stage.options), folder and file_hash(folder / _RESULT)
        found = context.store.find(entry, context.key(inputs, task.revision()))
        folder = (found or _run(context, task, stage, images, folder, entry, inputs)) / entry
    assert folder is not None
    return folder


def _run(
    context: Context, task: Task, stage: Stage, images: dict[str, Path], earlier: Path | None, entry: str, inputs: Any
) -> Path:
    store, last = context.store, stage.name == task.stages[-1].name
    log = store.log(f"{task.name}-{stage.name}" if earlier else task.name)
    with store.scratch() as scratch:
        result = run_stage(
            task, stage, images, earlier, Path(scratch),
            log=log, timeout=context.settings.timeout, progress=context.progress,
        )  # fmt: skip
        output, revision = Path(scratch, "output"), task.revision()
        try:
            read_mesh(output / result["mesh"], f"The mesh from {task.name}")
        except InputError as error:
            raise EvaluationError(f"{error}; see {log}") from None
        if earlier:
            result = _after(json.loads((earlier / _RESULT).read_bytes()), result)
        sha256 = file_hash(output / result["mesh"])
        record = _record(context, task, result, sha256, revision) if last else result | {"sha256": sha256}
        (output / (GENERATION if last else _RESULT)).write_text(json.dumps(record, indent=1), encoding="utf-8")

        def keep(draft: Path) -> dict[str, Any]:
            (draft / entry).parent.mkdir(parents=True)
            output.rename(draft / entry)
            return {"stage": stage.name}

        # A fallback is never reused, so that the next run tries again for what was asked.
        return store.build(entry, uuid.uuid4().hex if result.get("fell_back") else context.key(inputs, revision), keep)


def _after(earlier: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    details = earlier.get("details", {}) | result.get("details", {})
    return earlier | result | {"details": details, "warnings": earlier.get("warnings", []) + result.get("warnings", [])}


def _record(context: Context, task: Task, result: dict[str, Any], sha256: str, revision: str | None) -> dict[str, Any]:
    method = METHODS[context.settings.method]
    used = result.get("views", [camera.name for camera in task.views])
    return {
        "name": task.name,
        "method": context.settings.method,
        "generative": method.generative,
        "in_camera_frame": method.in_camera_frame,
        "placed_by": result.get("placed_by"),
        "reference": context.reference.surface.fingerprint,
        "mesh": result["mesh"],
        "files": {result["mesh"]: sha256},  # The record would be untrue of another mesh in the folder.
        "views": used,
        "details": result.get("details", {}) | ({"model_revision": revision} if revision else {}),
        "warnings": result.get("warnings", []),
        "fell_back": result.get("fell_back", False),
        "cameras": [camera.to_json() for camera in task.views if camera.name in used],
    }
