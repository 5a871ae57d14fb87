"""What became of a study's cells, as typed values and as `study.json`."""

import json
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..results import FORMAT, Results

FILE = "study.json"
Level = str | int | float | bool


def shown(level: Level) -> str:
    """A level as it would be typed."""
    if isinstance(level, bool):
        return str(level).lower()
    return repr(level).removesuffix(".0") if isinstance(level, float) else str(level)


def in_words(levels: dict[str, Level]) -> str:
    return ", ".join(f"{factor} {shown(level)}" for factor, level in levels.items())


@dataclass(frozen=True)
class Ended:
    name: str
    reference: str
    levels: dict[str, Any]
    error: str  # empty unless it failed
    meets: bool | None  # the tolerance and the targets; None if the study has neither


@dataclass(frozen=True)
class Study:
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
        failed = len(self.failures)
        return f"{len(self.cells) - failed} of {len(self.cells)} cells were scored" + f"; {failed} failed" * bool(
            failed
        )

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

    def to_json(self) -> str:
        values = {key: value for key, value in vars(self).items() if key != "folder"}
        return json.dumps({"format": FORMAT, **values}, indent=1, allow_nan=False, default=vars)

    @classmethod
    def load(cls, folder: Path) -> "Study":
        """Open a finished study's output folder."""
        path = folder / FILE
        try:
            document = json.loads(path.read_bytes())
            if (version := document.pop("format")) != FORMAT:
                raise InputError(f"{path} is in format {version}, which needs a newer CH Eval")
            cells = [Ended(**cell) for cell in document["cells"]]
            if any(Path(cell.name).name != cell.name or cell.name == ".." for cell in cells):
                raise ValueError("a cell's name is a path")
            return cls(**document | {"folder": folder, "cells": cells})
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged, or not from CH Eval ({error})") from None
