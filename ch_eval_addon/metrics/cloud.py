"""The geometry scores against a point cloud, which has no surface between its points and no outside."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..surface.cloud import Points
from ..surface.exposure import Orientation
from ..surface.index import Index
from . import SCORES, Missing
from .distances import f_score, spread, within
from .geometry import curve_of, with_relative
from .point_sets import compare_points

NO_SURFACE = "the reference is a point cloud, which has no surface between its points"
_GAPS = "the gaps between the cloud's points are wider than the tolerance, and would count as error"


@dataclass(frozen=True)
class CloudGaps:
    points: Points
    samples: Array  # on the candidate, each for the same area
    forth: Array  # from each of them to the nearest point
    back: Array  # from every point to the candidate's surface; positive where that lies outside the point
    sign_doubt: str

    @classmethod
    def measure(cls, points: Points, candidate: Index, facing: Orientation, *, count: int, seed: int) -> "CloudGaps":
        samples = candidate.sample(count, np.random.default_rng(seed)).points
        blocks = np.array_split(points.cloud.vertices, len(points.cloud.vertices) // 1_000_000 + 1)
        back = -facing.outward * np.concatenate([candidate.signed(block)[1] for block in blocks])
        return cls(points, samples, points.distances(samples), back, facing.doubt)

    def scores(self, tolerance: float) -> dict[str, Any]:
        values: dict[str, Any] = {score.key: Missing(NO_SURFACE) for score in SCORES["geometry"]}
        sizes, recall = np.abs(self.back), within(self.back, tolerance)
        one_way = {"mean": float(sizes.mean()), "hausdorff": float(sizes.max()), **spread(sizes)}
        values |= {f"{key}_to_candidate": value for key, value in one_way.items()}
        values |= {"recall": recall, "precision": Missing(_GAPS), "f_score": Missing(_GAPS)}
        if tolerance >= self.points.gap:
            precision = within(self.forth, tolerance)
            values |= {"precision": precision, "f_score": f_score(precision, recall)}
        values |= {"cloud_bias": float(self.back.mean()), "cloud_sd": float(self.back.std())}
        if self.sign_doubt:
            reason = Missing(f"the candidate gives no sign: {self.sign_doubt}")
            values |= {"cloud_bias": reason, "cloud_sd": reason}
        values |= compare_points(self.samples, self.points.cloud.vertices, tolerance)
        return with_relative(values, self.points.cloud.diagonal)

    def curve(self) -> dict[str, list[float]] | None:
        return curve_of(self.forth, self.back, self.points.cloud.diagonal, finest=self.points.gap)
