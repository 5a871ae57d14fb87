"""Cutting a surface down to the part that is to be compared."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Array, lengths
from .model import Surface, join
from .topology import face_areas, tidy

Field = Callable[[Array], Array]
"""For (n, 3) points, a value that is above 0 for those to leave out, and that changes no faster than a distance."""


def extent(surface: Surface) -> float:
    """How much there is of it: its area, or the number of a cloud's points."""
    return len(surface.vertices) if surface.is_cloud else float(face_areas(surface.vertices, surface.faces).sum())


def clipped(surface: Surface, field: Field, finest: float = np.inf) -> Surface | None:
    """Faces are cut where the field crosses 0. Unless it is a plane's, they are first halved down to `finest`."""
    values = field(surface.vertices)
    if surface.is_cloud:
        return surface.subset(values <= 0) if values.min() <= 0 else None
    values = values[surface.faces]
    corners = surface.vertices[surface.faces]
    near = _doubtful(corners, values, finest) | ((values.min(axis=1) < 0) & (values.max(axis=1) > 0))
    whole = ~near & (values.max(axis=1) <= 0)
    if whole.all():
        return surface
    parts = [surface.subset(whole)] if whole.any() else []
    if near.any():
        loose = surface.subset(near)
        painted = (rows for rows in (loose.uvs, loose.colours) if rows is not None)
        table = np.concatenate([corners[near], values[near][..., None], *painted], axis=2)
        table, owners = _cut(*_halved(table, field, finest))
        parts.append(
            replace(
                loose.subset(owners),
                vertices=table[..., :3].reshape(-1, 3),
                faces=np.arange(3 * len(table), dtype=np.int32).reshape(-1, 3),
                uvs=None if loose.uvs is None else table[..., 4:6].astype(np.float32),
                colours=None if loose.colours is None else table[..., -3:].astype(np.float32),
            )
        )
    parts = [part for part in parts if len(part.faces) and extent(part)]
    return replace(tidy(join(parts)), notes=surface.notes) if parts else None


def _sides(corners: Array) -> Array:
    """The length of the edge that leaves each corner."""
    return lengths(corners - np.roll(corners, -1, axis=1))


def _doubtful(corners: Array, values: Array, finest: float) -> Array:
    """Long faces within which the field might cross 0."""
    if finest == np.inf:
        return np.zeros(len(corners), bool)
    longest = _sides(corners).max(axis=1)
    return (longest > finest) & (np.abs(values).min(axis=1) < longest)


def _turned(table: Array, first: Array) -> Array:
    """(3, faces, columns), each face beginning at the given corner."""
    return np.take_along_axis(table, (first[:, None] + np.arange(3))[..., None] % 3, axis=1).transpose(1, 0, 2)


def _halved(table: Array, field: Field, finest: float) -> tuple[Array, Array]:
    """`table` is (faces, 3, columns): position, the field's value, and paint. Also gives the face of each part."""
    owners = np.arange(len(table))
    while (split := _doubtful(table[..., :3], table[..., 3], finest)).any():
        a, b, c = _turned(table[split], _sides(table[split, :, :3]).argmax(axis=1))
        middle = (a + b) / 2
        middle[:, 3] = field(middle[:, :3])
        table = np.concatenate([table[~split], np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)])
        owners = np.concatenate([owners[~split], owners[split], owners[split]])
    return table, owners


def _cut(table: Array, owners: Array) -> tuple[Array, Array]:
    def crossing(inner: Array, outer: Array) -> Array:
        # Always from the inner corner, so that both faces of an edge get the very same point.
        return inner + inner[:, 3:4] / (inner[:, 3:4] - outer[:, 3:4]) * (outer - inner)

    inside = table[..., 3] <= 0
    one, two, three = (inside.sum(axis=1) == count for count in (1, 2, 3))
    a, b, c = _turned(table[one], inside[one].argmax(axis=1))
    pieces = [table[three], np.stack([a, crossing(a, b), crossing(a, c)], axis=1)]
    a, b, c = _turned(table[two], inside[two].argmin(axis=1))
    pieces += [np.stack([crossing(b, a), b, c], axis=1), np.stack([crossing(b, a), c, crossing(c, a)], axis=1)]
    return np.concatenate(pieces), np.concatenate([owners[which] for which in (three, one, two, two)])
