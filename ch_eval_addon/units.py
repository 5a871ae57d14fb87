"""Lengths as people type and read them."""

import math
import re
from dataclasses import dataclass

from .errors import InputError

METRES = {"um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3, "in": 0.0254, "ft": 0.3048}
_LENGTH = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(%|[a-z]*)")


@dataclass(frozen=True)
class Length:
    """A number with a unit from `METRES`, with "%" of the reference's diagonal, or with "" for reference units."""

    number: float
    unit: str

    @classmethod
    def parse(cls, text: str) -> "Length":
        match = _LENGTH.fullmatch(text.strip().casefold().replace("\N{GREEK SMALL LETTER MU}", "u"))
        if not match or match[2] not in {"", "%", *METRES} or not 0 < float(match[1]) < math.inf:
            hint = "; write the decimal mark as a point" if "," in text else ""
            raise InputError(f"{text!r} is not a length above zero such as 0.002, 2mm or 1%{hint}")
        return cls(float(match[1]), match[2])

    def resolve(self, *, diagonal: float, metres_per_unit: float | None) -> float:
        """This length in the reference's units."""
        if self.unit == "%":
            return self.number / 100 * diagonal
        if not self.unit:
            return self.number
        if metres_per_unit is None:
            raise InputError(
                f"{self.number:g} {self.unit} cannot be applied: the reference does not say what its units are. "
                "State them with the units setting, such as --units mm"
            )
        return self.number * METRES[self.unit] / metres_per_unit


def unit_name(metres_per_unit: float | None) -> str:
    if metres_per_unit is None:
        return "model units"
    names = (name for name, metres in METRES.items() if math.isclose(metres, metres_per_unit, rel_tol=1e-6))
    return next(names, f"units of {metres_per_unit:g} m")


def reading_unit(size: float, metres_per_unit: float | None) -> tuple[float, str]:
    """The factor and name of the unit in which lengths of about `size` reference units read best."""
    if metres_per_unit is None:
        return 1.0, unit_name(None)
    name = unit_name(metres_per_unit)
    if name not in ("in", "ft"):
        name = "mm" if size * metres_per_unit < 1 else "m"
    return metres_per_unit / METRES[name], name
