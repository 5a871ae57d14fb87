"""A surface as alignment sees it: samples of its outside, centred and scaled to a root-mean-square radius of 1.

Working in these coordinates makes every threshold independent of units, and leaving out what cannot be seen from
outside makes inner shells harmless.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pykdtree.kdtree import KDTree

from ..arrays import Array, dot_rows, linear_to_srgb
from ..surface.cloud import normals_of
from ..surface.exposure import Orientation, exposed, orientation
from ..surface.index import Index, Spots
from ..surface.paint import Paint
from ..surface.topology import pieces
from .similarity import compose

_SAMPLES = 16_000
_COARSE = 3_000
_NORMAL_WEIGHT = 0.12  # the distance that counts as much as a unit difference between normals


@dataclass(frozen=True)
class Cloud:
    points: Array
    normals: Array  # towards the outside
    two_sided: Array  # on a sheet, so that the opposite normal is as good
    tone: Array  # smoothed brightness, of mean 0 and variance 1; all 0 without colour

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, which: Array | slice) -> "Cloud":
        return Cloud(
            *(np.ascontiguousarray(rows[which]) for rows in (self.points, self.normals, self.two_sided, self.tone))
        )

    def thinned(self, count: int) -> "Cloud":
        return self[spread_evenly(len(self), count)]

    @cached_property
    def _tree(self) -> tuple[KDTree, Array]:
        owners = np.concatenate([np.arange(len(self)), np.flatnonzero(self.two_sided)])
        normals = np.concatenate([self.normals, -self.normals[self.two_sided]])
        return KDTree(np.hstack([self.points[owners], _NORMAL_WEIGHT * normals])), owners

    def match(self, points: Array, normals: Array, two_sided: Array) -> Array:
        """The sample nearest to each point in position and facing, so never the far side of a thin wall."""
        tree, owners = self._tree
        gaps, found = tree.query(np.hstack([points, _NORMAL_WEIGHT * normals]), eps=0.2)
        if two_sided.any():
            other_gaps, other = tree.query(np.hstack([points, -_NORMAL_WEIGHT * normals])[two_sided], eps=0.2)
            found[two_sided] = np.where(other_gaps < gaps[two_sided], other, found[two_sided])
        return owners[found]

    @cached_property
    def _neighbours(self) -> Array:
        tree, owners = self._tree
        return owners[tree.query(np.hstack([self.points, _NORMAL_WEIGHT * self.normals]), k=min(12, len(self)))[1]]

    def smoothed(self) -> "Cloud":
        if not self.tone.any():
            return self
        tone = self.tone[self._neighbours].mean(axis=1)
        return Cloud(self.points, self.normals, self.two_sided, (tone - tone.mean()) / max(tone.std(), 1e-9))

    @cached_property
    def tone_slopes(self) -> Array:
        """(n, 3) gradient of the tone along the surface."""
        offsets = self.points[self._neighbours] - self.points[:, None]
        offsets -= dot_rows(offsets, self.normals[:, None])[..., None] * self.normals[:, None]
        spread = offsets.transpose(0, 2, 1) @ offsets
        spread += (1e-2 * np.trace(spread, axis1=1, axis2=2) + 1e-12)[:, None, None] * np.eye(3)
        rises = self.tone[self._neighbours] - self.tone[:, None]
        return np.linalg.solve(spread, offsets.transpose(0, 2, 1) @ rises[..., None])[..., 0]


def spread_evenly(total: int, count: int) -> Array:
    """Positions of at most `count` samples. Samples lie along a space-filling curve, so these cover the surface."""
    count = min(count, total)
    return ((np.arange(count) + 0.5) * total / count).astype(np.int64)


class Shape:
    def __init__(self, index: Index, seed: int) -> None:
        self.index = index
        spots = index.sample(_SAMPLES, np.random.default_rng(seed))
        front, back = self._shown(spots)
        self.spots = spots[front | back]
        self._sides = front[front | back], back[front | back]
        self.centre = self.spots.points.mean(axis=0)
        self.radius = float(np.sqrt(self.spots.points.var(axis=0).sum()))
        self.to_world = compose(self.radius * np.eye(3), self.centre)
        self.from_world = compose(np.eye(3) / self.radius, -self.centre / self.radius)

    def _shown(self, spots: Spots) -> tuple[Array, Array]:
        """Whether the front and the back of each spot can be seen."""
        front, back = (exposed(self.index, spots, side, rays=6) for side in (1, -1))
        return (front, back) if np.count_nonzero(front | back) >= 100 else (np.ones(len(spots), bool),) * 2

    def local(self, points: Array) -> Array:
        return (points - self.centre) / self.radius

    @cached_property
    def facing(self) -> Orientation:
        return orientation(self.index)

    @cached_property
    def _paint(self) -> Paint:
        return Paint.of(self.index.surface)

    def brightness(self, spots: Spots) -> Array:
        if not self.index.surface.has_colour:
            return np.zeros(len(spots))
        return linear_to_srgb(self._paint.at(spots.faces, spots.weights)).mean(axis=1, dtype=np.float64)

    @cached_property
    def fine(self) -> Cloud:
        front, back = self._sides
        tone = self.brightness(self.spots)
        points = self.local(self.spots.points)
        # Normals come from each sample's neighbours, since those of a noisy mesh's faces point anywhere.
        normals = normals_of(points[KDTree(points).query(points, k=16)[1]])
        normals *= np.where((dot_rows(normals, self.spots.normals) > 0) == front, 1, -1)[:, None]
        return Cloud(points, np.ascontiguousarray(normals), front & back, tone * (tone.std() > 2e-3)).smoothed()

    @cached_property
    def coarse(self) -> Cloud:
        return self.fine.thinned(_COARSE).smoothed()

    @cached_property
    def main_piece(self) -> Array:
        """Which fine samples lie on the connected piece that has most of them."""
        surface = self.index.surface
        labels = pieces(surface.faces, len(surface.vertices))[self.spots.faces]
        return labels == np.bincount(labels).argmax()

    @cached_property
    def axes(self) -> Array:
        """Principal axes, as the columns of a rotation."""
        axes = np.linalg.eigh(np.cov(self.fine.points.T))[1]
        axes *= np.where(((self.fine.points @ axes) ** 3).sum(axis=0) < 0, -1, 1)
        axes[:, 1] *= np.linalg.det(axes)
        return axes


class FacetShape(Shape):
    """The facets of a point cloud: a scanner saw them all, they face either way, and they make up one piece."""

    def _shown(self, spots: Spots) -> tuple[Array, Array]:
        return (np.ones(len(spots), bool),) * 2

    @cached_property
    def facing(self) -> Orientation:
        return Orientation(1.0, open=True, doubt="")

    @cached_property
    def main_piece(self) -> Array:
        return np.ones(len(self.spots), bool)
