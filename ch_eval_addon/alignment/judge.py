"""Choosing between poses that overlap about equally well.

A generated model is bent, so its relief and paint miss the reference's even in the right pose. Each pose is
therefore allowed a smooth bend, for the judging only. After it the right pose matches in detail and a wrong one still
does not.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, dot_rows, farthest_first, lengths, transform_points, unit
from .shape import Shape, spread_evenly
from .similarity import fit_points, scale_of

_SAMPLES = 1500
_CENTRES = 24
_STIFFNESS = 2e-3
_COARSE_STEPS, _FINE_STEPS = 4, 4
_TONE = 0.03  # the distance, in radii, that counts as much as a standard deviation of tone
_FLOOR = 1.5e-3  # radii; differences below the usual faceting of a mesh decide nothing


@dataclass(frozen=True)
class Verdict:
    pose: Array  # the similarity nearest to the bent fit
    cost: float  # on a logarithmic scale; lower is better


def correlation(a: Array, b: Array, weights: Array) -> float:
    share = weights / max(weights.sum(), 1e-300)
    a, b = a - share @ a, b - share @ b
    return float(share @ (a * b) / (np.sqrt((share @ a**2) * (share @ b**2)) + 1e-12))


class Judge:
    """Bends `source` onto `target`. Poses run from the one's normalised coordinates to the other's."""

    def __init__(self, source: Shape, target: Shape) -> None:
        self._source, self._target = source, target
        self._coloured = bool(source.fine.tone.any() and target.fine.tone.any())
        picks = spread_evenly(len(source.coarse), _SAMPLES)
        self._coarse = source.coarse[picks]
        self._fine = source.fine[spread_evenly(len(source.fine), len(source.coarse))[picks]]
        points = self._fine.points
        centres = points[farthest_first(points, min(_CENTRES, len(points)), int(lengths(points).argmax()))]
        gaps = lengths(points[:, None] - centres)
        width = 1.6 * gaps.min(axis=1).max()
        self._basis = np.column_stack([np.ones(len(points)), points, np.exp(-((gaps / width) ** 2))])

    def __call__(self, pose: Array) -> Verdict:
        scale, basis, size = scale_of(pose), self._basis, self._basis.shape[1]
        start = transform_points(pose, self._fine.points)
        normals = unit(self._fine.normals @ pose[:3, :3].T)
        stiffness = np.repeat([0.02, *[0.3] * 3, *[1.0] * (size - 4)], 3) * _STIFFNESS * len(start)
        bend, reach = np.zeros(3 * size), 0.15 * scale
        for step in range(_COARSE_STEPS + _FINE_STEPS):
            own, other = (
                (self._coarse, self._target.coarse) if step < _COARSE_STEPS else (self._fine, self._target.fine)
            )
            points = start + basis @ bend.reshape(size, 3)
            found = other.match(points, normals, own.two_sided)
            offsets, planes = points - other.points[found], other.normals[found]
            heights = dot_rows(offsets, planes)
            gaps = heights**2 + 0.1 * dot_rows(offsets, offsets)
            weights = dot_rows(normals, planes) ** 2 / (1 + gaps / reach**2) ** 2
            terms = [(planes, heights, weights)]
            if self._coloured:
                slopes = other.tone_slopes[found]
                tones = other.tone[found] + dot_rows(slopes, offsets)
                # The two tones are matched anew each time, so that a recoloured or partial model still fits.
                share = weights / weights.sum()
                errors = _standard(tones, share) - _standard(own.tone, share)
                trust = max(correlation(tones, own.tone, weights), 0) ** 2
                terms.append((_TONE * scale * slopes, _TONE * scale * errors, trust * weights / (1 + errors**2)))
            system, pull = np.diag(stiffness), stiffness * bend
            for directions, errors, shares in terms:
                root = np.sqrt(shares)
                rows = (basis[:, :, None] * (root[:, None] * directions)[:, None]).reshape(len(start), -1)
                system += rows.T @ rows
                pull += rows.T @ (root * errors)
            bend -= np.linalg.solve(system, pull)
            reach = max(0.75 * reach, 0.04 * scale)
        points = start + basis @ bend.reshape(size, 3)
        return Verdict(fit_points(self._fine.points, points, weights + 1e-3), self._cost(points, normals, scale))

    def _cost(self, points: Array, normals: Array, scale: float) -> float:
        target = self._target
        distances = target.index.nearest(transform_points(target.to_world, points))[1] / (target.radius * scale)
        cost = float(np.log(np.minimum(distances, 0.1) + _FLOOR).mean())
        if self._coloured:
            found = target.fine.match(points, normals, self._fine.two_sided)
            alike = correlation(self._fine.tone, target.fine.tone[found], 1 / (1 + (distances / 0.05) ** 2) ** 2)
            cost += float(np.log(1.02 - max(alike, 0) ** 2))
        return cost


def _standard(values: Array, share: Array) -> Array:
    centred = values - share @ values
    return centred / (np.sqrt(share @ centred**2) + 1e-9)
