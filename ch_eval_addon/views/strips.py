"""The parts of a frame in which a model lies. Cycles takes time over every pixel, even of backdrop."""

import numpy as np

from ..surface.model import Surface
from . import raster
from .cameras import FILTER_PX, Camera

_ROWS = 4
_RENDER = 30_000  # samples of backdrop that are worth the start of another render


def strips_of(surface: Surface, camera: Camera, samples: int) -> list[list[int]]:
    """Left, top, right and bottom pixel, the last two exclusive, of boxes that lie one below another."""
    # In a frame that is larger all round, since a face just outside it still reaches the pixels at its edge.
    width, height = camera.width + 2 * FILTER_PX, camera.height + 2 * FILTER_PX
    boxes = raster.face_boxes(camera.local(surface.vertices), surface.faces, camera.focal_px, width, height)
    for axis, size in enumerate((camera.width, camera.height)):  # In place, since there is a row for every face.
        boxes[:, axis] = np.maximum(boxes[:, axis] - 2 * FILTER_PX, 0)
        boxes[:, axis + 2] = np.minimum(boxes[:, axis + 2], size)
    strips: list[list[int]] = []
    needed = 0  # pixels of the last strip
    for band, (left, right) in enumerate(raster.sort_into_bands(boxes, _ROWS, camera.height)[2].tolist()):
        if left == right:
            continue
        own = [left, band * _ROWS, right, min((band + 1) * _ROWS, camera.height)]
        if strips:
            joined = [min(left, strips[-1][0]), strips[-1][1], max(right, strips[-1][2]), own[3]]
            if (_area(joined) - _area(own) - needed) * samples < _RENDER:
                strips[-1], needed = joined, needed + _area(own)
                continue
        strips.append(own)
        needed = _area(own)
    return strips


def _area(box: list[int]) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])
