"""The geometry stage for one candidate: align it, measure it, and write its maps."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..alignment.policy import frames_differ
from ..arrays import fingerprint
from ..maps import ALIGNED
from ..metrics.cloud import GAPS, CloudGaps
from ..metrics.deviations import Deviations
from ..metrics.geometry import deviations_of, evidence, f_curve, geometry_scores, visible_scores
from ..results import Alignment
from ..surface.bundle import write_bundle
from ..surface.exposure import orientation
from ..surface.index import Index
from ..surface.model import Surface
from ..surface.textures import with_portable_textures
from ..views.cameras import Camera
from .context import Context
from .cropping import left_out
from .mapping import cloud_maps, surface_maps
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


def _deviations(context: Context, whole: Surface, part: Surface) -> Deviations:
    settings = context.settings
    return deviations_of(
        context.part.index, context.whole.facing, Index(part), tolerance=context.tolerance, points=settings.points,
        seed=settings.seed, wholes=(context.whole.index, Index(whole)) if context.crop else None,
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
        more = _against_cloud(context, whole.surface, surface, folder)
        return found | more | {"warnings": found.get("warnings", []) + more["warnings"]}
    if alignment.fitted:
        fit = moved(model, alignment.fitted["matrix"])
        best = geometry_scores(_deviations(context, fit.surface, context.cropped(fit).surface))
        found["alignment"] = vars(replace(alignment, fitted=alignment.fitted | {"geometry": best}))
    deviations = _deviations(context, whole.surface, surface)
    seen = evidence(deviations, cameras) if cameras else None
    return found | {
        "geometry": geometry_scores(deviations),
        "geometry_visible": visible_scores(deviations),
        "evidence": seen.scores if seen else None,
        "curve": f_curve(deviations),
        "maps": surface_maps(context, deviations, seen.seen_vertices if seen else None, folder),
    }


def _against_cloud(context: Context, whole: Surface, surface: Surface, folder: Path) -> dict[str, Any]:
    assert context.whole.points is not None
    index, cloud = Index(surface), context.part.surface
    target = index if surface is whole else Index(whole)
    facing = orientation(target)
    spots = index.sample(context.settings.points, np.random.default_rng(context.settings.seed))
    gaps = CloudGaps.measure(spots.points, cloud.vertices, context.whole.points, target, facing, context.tolerance)
    return {
        "geometry": gaps.scores(cloud, cropped=bool(context.crop)),
        "curve": gaps.curve(cloud.diagonal),
        "maps": cloud_maps(context, spots, index.vertex_spots(), facing.outward, np.abs(gaps.back), folder),
        "warnings": [] if gaps.resolved else [f"There is no precision, F-score or verdict: {GAPS}."],
    }
