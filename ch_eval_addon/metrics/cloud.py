"""The geometry scores against a point cloud, which has no surface between its points and no outside."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..surface.cloud import Points
from ..surface.exposure import Orientation, unfolded
from ..surface.index import Index
from ..surface.model import Surface
from . import SCORES, Missing
from .distances import f_score, spread, within
from .geometry import curve_of, with_relative
from .point_sets import FOR_A_PART, compare_points

NO_SURFACE = "the reference is a point cloud, which has no surface between its points"
GAPS = "the gaps between the cloud's points are wider than the tolerance, and would count as error"
_IN_GAPS = 0.01  # the share of the candidate that may be too far from any point only because it lies between them


@dataclass(frozen=True)
class CloudGaps:
    samples: Array  # on the candidate, each for the same area
    forth: Array  # from each of them to the nearest point
    back: Array  # from every point to the candidate's surface; positive where that lies outside the point
    sign_doubt: str
    tolerance: float
    resolved: bool  # whether the points lie close enough together to judge the candidate at the tolerance

    @classmethod
    def measure(
        cls, samples: Array, points: Array, reference: Points, candidate: Index, facing: Orientation, tolerance: float
    ) -> "CloudGaps":
        """From `samples` of the candidate and `points` of the reference, each to the whole of the other."""
        blocks = np.array_split(points, len(points) // 1_000_000 + 1)
        back = -facing.outward * np.concatenate([unfolded(facing, candidate, b, *candidate.signed(b)) for b in blocks])
        forth = reference.distances(samples)
        far, allowed = samples[forth >= tolerance], _IN_GAPS * len(samples)
        resolved = len(far) <= allowed or bool(reference.in_gaps(far, tolerance).sum() <= allowed)
        return cls(samples, forth, back, facing.doubt, tolerance, resolved)

    def scores(self, cloud: Surface, *, cropped: bool) -> dict[str, Any]:
        values: dict[str, Any] = {score.key: Missing(NO_SURFACE) for score in SCORES["geometry"]}
        sizes, recall = np.abs(self.back), within(self.back, self.tolerance)
        one_way = {"mean": float(sizes.mean()), "hausdorff": float(sizes.max()), **spread(sizes)}
        values |= {f"{key}_to_candidate": value for key, value in one_way.items()}
        values |= {"recall": recall, "precision": Missing(GAPS), "f_score": Missing(GAPS)}
        if self.resolved:
            precision = within(self.forth, self.tolerance)
            values |= {"precision": precision, "f_score": f_score(precision, recall)}
        values |= {"cloud_bias": float(self.back.mean()), "cloud_sd": float(self.back.std())}
        if self.sign_doubt:
            reason = Missing(f"the candidate gives no sign: {self.sign_doubt}")
            values |= {"cloud_bias": reason, "cloud_sd": reason}
        values |= FOR_A_PART if cropped else compare_points(self.samples, cloud.vertices, self.tolerance)
        return with_relative(values, cloud.diagonal)

    def curve(self, diagonal: float) -> dict[str, list[float]] | None:
        return curve_of(self.forth, self.back, diagonal, finest=self.tolerance) if self.resolved else None
