"""Array helpers that need only NumPy, so that Blender can use them too."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def dot_rows(a: Array, b: Array) -> Array:
    return np.einsum("...i,...i->...", a, b)


def lengths(vectors: Array) -> Array:
    return np.sqrt(dot_rows(vectors, vectors))


def unit(vectors: Array) -> Array:
    """Vectors scaled to length one; a zero vector stays zero."""
    return vectors / np.maximum(lengths(vectors), 1e-300)[..., None]


def transform_points(matrix: Array, points: Array) -> Array:
    """Apply a (4, 4) affine matrix to (n, 3) points."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def bounds_of(points: Array) -> Array:
    """(2, 3) lowest and highest corner. Column by column is several times faster than `min(axis=0)`."""
    return np.array([[column.min(), column.max()] for column in points.T]).T


def box_planes(low: Array, high: Array) -> Array:
    """(6, 4) planes, for which `plane @ (x, y, z, 1)` is above 0 outside the box."""
    return np.vstack([np.column_stack([-np.eye(3), low]), np.column_stack([np.eye(3), -high])])


def display_shift(bounds: Array) -> Array:
    """What to take from coordinates in this box before they become float32: nothing, unless they are far out."""
    size = float(np.linalg.norm(bounds[1] - bounds[0]))
    if np.abs(bounds).max() <= 100 * size:
        return np.zeros(3)
    return np.round(bounds.mean(axis=0), -int(np.floor(np.log10(size))))


def rounding_step(stored: Array) -> float:
    """The gap between neighbouring values of this array's type at its largest value, if that type is float32."""
    return float(np.spacing(np.abs(stored).max(initial=0))) if stored.dtype.char == "f" else 0.0


def spiral(count: int, lowest: float = -1.0) -> Array:
    """(count, 3) unit vectors spread evenly from z = `lowest` up to the pole: a Fibonacci lattice."""
    index = np.arange(count)
    z = lowest + (1 - lowest) * (index + 0.5) / count
    turn = index * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - z * z)
    return np.stack([ring * np.cos(turn), ring * np.sin(turn), z], axis=1)


def farthest_first(points: Array, count: int, first: int = 0) -> list[int]:
    """Indices of `count` points, each as far as possible from those before it."""
    order = [first]
    gap = lengths(points - points[first])
    while len(order) < count:
        gap[order[-1]] = -1
        order.append(int(np.argmax(gap)))
        gap = np.minimum(gap, lengths(points - points[order[-1]]))
    return order


def srgb_to_linear(values: Array) -> Array:
    return np.where(values <= 0.04045, values / 12.92, ((np.maximum(values, 0) + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(values: Array) -> Array:
    return np.where(values <= 0.0031308, values * 12.92, 1.055 * np.maximum(values, 0) ** (1 / 2.4) - 0.055)


def fingerprint(*parts: Array | bytes | str | None) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()
