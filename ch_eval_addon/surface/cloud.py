"""A point cloud prepared for queries: how far apart its points lie, and small facets that stand in for its surface."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from pykdtree.kdtree import KDTree

from ..arrays import Array, dot_rows, lengths, unit
from .model import Surface

AROUND = 12  # points that settle the plane at each
_RING = 6  # neighbours that surround a point
_FACETS, _FEWEST = 150_000, 500
_PROBES = 20_000


def normals_of(around: Array) -> Array:
    """The normal, to either side, of the plane through each of (n, k, 3) groups of points."""
    centred = around - around.mean(axis=1, keepdims=True)
    return np.linalg.eigh(centred.transpose(0, 2, 1) @ centred)[1][..., 0]


class Points:
    def __init__(self, cloud: Surface) -> None:
        self.cloud = cloud

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.cloud.vertices)

    @cached_property
    def spacing(self) -> float:
        """The median distance from a point to the next."""
        probes = np.random.default_rng(0).integers(len(self.cloud.vertices), size=_PROBES)
        return float(np.median(self._tree.query(self.cloud.vertices[probes], k=2)[0][:, 1]))

    def distances(self, places: Array) -> Array:
        """From each of (n, 3) places to the nearest point."""
        return self._tree.query(np.ascontiguousarray(places))[0]

    def _thinned(self, points: Array, cell: float) -> Array:
        """Which points to keep, one to a cell, so that the crowd near a scanner or along its lines counts no more."""
        cells = ((points - self.cloud.bounds[0]) / max(cell, 1e-6 * self.cloud.diagonal)).astype(np.int64)
        return np.unique(cells @ [1 << 42, 1 << 21, 1], return_index=True)[1]

    def in_gaps(self, places: Array, tolerance: float) -> Array:
        """Whether each place is no farther from the nearest point than that point's own neighbours are."""
        points = self.cloud.vertices[self._thinned(self.cloud.vertices, tolerance / 2)]
        tree = KDTree(points)
        distances, nearest = tree.query(np.ascontiguousarray(places))
        return distances < tree.query(points[nearest], k=_RING + 1)[0][:, -1]

    @cached_property
    def chosen(self) -> Array:
        """The points that get a facet: thinned until they are few enough, and most have neighbours all round."""
        count, random = len(self.cloud.vertices), np.random.default_rng(0)
        chosen = np.arange(count) if count <= 8 * _FACETS else np.unique(random.integers(count, size=8 * _FACETS))
        cell = self.spacing
        while len(fewer := chosen[self._thinned(self.cloud.vertices[chosen], cell)]) > _FEWEST:
            chosen, points = fewer, self.cloud.vertices[fewer]
            if len(points) <= _FACETS:
                rings = KDTree(points).query(points[:: len(points) // _PROBES + 1], k=_RING + 1)[0][:, -1]
                if np.quantile(rings, 0.9) <= 2.2 * cell:  # Along a lone line it would be three cells.
                    break
            cell *= 1.25
        return chosen

    @cached_property
    def _discs(self) -> tuple[KDTree, Array, Array]:
        """The chosen points, with the normal and the radius of the surface that each stands for."""
        centres = self.cloud.vertices[self.chosen]
        tree = KDTree(centres)
        gaps, found = tree.query(centres, k=AROUND)
        # A stray point stands for little more surface than the others.
        return tree, normals_of(centres[found]), np.minimum(gaps[:, _RING], 3 * np.median(gaps[:, _RING]))

    def heights(self, places: Array, normals: Array) -> Array:
        """From a disc at the nearest point to each place; positive on the side of that place's own normal."""
        places = np.ascontiguousarray(places)
        nearest = self.cloud.vertices[self._tree.query(places)[1]]
        tree, planes, radii = self._discs
        found, offsets = tree.query(nearest)[1], places - nearest
        above = dot_rows(offsets, planes[found])
        beyond = np.maximum(lengths(offsets - above[:, None] * planes[found]) - radii[found], 0)
        return np.copysign(np.hypot(above, beyond), above * dot_rows(planes[found], normals))

    @cached_property
    def facets(self) -> Surface:
        """A loose triangle round each chosen point, large enough to meet its neighbours. They face either way."""
        centres, (_, normals, reach) = self.cloud.vertices[self.chosen], self._discs
        along = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
        angles = 2 * np.pi / 3 * np.arange(3)[:, None]
        spokes = np.cos(angles) * along[:, None] + np.sin(angles) * np.cross(normals, along)[:, None]
        corners = (centres[:, None] + reach[:, None, None] * spokes).reshape(-1, 3)
        plain = Surface(corners, np.arange(len(corners), dtype=np.int32).reshape(-1, 3))
        return replace(plain, metres_per_unit=self.cloud.metres_per_unit)
