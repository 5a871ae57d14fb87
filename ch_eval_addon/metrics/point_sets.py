"""Scores between samples of the two surfaces, as papers that use PyTorch3D compute them."""

from typing import Any

import numpy as np
from pykdtree.kdtree import KDTree

from ..arrays import Array
from . import GEOMETRY, Missing
from .deviations import Deviations
from .distances import f_score, within

FOR_A_PART = {score.key: Missing("given for the whole surface only") for score in GEOMETRY["point_sets"]}


def compare_points(candidate: Array, reference: Array, tolerance: float) -> dict[str, float]:
    forth, back = KDTree(reference).query(candidate)[0], KDTree(candidate).query(reference)[0]
    return {
        "chamfer_points": float(forth.mean() + back.mean()),
        "chamfer_squared_points": float(np.mean(forth**2) + np.mean(back**2)),
        "f_score_points": f_score(within(forth, tolerance), within(back, tolerance)),
    }


def measure(deviations: Deviations) -> dict[str, Any]:
    candidate, reference = deviations.to_reference.scattered, deviations.to_candidate.scattered
    if not len(candidate):
        return FOR_A_PART
    return compare_points(candidate.points, reference.points, deviations.tolerance)
