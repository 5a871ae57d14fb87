"""The cheapest settings that meet a study's tolerance and targets."""

import math
from collections import defaultdict
from typing import Any

from ..methods.finishing import MEGAPIXELS, TRIANGLES
from ..results import Results
from ..settings import OPTIONS
from .columns import COLUMNS
from .design import Cell, Design
from .outcome import Level
from .samples import Row

_FOR_ZERO = {"images": math.inf, "triangles": TRIANGLES, "texture_megapixels": MEGAPIXELS}  # what 0 stands for
_COUNTED = (*_FOR_ZERO, "views", "steps", "grid")


def has_goal(design: Design, cell: Cell) -> bool:
    return bool(design.targets or (cell.settings.tolerance and cell.settings.metrics != "image"))


def meets(design: Design, cell: Cell, row: Row, results: Results) -> bool:
    """A score that is missing meets nothing."""
    if cell.settings.tolerance and cell.settings.metrics != "image" and row["verdict"] != "pass":
        return False
    for key, given in design.targets.items():
        limit, value = results.length(given) if isinstance(given, str) else given, row[key]
        if value is None and results.candidates[0].image.reasons.get(key) == "identical":
            value = math.inf
        better = COLUMNS[key].score.better
        if value is None or {"higher": value < limit, "lower": value > limit, "zero": abs(value) > limit}[better]:
            return False
    return True


def _cost(cell: Cell, factor: str) -> float | None:
    """None for a factor of which no level is cheaper than another."""
    level = cell.levels[factor]
    if factor == "mode" and level in ("single", "multi"):
        return level == "multi"
    if isinstance(level, str | bool):
        return math.prod(cell.settings.size) if factor == "resolution" and not cell.candidate else None
    if cell.candidate:
        return None if factor in OPTIONS and factor not in _COUNTED else level
    return (level or _FOR_ZERO.get(factor, 0)) if factor in _COUNTED else None


def cheapest(design: Design, met: dict[str, bool | None]) -> list[dict[str, Any]]:
    """For each reference, and for all at once, the settings that meet the goal with every seed and cannot be lowered
    in any factor without raising another. There is no exchange rate between photographs and triangles."""
    factors = [factor for factor in design.factors if factor != "seed"]
    costs: dict[tuple[Level, ...], list[float | None]] = {}
    passes: dict[tuple[Level, ...], dict[str, bool]] = defaultdict(dict)
    for cell in design.cells:
        levels = tuple(cell.levels[factor] for factor in factors)
        costs[levels] = [_cost(cell, factor) for factor in factors]
        passes[levels][cell.reference] = passes[levels].get(cell.reference, True) and bool(met[cell.name])

    def undercuts(one: tuple[Level, ...], other: tuple[Level, ...]) -> bool:
        parts = zip(one, other, costs[one], costs[other], strict=True)
        return costs[one] != costs[other] and all(a == b if x is None or y is None else x <= y for a, b, x, y in parts)

    references = list(dict.fromkeys(cell.reference for cell in design.cells))
    found = []
    for reference in [None] * (len(references) > 1) + references:
        good = [levels for levels in passes if all(map(passes[levels].get, [reference] if reference else references))]
        found += [
            {"reference": reference, "levels": dict(zip(factors, levels, strict=True))}
            for levels in good
            if not any(undercuts(other, levels) for other in good)
        ]
    return found
