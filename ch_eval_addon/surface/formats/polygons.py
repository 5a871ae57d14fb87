"""Cutting polygons into triangles."""

import numpy as np

from ...arrays import Array, dot_rows


def triangulate(vertices: Array, corners: Array, sizes: Array) -> Array:
    """(m, 3) positions in `corners`, the vertex numbers of polygons with `sizes` corners each, end to end."""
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
    for index in np.unique(polygon[dot_rows(normals, totals[polygon]) < 0]):
        ring = vertices[corners[starts[index] : starts[index] + sizes[index]]]
        triangles[firsts[index] : firsts[index] + counts[index]] = starts[index] + _clip_ears(ring, totals[index])
    return triangles


def _clip_ears(ring: Array, normal: Array) -> Array:
    left, triangles = list(range(len(ring))), []

    def is_ear(at: int) -> bool:
        ear = [left[at - 2], left[at - 1], left[at]]
        a, b, c = ring[ear]
        others = ring[[corner for corner in left if corner not in ear]]
        inside = [np.cross(q - p, others - p) @ normal >= 0 for p, q in ((a, b), (b, c), (c, a))]
        return bool(np.cross(b - a, c - a) @ normal > 0 and not np.all(inside, axis=0).any())

    while len(left) > 3:
        at = next(filter(is_ear, range(len(left))), 0)
        triangles.append([left[at - 2], left[at - 1], left[at]])
        del left[at - 1]
    return np.array([*triangles, left])
