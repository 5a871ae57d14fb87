"""The last stage of a fit: robust point-to-plane steps against the exact surfaces, in both directions."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array, dot_rows, transform_points, unit
from .judge import correlation
from .shape import Shape, spread_evenly
from .similarity import nudge, scale_of, separation

_SAMPLES = 3000
_STEPS = 60
_LEASH = 0.2  # in radii: how far a leashed fit may stray, for a misfit as large as the one that it has


def _matches(source: Shape, target: Shape, pose: Array, reach: float) -> tuple[Array, Array, Array, Array]:
    """Samples of `source`, their nearest points and the normals there, in `target`'s coordinates; and which count."""
    own = source.fine.thinned(_SAMPLES)
    points = transform_points(pose, own.points)
    spots, distances = target.index.nearest(transform_points(target.to_world, points), reach * target.radius)
    nearest, normals = target.local(spots.points), spots.normals
    facing = dot_rows(unit(own.normals @ pose[:3, :3].T), normals) * target.facing.outward
    if target.facing.open or target.facing.doubt:
        facing = np.abs(facing)
    facing = np.where(own.two_sided, np.abs(facing), facing)
    # Past the other surface's open edge the nearest point lies to the side, and says nothing about the pose.
    square_on = np.abs(dot_rows(points - nearest, normals)) >= 0.5 * distances / target.radius - 1e-9
    return points, nearest, normals, (spots.faces >= 0) & (facing > 0.3) & square_on


def _slopes(points: Array, normals: Array) -> Array:
    """How the height along each normal changes with rotation, translation and log scale."""
    return np.column_stack([np.cross(points, normals), normals, dot_rows(points, normals)])


def refine(
    reference: Shape, candidate: Shape, pose: Array, *, spread: float = 0.05, scaled: bool = True, leashed: bool = True
) -> tuple[Array, Array]:
    """The fitted pose, and the (7, 7) stiffness of the fit. `spread` is the misfit expected at first, in radii.

    The leash holds a nearly round object at the turn that colour gave it. It slackens as the misfit falls, so a true
    copy fits to rounding.
    """
    samples = candidate.fine.thinned(200).points
    anchor, free = transform_points(pose, samples), 7 if scaled else 6
    size, stiffness = min(scale_of(pose), 1.0), np.eye(7)
    spread *= size
    for _ in range(_STEPS):
        scale, reach = scale_of(pose), max(10 * spread, 0.02 * size)
        own, near, planes, valid = _matches(candidate, reference, pose, reach)
        far, moved, other_planes, other_valid = _matches(reference, candidate, np.linalg.inv(pose), reach / scale)
        counted = np.concatenate([valid, other_valid])
        if np.count_nonzero(counted) < 20:
            break
        points = np.vstack([own, transform_points(pose, moved)])[counted]
        normals = np.vstack([planes, unit(other_planes @ pose[:3, :3].T)])[counted]
        heights = dot_rows(points - np.vstack([near, transform_points(pose, far)])[counted], normals)
        # The spread falls gradually, so that faces which already fit do not turn all others into outliers.
        wanted = max(2.2 * float(np.quantile(np.abs(heights), 0.35)), 1e-9)
        spread, settled = max(wanted, spread / 2.5), wanted > spread / 1.2
        weights = 1 / (1 + (heights / (3 * spread)) ** 2) ** 2
        weights /= weights.sum()
        centre = pose[:3, 3]
        slopes = _slopes(points - centre, normals)
        stiffness = (slopes * weights[:, None]).T @ slopes
        system, pull = stiffness + 1e-7 * size**2 * np.eye(7), slopes.T @ (weights * heights)
        if leashed:
            placed = transform_points(pose, samples)
            held = _slopes(np.repeat(placed - centre, 3, axis=0), np.tile(np.eye(3), (len(placed), 1)))
            tension = (min(wanted, spread) / (_LEASH * size)) ** 2 / len(placed)
            system, pull = system + tension * held.T @ held, pull + tension * held.T @ (placed - anchor).ravel()
        step = np.zeros(7)
        step[:free] = -np.linalg.solve(system[:free, :free], pull[:free])
        step /= max(1.0, float(np.linalg.norm(step)) / 0.2)
        pose, before = nudge(step, centre) @ pose, pose
        if settled and separation(pose, before, samples) < 0.01 * spread:
            break
    return pose, stiffness


def paint_agreement(reference: Shape, candidate: Shape) -> Callable[[Array], float] | None:
    """A function that says how well the two brightnesses correlate in a pose; None if either has no colour."""
    if not (reference.fine.tone.any() and candidate.fine.tone.any()):
        return None
    picks = spread_evenly(len(candidate.fine), _SAMPLES)
    points, tones = candidate.fine.points[picks], candidate.brightness(candidate.spots[picks])

    def agreement(pose: Array) -> float:
        spots, distances = reference.index.nearest(transform_points(reference.to_world @ pose, points))
        return correlation(tones, reference.brightness(spots), 1.0 * (distances < 0.02 * reference.radius))

    return agreement


def settle_by_colour(reference: Shape, candidate: Shape, pose: Array, stiffness: Array) -> Array | None:
    """Where the shape leaves motions free, as a turned vase or a flat panel does, the pose at which the paint agrees.

    `stiffness` covers the motions that may be used: the first 6 or all 7.
    """
    strengths, motions = np.linalg.eigh(stiffness)
    free = np.pad(motions.T[strengths <= 1e-3], ((0, 0), (0, 7 - len(motions))))
    agreement = paint_agreement(reference, candidate) if len(free) else None
    if agreement is None:
        return None
    best = agreement(pose)
    for step in 0.02 * 0.25 ** np.arange(5):
        for motion in np.tile(free, (min(len(free), 2), 1)):  # Several motions disturb each other, so go round twice.
            trials = [nudge(step * along * motion, pose[:3, 3]) @ pose for along in (-1, 1, -2, 2, -3, 3)]
            best, pose = max([(best, pose), *zip(map(agreement, trials), trials, strict=True)], key=lambda t: t[0])
        if best < 0.9:  # Not the same paint, or bent: the judge's coarser answer is the better one.
            return None
    return pose


def gaps(source: Shape, target: Shape, pose: Array) -> Array:
    """Exact distances from samples of `source` to `target`, in radii of `target`."""
    points = transform_points(target.to_world @ pose, source.fine.thinned(_SAMPLES).points)
    return target.index.nearest(points)[1] / target.radius
