"""What may be pooled, and what counts as one observation.

Views of a model are not independent, so a model gives one value: its mean over them. Cells that hold the same model
give one value between them, and for a geometry score so do cells that hold the same shape.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from ..settings import DEFAULT_TOLERANCE
from ..units import Length
from .columns import COLUMNS, Column
from .design import Cell
from .outcome import Level, shown

Row = dict[str, Any]
"""One cell, as in `scores.csv`, but with its factors together under "levels"."""

_FRAMING = ("lens", "radius", "renderer", "samples", "scene")


@dataclass(frozen=True)
class Observed:
    reference: str
    identity: str  # of the model, or of its shape
    levels: dict[str, Level]
    value: float


@dataclass(frozen=True)
class Sample:
    """One score, over cells in which it means the same."""

    key: str  # its column in scores.csv
    pool: str  # what sets it apart from this score's other samples; empty if there are none
    cells: list[Observed]

    @property
    def column(self) -> Column:
        return COLUMNS[self.key]

    def values(self) -> list[float]:
        return list(_once(((cell.reference, cell.identity), cell.value) for cell in self.cells).values())

    def at(self, factor: str, level: Level, reference: str | None = None) -> list[float]:
        cells = [cell for cell in self.cells if cell.levels[factor] == level and reference in (None, cell.reference)]
        return Sample(self.key, self.pool, cells).values()

    def _matched(self, factor: str) -> list[dict[Level, Observed]]:
        """Sets of cells that differ in this factor alone."""
        sets: dict[Hashable, dict[Level, Observed]] = defaultdict(dict)
        for cell in self.cells:
            others = tuple(level for name, level in cell.levels.items() if name != factor)
            sets[cell.reference, others][cell.levels[factor]] = cell
        return list(sets.values())

    def differences(self, factor: str, first: Level, second: Level) -> dict[str, list[float]]:
        """For each reference, the second level's values less the first's, all else being equal."""
        pairs = ((cells[first], cells[second]) for cells in self._matched(factor) if {first, second} <= cells.keys())
        result = defaultdict(list)
        for (reference, *_), gap in _once(
            ((a.reference, a.identity, b.identity), b.value - a.value) for a, b in pairs
        ).items():
            result[reference].append(gap)
        return dict(result)

    def depends_on(self, factor: str) -> bool:
        """False where every level has the very same models or shapes, as texture sizes have."""
        sets = [cells.values() for cells in self._matched(factor) if len(cells) > 1]
        kinds = ({(cell.identity, None if is_texture(factor) else cell.value) for cell in cells} for cells in sets)
        return not sets or any(len(kind) > 1 for kind in kinds)


def is_texture(factor: str) -> bool:
    return factor.casefold().startswith("texture")


def _once(items: Iterable[tuple[Any, float]]) -> dict[Any, float]:
    """One value for each key. A model that was measured in several ways gives their mean."""
    found = defaultdict(set)
    for key, value in items:
        found[key].add(value)
    return {key: fmean(values) for key, values in found.items()}


def _meaning(cell: Cell, row: Row, column: Column) -> tuple[str, ...]:
    """Whatever makes this score another measure, and not just another result."""
    settings = cell.settings
    if column.family == "image":
        varied = (f"{name} {shown(getattr(settings, name))}" for name in _FRAMING if name in cell.levels)
        network = settings.lpips if column.score.key.startswith("lpips") else ""
        return row["look"], f"on {settings.backdrop}", settings.resolution, network, *varied
    if column.unit != "share":
        return ()
    length = Length.parse(settings.tolerance or DEFAULT_TOLERANCE)
    # Files that do not state their units may each have another.
    unit = length.unit or (f"units of {cell.reference}" if row["units"] == "model units" else row["units"])
    return (f"within {length.number:g}{'' if unit == '%' else ' '}{unit}",)


def samples_of(key: str, cells: list[Cell], rows: list[Row]) -> list[Sample]:
    """A score's samples: one, unless it was taken in ways that cannot be pooled. Lengths are relative."""
    column = COLUMNS[key]
    pools: dict[tuple[str, ...], list[Observed]] = defaultdict(list)
    for cell, row in zip(cells, rows, strict=True):
        if (value := row.get(column.comparable)) is not None:
            identity = row["shape_id" if column.family == "geometry" else "model_id"]
            pools[_meaning(cell, row, column)].append(Observed(cell.reference, identity, cell.levels, value))
    differs = [len(set(words)) > 1 for words in zip(*pools, strict=True)]
    return [
        Sample(column.comparable, ", ".join(word for word, d in zip(meaning, differs, strict=True) if d), observed)
        for meaning, observed in pools.items()
    ]
