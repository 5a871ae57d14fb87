"""The last stage of a fit: robust point-to-plane steps against the exact surfaces, in both directions."""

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


def settle_by_colour(reference: Shape, candidate: Shape, pose: Array, stiffness: Array) -> Array | None:
    """Where the shape leaves one motion free, as a turned vase does, the pose along it at which the paint agrees."""
    strengths, motions = np.linalg.eigh(stiffness)
    if strengths[0] > 1e-3 or not (reference.fine.tone.any() and candidate.fine.tone.any()):
        return None
    picks = spread_evenly(len(candidate.fine), _SAMPLES)
    points, tones = candidate.fine.points[picks], candidate.brightness(candidate.spots[picks])

    def agreement(trial: Array) -> float:
        spots, distances = reference.index.nearest(transform_points(reference.to_world @ trial, points))
        return correlation(tones, reference.brightness(spots), 1.0 * (distances < 0.02 * reference.radius))

    for step in 0.02 * 0.25 ** np.arange(5):
        trials = [nudge(step * along * motions[:, 0], pose[:3, 3]) @ pose for along in (0, -1, 1, -2, 2, -3, 3)]
        scores = [agreement(trial) for trial in trials]
        if max(scores) < 0.9:  # Not the same paint, or bent: the judge's coarser answer is the better one.
            return None
        pose = trials[int(np.argmax(scores))]
    return pose


def residual(reference: Shape, candidate: Shape, pose: Array) -> float:
    """Median distance from the candidate to the reference, in reference units."""
    points = transform_points(reference.to_world @ pose, candidate.fine.thinned(_SAMPLES).points)
    return float(np.median(reference.index.nearest(points)[1]))
