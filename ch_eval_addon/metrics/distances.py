"""Scores from exact point-to-surface distances, weighted by area."""

from typing import Any

import numpy as np

from ..arrays import Array
from . import Missing
from .deviations import Deviations


def f_score(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def within(distances: Array, tolerance: float) -> float:
    """Share of (n,) distances below the tolerance; one exactly at it is out, as in Mesh R-CNN."""
    return float(np.mean(np.abs(distances) < tolerance))


def spread(*directions: Array) -> dict[str, float]:
    """RMS and percentiles of unsigned distances, each direction weighing the same."""
    sizes = np.abs(np.concatenate(directions))
    weights = np.concatenate([np.full(len(one), 1 / (len(one) * len(directions))) for one in directions])
    order = np.argsort(sizes)
    middle, p68, p95 = sizes[order[np.searchsorted(np.cumsum(weights[order]), [0.5, 0.68, 0.95])]].tolist()
    return {"rms": float(np.sqrt(weights @ sizes**2)), "median": middle, "p68": p68, "p95": p95}


def measure(deviations: Deviations) -> dict[str, Any]:
    forth, back = deviations.to_reference, deviations.to_candidate
    scores: dict[str, Any] = dict.fromkeys(("cloud_bias", "cloud_sd"), Missing("the reference is not a point cloud"))
    for end, way in (("reference", forth), ("candidate", back)):
        sizes = np.abs(way.distances)
        one_way = {"mean": float(sizes.mean()), "hausdorff": way.largest(), **spread(sizes)}
        scores |= {f"{key}_to_{end}": value for key, value in one_way.items()}
    scores |= spread(forth.distances, back.distances)
    precision, recall = within(forth.distances, deviations.tolerance), within(back.distances, deviations.tolerance)
    scores |= {
        "precision": precision,
        "recall": recall,
        "f_score": f_score(precision, recall),
        "chamfer": scores["mean_to_reference"] + scores["mean_to_candidate"],
        "chamfer_squared": scores["rms_to_reference"] ** 2 + scores["rms_to_candidate"] ** 2,
        "hausdorff": max(scores["hausdorff_to_reference"], scores["hausdorff_to_candidate"]),
        "normal_consistency": float(forth.agreement.mean() + back.agreement.mean()) / 2,
    }
    for mean, deviation, signed in (
        ("bias", "sd", forth.distances),
        ("signed_mean", "signed_std", forth.vertex_distances),
    ):
        if deviations.sign_doubt:
            scores[mean] = scores[deviation] = Missing(f"the reference gives no sign: {deviations.sign_doubt}")
        elif len(signed) == 0:
            scores[mean] = scores[deviation] = Missing("no vertex lies in this part")
        else:
            scores[mean], scores[deviation] = deviations.outward * float(signed.mean()), float(signed.std())
    return scores
