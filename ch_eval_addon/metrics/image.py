"""All image scores, view by view and as means over the views."""

from statistics import fmean
from typing import Any

from ..arrays import Array
from ..settings import Settings
from . import IMAGE, SCORES, Missing, measurers, recorded
from .pixels import IDENTICAL
from .view import View


def score_view(reference: Array, candidates: list[Array], settings: Settings) -> list[dict[str, Any]]:
    """Each candidate's scores, from (height, width, 4) uint8 pictures."""
    view = View.of(reference, candidates, settings)
    scores: list[dict[str, Any]] = [{} for _ in candidates]
    for measure in measurers(IMAGE):
        for own, found in zip(scores, measure(view), strict=True):
            own |= found
    return [recorded(own) for own in scores]


def mean_scores(views: list[dict[str, Any]]) -> dict[str, Any]:
    """Each score's mean over the views that have it. An identical view has no finite PSNR, and is counted apart."""
    means: dict[str, Any] = {}
    for score in SCORES["image"]:
        values = [view[score.key] for view in views if view[score.key] is not None]
        means[score.key] = fmean(values) if values else Missing(views[0]["reasons"][score.key])
    identical = sum(view["reasons"].get("psnr") == IDENTICAL.reason for view in views)
    return recorded(means) | {"identical_views": identical}
