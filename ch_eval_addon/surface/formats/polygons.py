"""Cutting polygons into triangles."""

import mapbox_earcut
import numpy as np

from ...arrays import Array, dot_rows


def triangulate(vertices: Array, corners: Array, sizes: Array) -> Array:
    """(m, 3) positions in `corners`, the vertex numbers of polygons with `sizes` corners each, end to end."""
    if (sizes == 3).all():
        return np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
    sizes = sizes.astype(np.int64)
    starts = np.cumsum(sizes) - sizes
    counts = np.maximum(sizes - 2, 0)
    firsts = np.cumsum(counts) - counts
    polygon = np.repeat(np.arange(len(sizes)), counts)
    step = np.arange(len(polygon)) - firsts[polygon]
    triangles = starts[polygon, None] + np.stack([0 * step, step + 1, step + 2], axis=1)
    if counts.max(initial=0) <= 1:
        return triangles
    # A fan covers a polygon exactly unless one of its triangles faces backwards, as at a concave corner.
    a, b, c = (vertices[corners[triangles[:, index]]] for index in range(3))
    normals = np.cross(b - a, c - a)
    totals = np.stack([np.bincount(polygon, column, len(sizes)) for column in normals.T], axis=1)
    facing = dot_rows(normals, totals[polygon])
    for index in np.unique(polygon[(facing < 0) & np.isfinite(facing)]):
        ring = vertices[corners[starts[index] : starts[index] + sizes[index]]]
        triangles[firsts[index] : firsts[index] + counts[index]] = starts[index] + _clip_ears(ring, totals[index])
    return triangles


def _clip_ears(ring: Array, normal: Array) -> Array:
    """As many triangles as a fan has, facing along `normal`. Those that corners on a line leave over are collapsed."""
    flat = np.delete(ring - ring[0], np.argmax(np.abs(normal)), axis=1)
    found = mapbox_earcut.triangulate_float64(np.ascontiguousarray(flat), np.array([len(ring)], np.uint32))
    triangles = np.zeros((len(ring) - 2, 3), np.int64)
    triangles.flat[: len(found)] = found
    a, b, c = ring[triangles.T]
    return triangles if np.cross(b - a, c - a).sum(axis=0) @ normal >= 0 else triangles[:, ::-1]


def unstrip(corners: Array) -> Array:
    """(m, 3) vertex numbers of triangle strips, each of which ends in -1."""
    at = np.arange(len(corners))
    odd = (at - np.maximum.accumulate(np.where(corners < 0, at + 1, 0)))[:-2] % 2
    triangles = corners[np.stack([at[:-2] + odd, at[:-2] + 1 - odd, at[2:]], axis=1)]
    return triangles[triangles.min(axis=1) >= 0]
