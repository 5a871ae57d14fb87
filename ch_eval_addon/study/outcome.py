"""What became of a study's cells, as typed values and as `study.json`."""

import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ..document import Document, Record
from ..errors import InputError
from ..results import Results

Level = str | int | float | bool


def shown(level: Level) -> str:
    """A level as it would be typed."""
    if isinstance(level, bool):
        return str(level).lower()
    return repr(level).removesuffix(".0") if isinstance(level, float) else str(level)


def in_words(levels: dict[str, Level]) -> str:
    return ", ".join(f"{factor} {shown(level)}" for factor, level in levels.items())


@dataclass(frozen=True)
class Ended(Record):
    name: str
    reference: str
    levels: dict[str, Any]
    error: str  # empty unless it failed
    meets: bool | None  # the tolerance and the targets; None if the study has neither


@dataclass(frozen=True)
class Study(Document):
    FILE = "study.json"

    folder: Path
    name: str
    factors: dict[str, list[Any]]
    cells: list[Ended]
    findings: list[str]
    cheapest: list[dict[str, Any]]  # "reference", or None for all of them, and "levels"
    notes: list[str]

    @property
    def failures(self) -> list[str]:
        return [f"{cell.name}: {cell.error}" for cell in self.cells if cell.error]

    @property
    def headline(self) -> str:
        failed, count = len(self.failures), len(self.cells)
        return f"{count - failed} of {count} cells were scored" + (f"; {failed} failed" if failed else "")

    def summary(self) -> str:
        """For the terminal."""
        choices = [
            f"  {each['reference'] or 'All objects'}: {in_words(each['levels']) or 'met'}" for each in self.cheapest
        ]
        judged = any(cell.meets is not None for cell in self.cells)
        texts = (textwrap.fill(text, 110, subsequent_indent="  ") for text in (*self.findings, *self.notes))
        goal = "\n".join(["The cheapest settings that meet the goal:", *(choices or ["  none"])])
        return "\n\n".join(
            [f"{self.name}: {self.headline}.", *texts, *[goal] * judged, f"Report: {self.folder / 'report.html'}"]
        )

    def folder_of(self, name: str) -> Path:
        """A cell's own output folder."""
        cell = next((cell for cell in self.cells if cell.name == name), None)
        if cell is None:
            raise InputError(f"The study in {self.folder} has no cell {name!r}")
        if cell.error:
            raise InputError(f"{name} failed: {cell.error}")
        return self.folder / "cells" / name

    def results(self, name: str) -> Results:
        return Results.load(self.folder_of(name))

    @classmethod
    def _from_json(cls, values: dict[str, Any]) -> Self:
        cells = list(map(Ended.known, values["cells"]))
        if any(Path(cell.name).name != cell.name or cell.name == ".." for cell in cells):
            raise ValueError("a cell's name is a path")
        return cls.known(values | {"cells": cells})
