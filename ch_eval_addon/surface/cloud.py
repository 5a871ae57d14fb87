"""A point cloud prepared for queries: how far apart its points lie, and small facets that stand in for its surface."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from pykdtree.kdtree import KDTree

from ..arrays import Array, dot_rows, lengths, unit
from ..errors import InputError
from .model import Surface

_AROUND = 12  # points that settle the plane at each
_FACETS = 150_000
_PROBES = 20_000


def normals_of(around: Array) -> Array:
    """The normal, to either side, of the plane through each of (n, k, 3) groups of points."""
    centred = around - around.mean(axis=1, keepdims=True)
    return np.linalg.eigh(centred.transpose(0, 2, 1) @ centred)[1][..., 0]


class Points:
    def __init__(self, cloud: Surface) -> None:
        if len(cloud.vertices) <= _AROUND or not cloud.diagonal:
            raise InputError(f"it has no faces, and too few points to stand for a surface ({len(cloud.vertices)})")
        self.cloud = cloud

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.cloud.vertices)

    @cached_property
    def _neighbour_distances(self) -> Array:
        probes = np.random.default_rng(0).integers(len(self.cloud.vertices), size=_PROBES)
        return self._tree.query(self.cloud.vertices[probes], k=5)[0]

    @property
    def spacing(self) -> float:
        """The median distance from a point to the next."""
        return float(np.median(self._neighbour_distances[:, 1]))

    @property
    def gap(self) -> float:
        """A distance within which nearly all of the scanned surface has a point: 99.9%, for points strewn at random."""
        return float(np.quantile(self._neighbour_distances[:, 4], 0.9))

    def distances(self, places: Array) -> Array:
        """From each of (n, 3) places to the nearest point."""
        return self._tree.query(np.ascontiguousarray(places))[0]

    def heights(self, places: Array, normals: Array) -> Array:
        """From a disc at the nearest point, as wide as a gap, to each place; positive on the side of its own normal."""
        heights = np.empty(len(places))
        for part in (slice(start, start + 100_000) for start in range(0, len(places), 100_000)):
            around = self.cloud.vertices[self._tree.query(np.ascontiguousarray(places[part]), k=_AROUND)[1]]
            planes, offsets = normals_of(around), places[part] - around[:, 0]
            above = dot_rows(offsets, planes)
            beyond = np.maximum(lengths(offsets - above[:, None] * planes) - self.gap, 0)
            heights[part] = np.copysign(np.hypot(above, beyond), above * dot_rows(planes, normals[part]))
        return heights

    @cached_property
    def chosen(self) -> Array:
        """The points that get a facet: one to a cell, so that the crowd near a scanner counts for no more."""
        count, random = len(self.cloud.vertices), np.random.default_rng(0)
        chosen = np.arange(count) if count <= 8 * _FACETS else np.unique(random.integers(count, size=8 * _FACETS))
        cell = max(self.spacing, 1e-6 * self.cloud.diagonal)
        while len(chosen) > _FACETS:
            cell *= 1.4
            cells = ((self.cloud.vertices[chosen] - self.cloud.bounds[0]) / cell).astype(np.int64)
            chosen = chosen[np.unique(cells @ [1 << 42, 1 << 21, 1], return_index=True)[1]]
        return chosen

    @cached_property
    def facets(self) -> Surface:
        """A loose triangle round each chosen point, large enough to meet its neighbours. They face either way."""
        centres = self.cloud.vertices[self.chosen]
        gaps, found = KDTree(centres).query(centres, k=min(_AROUND, len(centres)))
        normals, reach = normals_of(centres[found]), gaps[:, len(gaps.T) // 2]
        reach = np.minimum(reach, 3 * np.median(reach))  # A stray point stands for no more surface than the others.
        along = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
        angles = 2 * np.pi / 3 * np.arange(3)[:, None]
        spokes = np.cos(angles) * along[:, None] + np.sin(angles) * np.cross(normals, along)[:, None]
        corners = (centres[:, None] + reach[:, None, None] * spokes).reshape(-1, 3)
        plain = Surface(corners, np.arange(len(corners), dtype=np.int32).reshape(-1, 3))
        return replace(plain, metres_per_unit=self.cloud.metres_per_unit)
