"""A UV atlas: patches that face one way, each projected flat, and packed into a square at one scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...arrays import Array, dot_rows, unit
from ...errors import EvaluationError
from ...parallel import kernel
from ...surface.model import Surface
from ...surface.topology import faces_by_vertex

_RIM = 1.5  # texels painted round each chart, which is as far as bilinear filtering reaches
_MARGIN = 2
_CONE = 0.5  # the least cosine between a face and its chart's axis, and so the most that it is squeezed
_REACH = 0.08  # of the diagonal, from a chart's first face; small charts pack better


@dataclass(frozen=True)
class Atlas:
    corners: Array  # (m, 3, 2) in texels from the top left
    owners: Array  # (side, side) the face that each texel shows, or -1


def face_normals(surface: Surface) -> Array:
    """(m, 3), each as long as twice its face's area."""
    a, b, c = np.moveaxis(surface.vertices[surface.faces], 1, 0)
    return np.cross(b - a, c - a)


def vertex_normals(surface: Surface) -> Array:
    corners, normals = surface.faces.ravel(), np.repeat(face_normals(surface), 3, axis=0)
    return unit(np.stack([np.bincount(corners, axis, len(surface.vertices)) for axis in normals.T], axis=1))


def unwrap(surface: Surface, side: int) -> Atlas:
    faces, points = surface.faces, (surface.vertices[surface.faces] - surface.centre) / surface.diagonal
    normals, smooth = unit(face_normals(surface)), unit(vertex_normals(surface)[faces].sum(axis=1))
    axes = np.where((dot_rows(normals, smooth) > 0.8)[:, None], smooth, normals)
    axes[~axes.any(axis=1)] = 0.0, 0.0, 1.0
    order = np.argsort(-dot_rows(normals, smooth), kind="stable")  # Charts start where the surface is flattest.
    neighbours = faces_by_vertex(faces, len(surface.vertices))
    groups = np.zeros(len(faces), np.int64)
    attempt = 0
    while True:
        charts, seeds = _grow(faces, *neighbours, points.mean(axis=1), normals, axes, order, groups)
        corners = _packed(_flattened(points, charts, axes[seeds]), charts, side)
        owners, covered = _rasterise(corners, side)
        if not covered.any():
            return Atlas(corners, owners)
        # A chart that winds over itself, as on a stair, loses its covered faces to new ones: in the end, one each.
        attempt += 1
        groups[covered] = attempt if attempt < 4 else -1 - np.flatnonzero(covered)


@kernel
def _grow(
    faces: Array, starts: Array, around: Array, centres: Array, normals: Array, axes: Array, order: Array, groups: Array
) -> tuple[Array, Array]:
    """Each face's chart, and each chart's first face."""
    charts, queue = np.full(len(faces), -1, np.int32), np.empty(len(faces), np.int32)
    seeds, count = np.empty(len(faces), np.int32), 0
    for seed in order:
        if charts[seed] >= 0:
            continue
        charts[seed], seeds[count], queue[0], head, tail = count, seed, seed, 0, 1
        while head < tail:
            face, head = queue[head], head + 1
            for corner in range(3):
                vertex = faces[face, corner]
                for other in around[starts[vertex] : starts[vertex + 1]]:
                    if charts[other] >= 0 or groups[other] != groups[seed]:
                        continue
                    facing = distance = 0.0
                    for axis in range(3):
                        facing += normals[other, axis] * axes[seed, axis]
                        distance += (centres[other, axis] - centres[seed, axis]) ** 2
                    if facing > _CONE and distance < _REACH**2:
                        charts[other], queue[tail], tail = count, other, tail + 1
        count += 1
    return charts, seeds[:count]


def _flattened(points: Array, charts: Array, axes: Array) -> Array:
    """(m, 3, 2) corners, with each chart lying in the smallest box from the origin, the long side level."""
    across = unit(np.cross(axes, np.eye(3)[np.abs(axes).argmin(axis=1)]))
    flat = points @ np.stack([across, np.cross(axes, across)], axis=2)[charts]
    members = np.split(np.argsort(charts, kind="stable"), np.cumsum(np.bincount(charts))[:-1])
    for chart in members:
        own = flat[chart]
        _, (width, height), degrees = cv2.minAreaRect((1000 * own).reshape(-1, 2).astype(np.float32))
        angle = np.radians(degrees + 90 * (height > width))
        own = own @ np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        flat[chart] = own - own.min(axis=(0, 1))
    return flat


def _packed(flat: Array, charts: Array, side: int) -> Array:
    sizes = np.zeros((charts.max() + 1, 2))
    np.maximum.at(sizes, charts, flat.max(axis=1))
    order = np.argsort(-sizes[:, 1], kind="stable")

    def places(scale: float) -> Array:
        return _shelve(np.ceil(sizes * scale).astype(np.int64) + 2 * _MARGIN, order, side)

    low, high = 0.0, side / sizes.max()
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if len(places(middle)) else (low, middle)
    if np.sum((sizes * low).prod(axis=1)) < 0.02 * side**2:
        raise EvaluationError(
            f"A texture of {side} x {side} texels is too small for this mesh's {len(sizes)} patches; raise "
            "texture-megapixels or lower triangles"
        )
    return flat * low + (places(low) + _MARGIN)[charts][:, None]


@kernel
def _shelve(boxes: Array, order: Array, side: int) -> Array:
    """The corner of each box, laid in rows from the tallest down; empty if they do not fit."""
    places = np.zeros_like(boxes)
    left = top = height = 0
    for box in order:
        if left + boxes[box, 0] > side:
            left, top, height = 0, top + height, 0
        places[box, 0], places[box, 1] = left, top
        left, height = left + boxes[box, 0], max(height, boxes[box, 1])
        if left > side or top + height > side:
            return places[:0]
    return places


@kernel
def _rasterise(corners: Array, side: int) -> tuple[Array, Array]:
    """The nearest face to each texel within the rim, and whether each face lies over another."""
    owners, gaps = np.full((side, side), -1, np.int32), np.full((side, side), _RIM, np.float32)
    covered = np.zeros(len(corners), np.bool_)
    edges = np.empty((3, 3))
    for face in range(len(corners)):
        xs, ys = corners[face, :, 0], corners[face, :, 1]
        for corner in range(3):
            dx, dy = xs[(corner + 1) % 3] - xs[corner], ys[(corner + 1) % 3] - ys[corner]
            length = max(np.hypot(dx, dy), 1e-12)
            edges[corner, 0], edges[corner, 1] = dy / length, -dx / length
            edges[corner, 2] = (dx * ys[corner] - dy * xs[corner]) / length
        left, right, top, bottom = xs.min(), xs.max(), ys.min(), ys.max()
        for row in range(max(int(top - _RIM), 0), min(int(bottom + _RIM) + 1, side)):
            for column in range(max(int(left - _RIM), 0), min(int(right + _RIM) + 1, side)):
                x, y = column + 0.5, row + 0.5
                gap = max(left - x, x - right, top - y, y - bottom)  # negative inside
                for edge in range(3):
                    gap = max(gap, edges[edge, 0] * x + edges[edge, 1] * y + edges[edge, 2])
                if gap < -0.01 and gaps[row, column] < -0.01:
                    covered[face] = True
                if gap < gaps[row, column]:
                    owners[row, column], gaps[row, column] = face, gap
    return owners, covered


@kernel
def texel_values(corners: Array, owners: Array, faces: Array, values: Array) -> Array:
    """(n, 3) float32 of (vertices, 3) `values` at each texel that has a face, row by row. The rim is extrapolated."""
    out, index = np.empty(((owners >= 0).sum(), 3), np.float32), 0
    for row in range(owners.shape[0]):
        for column in range(owners.shape[1]):
            face = owners[row, column]
            if face < 0:
                continue
            x, y = column + 0.5 - corners[face, 0, 0], row + 0.5 - corners[face, 0, 1]
            ux, uy = corners[face, 1, 0] - corners[face, 0, 0], corners[face, 1, 1] - corners[face, 0, 1]
            vx, vy = corners[face, 2, 0] - corners[face, 0, 0], corners[face, 2, 1] - corners[face, 0, 1]
            area = ux * vy - uy * vx
            b, c = ((x * vy - y * vx) / area, (ux * y - uy * x) / area) if area > 1e-6 else (1 / 3, 1 / 3)
            for axis in range(3):
                first = values[faces[face, 0], axis]
                out[index, axis] = first + b * (values[faces[face, 1], axis] - first)
                out[index, axis] += c * (values[faces[face, 2], axis] - first)
            index += 1
    return out
