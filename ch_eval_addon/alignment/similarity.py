"""Similarity transforms as (4, 4) matrices: rotation, one scale and translation. Never a mirror or a shear."""

import numpy as np

from ..arrays import Array, dot_rows, transform_points


def compose(linear: Array, translation: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, translation
    return matrix


def scale_of(matrix: Array) -> float:
    return float(np.cbrt(np.linalg.det(matrix[:3, :3])))


def degrees_of(matrix: Array) -> float:
    """How far a similarity turns."""
    linear = matrix[:3, :3] / scale_of(matrix)
    sine = np.linalg.norm(linear - linear.T) / np.sqrt(8)
    return float(np.degrees(np.arctan2(sine, (np.trace(linear) - 1) / 2)))


def rotation(vector: Array) -> Array:
    """(3, 3) turn about `vector` by its length in radians."""
    x, y, z = vector
    cross, angle = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]), np.linalg.norm(vector)
    return np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * cross @ cross


def nudge(step: Array, about: Array) -> Array:
    """The similarity for a step of rotation vector, translation and log scale, about a point."""
    linear = np.exp(step[6]) * rotation(step[:3])
    return compose(linear, about + step[3:6] - linear @ about)


def fit_points(source: Array, target: Array, weights: Array | None = None) -> Array:
    """The least-squares similarity between matched (n, 3) points (Umeyama, 1991)."""
    share = np.full(len(source), 1 / len(source)) if weights is None else weights / weights.sum()
    a, b = source - share @ source, target - share @ target
    u, spread, vt = np.linalg.svd((b * share[:, None]).T @ a)
    proper = np.array([1, 1, np.sign(np.linalg.det(u @ vt))])
    linear = (u * proper) @ vt * (spread @ proper) / (share @ dot_rows(a, a))
    return compose(linear, share @ target - linear @ (share @ source))


def separation(first: Array, second: Array, points: Array) -> float:
    """Root-mean-square distance between where two matrices put the same points."""
    gaps = transform_points(first - second, points)
    return float(np.sqrt(dot_rows(gaps, gaps).mean()))
