"""All image scores, view by view and as means over the views."""

from statistics import fmean
from typing import Any

from ..arrays import Array
from ..settings import BACKDROPS, Settings
from . import IMAGE, SCORES, Missing, measurers, recorded
from .naturalness import scores_of
from .pixels import IDENTICAL
from .view import NO_MASK, Picture, View

_BOTH_MASKS = ("psnr_masked", "ssim_masked", "lpips_masked", "mask_iou")


def score_view(reference: Array, candidates: list[Array], settings: Settings) -> list[dict[str, Any]]:
    """Each candidate's scores, from uint8 pictures in RGB or RGBA."""
    view = View.of(reference, candidates, settings)
    scores: list[dict[str, Any]] = [{} for _ in candidates]
    for measure in measurers(IMAGE):
        for own, found in zip(scores, measure(view), strict=True):
            own |= found
    for own, candidate in zip(scores, view.candidates, strict=True):
        if not (view.reference.has_mask and candidate.has_mask):
            own |= dict.fromkeys(_BOTH_MASKS, NO_MASK)
    return [recorded(own) for own in scores]


def score_alone(image: Array, settings: Settings) -> dict[str, Any]:
    absent = {score.key: Missing("there is no reference") for score in SCORES["image"]}
    return recorded(absent | scores_of(Picture.of(image, BACKDROPS[settings.backdrop])))


def mean_scores(views: list[dict[str, Any]]) -> dict[str, Any]:
    """Each score's mean over the views that have it. An identical view has no finite PSNR, and is counted apart."""
    means: dict[str, Any] = {}
    counts = {}
    for score in SCORES["image"]:
        values = [view[score.key] for view in views if view[score.key] is not None]
        means[score.key] = fmean(values) if values else Missing(views[0]["reasons"][score.key])
        counts[score.key] = len(values)
    identical = sum(view["reasons"].get("psnr") == IDENTICAL.reason for view in views)
    return recorded(means) | {"identical_views": identical, "view_counts": counts}
