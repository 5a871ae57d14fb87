"""One camera's pictures of the reference and the candidates, ready to be scored."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..arrays import Array
from ..settings import BACKDROPS, Settings
from . import Missing

Window = tuple[slice, slice]


def window_round(mask: Array, margin: int) -> Window:
    """The rows and columns that hold all of a mask, with a margin, inside the frame."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return (
        slice(max(top - margin, 0), min(top + height + margin, mask.shape[0])),
        slice(max(left - margin, 0), min(left + width + margin, mask.shape[1])),
    )


@dataclass(frozen=True)
class Picture:
    rgba: Array  # (height, width, 4) uint8 sRGB with straight alpha
    backdrop: float
    has_mask: bool = True

    @classmethod
    def of(cls, image: Array, backdrop: float) -> "Picture":
        """From an image with or without alpha."""
        has_mask = image.shape[2] == 4
        return cls(image if has_mask else cv2.cvtColor(image, cv2.COLOR_RGB2RGBA), backdrop, has_mask)

    @cached_property
    def mask(self) -> Array:
        """Where any of the object shows."""
        return self.rgba[..., 3] > 0

    @cached_property
    def rgb(self) -> Array:
        """(height, width, 3) float32 from 0 to 1, over the backdrop."""
        rgb = np.full((*self.mask.shape, 3), self.backdrop, np.float32)
        window = window_round(self.mask, 0)
        part = self.rgba[window]
        if part.size:
            colour = cv2.cvtColor(part, cv2.COLOR_RGBA2RGB) / np.float32(255)
            alpha = cv2.cvtColor(cv2.extractChannel(part, 3), cv2.COLOR_GRAY2RGB) / np.float32(255)
            rgb[window] = colour * alpha + np.float32(self.backdrop) * (1 - alpha)
        return rgb


@dataclass(frozen=True)
class View:
    reference: Picture
    candidates: list[Picture]
    settings: Settings

    @classmethod
    def of(cls, reference: Array, candidates: list[Array], settings: Settings) -> "View":
        backdrop = BACKDROPS[settings.backdrop]
        return cls(Picture.of(reference, backdrop), [Picture.of(image, backdrop) for image in candidates], settings)


EMPTY = "neither picture shows its object"
NO_MASK = Missing("an image without transparency has no mask")
