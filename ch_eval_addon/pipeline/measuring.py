"""The geometry stage for one candidate: align it, measure it, and write its maps."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..alignment.given import read_centres, read_matrix
from ..alignment.policy import Aligner, frames_differ, placed_by_method, unmoved
from ..alignment.shape import Shape
from ..arrays import Array
from ..errors import InputError
from ..maps import ALIGNED, Mapped, map_file, subdivided, write_mapped
from ..metrics.deviations import Deviations
from ..metrics.geometry import deviations_of, evidence, f_curve, geometry_scores, quantiles, visible_scores
from ..palette import MAPS, round_up
from ..results import Alignment
from ..surface.bundle import write_bundle
from ..surface.index import Index
from ..surface.model import Surface
from ..surface.textures import with_portable_textures
from ..views.cameras import Camera
from .context import Context
from .models import Model

_GEOMETRY = "geometry.json"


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


def measured(context: Context, model: Model) -> tuple[dict[str, Any], Path]:
    """The candidate's alignment and geometry scores as JSON values, and the folder that holds its maps."""
    settings, place, cameras = context.settings, Path("candidates", model.name), input_cameras(context, model)
    key = context.key(
        model.surface.fingerprint,
        model.generation,
        (context.reference.surface.metres_per_unit, model.surface.metres_per_unit),
        [camera.to_json() for camera in (*cameras, *(context.cameras if settings.cameras else ()))],
        (settings.align, given_pose(context), settings.seed, settings.points, settings.metrics == "image"),
        context.tolerance,
    )

    def build(folder: Path) -> None:
        (folder / place).mkdir(parents=True)
        context.progress(f"Aligning {model.name}", 0.0)
        alignment = _aligned(context, model)
        context.finished("alignment")
        found: dict[str, Any] = {"alignment": vars(alignment), "warnings": []}
        if alignment.status != "failed":
            context.progress(f"Measuring {model.name}", 0.0)
            found = _measure(context, model, alignment, cameras, folder / place)
        (folder / place / _GEOMETRY).write_text(json.dumps(found, allow_nan=False), encoding="utf-8")
        context.finished("geometry")

    folder = context.store.build(f"candidates/{model.name}/geometry", key, build) / place
    return json.loads((folder / _GEOMETRY).read_bytes()), folder


def _aligned(context: Context, model: Model) -> Alignment:
    settings, record = context.settings, _made_here(context, model)
    if settings.align == "none":
        return unmoved("none")
    if record and record["in_camera_frame"] and settings.align == "auto" and not (settings.matrix or settings.cameras):
        return placed_by_method(record["placed_by"]) if record.get("placed_by") else unmoved("camera_frame")
    return Aligner(context.shape, Shape(Index(model.surface), settings.seed), settings).align(
        {camera.name.casefold(): camera.position for camera in context.cameras},
        generated=model.generation is not None,
        y_up=model.source.path.suffix.lower() in (".glb", ".gltf"),
    )


def _deviations(context: Context, candidate: Surface) -> Deviations:
    settings = context.settings
    return deviations_of(
        context.index, context.facing, Index(candidate),
        tolerance=context.tolerance, points=settings.points, seed=settings.seed,
    )  # fmt: skip


def _measure(
    context: Context, model: Model, alignment: Alignment, cameras: list[Camera], folder: Path
) -> dict[str, Any]:
    surface, warnings = model.surface.transformed(np.array(alignment.matrix)), []
    if alignment.method in ("none", "matrix") and frames_differ(context.reference.surface.bounds, surface.bounds):
        warnings.append(
            "The two models lie apart or differ greatly in size, so they seem to be in different frames or units, "
            "and the scores then say nothing about quality."
        )
    if context.settings.metrics == "image":
        return {"alignment": vars(alignment), "warnings": warnings}
    if alignment.fitted:
        best = geometry_scores(_deviations(context, model.surface.transformed(np.array(alignment.fitted["matrix"]))))
        alignment = replace(alignment, fitted=alignment.fitted | {"geometry": best})
    deviations = _deviations(context, surface)
    seen = evidence(deviations, cameras) if cameras else None
    units = context.reference.surface.metres_per_unit
    write_bundle(folder / ALIGNED, with_portable_textures(replace(surface, metres_per_unit=units)))
    return {
        "alignment": vars(alignment),
        "geometry": geometry_scores(deviations),
        "geometry_visible": visible_scores(deviations),
        "evidence": seen.scores if seen else None,
        "curve": f_curve(deviations),
        "maps": _write_maps(context, deviations, seen.seen_vertices if seen else None, folder),
        "warnings": warnings,
    }


def _write_maps(context: Context, deviations: Deviations, seen: Array | None, folder: Path) -> dict[str, Any]:
    forth, back, reference = deviations.to_reference, deviations.to_candidate, context.reference.surface
    signed, missing = deviations.outward * forth.distances, np.abs(back.distances)
    middle, most = np.maximum(*(np.quantile(sizes, [0.5, 0.9]) for sizes in (np.abs(signed), missing))).tolist()
    # A plinth or a hollow goes off the scale, rather than leaving the rest of the map blank.
    spread = min(most, max(8 * middle, context.tolerance))
    limit = round_up(max(spread, 1e-4 * reference.diagonal))

    def write(name: str, vertices: Array, faces: Array, values: Array, more: dict[str, Array]) -> None:
        spec = MAPS[name]
        write_mapped(map_file(folder, name), Mapped(vertices, faces, {spec.attribute: values, **more}), spec, limit)

    candidate = back.target.surface
    more = {} if seen is None else {MAPS["evidence"].attribute: seen}
    write("invented", candidate.vertices, candidate.faces, deviations.outward * forth.vertex_distances, more)
    vertices, faces = subdivided(reference, 0.02 * reference.diagonal)
    added = back.target.nearest(vertices[len(reference.vertices) :])[1]
    write("missing", vertices, faces, np.concatenate([np.abs(back.vertex_distances), added]), {})
    return {
        "limit": limit,
        "names": ["invented", "missing", *(["evidence"] if more else [])],
        "quantiles": {"invented": quantiles(signed), "missing": quantiles(missing)},
    }
