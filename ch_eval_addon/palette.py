"""The colour scales of every map, in Blender, in files and in the report. All can be read with colour blindness."""

import math
from dataclasses import dataclass

import numpy as np

from .arrays import Array

_BLUE, _PALE, _RED = (24, 84, 168), (242, 242, 238), (176, 28, 36)


@dataclass(frozen=True)
class Map:
    label: str
    description: str
    on: str  # the mesh that carries it: "candidate" or "reference"
    attribute: str
    stops: tuple[tuple[int, int, int], ...]  # sRGB, evenly spaced from the lowest value to the highest
    ends: tuple[str, str]
    signed: bool = False
    is_length: bool = True

    def span(self, limit: float) -> tuple[float, float]:
        return (-limit if self.signed else 0.0, limit) if self.is_length else (0.0, 1.0)

    def colours(self, values: Array, limit: float, tolerance: float = 0.0) -> Array:
        """(n, 3) uint8 sRGB. Values beyond `limit` take the end colours.

        With a `tolerance` the scale has flat bands: within it, within twice it, and beyond.
        """
        if tolerance and self.is_length:
            values, limit = np.clip(np.trunc(values / tolerance), -2, 2), 2
        positions = np.linspace(*self.span(limit), len(self.stops))
        channels = [np.interp(values, positions, channel) for channel in zip(*self.stops, strict=True)]
        return np.rint(np.stack(channels, axis=-1)).astype(np.uint8)


MAPS = {
    "invented": Map(
        "Invented", "On the candidate: how far it lies outside or inside the reference", "candidate",
        "signed_distance", (_BLUE, (116, 172, 214), _PALE, (240, 150, 112), _RED), ("inside", "outside"), signed=True,
    ),
    "missing": Map(
        "Missing", "On the reference: how far it is from any part of the candidate", "reference",
        "distance", (_PALE, (176, 160, 208), (80, 30, 130)), ("matched", "missing"),
    ),
    "evidence": Map(
        "Evidence", "On the candidate: what an input view saw, and what was guessed", "candidate",
        "seen", ((230, 140, 20), (200, 212, 222)), ("guessed", "seen"), is_length=False,
    ),
}  # fmt: skip


def round_up(value: float) -> float:
    """The next of 1, 1.5, 2, 3, 4, 5, 6, 8 times a power of ten: a limit that reads well on a legend."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if step * power >= value * (1 - 1e-9))


def histogram(quantiles: list[float], span: tuple[float, float], bins: int) -> Array:
    """Share of the area in each of `bins` equal steps of `span`, the end ones taking all that lies beyond."""
    below = np.interp(np.linspace(*span, bins + 1), quantiles, np.linspace(0, 1, len(quantiles)))
    below[0], below[-1] = 0, 1
    return np.diff(below)
