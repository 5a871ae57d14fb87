"""A bounding-volume tree over triangles, with the two queries that use it: nearest point and line of sight.

Everything is float64. The fast libraries for this work in float32, which cannot tell a copy from its original to
better than 1e-7 of the coordinates, and build trees that take longer than our queries do.
"""

import numpy as np

from ..arrays import Array, bounds_of
from ..parallel import kernel

Vector = tuple[float, float, float]
_LEAF = 4
_CLEARLY = 1 - 1e-10  # Faces that meet at the nearest point tie. The first wins, so that rounding never chooses.
_STACK = 160  # 63 splits by code, then at most 32 halvings among equal codes


def build(vertices: Array, faces: Array) -> tuple[Array, Array, Array]:
    """Face numbers along a Z-order curve, and the tree over the faces in that order.

    Node i has the box `boxes[i]`. With `links[i] = (first, count)` it is a leaf of `count` faces, or, when `count`
    is 0, the parent of nodes `first` and `first + 1`.
    """
    codes = _codes(vertices, faces)
    order = np.argsort(codes).astype(np.int32)
    links = _split(codes[order]).copy()
    return order, links, _fit_boxes(vertices, faces, order, links)


def near_together(points: Array) -> Array:
    """An order of (n, 3) points in which each query finds its part of the tree still in the processor's cache."""
    return np.argsort(_codes(points, np.arange(len(points), dtype=np.int32).repeat(3).reshape(-1, 3)))


def _codes(vertices: Array, faces: Array) -> Array:
    low, high = bounds_of(vertices)
    return _z_order(vertices, faces, low, (2**21 - 1) / (float((high - low).max()) or 1.0))


@kernel
def _z_order(vertices: Array, faces: Array, low: Array, scale: float) -> Array:
    codes = np.zeros(len(faces), np.int64)
    for face in range(len(faces)):
        for axis in range(3):
            a, b, c = vertices[faces[face, 0], axis], vertices[faces[face, 1], axis], vertices[faces[face, 2], axis]
            bits = np.int64((0.5 * (min(a, b, c) + max(a, b, c)) - low[axis]) * scale)
            bits = (bits | bits << 32) & 0x1F00000000FFFF
            bits = (bits | bits << 16) & 0x1F0000FF0000FF
            bits = (bits | bits << 8) & 0x100F00F00F00F00F
            bits = (bits | bits << 4) & 0x10C30C30C30C30C3
            codes[face] |= ((bits | bits << 2) & 0x1249249249249249) << axis
    return codes


@kernel
def _split(codes: Array) -> Array:
    links = np.empty((2 * len(codes), 2), np.int32)
    links[0, 0], links[0, 1] = 0, len(codes)
    stack = np.zeros(_STACK, np.int32)
    depth = used = 1
    while depth:
        depth -= 1
        node = stack[depth]
        first, count = links[node, 0], links[node, 1]
        if count <= _LEAF:
            continue
        low, high = first, first + count - 1
        differing = codes[low] ^ codes[high]
        if differing == 0:
            high = first + count // 2
        while differing and high - low > 1:  # Find where the highest differing bit turns on.
            middle = (low + high) // 2
            if codes[middle] ^ codes[first] < codes[middle] ^ codes[first + count - 1]:
                low = middle
            else:
                high = middle
        links[node, 0], links[node, 1] = used, 0
        links[used, 0], links[used, 1] = first, high - first
        links[used + 1, 0], links[used + 1, 1] = high, first + count - high
        stack[depth], stack[depth + 1] = used + 1, used
        depth += 2
        used += 2
    return links[:used]


@kernel
def _fit_boxes(vertices: Array, faces: Array, order: Array, links: Array) -> Array:
    boxes = np.empty((len(links), 6))
    for node in range(len(links) - 1, -1, -1):
        first, count = links[node, 0], links[node, 1]
        for axis in range(3):
            low, high = np.inf, -np.inf
            if count == 0:
                low = min(boxes[first, axis], boxes[first + 1, axis])
                high = max(boxes[first, axis + 3], boxes[first + 1, axis + 3])
            for slot in range(first, first + count):
                for corner in range(3):
                    value = vertices[faces[order[slot], corner], axis]
                    low, high = min(low, value), max(high, value)
            boxes[node, axis], boxes[node, axis + 3] = low, high
    return boxes


@kernel
def _row(rows: Array, index: int) -> Vector:
    return rows[index, 0], rows[index, 1], rows[index, 2]


@kernel
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _on_segment(a: Vector, b: Vector) -> tuple[float, float]:
    """Squared distance from the origin to the segment, and how far along it the nearest point is."""
    edge = _minus(b, a)
    along = min(max(-_dot(a, edge) / max(_dot(edge, edge), 1e-300), 0.0), 1.0)
    nearest = a[0] + along * edge[0], a[1] + along * edge[1], a[2] + along * edge[2]
    return _dot(nearest, nearest), along


@kernel
def _on_triangle(a: Vector, b: Vector, c: Vector, best: float) -> tuple[float, float, float, float]:
    """Squared distance from the origin and the nearest point's weights, which are exactly 0 on an edge."""
    ab, bc, ca = _minus(b, a), _minus(c, b), _minus(a, c)
    normal = _cross(ab, bc)
    square, height = _dot(normal, normal), _dot(normal, a)
    # A sliver has no normal to speak of, and its edges are its neighbours' edges too.
    if square <= 1e-24 * _dot(ab, ab) * _dot(bc, bc) or height * height > best * square:
        return np.inf, 0.0, 0.0, 0.0
    u, v, w = _dot(normal, _cross(b, bc)), _dot(normal, _cross(c, ca)), _dot(normal, _cross(a, ab))
    if u > 0 and v > 0 and w > 0:
        return height * height / square, u / (u + v + w), v / (u + v + w), w / (u + v + w)
    found = np.inf, 0.0, 0.0, 0.0
    if u <= 0:
        distance, along = _on_segment(b, c)
        found = distance, 0.0, 1 - along, along
    if v <= 0:
        distance, along = _on_segment(c, a)
        if distance < found[0]:
            found = distance, along, 0.0, 1 - along
    if w <= 0:
        distance, along = _on_segment(a, b)
        if distance < found[0]:
            found = distance, 1 - along, along, 0.0
    return found


@kernel
def _to_box(boxes: Array, node: int, point: Vector) -> float:
    x = max(boxes[node, 0] - point[0], point[0] - boxes[node, 3], 0.0)
    y = max(boxes[node, 1] - point[1], point[1] - boxes[node, 4], 0.0)
    z = max(boxes[node, 2] - point[2], point[2] - boxes[node, 5], 0.0)
    return x * x + y * y + z * z


@kernel
def nearest(
    vertices: Array, faces: Array, order: Array, links: Array, boxes: Array, points: Array, asked: Array, reach: float,
    out_faces: Array, out_weights: Array, out_distances: Array,
) -> None:  # fmt: skip
    """For the points `asked` the nearest face, its corners' weights there, and the distance; face -1 beyond `reach`."""
    stack, gaps = np.empty(_STACK, np.int32), np.empty(_STACK)
    for index in asked:
        point = _row(points, index)
        best, best_face = (reach * reach, 0.0, 0.0, 0.0), -1
        stack[0], gaps[0], depth = 0, 0.0, 1
        while depth:
            depth -= 1
            if gaps[depth] >= best[0]:
                continue
            first, count = links[stack[depth], 0], links[stack[depth], 1]
            if count == 0:
                left, right = _to_box(boxes, first, point), _to_box(boxes, first + 1, point)
                closer = np.int32(right < left)
                stack[depth], gaps[depth] = first + 1 - closer, max(left, right)
                stack[depth + 1], gaps[depth + 1] = first + closer, min(left, right)
                depth += 2
            for slot in range(first, first + count):
                face = order[slot]
                a = _minus(_row(vertices, faces[face, 0]), point)
                b = _minus(_row(vertices, faces[face, 1]), point)
                c = _minus(_row(vertices, faces[face, 2]), point)
                found = _on_triangle(a, b, c, best[0])
                if found[0] < best[0] * _CLEARLY:
                    best, best_face = found, face
        out_faces[index], out_distances[index] = best_face, np.sqrt(best[0])
        out_weights[index, 0], out_weights[index, 1], out_weights[index, 2] = best[1], best[2], best[3]


@kernel
def sides(
    vertices: Array, faces: Array, starts: Array, around: Array, points: Array, normals: Array, found: Array,
    weights: Array, out_signs: Array, out_cosines: Array,
) -> None:  # fmt: skip
    """+1 or -1: the side of the angle-weighted normal at the nearest point (Baerentzen and Aanaes, 2005).

    On an edge or at a vertex that normal pools every face there, so no single face decides. Likewise the cosine is the
    largest, in size, between any of those faces and the point's own normal.
    """
    for index in range(len(points)):
        face, anchor, other, used = found[index], 0, 0, 0
        for corner in range(3):
            if weights[index, corner] > 0:
                anchor, other, used = faces[face, corner], anchor, used + 1
        offset = _minus(_row(points, index), _row(vertices, anchor))
        vote = cosine = 0.0
        for slot in range(starts[anchor], starts[anchor + 1]):
            beside = around[slot]
            at = 0 if faces[beside, 0] == anchor else 1 if faces[beside, 1] == anchor else 2
            after, before = faces[beside, (at + 1) % 3], faces[beside, (at + 2) % 3]
            if (used == 3 and beside != face) or (used == 2 and other != after and other != before):
                continue
            u = _minus(_row(vertices, after), _row(vertices, anchor))
            v = _minus(_row(vertices, before), _row(vertices, anchor))
            normal = _cross(u, v)
            size = np.sqrt(_dot(normal, normal))
            if size * size > 1e-24 * _dot(u, u) * _dot(v, v):
                vote += _dot(normal, offset) / size * (np.arctan2(size, _dot(u, v)) if used == 1 else 1.0)
                cosine = max(cosine, abs(_dot(normal, _row(normals, index))) / size)
        out_signs[index], out_cosines[index] = -1.0 if vote < 0 else 1.0, cosine


@kernel
def crossings(
    vertices: Array, faces: Array, order: Array, links: Array, boxes: Array, origins: Array, rays: Array,
    gap: float, end: float, any_face: bool, out: Array,
) -> None:  # fmt: skip
    """The backs less the fronts of the faces that `origin + t * ray` meets, after `gap` units and before t is `end`.

    With `any_face` it stops at the first, so that only a line which meets none gives 0.
    """
    stack = np.empty(_STACK, np.int32)
    for index in range(len(origins)):
        origin, ray = _row(origins, index), _row(rays, index)
        inverse = 1 / (ray[0] + 1e-300), 1 / (ray[1] + 1e-300), 1 / (ray[2] + 1e-300)
        start = gap / np.sqrt(_dot(ray, ray))
        stack[0], depth, out[index] = 0, 1, 0
        while depth:
            depth -= 1
            node, enter, leave = stack[depth], start, end
            for axis in range(3):
                one = (boxes[node, axis] - origin[axis]) * inverse[axis]
                two = (boxes[node, axis + 3] - origin[axis]) * inverse[axis]
                enter, leave = max(enter, min(one, two)), min(leave, max(one, two))
            if enter > leave * (1 + 1e-12):
                continue
            first, count = links[node, 0], links[node, 1]
            if count == 0:
                stack[depth], stack[depth + 1] = first, first + 1
                depth += 2
            for slot in range(first, first + count):
                a = _minus(_row(vertices, faces[order[slot], 0]), origin)
                b = _minus(_row(vertices, faces[order[slot], 1]), origin)
                c = _minus(_row(vertices, faces[order[slot], 2]), origin)
                across = _cross(b, c)
                u, v, w = _dot(ray, across), _dot(ray, _cross(c, a)), _dot(ray, _cross(a, b))
                if (min(u, v, w) >= 0 or max(u, v, w) <= 0) and start < _dot(a, across) / (u + v + w) < end:
                    out[index] += 1 if u + v + w > 0 else -1
                    if any_face:
                        depth = 0
                        break
