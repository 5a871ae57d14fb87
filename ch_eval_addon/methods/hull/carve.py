"""From silhouettes to a closed mesh, through a signed distance field that is exact only near its surface."""

from pathlib import Path

import cv2
import numpy as np
from skimage.measure import marching_cubes

from ...arrays import Array, bounds_of
from ...errors import EvaluationError
from ...parallel import in_slices, kernel, thread_map
from ...progress import Progress, counted
from ...surface.model import Surface
from ...surface.topology import tidy
from ...views.cameras import Camera, common_focus
from ...views.dataset import read_image

_BORDER = 8  # pixels kept round each silhouette
_BLOCK = 4  # fine cells to a coarse one
_FIXED = 16  # distances are stored in sixteenths of a pixel


class Silhouette:
    """Signed distance in pixels to one view's outline, positive outside."""

    def __init__(self, camera: Camera, alpha: Array) -> None:
        self.camera = camera
        alpha = np.ascontiguousarray(alpha)
        left, top, width, height = cv2.boundingRect(alpha)
        # Where the object runs out of the picture, this view says nothing about what lies beyond the frame.
        self.cropped = left == 0 or top == 0 or left + width == camera.width or top + height == camera.height
        padded = cv2.copyMakeBorder(alpha, _BORDER, _BORDER, _BORDER, _BORDER, cv2.BORDER_REPLICATE)
        part = padded[top : top + height + 2 * _BORDER, left : left + width + 2 * _BORDER]
        inside = (part >= 128).view(np.uint8)
        depth, gap = (cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_5) for mask in (inside, 1 - inside))
        pixels = np.where(inside, 0.5 - depth, gap - 0.5)
        edge = (part > 0) & (part < 255) & (np.abs(pixels) < 1.5)
        pixels[edge] = 0.5 - part[edge] / 255  # Coverage places the outline within a pixel.
        self.field = (np.clip(pixels, -2000, 2000) * _FIXED).astype(np.int16)
        self.corner = left - _BORDER, top - _BORDER

    def cut(self, points: Array, field: Array, beyond: float) -> None:
        """Raise `field` to each point's distance outside this view's cone, unless it is already `beyond`."""
        camera = self.camera
        frame = np.array([camera.width, camera.height, *self.corner, camera.focal_px, self.cropped], np.float64)
        axes = np.ascontiguousarray(camera.axes.T)
        _cut(points, camera.position.copy(), axes, frame, self.field, beyond, field)


@kernel
def _cut(points: Array, position: Array, axes: Array, frame: Array, pixels: Array, beyond: float, field: Array) -> None:
    width, height, left, top, focal, cropped = frame[0], frame[1], frame[2], frame[3], frame[4], frame[5]
    for index in range(len(points)):
        if field[index] > beyond:
            continue
        a, b, c = points[index, 0] - position[0], points[index, 1] - position[1], points[index, 2] - position[2]
        depth = a * axes[0, 2] + b * axes[1, 2] + c * axes[2, 2]
        if depth <= 0:
            continue
        x = (a * axes[0, 0] + b * axes[1, 0] + c * axes[2, 0]) * focal / depth + width / 2
        y = (a * axes[0, 1] + b * axes[1, 1] + c * axes[2, 1]) * focal / depth + height / 2
        if cropped and not (0 <= x <= width and 0 <= y <= height):
            continue
        x, y = x - left - 0.5, y - top - 0.5
        near_x, near_y = min(max(x, 0.0), pixels.shape[1] - 1.001), min(max(y, 0.0), pixels.shape[0] - 1.001)
        column, row = int(near_x), int(near_y)
        u, v = near_x - column, near_y - row
        upper = pixels[row, column] * (1 - u) + pixels[row, column + 1] * u
        lower = pixels[row + 1, column] * (1 - u) + pixels[row + 1, column + 1] * u
        distance = (upper * (1 - v) + lower * v) / _FIXED
        if x != near_x or y != near_y:
            distance = np.sqrt(distance**2 + (x - near_x) ** 2 + (y - near_y) ** 2)
        field[index] = max(field[index], distance * depth / focal)


def _field(silhouettes: list[Silhouette], points: Array, beyond: float) -> Array:
    field = np.full(len(points), -2 * beyond)

    def cut(part: slice) -> None:
        for silhouette in silhouettes:
            silhouette.cut(points[part], field[part], beyond)

    in_slices(cut, len(points), 32_768)
    return field


def _coarse(silhouettes: list[Silhouette], box: Array, cells: int) -> tuple[Array, Array, float]:
    """The centres of cubic cells over a box, the field there, and the cells' size."""
    size = float((box[1] - box[0]).max()) / cells
    counts = np.maximum(np.ceil((box[1] - box[0]) / size - 1e-9), 1).astype(int)
    centres = box[0] + size * (np.moveaxis(np.indices(counts), 0, -1) + 0.5)
    field = _field(silhouettes, np.ascontiguousarray(centres.reshape(-1, 3)), size).reshape(counts)
    if not (field < size).any():
        raise EvaluationError("The silhouettes have no point in common; check that every camera sees the object")
    return centres, field, size


def carve(silhouettes: list[Silhouette], cells: int) -> Surface:
    focus, reach = common_focus([silhouette.camera for silhouette in silhouettes])
    box = focus + 1.5 * reach * np.array([[-1], [1]])
    for _ in range(4):  # Close in on the object, however little of the frame it fills.
        centres, field, size = _coarse(silhouettes, box, 48)
        box = np.clip(bounds_of(centres[field < size]) + size * np.array([[-0.5], [0.5]]), *box)
    centres, field, size = _coarse(silhouettes, box, -(-cells // _BLOCK))

    step = size / _BLOCK
    offsets = step * (np.indices((_BLOCK,) * 3).reshape(3, -1).T - (_BLOCK - 1) / 2)
    near = np.abs(field) < size
    blocks = np.repeat(field.astype(np.float32)[..., None] / step, _BLOCK**3, axis=-1)
    points = np.ascontiguousarray((centres[near][:, None] + offsets).reshape(-1, 3))
    blocks[near] = _field(silhouettes, points, 2 * step).reshape(-1, _BLOCK**3) / step
    volume = (
        blocks.reshape(*field.shape, *[_BLOCK] * 3).transpose(0, 3, 1, 4, 2, 5).reshape(np.array(field.shape) * _BLOCK)
    )
    if volume.min() >= 0:
        raise EvaluationError("The object is thinner than the hull's cells; raise the grid setting")
    vertices, faces, _, _ = marching_cubes(np.pad(volume, 1, constant_values=1), 0.0)
    return tidy(Surface(box[0] + step * (vertices.astype(np.float64) - 0.5), faces.astype(np.int32)))


def hull_of(views: list[tuple[Camera, Path]], cells: int, progress: Progress) -> Surface:
    traced = thread_map(lambda view: Silhouette(view[0], read_image(view[1])[..., 3]), views)
    silhouettes = list(counted(traced, len(views), "Tracing the silhouettes", progress))
    progress("Carving the hull", 0.0)
    return carve(silhouettes, cells)
