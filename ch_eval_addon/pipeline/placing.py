"""The alignment stage for one candidate, and what the user's files and the method's record say of its cameras."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..alignment.given import read_centres, read_matrix
from ..alignment.policy import IN_PLACE, Aligner, placed_by_method, unmoved
from ..alignment.shape import Shape
from ..alignment.similarity import separation
from ..arrays import transform_points
from ..errors import InputError
from ..results import Alignment
from ..surface.index import Index
from ..views.cameras import Camera
from .context import Context
from .models import Model


def _made_here(context: Context, model: Model) -> dict[str, Any] | None:
    """The record of the method that made the model, if it was made from views of this reference."""
    record = model.generation
    return record if record and record["reference"] == context.reference.surface.fingerprint else None


def input_cameras(context: Context, model: Model) -> list[Camera]:
    if record := _made_here(context, model):
        return list(map(Camera.from_json, record["cameras"]))
    train = {camera.name: camera for camera in context.rig["train"]}
    names = [Path(name.strip()).stem for name in context.settings.input_views.split(",") if name.strip()]
    if names == ["all"]:
        return list(train.values())
    for name in set(names) - train.keys():
        raise InputError(f"input-views names {name!r}, which is not a training view such as {next(iter(train), '')}")
    return [train[name] for name in names]


def given_pose(context: Context) -> Any:
    """What the user's matrix or camera files say."""
    settings = context.settings
    files = [file for file in (settings.cameras, settings.reference_cameras) if file]
    centres = [{name: centre.tolist() for name, centre in read_centres(Path(file)).items()} for file in files]
    return centres, read_matrix(Path(settings.matrix)).tolist() if settings.matrix else None


def known_place(context: Context, model: Model) -> Alignment | None:
    """The alignment of a model that needs no fit."""
    settings, record = context.settings, _made_here(context, model)
    if settings.align == "none":
        return unmoved("none")
    if record and record["in_camera_frame"] and settings.align == "auto" and not (settings.matrix or settings.cameras):
        return placed_by_method(record["placed_by"]) if record.get("placed_by") else unmoved("camera_frame")
    return None


def fitted(context: Context, model: Model) -> Alignment:
    settings = context.settings
    candidate = Shape(Index(model.surface), settings.seed)

    def onto(reference: Shape) -> Alignment:
        return Aligner(reference, candidate, settings).align(
            {camera.name.casefold(): camera.position for camera in context.cameras},
            generated=model.generation is not None,
            y_up=model.source.path.suffix.lower() in (".glb", ".gltf"),
        )

    found = onto(context.whole.shape)
    if context.part is context.whole:
        return found
    places, diagonal = context.part.shape.spots.points, context.part.surface.diagonal
    if found.fitted:
        shift = np.array(found.fitted["matrix"]) @ np.linalg.inv(found.matrix)
        if separation(shift, np.eye(4), places) < IN_PLACE * diagonal:
            return found

    def misfit(alignment: Alignment) -> tuple[bool, float]:
        gaps = candidate.index.nearest(transform_points(np.linalg.inv(alignment.matrix), places))[1]
        return alignment.status == "failed", float(gaps.mean()) * alignment.scale

    # The candidate may show what was cropped away, as a survey does the ground, or only what is left.
    return min(found, onto(context.part.shape), key=misfit)


def moved(model: Model, matrix: list[list[float]]) -> Model:
    return replace(model, surface=model.surface.transformed(np.array(matrix)))
