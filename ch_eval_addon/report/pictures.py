"""Pictures for the report and for figures, as arrays."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array, unit
from ..maps import Mapped
from ..metrics.view import Picture, window_round
from ..palette import Map
from ..parallel import thread_map
from ..surface.model import Material, Surface
from ..surface.textures import encode
from ..views.cameras import Camera, fitted_radius, look_at
from ..views.ready import read_picture
from ..views.unlit import Renderer

SIDES = {
    "front": (0.0, -1, 0.15), "right": (1.0, 0, 0.15), "back": (0.0, 1, 0.15),
    "left": (-1.0, 0, 0.15), "above": (0.0, -0.2, 1), "below": (0.0, -0.2, -1),
}  # fmt: skip
_LEVELS = np.linspace(0, 1, 511)


@dataclass(frozen=True)
class Pictures:
    """Where one candidate's files are while its report is written."""

    maps: Path
    views: list[tuple[Path, ...]]  # for each view, the reference's image if there is one, and the candidate's


def _flattened(rgba: Array, backdrop: float = 1.0) -> Array:
    return np.rint(255 * Picture.of(rgba, backdrop).rgb).astype(np.uint8)


def painted(mapped: Mapped, spec: Map, limit: float, tolerance: float = 0.0) -> Surface:
    """The map as a texture that its values index, so that colours between vertices are those of the legend."""
    low, high = spec.span(limit)
    strip = spec.colours(low + (high - low) * _LEVELS, limit, tolerance)[None]
    along = (mapped.values[spec.attribute] - low) / (high - low)
    uvs = np.stack([along, np.full_like(along, 0.5)], axis=1).astype(np.float32)[mapped.faces]
    material = Material(texture=encode("scale.png", strip), wrap=("clamp", "clamp"))
    return Surface(mapped.vertices, mapped.faces, (material,), uvs=uvs)


def from_all_sides(surface: Surface, bounds: Array, pixels: int, sides: Collection[str] = SIDES) -> dict[str, Array]:
    """RGB pictures on white from each of `SIDES`, framed on `bounds` so that all models are at one size."""
    bounds = np.array([np.minimum(bounds[0], surface.bounds[0]), np.maximum(bounds[1], surface.bounds[1])])
    renderer, centre, focal = Renderer(surface, shaded=True), bounds.mean(axis=0), 6.0 * pixels
    radius = fitted_radius(0.56 * float((bounds[1] - bounds[0]).max()), focal, pixels, pixels)

    def draw(side: str) -> Array:
        pose = look_at(centre + radius * unit(np.array(SIDES[side])), centre)
        return _flattened(renderer.render(Camera(side, pose, focal, pixels, pixels)))

    return dict(zip(sides, thread_map(draw, sides), strict=True))


def side_by_side(files: tuple[Path, ...], backdrop: float, pixels: int) -> list[Array]:
    """One view, or two and their difference, cropped alike. The difference is black from half the full range on."""
    pictures = [Picture.of(read_picture(file), backdrop) for file in files]
    union = np.logical_or.reduce([picture.mask for picture in pictures])
    window = window_round(union if union.any() else ~union, 12)
    images = [_flattened(np.ascontiguousarray(picture.rgba[window]), backdrop) for picture in pictures]
    if len(images) == 2:
        gap = cv2.cvtColor(cv2.absdiff(*images), cv2.COLOR_RGB2GRAY)
        images.append(cv2.cvtColor(255 - cv2.add(gap, gap), cv2.COLOR_GRAY2RGB))
    height, width, _ = images[0].shape
    shrink = min(1.0, pixels / max(height, width))
    size = max(1, round(width * shrink)), max(1, round(height * shrink))
    return [cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images]
