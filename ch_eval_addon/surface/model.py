"""The one form that every mesh or point cloud takes inside CH Eval."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array, bounds_of, fingerprint, transform_points

WRAPS = ("repeat", "clamp", "mirror")


@dataclass(frozen=True, eq=False)
class Texture:
    """An image file's bytes, decoded only if something needs its pixels."""

    name: str
    data: bytes
    linear: bool = False  # the values are light, not sRGB

    @cached_property
    def pixels(self) -> Array:
        """(height, width, 3) uint8 sRGB, top row first."""
        from .textures import decode

        return decode(self)


@dataclass(frozen=True)
class Material:
    colour: tuple[float, float, float] = (1.0, 1.0, 1.0)  # linear; multiplies the texture and the corner colours
    texture: Texture | None = None
    wrap: tuple[str, str] = ("repeat", "repeat")  # along u and v, from WRAPS
    nearest: bool = False  # no blending between texels


@dataclass(frozen=True, eq=False)
class Surface:
    vertices: Array  # (n, 3) float64
    faces: Array  # (m, 3) int32, anticlockwise seen from outside; m is 0 for a point cloud, which has no colour
    materials: tuple[Material, ...] = (Material(),)
    face_materials: Array | None = None  # (m,) int32; None means the first material throughout
    uvs: Array | None = None  # (m, 3, 2) float32 per corner, v upwards
    colours: Array | None = None  # (m, 3, 3) float32 per corner, linear
    metres_per_unit: float | None = None
    colour_fault: str = ""  # why the colour is not what the file meant, such as a missing texture
    notes: tuple[str, ...] = field(default=())  # what was done to this working copy, or left out of it
    rounding: float = 0.0  # the step to which float32 or integer storage rounded the coordinates; else 0

    @property
    def is_cloud(self) -> bool:
        return len(self.faces) == 0

    @cached_property
    def bounds(self) -> Array:
        return bounds_of(self.vertices)

    @property
    def centre(self) -> Array:
        return self.bounds.mean(axis=0)

    @property
    def diagonal(self) -> float:
        return float(np.linalg.norm(self.bounds[1] - self.bounds[0]))

    @cached_property
    def has_colour(self) -> bool:
        """False for one neutral grey all over, which is what exporters write for a scan that has no colour."""
        if self.colour_fault:
            return False
        used = self.materials if self.face_materials is not None else self.materials[:1]
        if any(material.texture for material in used):
            return True
        corners = 0.0 if self.colours is None else np.ptp(self.colours)
        return bool(max(corners, np.ptp([material.colour for material in used])) > 2e-3)

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the shape or the colour does."""
        looks = [(m.colour, m.wrap, m.nearest, m.texture and m.texture.linear) for m in self.materials]
        images = [m.texture.data if m.texture else None for m in self.materials]
        arrays = (self.vertices, self.faces, self.face_materials, self.uvs, self.colours)
        return fingerprint(*arrays, repr(looks), *images, str(bool(self.colour_fault)))

    def transformed(self, matrix: Array) -> "Surface":
        stretch = float(np.linalg.norm(matrix[:3, :3], axis=0).max())
        moved = replace(self, vertices=transform_points(matrix, self.vertices), rounding=self.rounding * stretch)
        if np.linalg.det(matrix[:3, :3]) >= 0:
            return moved
        # A mirror turns the faces inside out unless their corners are reversed too.
        corners = {name: getattr(self, name) for name in ("faces", "uvs", "colours")}
        return replace(moved, **{name: rows[:, ::-1].copy() for name, rows in corners.items() if rows is not None})

    def subset(self, keep: Array | slice) -> "Surface":
        """The faces that a mask, an index array or a slice picks, without the vertices that they no longer use.

        Of a point cloud, it picks points.
        """
        if self.is_cloud:
            return replace(self, vertices=self.vertices[keep])
        faces = self.faces[keep]
        used = np.zeros(len(self.vertices), bool)
        used[faces] = True
        rows = {name: getattr(self, name) for name in ("face_materials", "uvs", "colours")}
        return replace(
            self,
            vertices=self.vertices[used],
            faces=(np.cumsum(used, dtype=np.int32) - 1)[faces],
            **{name: values[keep] for name, values in rows.items() if values is not None},
        )


def cloud(points: Array, **facts: Any) -> Surface:
    """A surface with (n, 3) points and no faces. `facts` are further fields of Surface."""
    return Surface(points, np.zeros((0, 3), np.int32), **facts)


def join(parts: Sequence[Surface]) -> Surface:
    """One surface from several that share a coordinate system."""
    if len(parts) == 1:
        return parts[0]
    if not parts:
        return cloud(np.zeros((0, 3)))

    def corners(name: str, width: int, blank: float) -> Array | None:
        given = [getattr(part, name) for part in parts]
        if all(rows is None for rows in given):
            return None
        blanks = (np.broadcast_to(np.float32(blank), (len(part.faces), 3, width)) for part in parts)
        return np.concatenate([spare if rows is None else rows for rows, spare in zip(given, blanks, strict=True)])

    materials: dict[Material, int] = {}
    face_materials, faces, offset = [], [], 0
    for part in parts:
        slots = np.array([materials.setdefault(material, len(materials)) for material in part.materials], np.int32)
        own = np.zeros(len(part.faces), np.int32) if part.face_materials is None else part.face_materials
        face_materials.append(slots[own])
        faces.append(part.faces + np.int32(offset))
        offset += len(part.vertices)
    return Surface(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate(faces),
        tuple(materials),
        np.concatenate(face_materials) if any(map(len, faces)) else None,
        corners("uvs", 2, 0),
        corners("colours", 3, 1),
        parts[0].metres_per_unit,
        "; ".join(dict.fromkeys(part.colour_fault for part in parts if part.colour_fault)),
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        max(part.rounding for part in parts),
    )
