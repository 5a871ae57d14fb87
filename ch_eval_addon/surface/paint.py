"""The stored colour of a surface at any spot: material times texture times corner colours, in linear light."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, srgb_to_linear
from ..parallel import kernel
from .model import WRAPS, Surface

_STEPS = 16  # table entries per 8-bit level, for blended texels
_TO_LINEAR = srgb_to_linear(np.arange(255 * _STEPS + 1) / (255 * _STEPS)).astype(np.float32)
_CLAY = 0.6


@dataclass(frozen=True)
class Paint:
    surface: Surface
    _tables: tuple[Array, ...]

    @classmethod
    def of(cls, surface: Surface) -> "Paint":
        textures = list(dict.fromkeys(m.texture for m in surface.materials if m.texture and surface.uvs is not None))
        planes = [texture.pixels.reshape(-1) for texture in textures]
        starts = dict(zip(textures, np.cumsum([0] + [len(plane) for plane in planes]), strict=False))
        layouts = np.zeros((len(surface.materials), 6), np.int64)
        for row, m in zip(layouts, surface.materials, strict=True):
            if m.texture in starts:
                row[:] = starts[m.texture], *m.texture.pixels.shape[:2], *map(WRAPS.index, m.wrap), m.nearest
        tables = (
            np.zeros(0, np.int32) if surface.face_materials is None else surface.face_materials,
            np.zeros((0, 3, 2), np.float32) if surface.uvs is None else np.ascontiguousarray(surface.uvs),
            np.zeros((0, 3, 3), np.float32) if surface.colours is None else np.ascontiguousarray(surface.colours),
            np.array([material.colour for material in surface.materials], np.float32),
            layouts,
            planes[0] if len(planes) == 1 else np.concatenate([np.zeros(0, np.uint8), *planes]),
        )
        return cls(surface, tables)

    def at(self, faces: Array, weights: Array) -> Array:
        """(n, 3) float32 colours at (n,) faces with (n, 3) corner weights."""
        return _look_up(faces, weights.astype(np.float32, copy=False), _TO_LINEAR, *self._tables)


@kernel
def clay(vertices: Array, faces: Array, towards_camera: Array) -> Array:
    """(m,) brightness of each face in neutral clay, lit from the camera, the same on both of its sides."""
    shades = np.empty(len(faces), np.float32)
    for face in range(len(faces)):
        a, b, c = vertices[faces[face, 0]], vertices[faces[face, 1]], vertices[faces[face, 2]]
        ux, uy, uz, vx, vy, vz = b[0] - a[0], b[1] - a[1], b[2] - a[2], c[0] - a[0], c[1] - a[1], c[2] - a[2]
        x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        facing = x * towards_camera[0] + y * towards_camera[1] + z * towards_camera[2]
        shades[face] = _CLAY * (0.1 + 0.9 * facing * facing / max(x * x + y * y + z * z, 1e-300))
    return shades


@kernel
def _wrapped(texel: int, size: int, mode: int) -> int:
    if 0 <= texel < size:
        return texel
    if mode == 0:
        return texel % size
    if mode == 1:
        return 0 if texel < 0 else size - 1
    texel %= 2 * size
    return min(texel, 2 * size - 1 - texel)


@kernel
def _look_up(
    faces: Array, weights: Array, to_linear: Array, slots: Array, uvs: Array, colours: Array, factors: Array,
    layouts: Array, texels: Array,
) -> Array:  # fmt: skip
    out = np.empty((len(faces), 3), np.float32)
    for index in range(len(faces)):
        face = faces[index]
        slot = slots[face] if len(slots) else 0
        a, b, c = weights[index, 0], weights[index, 1], weights[index, 2]
        for channel in range(3):
            value = factors[slot, channel]
            if len(colours):
                value *= a * colours[face, 0, channel] + b * colours[face, 1, channel] + c * colours[face, 2, channel]
            out[index, channel] = value
        start, height, width = layouts[slot, 0], layouts[slot, 1], layouts[slot, 2]
        if height == 0:
            continue
        x = (a * uvs[face, 0, 0] + b * uvs[face, 1, 0] + c * uvs[face, 2, 0]) * width - 0.5
        y = (1 - (a * uvs[face, 0, 1] + b * uvs[face, 1, 1] + c * uvs[face, 2, 1])) * height - 0.5
        if not abs(x) + abs(y) < 1e15:
            x = y = 0.0
        if layouts[slot, 5]:
            x, y = np.floor(x + 0.5), np.floor(y + 0.5)
        column, row = int(np.floor(x)), int(np.floor(y))
        x, y = x - column, y - row
        left, right = _wrapped(column, width, layouts[slot, 3]), _wrapped(column + 1, width, layouts[slot, 3])
        top, bottom = _wrapped(row, height, layouts[slot, 4]), _wrapped(row + 1, height, layouts[slot, 4])
        for channel in range(3):
            above, below = start + 3 * top * width + channel, start + 3 * bottom * width + channel
            upper = texels[np.uint64(above + 3 * left)] * (1 - x) + texels[np.uint64(above + 3 * right)] * x
            lower = texels[np.uint64(below + 3 * left)] * (1 - x) + texels[np.uint64(below + 3 * right)] * x
            # Cycles too blends 8-bit texels first and turns them to linear light afterwards.
            out[index, channel] *= to_linear[np.uint64((upper * (1 - y) + lower * y) * _STEPS + 0.5)]
    return out
