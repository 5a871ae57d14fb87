"""Rough fits by the ten thousand: a few samples each, matched through a grid of nearest samples."""

import numpy as np
from scipy import ndimage

from ..arrays import Array, bounds_of
from ..parallel import in_slices, kernel
from .shape import Cloud

Vector = tuple[float, float, float]
REACH = 0.2  # in radii: samples farther apart than this do not count as overlapping
_CELLS = 72
_DAMPING = 0.01  # keeps a round object's turn where it started, so that every turn stays among the results


def _rows(cloud: Cloud) -> Array:
    return np.column_stack([cloud.points, cloud.normals, cloud.tone])


class Grid:
    def __init__(self, cloud: Cloud) -> None:
        low, high = bounds_of(cloud.points) + np.array([[-0.3], [0.3]])
        size = float(np.cbrt(np.prod(high - low))) / _CELLS
        owners = np.full(np.ceil((high - low) / size).astype(int), -1, np.int32)
        owners[tuple(((cloud.points - low) / size).astype(int).T)] = np.arange(len(cloud))
        nearest = ndimage.distance_transform_edt(owners < 0, return_distances=False, return_indices=True)
        self._arrays = owners[tuple(nearest)], np.append(low, 1 / size), _rows(cloud)

    def fit(self, cloud: Cloud, poses: Array, steps: int) -> Array:
        """(n, 4, 4) poses of `cloud`, each improved by point-to-plane steps."""
        poses, rows = poses.copy(), _rows(cloud)
        in_slices(lambda part: _fit(*self._arrays, rows, poses[part], steps), len(poses), 128)
        return poses

    def overlap(self, cloud: Cloud, poses: Array) -> Array:
        """(n, 2): the share of `cloud` that lies on this shape and faces the same way, and how its tone correlates."""
        poses, rows, out = np.ascontiguousarray(poses), _rows(cloud), np.empty((len(poses), 2))
        in_slices(lambda part: _overlap(*self._arrays, rows, poses[part], out[part]), len(poses), 256)
        return out


@kernel
def _match(
    owners: Array, frame: Array, targets: Array, rows: Array, row: int, pose: Array
) -> tuple[Vector, int, float, float, float]:
    """A sample's turned position, its match, its height above that, its squared gap and the normals' product."""
    x = pose[0, 0] * rows[row, 0] + pose[0, 1] * rows[row, 1] + pose[0, 2] * rows[row, 2]
    y = pose[1, 0] * rows[row, 0] + pose[1, 1] * rows[row, 1] + pose[1, 2] * rows[row, 2]
    z = pose[2, 0] * rows[row, 0] + pose[2, 1] * rows[row, 1] + pose[2, 2] * rows[row, 2]
    found = owners[
        min(max(int((x + pose[0, 3] - frame[0]) * frame[3]), 0), owners.shape[0] - 1),
        min(max(int((y + pose[1, 3] - frame[1]) * frame[3]), 0), owners.shape[1] - 1),
        min(max(int((z + pose[2, 3] - frame[2]) * frame[3]), 0), owners.shape[2] - 1),
    ]
    dx, dy, dz = (
        x + pose[0, 3] - targets[found, 0],
        y + pose[1, 3] - targets[found, 1],
        z + pose[2, 3] - targets[found, 2],
    )
    height = dx * targets[found, 3] + dy * targets[found, 4] + dz * targets[found, 5]
    facing = 0.0
    for axis in range(3):
        turned = pose[axis, 0] * rows[row, 3] + pose[axis, 1] * rows[row, 4] + pose[axis, 2] * rows[row, 5]
        facing += turned * targets[found, 3 + axis]
    # Along the surface the gap is partly the grid's own coarseness, so it counts for less.
    return (x, y, z), found, height, 0.7 * height * height + 0.3 * (dx * dx + dy * dy + dz * dz), facing


@kernel
def _fit(owners: Array, frame: Array, targets: Array, rows: Array, poses: Array, steps: int) -> None:
    system, slope = np.empty((7, 8)), np.empty(8)
    for index in range(len(poses)):
        pose = poses[index]
        for _ in range(steps):
            square = pose[0, 0] ** 2 + pose[1, 0] ** 2 + pose[2, 0] ** 2
            scale = np.sqrt(square)
            system[:] = 0.0
            for row in range(len(rows)):
                (x, y, z), found, height, gap, facing = _match(owners, frame, targets, rows, row, pose)
                nx, ny, nz = targets[found, 3], targets[found, 4], targets[found, 5]
                weight = (0.1 + facing * facing / square) / (1 + gap / (square * REACH * REACH))
                slope[0], slope[1], slope[2] = y * nz - z * ny, z * nx - x * nz, x * ny - y * nx
                slope[3], slope[4], slope[5] = nx * scale, ny * scale, nz * scale
                slope[6], slope[7] = x * nx + y * ny + z * nz - height / 2, -height  # Shrinking must not pay.
                for i in range(7):
                    for j in range(8):
                        system[i, j] += weight * slope[i] * slope[j]
            for i in range(7):
                system[i, i] += _DAMPING * len(rows) * square
            for i in range(7):  # Gauss-Jordan; the matrix is positive definite, so it needs no pivots.
                for k in range(7):
                    factor = system[k, i] / system[i, i] if k != i else 0.0
                    for j in range(8):
                        system[k, j] -= factor * system[i, j]
            a, b, c = (
                0.5 * system[0, 7] / system[0, 0],
                0.5 * system[1, 7] / system[1, 1],
                0.5 * system[2, 7] / system[2, 2],
            )
            growth, twice = 1 + min(max(system[6, 7] / system[6, 6], -0.08), 0.08), 2 / (1 + a * a + b * b + c * c)
            for axis in range(3):  # Turn each column by the quaternion (1, a, b, c).
                x, y, z = pose[0, axis], pose[1, axis], pose[2, axis]
                u, v, w = b * z - c * y, c * x - a * z, a * y - b * x
                pose[0, axis] = growth * (x + twice * (u + b * w - c * v))
                pose[1, axis] = growth * (y + twice * (v + c * u - a * w))
                pose[2, axis] = growth * (z + twice * (w + a * v - b * u))
                pose[axis, 3] += scale * system[3 + axis, 7] / system[3 + axis, 3 + axis]


@kernel
def _overlap(owners: Array, frame: Array, targets: Array, rows: Array, poses: Array, out: Array) -> None:
    for index in range(len(poses)):
        pose = poses[index]
        square = pose[0, 0] ** 2 + pose[1, 0] ** 2 + pose[2, 0] ** 2
        total = a = b = aa = bb = ab = 1e-12
        for row in range(len(rows)):
            _, found, _, gap, facing = _match(owners, frame, targets, rows, row, pose)
            # The reach is the smaller shape's, so that shrinking onto a smooth patch gains nothing.
            weight = max(1 - gap / (min(square, 1.0) * REACH * REACH), 0.0) * facing * facing / square
            own, other = rows[row, 6], targets[found, 6]
            total, a, b = total + weight, a + weight * own, b + weight * other
            aa, bb, ab = aa + weight * own * own, bb + weight * other * other, ab + weight * own * other
        out[index, 0] = total / len(rows)
        out[index, 1] = (ab - a * b / total) / (np.sqrt(abs((aa - a * a / total) * (bb - b * b / total))) + 1e-6)
