"""PatchMatch stereo (Bleyer et al. 2011): a small slanted plane at each node of a grid over one view.

A plane is the three numbers m with m . X = 1 for its points X in the view's own frame. A ray r = (x, y, 1) meets it
at the inverse depth m . r, so a neighbour's plane can be tried as it is. A lens is (focal, centre x, centre y) in
array indices, and a warp is the 3x4 matrix from the view's frame to another view's indices.
"""

import numpy as np

from ...arrays import Array
from ...parallel import kernel

WORST = 2.0
_HALF, _STEP = 2, 2  # a patch is five samples across, two pixels apart
_SAMPLES = (2 * _HALF + 1) ** 2
_FLAT = 0.3  # variance, in grey levels, below which a patch holds little but rounding
_SQUAREST = 0.17  # cosine beyond which a plane is seen too obliquely to match
_KEPT = 3  # views that go on judging a node once it has a good plane
_NEIGHBOURS = ((-1, 0), (0, -1), (-3, 0), (0, -3), (1, 1))


@kernel
def _patch(grey: Array, solid: Array, x: int, y: int, values: Array, weights: Array) -> bool:
    """Fill in the patch's weights, and its values scaled to a weighted variance of one. False if it is flat."""
    total = mean = squares = 0.0
    index = 0
    for row in range(y - _HALF * _STEP, y + _HALF * _STEP + 1, _STEP):
        for column in range(x - _HALF * _STEP, x + _HALF * _STEP + 1, _STEP):
            value, weight = grey[row, column], 1.0 if solid[row, column] else 0.0
            values[index], weights[index] = value, weight
            total, mean, squares = total + weight, mean + weight * value, squares + weight * value * value
            index += 1
    if total < 0.5 * _SAMPLES:
        return False
    mean /= total
    variance = squares / total - mean * mean
    if variance < _FLAT:
        return False
    for index in range(_SAMPLES):
        weights[index] /= total
        values[index] = (values[index] - mean) * weights[index] / np.sqrt(variance)
    return True


@kernel
def _mismatch(
    others: Array, warps: Array, view: int, x: float, y: float, step: float, a: float, b: float, c: float,
    values: Array, weights: Array,
) -> float:  # fmt: skip
    """One less the patch's correlation with what another view shows of the plane (a, b, c) at the ray (x, y)."""
    near = a * x + b * y + c
    w = warps[view, 2, 0] * x + warps[view, 2, 1] * y + warps[view, 2, 2] + warps[view, 2, 3] * near
    if w <= 0:
        return WORST
    inverse = 1 / w
    u = (warps[view, 0, 0] * x + warps[view, 0, 1] * y + warps[view, 0, 2] + warps[view, 0, 3] * near) * inverse
    v = (warps[view, 1, 0] * x + warps[view, 1, 1] * y + warps[view, 1, 2] + warps[view, 1, 3] * near) * inverse
    # Over so few pixels the homography is as good as its tangent, which needs no division for each sample.
    wx, wy = warps[view, 2, 0] + warps[view, 2, 3] * a, warps[view, 2, 1] + warps[view, 2, 3] * b
    ux = (warps[view, 0, 0] + warps[view, 0, 3] * a - u * wx) * inverse * step
    uy = (warps[view, 0, 1] + warps[view, 0, 3] * b - u * wy) * inverse * step
    vx = (warps[view, 1, 0] + warps[view, 1, 3] * a - v * wx) * inverse * step
    vy = (warps[view, 1, 1] + warps[view, 1, 3] * b - v * wy) * inverse * step
    if ux * vy - uy * vx < 0.15 * _STEP**2:  # That view has the plane edge on, or from behind.
        return WORST
    across, down = _HALF * (abs(ux) + abs(uy)), _HALF * (abs(vx) + abs(vy))
    if not (across < u < others.shape[2] - 2 - across and down < v < others.shape[1] - 2 - down):
        return WORST
    mean = squares = product = 0.0
    index, image, one = np.uint64(0), np.uint64(view), np.uint64(1)
    for j in range(-_HALF, _HALF + 1):
        for i in range(-_HALF, _HALF + 1):
            s, t = u + ux * i + uy * j, v + vx * i + vy * j
            left, top = np.int32(s), np.int32(t)
            s, t, column, row = s - left, t - top, np.uint64(left), np.uint64(top)
            upper, lower = others[image, row, column], others[image, row + one, column]
            above = upper + s * (others[image, row, column + one] - upper)
            below = lower + s * (others[image, row + one, column + one] - lower)
            value = above + t * (below - above)
            weighted = weights[index] * value
            mean, squares, product = mean + weighted, squares + weighted * value, product + values[index] * value
            index += one
    variance = squares - mean * mean
    return 1 - product / np.sqrt(variance) if variance > 0.25 * _FLAT else 1.0


@kernel
def _cost(
    others: Array, warps: Array, judges: Array, count: int, x: float, y: float, step: float, a: float, b: float,
    c: float, values: Array, weights: Array, found: Array, bar: float,
) -> float:  # fmt: skip
    """The mean of the two best views, since the rest may not see the spot. It gives up once `bar` is out of reach."""
    best = second = WORST
    for slot in range(count):
        found[slot] = cost = _mismatch(others, warps, judges[slot], x, y, step, a, b, c, values, weights)
        best, second = min(best, cost), min(second, max(best, cost))
        if slot == count - 2 and best > bar:
            return WORST
    return 0.5 * (best + second)


@kernel
def sweep(
    grey: Array, solid: Array, lens: Array, stride: int, others: Array, warps: Array, limits: Array, planes: Array,
    costs: Array, passes: int, searches: int, shift: float, seed: int,
) -> None:  # fmt: skip
    """Improve `planes` (rows, columns, 3) and their `costs` at the nodes whose depth `limits` are not empty.

    Each node tries its neighbours' planes, `searches` random ones, and nudges of its own by up to `shift` pixels.
    A node too flat to judge keeps what it has.
    """
    np.random.seed(seed)  # Numba has one generator to a thread.
    rows, columns = costs.shape
    views, step = len(warps), _STEP / lens[0]
    values, weights, found = np.empty(_SAMPLES), np.empty(_SAMPLES), np.empty(views)
    judges, counts = np.empty((rows, columns, views), np.uint8), np.zeros((rows, columns), np.uint8)
    best: float
    for turn in range(passes):
        way = 1 if turn % 2 == 0 else -1
        for node in range(rows * columns):
            row, column = divmod(node if way > 0 else rows * columns - 1 - node, columns)
            nearest, farthest = limits[row, column, 0], limits[row, column, 1]
            if nearest >= farthest or not _patch(grey, solid, column * stride, row * stride, values, weights):
                continue
            x, y = (column * stride - lens[1]) / lens[0], (row * stride - lens[2]) / lens[0]
            a, b, c = np.float64(planes[row, column, 0]), np.float64(planes[row, column, 1]), 0.0
            c += planes[row, column, 2]
            own, best, length = judges[row, column], np.float64(costs[row, column]), np.sqrt(x * x + y * y + 1)
            if counts[row, column] == 0 or (counts[row, column] == views and best < 0.25):
                for slot in range(views):
                    own[slot] = slot
                best = _cost(others, warps, own, views, x, y, step, a, b, c, values, weights, found, WORST)
                for slot in range(1, views):
                    while slot > 0 and found[slot] < found[slot - 1]:
                        found[slot], found[slot - 1] = found[slot - 1], found[slot]
                        own[slot], own[slot - 1] = own[slot - 1], own[slot]
                        slot -= 1
                counts[row, column] = min(views, _KEPT) if best < 0.25 else views
            borrowed = len(_NEIGHBOURS) if searches else 2
            for trial in range(borrowed + searches + 3):
                if trial < borrowed:
                    j, i = row + way * _NEIGHBOURS[trial][0], column + way * _NEIGHBOURS[trial][1]
                    if not (0 <= j < rows and 0 <= i < columns) or costs[j, i] > 0.8:
                        continue
                    p, q, r = np.float64(planes[j, i, 0]), np.float64(planes[j, i, 1]), np.float64(planes[j, i, 2])
                else:
                    size = np.sqrt(a * a + b * b + c * c)
                    depth, tilt = 1 / (a * x + b * y + c), 0.5
                    if trial < borrowed + searches:
                        if best < 0.1:
                            continue
                        # Most of the surface lies close behind the visual hull, where the limits begin.
                        depth = nearest + (farthest - nearest) * np.random.random() ** 3
                    else:
                        scale = 0.4 ** (trial - borrowed - searches) / (1 + turn)
                        depth *= 1 + scale * shift / lens[0] * (2 * np.random.random() - 1)
                        tilt *= scale
                    p = a / size + tilt * (2 * np.random.random() - 1)
                    q = b / size + tilt * (2 * np.random.random() - 1)
                    r = c / size + tilt * (2 * np.random.random() - 1)
                    size = depth * abs(p * x + q * y + r)
                    p, q, r = p / size, q / size, r / size
                near = p * x + q * y + r
                if not (near * nearest <= 1 <= near * farthest):
                    continue
                if near < _SQUAREST * length * np.sqrt(p * p + q * q + r * r):
                    continue
                count = counts[row, column]
                cost = _cost(others, warps, own, count, x, y, step, p, q, r, values, weights, found, best)
                if cost < best:
                    best, a, b, c = cost, p, q, r
            planes[row, column, 0], planes[row, column, 1], planes[row, column, 2], costs[row, column] = a, b, c, best
