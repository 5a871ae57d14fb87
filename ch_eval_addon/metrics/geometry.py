"""All geometry scores of one aligned candidate."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Array
from ..surface.exposure import Orientation, visible
from ..surface.index import Index, Spots
from ..views.cameras import Camera
from . import GEOMETRY, SCORES, Missing, measurers, recorded
from .deviations import Deviations, OneWay
from .distances import f_score, within


def deviations_of(
    reference: Index, facing: Orientation, candidate: Index, *, tolerance: float, points: int, seed: int,
    wholes: tuple[Index, Index] | None = None,
) -> Deviations:  # fmt: skip
    """Parts that a crop left are measured to the `wholes`, so that no place loses its partner to the cut."""
    forth, back = np.random.default_rng(seed).spawn(2)
    targets = wholes or (reference, candidate)
    return Deviations(
        OneWay.measure(candidate, targets[0], points, forth, scatter=not wholes, facing=facing),
        OneWay.measure(reference, targets[1], points, back, scatter=not wholes),
        tolerance,
        facing.outward,
        facing.doubt,
    )


def geometry_scores(deviations: Deviations) -> dict[str, Any]:
    values: dict[str, Any] = {score.key: Missing("none of this surface can be seen") for score in SCORES["geometry"]}
    if len(deviations.to_reference.spots) and len(deviations.to_candidate.spots):
        for measure in measurers(GEOMETRY):
            values |= measure(deviations)
    return with_relative(values, deviations.to_candidate.spots.surface.diagonal)


def with_relative(values: dict[str, Any], diagonal: float) -> dict[str, Any]:
    """Each score in reference units, and under "relative" each length as a share of the reference's diagonal."""
    scores = recorded(values)
    divisors = {"length": diagonal, "area": diagonal**2}
    scores["relative"] = {
        score.key: None if scores[score.key] is None else scores[score.key] / divisors[score.unit]
        for score in SCORES["geometry"]
        if score.unit in divisors
    }
    return scores


def visible_scores(deviations: Deviations) -> dict[str, Any]:
    """The same scores, measured from the surface that can be seen from outside."""
    forth, back = deviations.to_reference, deviations.to_candidate
    shown = replace(
        deviations,
        to_reference=forth.only(partial(visible, back.target, outward=1.0), vertices=True),
        to_candidate=back.only(partial(visible, forth.target, outward=deviations.outward), vertices=False),
    )
    return geometry_scores(shown) | {
        "hidden_share": 1 - len(shown.to_reference.spots) / len(forth.spots),
        "reference_hidden_share": 1 - len(shown.to_candidate.spots) / len(back.spots),
    }


def f_curve(deviations: Deviations) -> dict[str, list[float]] | None:
    forth, back = deviations.to_reference, deviations.to_candidate
    return curve_of(forth.distances, back.distances, back.spots.surface.diagonal)


def curve_of(forth: Array, back: Array, diagonal: float, finest: float = 0.0) -> dict[str, list[float]] | None:
    """Precision, recall and F at tolerances from 0.01% to 10% of the diagonal, but for those below `finest`."""
    tolerances = diagonal * np.logspace(-4, -1, 61)
    tolerances = tolerances[tolerances >= finest]
    if len(tolerances) < 2:
        return None
    precision, recall = (
        (np.searchsorted(np.sort(np.abs(distances)), tolerances) / len(distances)).tolist()
        for distances in (forth, back)
    )
    scores = list(map(f_score, precision, recall))
    return {"tolerance": tolerances.tolist(), "precision": precision, "recall": recall, "f_score": scores}


def quantiles(distances: Array) -> list[float]:
    """The distances below which 0, 0.1, ... 100% of the area lies: enough to draw a histogram over any range."""
    return np.quantile(distances, np.linspace(0, 1, 1001)).tolist()


@dataclass(frozen=True)
class Evidence:
    seen_vertices: Array
    scores: dict[str, Any]


def seen_by(cameras: list[Camera], index: Index, spots: Spots) -> Array:
    """Whether each spot is in some camera's frame with no part of its own surface in between."""
    seen = np.zeros(len(spots), bool)
    for camera in cameras:
        asked = np.flatnonzero(~seen)
        asked = asked[camera.in_frame(spots.points[asked])]
        seen[asked] = index.clear(spots.points[asked], camera.position - spots.points[asked], end=1.0)
    return seen


def evidence(deviations: Deviations, cameras: list[Camera]) -> Evidence:
    """What the input views saw of the candidate, with the error of the seen and the guessed surface apart."""
    way, candidate = deviations.to_reference, deviations.to_candidate.target
    seen = seen_by(cameras, candidate, way.spots)

    def errors(sizes: Array) -> dict[str, float] | None:
        if not len(sizes):
            return None
        rms = float(np.sqrt(np.mean(sizes**2)))
        return {"mean": float(sizes.mean()), "rms": rms, "precision": within(sizes, deviations.tolerance)}

    scores = {
        "views": [camera.name for camera in cameras],
        "unseen_share": float(1 - seen.mean()),
        "seen": errors(np.abs(way.distances[seen])),
        "unseen": errors(np.abs(way.distances[~seen])),
    }
    return Evidence(seen_by(cameras, candidate, way.vertices), scores)
