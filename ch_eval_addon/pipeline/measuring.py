"""The geometry stage for one candidate: align it, measure it, and write its maps."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..alignment.policy import frames_differ
from ..arrays import Array, fingerprint
from ..maps import ALIGNED, Mapped, map_file, subdivided, write_mapped
from ..metrics.cloud import CloudGaps
from ..metrics.deviations import Deviations
from ..metrics.geometry import deviations_of, evidence, f_curve, geometry_scores, quantiles, visible_scores
from ..palette import MAPS, round_up
from ..results import Alignment
from ..surface.bundle import write_bundle
from ..surface.cloud import Points
from ..surface.exposure import orientation
from ..surface.index import Index
from ..surface.model import Surface
from ..surface.textures import with_portable_textures
from ..views.cameras import Camera
from .context import Context
from .cropping import left_out
from .models import Model
from .placing import fitted, given_pose, input_cameras, known_place, moved

_GEOMETRY = "geometry.json"


def shape_of(surface: Surface) -> str:
    return fingerprint(surface.vertices, surface.faces)


def measured(context: Context, model: Model) -> tuple[dict[str, Any], Path]:
    """The candidate's alignment and geometry scores as JSON values, and the folder that holds its maps."""
    settings, place, cameras = context.settings, Path("candidates", model.name), input_cameras(context, model)
    known = known_place(context, model)
    key = context.key(
        # Only a fit looks at colour, so without one another texture is not measured again.
        (shape_of(model.surface), vars(known)) if known else (model.surface.fingerprint, model.generation),
        (context.reference.surface.metres_per_unit, model.surface.metres_per_unit),
        [camera.to_json() for camera in (*cameras, *(context.cameras if settings.cameras else ()))],
        (settings.align, given_pose(context), settings.seed, settings.points, settings.metrics == "image"),
        (context.tolerance, context.crop and context.crop.identity),
    )

    def build(folder: Path) -> None:
        (folder / place).mkdir(parents=True)
        context.progress(f"Aligning {model.name}", 0.0)
        alignment = known or fitted(context, model)
        context.finished("alignment")
        found: dict[str, Any] = {"alignment": vars(alignment), "warnings": []}
        if alignment.status != "failed":
            context.progress(f"Measuring {model.name}", 0.0)
            found |= _measure(context, model, alignment, cameras, folder / place)
        (folder / place / _GEOMETRY).write_text(json.dumps(found, allow_nan=False), encoding="utf-8")
        context.finished("geometry")

    folder = context.store.build(f"candidates/{model.name}/geometry", key, build) / place
    return json.loads((folder / _GEOMETRY).read_bytes()), folder


def write_aligned(context: Context, model: Model, matrix: list[list[float]]) -> Path:
    """The file that holds the candidate where it was measured, in its own colours."""
    file, units = Path("candidates", model.name, ALIGNED), context.reference.surface.metres_per_unit

    def build(folder: Path) -> None:
        (folder / file).parent.mkdir(parents=True)
        surface = context.cropped(moved(model, matrix)).surface
        write_bundle(folder / file, with_portable_textures(replace(surface, metres_per_unit=units)))

    key = context.key(model.surface.fingerprint, matrix, units, context.crop and context.crop.identity)
    return context.store.build(f"candidates/{model.name}/aligned", key, build) / file


def _deviations(context: Context, candidate: Surface) -> Deviations:
    settings = context.settings
    return deviations_of(
        context.part.index, context.whole.facing, Index(candidate),
        tolerance=context.tolerance, points=settings.points, seed=settings.seed,
    )  # fmt: skip


def _measure(
    context: Context, model: Model, alignment: Alignment, cameras: list[Camera], folder: Path
) -> dict[str, Any]:
    whole = moved(model, alignment.matrix)
    surface, found = context.cropped(whole).surface, dict[str, Any]()
    if context.crop:
        found["crop"] = left_out(whole.surface, surface)
    if alignment.method in ("none", "matrix") and frames_differ(context.part.surface.bounds, surface.bounds):
        found["warnings"] = [
            "The two models lie apart or differ greatly in size, so they seem to be in different frames or units, "
            "and the scores then say nothing about quality."
        ]
    if context.settings.metrics == "image":
        return found
    if context.part.points:
        return found | _against_cloud(context, context.part.points, whole.surface, surface, folder)
    if alignment.fitted:
        best = _deviations(context, context.cropped(moved(model, alignment.fitted["matrix"])).surface)
        found["alignment"] = vars(replace(alignment, fitted=alignment.fitted | {"geometry": geometry_scores(best)}))
    deviations = _deviations(context, surface)
    # What a crop leaves out still hides what lies behind it.
    screen = Index(whole.surface) if context.crop else deviations.to_candidate.target
    seen = evidence(deviations, cameras, screen) if cameras else None
    return found | {
        "geometry": geometry_scores(deviations),
        "geometry_visible": visible_scores(deviations, context.whole.index, screen),
        "evidence": seen.scores if seen else None,
        "curve": f_curve(deviations),
        "maps": _surface_maps(context, deviations, seen.seen_vertices if seen else None, folder),
    }


def _against_cloud(context: Context, points: Points, whole: Surface, surface: Surface, folder: Path) -> dict[str, Any]:
    settings, index = context.settings, Index(surface)
    facing = orientation(index if surface is whole else Index(whole))
    gaps = CloudGaps.measure(points, index, facing, count=settings.points, seed=settings.seed)
    spots = index.sample(min(settings.points, 20_000), np.random.default_rng(settings.seed))
    signed, at_vertices = (
        points.heights(places, facing.outward * normals)
        for places, normals in ((spots.points, spots.normals), (surface.vertices, index.vertex_spots().normals))
    )
    missing = np.abs(gaps.back)
    maps = {
        "invented": _mapped("invented", surface.vertices, surface.faces, at_vertices),
        "missing": _mapped("missing", points.facets.vertices, points.facets.faces, missing[points.chosen].repeat(3)),
    }
    return {
        "geometry": gaps.scores(context.tolerance),
        "curve": gaps.curve(),
        "maps": _write_maps(context, maps, signed, missing, folder),
    }


def _mapped(name: str, vertices: Array, faces: Array, values: Array, **more: Array) -> Mapped:
    return Mapped(vertices, faces, {MAPS[name].attribute: values, **more})


def _surface_maps(context: Context, deviations: Deviations, seen: Array | None, folder: Path) -> dict[str, Any]:
    forth, back, reference = deviations.to_reference, deviations.to_candidate, context.part.surface
    candidate, outward = back.target.surface, deviations.outward
    more = {} if seen is None else {MAPS["evidence"].attribute: seen}
    vertices, faces = subdivided(reference, 0.02 * reference.diagonal)
    added = back.target.nearest(vertices[len(reference.vertices) :])[1]
    maps = {
        "invented": _mapped("invented", candidate.vertices, candidate.faces, outward * forth.vertex_distances, **more),
        "missing": _mapped("missing", vertices, faces, np.concatenate([np.abs(back.vertex_distances), added])),
    }
    facts = _write_maps(context, maps, outward * forth.distances, np.abs(back.distances), folder)
    return facts | {"names": [*maps, *(["evidence"] if more else [])]}


def _write_maps(
    context: Context, maps: dict[str, Mapped], signed: Array, missing: Array, folder: Path
) -> dict[str, Any]:
    middle, most = np.maximum(*(np.quantile(sizes, [0.5, 0.9]) for sizes in (np.abs(signed), missing))).tolist()
    # A plinth or a hollow goes off the scale, rather than leaving the rest of the map blank.
    spread = min(most, max(8 * middle, context.tolerance))
    limit = round_up(max(spread, 1e-4 * context.part.surface.diagonal))
    for name, mapped in maps.items():
        write_mapped(map_file(folder, name), mapped, MAPS[name], limit)
    return {
        "limit": limit,
        "names": list(maps),
        "quantiles": {"invented": quantiles(signed), "missing": quantiles(missing)},
    }
