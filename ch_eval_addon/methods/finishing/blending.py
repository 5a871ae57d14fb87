"""The colour of points on a mesh, blended from the views that see them.

A view's weight varies smoothly over the surface and fades before each outline, so no seam shows where one view takes
over from another.
"""

from pathlib import Path

import cv2
import numpy as np
from pykdtree.kdtree import KDTree

from ...arrays import Array
from ...errors import EvaluationError
from ...parallel import in_slices, kernel
from ...progress import Progress, counted
from ...surface.model import Surface
from ...views.cameras import Camera
from ...views.dataset import read_image
from ...views.unlit import depth_map

_SHARPNESS = 24.0  # A view at 30 degrees to the normal counts a 25th of a square one.
_FADE = 6  # pixels from an outline
_STEP = 6.0  # the depth across one pixel, in pixels, from which it is an outline and not a slope


def blend(
    surface: Surface, points: Array, normals: Array, views: list[tuple[Camera, Path]], progress: Progress
) -> tuple[Array, float]:
    """(n, 3) uint8 sRGB of float32 points, and the share that no view sees, which take the nearest seen colour."""
    sums = np.zeros((len(points), 4), np.float32)
    for camera, path in counted(views, len(views), "Texturing the mesh", progress):
        _add_view(surface, points, normals, camera, read_image(path), sums)
    seen = sums[:, 3] > 0
    if not seen.any():
        raise EvaluationError("No view sees the mesh, so it cannot be textured")
    sums[:, :3] /= np.where(seen, sums[:, 3], 1)[:, None]
    colours = np.rint(sums[:, :3]).astype(np.uint8)
    if not seen.all():
        known = np.flatnonzero(seen)[:: 1 + len(points) // 500_000]
        colours[~seen] = colours[known[KDTree(points[known]).query(points[~seen], eps=0.5)[1]]]
    return colours, float(1 - seen.mean())


def _add_view(surface: Surface, points: Array, normals: Array, camera: Camera, rgba: Array, sums: Array) -> None:
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(rgba[..., 3]))
    if min(width, height) < 2:
        return
    window = np.s_[top : top + height, left : left + width]
    depths, shown = np.minimum(depth_map(surface, camera)[window], 1e30), rgba[window][..., 3] > 0
    square = np.ones((3, 3), np.uint8)
    smooth = cv2.dilate(depths, square) - cv2.erode(depths, square) < 2 * _STEP * depths / camera.focal_px
    inner = cv2.distanceTransform((smooth & shown).view(np.uint8), cv2.DIST_L2, 3)
    trust = (np.minimum(inner / _FADE, 1) ** 2 + 1e-4) * shown
    # Colour is spread past the outline so that filtering draws no backdrop in, and enlarged because two bilinear
    # steps, here and in a renderer, would blur it.
    colour = np.ascontiguousarray(rgba[window][..., :3])
    for _ in range(2):
        spread, share = (cv2.blur(values.astype(np.float32), (3, 3)) for values in (colour * shown[..., None], shown))
        rim = ~shown & (share > 0.05)
        colour[rim], shown = np.rint(spread[rim] / share[rim, None]), shown | rim
    colour = cv2.resize(colour, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    lens = np.array([camera.focal_px, camera.width / 2 - left, camera.height / 2 - top])
    view = camera.position.copy(), np.ascontiguousarray(camera.axes), lens, depths, trust.astype(np.float32), colour
    in_slices(lambda part: _gather(points[part], normals[part], *view, sums[part]), len(points), 262_144)


@kernel
def _gather(
    points: Array, normals: Array, position: Array, axes: Array, lens: Array, depths: Array, trust: Array,
    colour: Array, sums: Array,
) -> None:  # fmt: skip
    height, width = depths.shape
    for index in range(len(points)):
        a, b, c = points[index, 0] - position[0], points[index, 1] - position[1], points[index, 2] - position[2]
        p, q, r = normals[index, 0], normals[index, 1], normals[index, 2]
        facing = -(a * p + b * q + c * r)
        if facing <= 0:
            continue
        facing /= np.sqrt((a * a + b * b + c * c) * (p * p + q * q + r * r))
        weight = np.exp(_SHARPNESS * (facing - 1))
        depth = a * axes[2, 0] + b * axes[2, 1] + c * axes[2, 2]
        if weight < 0.002 * sums[index, 3] or depth <= 0:
            continue
        x = (a * axes[0, 0] + b * axes[0, 1] + c * axes[0, 2]) * lens[0] / depth + lens[1]
        y = (a * axes[1, 0] + b * axes[1, 1] + c * axes[1, 2]) * lens[0] / depth + lens[2]
        if not (0 <= x < width and 0 <= y < height):
            continue
        if depth - depths[int(y), int(x)] > min(1.5 / facing, _STEP) * depth / lens[0]:
            continue
        weight *= trust[int(y), int(x)]
        x, y = min(max(2 * x - 0.5, 0.0), 2 * width - 1.001), min(max(2 * y - 0.5, 0.0), 2 * height - 1.001)
        column, row = int(x), int(y)
        x, y = x - column, y - row
        for channel in range(3):
            upper = colour[row, column, channel] * (1 - x) + colour[row, column + 1, channel] * x
            lower = colour[row + 1, column, channel] * (1 - x) + colour[row + 1, column + 1, channel] * x
            sums[index, channel] += weight * (upper * (1 - y) + lower * y)
        sums[index, 3] += weight
