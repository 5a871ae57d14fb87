"""A reference, or the part of it that a crop leaves, with what is worked out from it once for all candidates."""

from functools import cached_property

from ..alignment.shape import FacetShape, Shape
from ..errors import InputError
from ..surface.cloud import AROUND, Points
from ..surface.exposure import Orientation, orientation
from ..surface.index import Index
from .models import Model


class Prepared:
    def __init__(self, model: Model, seed: int, where: str = "") -> None:
        self.model, self.surface, self._seed = model, model.surface, seed
        self.points = Points(self.surface) if self.surface.is_cloud else None
        if self.points and (count := len(self.surface.vertices)) <= AROUND:
            raise InputError(f"{model.source.label}: it has no faces, and too few points for a surface{where}: {count}")

    @cached_property
    def index(self) -> Index:
        return Index(self.points.facets if self.points else self.surface)

    @cached_property
    def facing(self) -> Orientation:
        return orientation(self.index)

    @cached_property
    def shape(self) -> Shape:
        return (FacetShape if self.points else Shape)(self.index, self._seed)
