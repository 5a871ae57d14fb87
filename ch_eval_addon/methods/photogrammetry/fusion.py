"""From depth maps to one cloud of points with normals: those that several views agree on."""

from dataclasses import dataclass

import numpy as np
from pykdtree.kdtree import KDTree

from ...arrays import Array, dot_rows, lengths, unit
from ...errors import EvaluationError
from ...parallel import thread_map
from ...progress import Progress, counted
from ...surface.index import Index
from ...surface.model import Surface
from .depth import Stereo, partners_of

_WITNESSES = 2
_LEAST_MATCHED = 0.15  # share of the object's pixels
_GAP = 6  # spacings from any measured point, beyond which the hull stands in


@dataclass(frozen=True)
class Cloud:
    points: Array  # (n, 3)
    normals: Array  # (n, 3), outwards
    spacing: float

    def gaps(self, points: Array, normals: Array) -> Array:
        """Spacings from each point to the nearest of the cloud's. One on the far side of a thin wall is far away."""
        turn = _GAP * 0.6
        own = KDTree(np.hstack([self.points / self.spacing, turn * self.normals]))
        return own.query(np.hstack([points / self.spacing, turn * normals]), distance_upper_bound=2 * _GAP)[0]


class Cells:
    """Points averaged in a grid, so that a cloud grows with the object's area and not with the number of views."""

    def __init__(self, size: float) -> None:
        self._size = size
        self._keys, self._sums = np.zeros(0, np.int64), np.zeros((0, 7))
        self._waiting: list[Array] = []

    def add(self, points: Array, normals: Array) -> None:
        self._waiting.append(np.column_stack([points, normals, np.ones(len(points))]))
        if sum(map(len, self._waiting)) > 1_000_000:
            self._merge()

    def _merge(self) -> None:
        rows = np.concatenate([np.zeros((0, 7)), *self._waiting])
        cells = np.clip(np.floor(rows[:, :3] / self._size).astype(np.int64) + 2**18, 0, 2**19 - 1)
        # The two sides of a thin wall can share a cell, and must not cancel.
        side = rows[:, 3:6] @ np.array([0.53, 0.59, 0.61]) > 0
        keys = cells @ np.array([2**39, 2**20, 2]) + side
        self._keys, slots = np.unique(np.concatenate([self._keys, keys]), return_inverse=True)
        self._sums = np.stack([np.bincount(slots, column) for column in np.concatenate([self._sums, rows]).T], axis=1)
        self._waiting = []

    def cloud(self) -> Cloud:
        self._merge()
        return Cloud(self._sums[:, :3] / self._sums[:, 6:], unit(self._sums[:, 3:6]), self._size)


def fuse(stereo: Stereo, spacing: float, progress: Progress) -> tuple[Cloud, float]:
    """The cloud, and the share of the object's pixels that went into it."""
    cameras = stereo.cameras

    def confirmed(index: int) -> tuple[Array, Array, int]:
        camera, depths = cameras[index], stereo.depths(index)
        points, normals = (rows @ camera.axes for rows in depths.points())
        points += camera.position
        witnesses, summed = np.zeros(len(points), np.int32), normals.copy()
        for partner in partners_of(index, cameras):
            local = cameras[partner].local(points)
            planes = stereo.depths(partner).planes_at(local)
            theirs = -unit(planes.astype(np.float64)) @ cameras[partner].axes
            agrees = np.abs(dot_rows(planes, local) - 1) < 0.5 * spacing * lengths(planes)
            agrees &= dot_rows(theirs, normals) > 0.75
            witnesses += agrees
            summed += theirs * agrees[:, None]
        kept = witnesses >= _WITNESSES
        return points[kept], unit(summed[kept]), depths.covered

    cells, matched, covered = Cells(spacing), 0, 0
    for points, normals, count in counted(
        thread_map(confirmed, range(len(cameras))), len(cameras), "Fusing the depths", progress
    ):
        cells.add(points, normals)
        matched, covered = matched + len(points), covered + count
    share = matched / max(covered, 1)
    require_matches(share)
    return cells.cloud(), share


def require_matches(share: float) -> None:
    if share < _LEAST_MATCHED:
        raise EvaluationError(
            f"Only {share:.0%} of the object could be matched between views: it has too little texture for "
            "photogrammetry, or the views overlap too little. Use more views or a higher resolution, or the method hull"
        )


def completed(cloud: Cloud, hull: Surface, stereo: Stereo, seed: int) -> Cloud:
    """The cloud, with the visual hull's surface where that is in view and no depth was measured at or behind it.

    Plain glaze and thin rods match badly, but their outlines are sharp.
    """
    index = Index(hull)
    spots = index.sample(int(index.area / (1.5 * cloud.spacing) ** 2) + 1, np.random.default_rng(seed))
    spots = spots[cloud.gaps(spots.points, spots.normals) > _GAP]
    points, normals = spots.points, spots.normals
    facing, through = np.zeros((2, len(points)), np.int32)
    for number, camera in enumerate(stereo.cameras):
        local = camera.local(points)
        along = dot_rows(stereo.depths(number).planes_at(local), local)  # 1 on the measured surface, less before it
        through += (along > 0) & (along < 1 - 3 * cloud.spacing / local[:, 2])
        facing += (dot_rows(normals, unit(camera.position - points)) > 0.5) & camera.in_frame(points)
    kept = (facing >= 2) & (through <= 0.03 * len(stereo.cameras))
    return Cloud(np.vstack([cloud.points, points[kept]]), np.vstack([cloud.normals, normals[kept]]), cloud.spacing)
