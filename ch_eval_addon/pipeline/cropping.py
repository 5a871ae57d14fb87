"""The crop: a box, or a group of the reference's vertices, that limits what is compared."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pykdtree.kdtree import KDTree

from ..arrays import Array, box_planes
from ..errors import InputError
from ..request import Request
from ..settings import Settings
from ..surface.cloud import Points
from ..surface.cropping import Field, clipped, extent
from ..surface.index import Index
from ..surface.model import Surface
from .models import Model

_FINEST = 0.004  # of the reference's diagonal: how closely a candidate is cut along the border of a group


def _box(text: str) -> Array:
    """(n, 4) planes, each positive on the side to leave out."""
    try:
        low, high = np.array(text.replace(",", " ").split(), float).reshape(2, 3)
    except ValueError:
        raise InputError(
            f"crop is {text!r}; write the lowest x, y and z, then the highest, like 0,0,0.1,2,3,inf"
        ) from None
    if not (low < high).all():
        raise InputError(f"crop is {text!r}, but each of its first three numbers must be below the one three later")
    planes = box_planes(low, high)
    return planes[np.isfinite(planes[:, 3])]


def _plane(plane: Array) -> Field:
    return lambda points: points @ plane[:3] + plane[3]


def _distance_to(part: Surface) -> Callable[[Array], Array]:
    if part.is_cloud:
        return Points(part).distances
    index = Index(part)
    return lambda points: index.nearest(points)[1]


class Crop:
    """`part` is what it leaves of the reference."""

    def __init__(self, request: Request, settings: Settings, reference: Model) -> None:
        self.name, self._finest, whole = settings.crop, np.inf, reference.surface
        self._fields: list[Field] = []
        given = request.crop or {}
        if "group" in given:
            part = self._by_group(whole, np.load(Path(given["group"])))
        else:
            self._fields = list(map(_plane, np.array(given["planes"]) if given else _box(settings.crop)))
            part = self._inside(whole)
        self.part = replace(reference, surface=self._checked(part, reference))
        self.left_out = left_out(whole, self.part.surface)
        self.identity = [self.part.surface.fingerprint, given.get("planes"), self.name]

    def _by_group(self, whole: Surface, members: Array) -> Surface | None:
        """A face belongs if all its corners do, and a place on a candidate if the reference's nearest one does."""
        if not len(members):
            return None
        member = KDTree(members).query(whole.vertices)[0] <= 1e-9 * whole.diagonal
        keep = member if whole.is_cloud else member[whole.faces].all(axis=1)
        if keep.all() or not keep.any():
            return whole if keep.any() else None
        part, rest = whole.subset(keep), whole.subset(~keep)
        to_part, to_rest = _distance_to(part), _distance_to(rest)
        # What lies straight out from the border is as near to both, and stays.
        self._fields = [lambda points: (to_part(points) - to_rest(points)) / 2 - 1e-12 * whole.diagonal]
        self._finest = _FINEST * part.diagonal
        return part

    def _inside(self, surface: Surface | None) -> Surface | None:
        for field in self._fields:
            surface = surface and clipped(surface, field, self._finest)
        return surface

    def _checked(self, part: Surface | None, model: Model) -> Surface:
        if part is None:
            spans = ", ".join(f"{low:.10g} to {high:.10g}" for low, high in model.surface.bounds.T)
            raise InputError(
                f"{model.source.label} lies wholly outside the crop {self.name!r}; in x, y and z it spans {spans}"
            )
        return part

    def of(self, model: Model) -> Model:
        """What it leaves of a model that is in the reference's coordinates."""
        return replace(model, surface=self._checked(self._inside(model.surface), model))


def left_out(whole: Surface, part: Surface) -> dict[str, Any]:
    return {"left_out_share": max(1 - extent(part) / extent(whole), 0.0)}
