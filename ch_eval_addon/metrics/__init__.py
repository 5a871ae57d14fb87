"""Every score's name, unit, direction and definition, and the module that computes it.

A geometry module has `measure(deviations) -> dict`. An image module has `measure(view) -> list[dict]`, with one
dict for each candidate in the view. A value is a number, or `Missing` with the reason.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Missing:
    reason: str


@dataclass(frozen=True)
class Score:
    key: str
    label: str
    unit: str  # "length", "area", "share", "dB", "points" or ""
    better: str  # "higher", "lower" or "zero"
    definition: str
    headline: bool = False  # shown in the short tables


def _each_way(key: str, label: str, what: str) -> list[Score]:
    return [
        Score(
            f"{key}_to_{end}", f"{label}, {start} to {end}", "length", "lower", f"{what} from the {start} to the {end}."
        )
        for start, end in (("candidate", "reference"), ("reference", "candidate"))
    ]


def _masked(score: Score, where: str) -> Score:
    definition = f"As {score.label}, but only {where}."
    return Score(f"{score.key}_masked", f"{score.label}, masked", score.unit, score.better, definition, True)


def _masked_too(score: Score) -> list[Score]:
    return [_masked(score, "where either picture shows its object"), replace(score, headline=True)]


def _of_each_picture(score: Score) -> list[Score]:
    """A score that needs no reference, masked and whole, each with the reference's own value beside it."""
    definition = "The same of the reference's pictures, which is what a perfect copy would get."
    return [
        each
        for form in (_masked(score, "inside the object"), score)
        for each in (
            form,
            replace(form, key=f"reference_{form.key}", label=f"{form.label}, reference", definition=definition),
        )
    ]


# fmt: off
GEOMETRY = {
    "distances": [
        Score("f_score", "F-score", "share", "higher",
              "Harmonic mean of precision and recall; 0 when both are 0.", True),
        Score("precision", "Precision", "share", "higher",
              "Share of the candidate's area that is nearer to the reference than the tolerance.", True),
        Score("recall", "Recall", "share", "higher",
              "Share of the reference's area that is nearer to the candidate than the tolerance.", True),
        Score("chamfer", "Chamfer", "length", "lower", "The mean distances of the two directions, added.", True),
        Score("chamfer_squared", "Chamfer, squared", "area", "lower",
              "The mean squared distances of the two directions, added."),
        Score("hausdorff", "Hausdorff", "length", "lower", "The largest distance in either direction.", True),
        Score("rms", "RMS", "length", "lower",
              "Root of the mean squared distance, the two directions weighing the same.", True),
        Score("median", "Median", "length", "lower", "Median distance, the two directions weighing the same."),
        Score("p68", "68th percentile", "length", "lower", "As the median, for 68% of the area."),
        Score("p95", "95th percentile", "length", "lower", "As the median, for 95% of the area."),
        Score("bias", "Bias", "length", "zero",
              "Mean signed distance from the candidate to the reference, by area; positive is outside.", True),
        Score("sd", "SD", "length", "lower", "Standard deviation of that signed distance.", True),
        Score("signed_mean", "Signed mean, vertices", "length", "zero",
              "Mean signed distance of the candidate's welded vertices, as CloudCompare's C2M gives it.", True),
        Score("signed_std", "Signed SD, vertices", "length", "lower",
              "Standard deviation of those vertices' signed distances.", True),
        Score("cloud_bias", "Bias at the cloud's points", "length", "zero",
              "Mean signed distance between each point of a cloud and the candidate; positive is outside.", True),
        Score("cloud_sd", "SD at the cloud's points", "length", "lower",
              "Standard deviation of those points' signed distances.", True),
        Score("normal_consistency", "Normal consistency", "", "higher",
              "Mean absolute cosine between a face and the nearest face of the other surface, both directions."),
        *_each_way("mean", "Mean", "Mean distance"),
        *_each_way("rms", "RMS", "Root of the mean squared distance"),
        *_each_way("hausdorff", "Hausdorff", "Largest distance"),
        *_each_way("median", "Median", "Median distance"),
        *_each_way("p68", "68th percentile", "68th percentile of the distance"),
        *_each_way("p95", "95th percentile", "95th percentile of the distance"),
    ],
    "point_sets": [
        Score("chamfer_points", "Chamfer, point to point", "length", "lower",
              "Chamfer between random samples of the two surfaces. Above 0 even for a copy."),
        Score("chamfer_squared_points", "Chamfer, squared, point to point", "area", "lower",
              "Squared Chamfer between the same samples, as PyTorch3D's chamfer_distance gives it."),
        Score("f_score_points", "F-score, point to point", "share", "higher", "F-score between the same samples."),
    ],
}
IMAGE = {
    "pixels": [
        *_masked_too(Score("psnr", "PSNR", "dB", "higher",
                           "-10 log10 of the mean squared error of sRGB values from 0 to 1, per view.")),
        *_masked_too(Score("ssim", "SSIM", "", "higher",
                           "Structural similarity over RGB: 11x11 Gaussian window, sigma 1.5, border kept.")),
        Score("mask_iou", "Mask IoU", "", "higher", "Intersection over union of the two silhouettes.", True),
    ],
    "lpips": _masked_too(Score("lpips", "LPIPS", "", "lower",
                               "Learned perceptual distance, version 0.1, at the view's full size.")),
    "naturalness": [
        *_of_each_picture(Score("niqe", "NIQE", "points", "lower",
                                "Distance from the statistics of pristine photographs, by LIVE's released model.")),
        *_of_each_picture(Score("brisque", "BRISQUE", "points", "lower",
                                "Distortion as people would rate it, by LIVE's released model; not clamped.")),
    ],
}
# fmt: on
SCORES = {
    "geometry": [score for scores in GEOMETRY.values() for score in scores],
    # An empty backdrop sways the whole-frame scores, so the masked ones lead.
    "image": sorted((s for scores in IMAGE.values() for s in scores), key=lambda s: "mask" not in s.key),
}


def measurers(family: dict[str, list[Score]]) -> list[Callable[..., Any]]:
    return [importlib.import_module(f".{module}", __name__).measure for module in family]


def recorded(values: dict[str, Any]) -> dict[str, Any]:
    """For JSON: each missing score becomes null, with its reason under "reasons"."""
    reasons = {key: value.reason for key, value in values.items() if isinstance(value, Missing)}
    return {key: None if key in reasons else value for key, value in values.items()} | {"reasons": reasons}
