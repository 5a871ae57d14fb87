"""The unlit look: a surface's stored colour, or neutral clay, with a one-pixel box filter."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..surface.model import Surface
from ..surface.paint import Paint, clay
from . import raster
from .cameras import Camera

# A rotated grid: no two samples share a row or a column, so near-level and near-upright edges get every step.
_PATTERN = np.array([[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]])
_CENTRE = np.array([[0.5, 0.5]])
_BAND = 48  # rows drawn at a time, so that the working arrays stay in the processor's cache


class _Frame:
    """A surface as one camera sees it."""

    def __init__(self, surface: Surface, camera: Camera, pattern: Array) -> None:
        self.faces, self.camera, self.pattern = surface.faces, camera, pattern
        self.local = camera.local(surface.vertices)
        self.boxes = raster.face_boxes(self.local, self.faces, camera.focal_px, camera.width, camera.height)

    def bands(self) -> Iterator[tuple[int, int, Array, Array, Array, Array]]:
        """Left, top, ray slopes in x and y, faces seen and inverse depths of each band that has any face in it."""
        camera = self.camera
        starts, members, spans = raster.sort_into_bands(self.boxes, _BAND, camera.height)
        for band, (left, right) in enumerate(spans.tolist()):
            if left >= right:
                continue
            top = band * _BAND
            xs = (np.arange(left, right) + self.pattern[:, :1] - camera.width / 2) / camera.focal_px
            rows = np.arange(top, min(top + _BAND, camera.height))
            ys = (rows + self.pattern[:, 1:] - camera.height / 2) / camera.focal_px
            chosen = members[starts[band] : starts[band + 1]]
            yield left, top, xs, ys, *raster.rasterise(self.local, self.faces, self.boxes, chosen, xs, ys, left, top)


class Renderer:
    """Draws one surface. Threads may share it."""

    def __init__(self, surface: Surface, *, colour: bool = True, shaded: bool = False) -> None:
        """Without `colour` the surface is clay. `shaded` adds clay's relief to the colour, for figures."""
        self.surface = surface
        self._paint = Paint.of(surface) if colour else None
        self._shaded = shaded or not colour

    def render(self, camera: Camera) -> Array:
        """(height, width, 4) uint8 sRGB with straight alpha."""
        surface, frame = self.surface, _Frame(self.surface, camera, _PATTERN)
        image = np.zeros((camera.height, camera.width, 4), np.uint8)
        if self._shaded:
            shades = clay(surface.vertices, surface.faces, camera.to_world[:3, 2].copy())
        for left, top, xs, ys, seen, _ in frame.bands():
            faces, weights = raster.hits(frame.local, surface.faces, seen, xs, ys)
            if self._paint is None:
                colours = np.repeat(shades[faces, None], 3, axis=1)
            else:
                colours = self._paint.at(faces, weights)
                if self._shaded:
                    colours *= 0.4 + shades[faces, None]
            raster.resolve(seen, colours, raster.TO_SRGB, image, left, top)
        return image


def depth_map(surface: Surface, camera: Camera) -> Array:
    """(height, width) depth at each pixel's centre, infinite where it sees nothing."""
    closeness = np.zeros((camera.height, camera.width), np.float32)
    for left, top, _, _, _, band in _Frame(surface, camera, _CENTRE).bands():
        closeness[top : top + band.shape[0], left : left + band.shape[2]] = band[:, 0]
    with np.errstate(divide="ignore"):
        return 1 / closeness
