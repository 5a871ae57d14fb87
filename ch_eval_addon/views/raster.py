"""Which face each sample of each pixel sees.

Each sample is tested against the three planes through the camera and a triangle's edges. That is the ray-triangle
test, so the result is a ray tracer's, with no cracks between faces and no near plane; but going face by face needs
no tree and is several times faster.
"""

import numpy as np

from ..arrays import Array, linear_to_srgb
from ..parallel import kernel

Vector = tuple[float, float, float]
_LEVELS = 2**14
TO_SRGB = np.rint(linear_to_srgb(np.arange(_LEVELS + 1) / _LEVELS) * 255).astype(np.uint8)


@kernel
def face_boxes(local: Array, faces: Array, focal: float, width: int, height: int) -> Array:
    """(m, 4) left, top, right and bottom pixel of each face, the last two exclusive; empty when out of view."""
    boxes = np.zeros((len(faces), 4), np.int16)
    for face in range(len(faces)):
        left = top = np.inf
        right = bottom = -np.inf
        for corner in range(3):
            a, b = faces[face, corner], faces[face, (corner + 1) % 3]
            if local[a, 2] > 0:
                x, y = local[a, 0] / local[a, 2] * focal, local[a, 1] / local[a, 2] * focal
                left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
            if (local[a, 2] > 0) != (local[b, 2] > 0):  # This edge leaves the picture where it passes the camera.
                along = local[a, 2] / (local[a, 2] - local[b, 2])
                x = 1e300 * (local[a, 0] + along * (local[b, 0] - local[a, 0]))
                y = 1e300 * (local[a, 1] + along * (local[b, 1] - local[a, 1]))
                left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
        left, right = max(left + width / 2, 0.0), min(right + width / 2 + 1, width)
        top, bottom = max(top + height / 2, 0.0), min(bottom + height / 2 + 1, height)
        if left < right and top < bottom and int(left) < int(right) and int(top) < int(bottom):
            boxes[face, 0], boxes[face, 1], boxes[face, 2], boxes[face, 3] = left, top, right, bottom
    return boxes


@kernel
def sort_into_bands(boxes: Array, rows: int, height: int) -> tuple[Array, Array, Array]:
    """Band b holds the faces `members[starts[b]:starts[b + 1]]`, which lie between the columns `spans[b]`."""
    count = (height + rows - 1) // rows
    starts, spans = np.zeros(count + 2, np.int64), np.zeros((count, 2), np.int64)
    for face in range(len(boxes)):
        for band in range(boxes[face, 1] // rows, (boxes[face, 3] + rows - 1) // rows):
            spans[band, 0] = min(spans[band, 0], boxes[face, 0]) if starts[band + 2] else boxes[face, 0]
            spans[band, 1] = max(spans[band, 1], boxes[face, 2])
            starts[band + 2] += 1
    for band in range(2, count + 2):
        starts[band] += starts[band - 1]
    members = np.empty(starts[-1], np.int32)
    for face in range(len(boxes)):
        for band in range(boxes[face, 1] // rows, (boxes[face, 3] + rows - 1) // rows):
            members[starts[band + 1]] = face
            starts[band + 1] += 1
    return starts, members, spans


@kernel
def _planes(local: Array, faces: Array, face: int) -> tuple[Vector, Vector, Vector, float]:
    """Normals of the planes opposite each corner, and the volume that turns their sum into a depth."""
    i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
    ax, ay, az = local[i, 0], local[i, 1], local[i, 2]
    bx, by, bz = local[j, 0], local[j, 1], local[j, 2]
    cx, cy, cz = local[k, 0], local[k, 1], local[k, 2]
    u = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
    v = cy * az - cz * ay, cz * ax - cx * az, cx * ay - cy * ax
    w = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
    return u, v, w, ax * u[0] + ay * u[1] + az * u[2]


@kernel
def rasterise(
    local: Array, faces: Array, boxes: Array, chosen: Array, xs: Array, ys: Array, left: int, top: int
) -> tuple[Array, Array]:
    """The face (-1 for none) and the inverse depth at each sample of a window of the frame.

    `xs` (samples, columns) and `ys` (samples, rows) hold the slope of each sample's ray. The results are
    (rows, samples, columns).
    """
    samples, columns, rows = len(xs), xs.shape[1], ys.shape[1]
    seen = np.full((rows, samples, columns), -1, np.int32)
    closeness = np.zeros((rows, samples, columns))
    for face in chosen:
        u, v, w, volume = _planes(local, faces, face)
        if volume == 0:
            continue
        side, inverse = np.sign(volume), 1 / abs(volume)
        first, last = np.uint64(max(boxes[face, 0] - left, 0)), np.uint64(min(boxes[face, 2] - left, columns))
        for row in range(max(boxes[face, 1] - top, 0), min(boxes[face, 3] - top, rows)):
            for sample in range(samples):
                y = ys[sample, row]
                u0, v0, w0 = u[1] * y + u[2], v[1] * y + v[2], w[1] * y + w[2]
                for column in range(first, last):
                    x = xs[sample, column]
                    a, b, c = side * (u[0] * x + u0), side * (v[0] * x + v0), side * (w[0] * x + w0)
                    near = (a + b + c) * inverse
                    hit = (a >= 0) & (b >= 0) & (c >= 0) & (near > closeness[row, sample, column])
                    closeness[row, sample, column] = near if hit else closeness[row, sample, column]
                    seen[row, sample, column] = face if hit else seen[row, sample, column]
    return seen, closeness


@kernel
def hits(local: Array, faces: Array, seen: Array, xs: Array, ys: Array) -> tuple[Array, Array]:
    """The face and corner weights of each sample that sees one, pixel after pixel."""
    found, weights = np.empty(seen.size, np.int32), np.empty((seen.size, 3), np.float32)
    count, last = 0, -1
    u = v = w = (0.0, 0.0, 0.0)
    for row in range(seen.shape[0]):
        for column in range(seen.shape[2]):
            for sample in range(seen.shape[1]):
                face = seen[row, sample, column]
                if face < 0:
                    continue
                if face != last:
                    u, v, w, _ = _planes(local, faces, face)
                    last = face
                x, y = xs[sample, column], ys[sample, row]
                a, b, c = u[0] * x + u[1] * y + u[2], v[0] * x + v[1] * y + v[2], w[0] * x + w[1] * y + w[2]
                share = 1 / (a + b + c)
                found[count], weights[count, 0], weights[count, 1], weights[count, 2] = (
                    face,
                    a * share,
                    b * share,
                    c * share,
                )
                count += 1
    return found[:count], weights[:count]


@kernel
def resolve(seen: Array, colours: Array, to_srgb: Array, image: Array, left: int, top: int) -> None:
    """Average the linear colours of `hits` into sRGB pixels with straight alpha."""
    rows, samples, columns = seen.shape
    index = 0
    for row in range(rows):
        for column in range(columns):
            count = 0
            for sample in range(samples):
                count += seen[row, sample, column] >= 0
            if count == 0:
                continue
            for channel in range(3):
                total = 0.0
                for hit in range(index, index + count):
                    total += colours[hit, channel]
                level = total / count * _LEVELS + 0.5
                image[top + row, left + column, channel] = to_srgb[int(min(level, _LEVELS)) if level > 0 else 0]
            image[top + row, left + column, 3] = (255 * count + samples // 2) // samples
            index += count
