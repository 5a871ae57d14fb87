"""A surface prepared for queries: samples, nearest points, signed distances and lines of sight."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, unit
from ..parallel import in_slices
from . import topology, tree
from .model import Surface

_PLASTIC = 1.324717957244746  # Its inverse powers spread points evenly over a square, as the golden ratio does a line.
_MANY = 20_000  # points, from which it pays to sort them


@dataclass(frozen=True)
class Spots:
    """Places on a surface."""

    surface: Surface
    faces: Array  # (n,)
    weights: Array  # (n, 3) of each face's corners

    def __len__(self) -> int:
        return len(self.faces)

    def __getitem__(self, which: Array | slice) -> "Spots":
        return Spots(self.surface, self.faces[which], self.weights[which])

    @cached_property
    def corners(self) -> Array:
        return self.surface.vertices.take(self.surface.faces.take(self.faces, axis=0), axis=0)

    @cached_property
    def points(self) -> Array:
        first = self.corners[:, 0]
        return first + np.einsum("nk,nkd->nd", self.weights[:, 1:], self.corners[:, 1:] - first[:, None])

    @cached_property
    def normals(self) -> Array:
        return unit(np.cross(self.corners[:, 1] - self.corners[:, 0], self.corners[:, 2] - self.corners[:, 0]))


class Index:
    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self._order, links, boxes = tree.build(surface.vertices, surface.faces)
        self._tree = surface.vertices, surface.faces, self._order, links, boxes

    @cached_property
    def _running_area(self) -> Array:
        return np.cumsum(topology.face_areas(self.surface.vertices, self.surface.faces)[self._order])

    @property
    def area(self) -> float:
        return float(self._running_area[-1])

    @cached_property
    def _neighbours(self) -> tuple[Array, Array]:
        return topology.faces_by_vertex(self.surface.faces, len(self.surface.vertices))

    @cached_property
    def edges(self) -> topology.Edges:
        return topology.classify_edges(self.surface.faces, *self._neighbours)

    def sample(self, count: int, random: np.random.Generator, *, even: bool = True) -> Spots:
        """Spots that each stand for the same area.

        Even samples take one spot from each equal share of the surface, along a curve through space, so means over
        them have far less noise than over independent samples and do not depend on the order of the faces.
        """
        steps = np.arange(count)
        if even:
            along = (steps + random.random()) / count
            square = (random.random(2) + steps[:, None] / [_PLASTIC, _PLASTIC**2]) % 1
        else:
            along, square = np.sort(random.random(count)), random.random((count, 2))
        slots = np.searchsorted(self._running_area, along * self.area, side="right")
        root = np.sqrt(square[:, 0])
        weights = np.stack([1 - root, root * (1 - square[:, 1]), root * square[:, 1]], axis=1)
        return Spots(self.surface, self._order[np.minimum(slots, len(self._order) - 1)], weights)

    def vertex_spots(self) -> Spots:
        """Each vertex as a spot a hair inside one of its faces, where rays do not graze the others."""
        starts, around = self._neighbours
        faces = around[starts[:-2]]
        own = self.surface.faces.take(faces, axis=0) == np.arange(len(faces))[:, None]
        return Spots(self.surface, faces, np.where(own, 0.998, 0.001))

    def nearest(self, points: Array, reach: float = np.inf) -> tuple[Spots, Array]:
        """The exact nearest spot to each of (n, 3) points, and its distance. Beyond `reach` the face is -1."""
        points = np.ascontiguousarray(points, np.float64)
        faces, weights, distances = np.empty(len(points), np.int32), np.empty((len(points), 3)), np.empty(len(points))
        order = tree.near_together(points) if len(points) > _MANY else np.arange(len(points))
        in_slices(
            lambda part: tree.nearest(*self._tree, points, order[part], reach, faces, weights, distances),
            len(points),
            2048,
        )
        return Spots(self.surface, faces, weights), distances

    def signed(self, points: Array) -> tuple[Spots, Array]:
        """Like `nearest`, with the distance negative behind the faces as they are wound."""
        return self.facing(points, np.zeros((len(points), 3)))[:2]

    def facing(self, points: Array, normals: Array) -> tuple[Spots, Array, Array]:
        """Like `signed`, and the absolute cosine between each of (n, 3) normals and the surface at its nearest spot."""
        points = np.ascontiguousarray(points, np.float64)
        spots, distances = self.nearest(points)
        mesh = self.surface.vertices, self.surface.faces, *self._neighbours
        signs, cosines = np.empty((2, len(points)))
        rows = points, normals, spots.faces, spots.weights, signs, cosines
        in_slices(lambda part: tree.sides(*mesh, *(row[part] for row in rows)), len(points))
        return spots, distances * signs, cosines

    def clear(self, origins: Array, directions: Array, end: float = np.inf) -> Array:
        """Whether each line `origin + t * direction` from this surface reaches t = `end` without meeting it again."""
        return self._crossings(origins, directions, end, any_face=True) == 0

    def windings(self, origins: Array, directions: Array) -> Array:
        """How many more faces each ray leaves by than it enters by: 1 from inside a closed mesh, 0 from outside."""
        return self._crossings(origins, directions, np.inf, any_face=False)

    def _crossings(self, origins: Array, directions: Array, end: float, *, any_face: bool) -> Array:
        origins, directions = np.ascontiguousarray(origins), np.ascontiguousarray(directions)
        gap = 1e-6 * self.surface.diagonal + 1e-14 * float(np.abs(self.surface.bounds).max())
        out = np.empty(len(origins), np.int32)
        in_slices(
            lambda part: tree.crossings(*self._tree, origins[part], directions[part], gap, end, any_face, out[part]),
            len(origins),
            2048,
        )
        return out
