"""The global search: from every heading, and every guess at which part of one shape the other covers."""

import itertools
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, lengths, unit
from .screen import Grid
from .shape import Cloud, Shape
from .similarity import compose, rotation

DISTINCT = 0.2  # in radii: poses that put the samples closer than this are the same pose
_COLOUR = 0.25  # what a perfect correlation of tone is worth, beside a perfect overlap of 1
_SIDES = unit(np.array([side for side in itertools.product((-1.0, 0, 1), repeat=3) if any(side)]))


def _rotations(count: int) -> Array:
    """(count, 3, 3) rotations spread evenly: a super-Fibonacci spiral (Alexa, 2022)."""
    step = np.arange(count) + 0.5
    inner, outer = np.sqrt(step / count), np.sqrt(1 - step / count)
    alpha, beta = 2 * np.pi * step / np.sqrt(2), 2 * np.pi * step / 1.533751168755204
    axes = np.stack([inner * np.sin(alpha), inner * np.cos(alpha), outer * np.sin(beta)], axis=1)
    angles = 2 * np.arctan2(lengths(axes), outer * np.cos(beta))
    return np.array([rotation(vector) for vector in unit(axes) * angles[:, None]])


def _frame(points: Array) -> Array:
    return compose(np.sqrt(points.var(axis=0).sum()) * np.eye(3), points.mean(axis=0))


def _parts(shape: Shape) -> list[Array]:
    """Centre and size of each part that the other shape might be: a half, most of it, or its main piece."""
    points = shape.coarse.points
    heights = (points @ shape.axes @ _SIDES.T).T
    parts = [points[along <= np.median(along)] for along in heights]
    parts += [points[along <= np.quantile(along, 0.75)] for along in heights[np.abs(_SIDES).max(axis=1) == 1]]
    return [_frame(part) for part in parts]


@dataclass(frozen=True)
class Lead:
    pose: Array  # from the candidate's normalised coordinates to the reference's
    overlaps: tuple[float, float]  # of the candidate and of the reference


class Search:
    def __init__(self, reference: Shape, candidate: Shape) -> None:
        self._shapes = candidate, reference
        self._clouds = candidate.coarse, reference.coarse
        # The fine samples give the shape, and the coarse ones a tone that tolerates a rough fit.
        self._grids = [Grid(_with_tone_of(shape.fine, shape.coarse)) for shape in self._shapes]

    def _fit(self, poses: Array, mover: int, samples: int, steps: int) -> Array:
        """Move the candidate onto the reference (`mover` 0) or the reverse (1). Poses keep their meaning."""
        fitted = self._grids[1 - mover].fit(
            self._clouds[mover].thinned(samples), np.linalg.inv(poses) if mover else poses, steps
        )
        return np.linalg.inv(fitted) if mover else fitted

    def overlaps(self, poses: Array, samples: int = 1000) -> tuple[Array, Array]:
        """(n, 2) overlap of the candidate and of the reference, and (n,) correlation of tone."""
        forth = self._grids[1].overlap(self._clouds[0].thinned(samples), poses)
        back = self._grids[0].overlap(self._clouds[1].thinned(samples), np.linalg.inv(poses))
        return np.stack([forth[:, 0], back[:, 0]], axis=1), (forth[:, 1] + back[:, 1]) / 2

    def _best(self, poses: Array, samples: int, count: int, apart: float) -> Array:
        """The best poses that differ, taken in turns by shape with colour and by shape alone."""
        overlaps, colour = self.overlaps(poses, samples)
        shape = overlaps.mean(axis=1)
        ranks = np.stack([np.argsort(-shape * (1 + _COLOUR * colour)), np.argsort(-shape)], axis=1).ravel()
        if not apart:
            return poses[np.unique(ranks[:count])]
        # With samples of mean 0 and this spread, the distance between these rows is the poses' separation.
        spread = np.linalg.cholesky(np.cov(self._clouds[0].points.T) + 1e-9 * np.eye(3))
        rows = np.hstack([(poses[:, :3, :3] @ spread).reshape(-1, 9), poses[:, :3, 3]])
        free = np.ones(len(poses), bool)
        chosen: list[int] = []
        for index in ranks.tolist():
            if free[index] and len(chosen) < count:
                chosen.append(index)
                free &= lengths(rows - rows[index]) > apart * min(1.0, float(np.linalg.norm(rows[index, :9])))
        return poses[chosen]

    def _starts(self, mover: int) -> list[Array]:
        """Two families of poses: the mover as the whole of the other shape, and as a part of it."""
        moving, fixed = self._shapes[mover], self._shapes[1 - mover]
        families = []
        pieces = [_frame(shape.fine.points[shape.main_piece]) for shape in (moving, fixed)]
        wholes = [(np.eye(4), np.eye(4))]
        if min(moving.main_piece.mean(), fixed.main_piece.mean()) < 0.97:
            wholes.append((pieces[0], pieces[1]))
        for count, frames in ((900, wholes), (260, [(np.eye(4), part) for part in _parts(fixed)])):
            turns = np.tile(np.eye(4), (count, 1, 1))
            turns[:, :3, :3] = fixed.axes @ _rotations(count) @ moving.axes.T
            poses = np.concatenate([to @ turns @ np.linalg.inv(source) for source, to in frames])
            families.append(np.linalg.inv(poses) if mover else poses)
        return families

    def _turned(self, poses: Array) -> Array:
        """Each pose turned in small steps about each shape's own axes, where a symmetric object has its rivals."""
        results = []
        for index, shape in enumerate(self._shapes):
            angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
            turns = np.array(
                [compose(rotation(axis * angle), np.zeros(3)) for axis in shape.axes.T for angle in angles]
            )
            results += [turns @ pose if index else pose @ turns for pose in poses]
        return np.concatenate(results)

    def leads(self, count: int) -> list[Lead]:
        found = []
        for mover in (0, 1):
            for starts in self._starts(mover):
                poses = self._best(self._fit(starts, mover, 48, 5), 64, 600, 0)
                poses = self._best(self._fit(poses, mover, 128, 8), 200, 40, DISTINCT / 2)
                found.append(self._fit(poses, mover, 400, 10))
        best = self._best(np.concatenate(found), 1000, 3 * count, DISTINCT)
        mover = int(self.overlaps(best[:1])[0][0].argmax())
        turned = self._best(self._fit(self._turned(best[:2]), mover, 128, 4), 400, 60, DISTINCT / 2)
        poses = self._best(np.concatenate([best, self._fit(turned, mover, 400, 6)]), 1500, count, DISTINCT)
        return [self.lead(pose) for pose in poses]

    def lead(self, pose: Array) -> Lead:
        return Lead(pose, tuple(self.overlaps(pose[None], 3000)[0][0].tolist()))


def _with_tone_of(fine: Cloud, coarse: Cloud) -> Cloud:
    if not coarse.tone.any():
        return fine
    tone = coarse.tone[coarse.match(fine.points, fine.normals, fine.two_sided)]
    return Cloud(fine.points, fine.normals, fine.two_sided, tone)
