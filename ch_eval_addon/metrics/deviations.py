"""How far two surfaces lie from each other: the raw material of every geometry score."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..surface.exposure import Orientation, unfolded
from ..surface.index import Index, Spots

Part = Callable[[Spots], Array]
"""Says which spots belong to the part of a surface that is scored."""


@dataclass(frozen=True)
class OneWay:
    """From one surface to the other. Distances are signed by the winding of the other's faces."""

    target: Index
    spots: Spots  # each stands for the same area
    distances: Array
    agreement: Array  # absolute cosine between the faces at both ends
    vertices: Spots
    vertex_distances: Array
    scattered: Spots  # independent samples, for the point-to-point scores
    part: Part | None = None

    @classmethod
    def measure(
        cls, source: Index, target: Index, count: int, random: np.random.Generator, *, scatter: bool,
        facing: Orientation | None = None,
    ) -> "OneWay":  # fmt: skip
        """`facing` is the target's, where the signs matter."""
        spots = source.sample(count, random)
        nearest, distances, agreement = target.facing(spots.points, spots.normals)
        to_vertices, vertex_distances = target.signed(source.surface.vertices)
        if facing:
            distances = unfolded(facing, target, spots.points, nearest, distances)
            vertex_distances = unfolded(facing, target, source.surface.vertices, to_vertices, vertex_distances)
        scattered = source.sample(count * scatter, random, even=False)
        return cls(target, spots, distances, agreement, source.vertex_spots(), vertex_distances, scattered)

    def only(self, part: Part, *, vertices: bool) -> "OneWay":
        """The same over a part. Without `vertices` they are left out, which saves sorting them."""
        keep = part(self.spots)
        corners = part(self.vertices) if vertices else np.zeros(len(self.vertices), bool)
        return OneWay(
            self.target, self.spots[keep], self.distances[keep], self.agreement[keep], self.vertices[corners],
            self.vertex_distances[corners], self.scattered[:0], part,
        )  # fmt: skip

    def largest(self) -> float:
        """Samples only come near the farthest point, so this climbs on from the worst of them within their faces."""
        sizes = np.abs(self.distances)
        best = self.spots[np.argpartition(sizes, -min(32, len(sizes)))[-32:]]
        moves = np.array([[0, 0, 0], [1, -1, 0], [-1, 1, 0], [1, 0, -1], [-1, 0, 1], [0, 1, -1], [0, -1, 1]])
        moves = np.vstack([moves, (moves[1:] + moves[[3, 4, 6, 5, 2, 1]]) / 2])
        for step in 0.5 * 0.6 ** np.arange(24):
            weights = np.maximum(best.weights[:, None] + step * moves, 0).reshape(-1, 3)
            tried = Spots(best.surface, np.repeat(best.faces, len(moves)), weights / weights.sum(axis=1, keepdims=True))
            reached = self.target.nearest(tried.points)[1].reshape(-1, len(moves))
            best = tried[np.arange(len(best)) * len(moves) + reached.argmax(axis=1)]
        climbed = reached.max(axis=1) * (self.part(best) if self.part else 1)
        return float(max(sizes.max(), climbed.max(), np.abs(self.vertex_distances).max(initial=0)))


@dataclass(frozen=True)
class Deviations:
    to_reference: OneWay
    to_candidate: OneWay
    tolerance: float
    outward: float  # -1 if the reference is inside out
    sign_doubt: str  # why no sign can be trusted; empty if it can
