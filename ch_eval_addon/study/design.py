"""A study file, read and checked: its cells, each with a reference, the levels of the factors, and all its settings."""

import itertools
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..methods import METHODS
from ..request import safe_name
from ..settings import DEFAULTS, OPTIONS, Settings, suggestion
from ..units import Length
from .columns import COLUMNS, PAPER_SCORES
from .entries import read_candidates, read_references
from .outcome import Level, shown
from .values import SHARED, Table, keyed, of_type, with_paths

MOST_CELLS = 20_000
_OF_METHODS = {name for method in METHODS.values() for name in method.settings}


@dataclass(frozen=True)
class Cell:
    name: str  # of its folder
    reference: str
    file: Path  # the reference's
    levels: dict[str, Level]
    settings: Settings
    candidate: Path | None = None  # a ready model, in place of the method's


@dataclass(frozen=True)
class Design:
    file: Path
    name: str
    factors: dict[str, list[Level]]
    cells: list[Cell]
    scores: list[str]  # the columns of the second paper's tables
    targets: dict[str, float | str]  # limits that a cell must keep to, beside the tolerance

    @property
    def goal(self) -> str:
        """The tolerance and the targets in words."""
        settings = (cell.settings for cell in self.cells if cell.settings.metrics != "image")
        shares = (f"{s.required_share:g}% of both surfaces within {s.tolerance}" for s in settings if s.tolerance)
        signs = {"higher": "at least", "lower": "at most", "zero": "within"}
        limits = (f"{key} {signs[COLUMNS[key].score.better]} {limit}" for key, limit in self.targets.items())
        return "; ".join(filter(None, [" or ".join(dict.fromkeys(shares)), *limits]))


def read_design(file: Path, given: Mapping[str, Any]) -> Design:
    """`given` are settings from the user of this computer, which overrule the file's."""
    try:
        return _design(file, tomllib.loads(file.read_text(encoding="utf-8-sig")), dict(given))
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text; save it again with that encoding") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = ". Write paths with / or in single quotes" if any(w in str(error) for w in ("\\", "hex")) else ""
        raise InputError(f"{file} is not valid TOML: {error}{hint}") from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _design(file: Path, document: Table, given: Table) -> Design:
    folder = file.parent
    fixed = keyed(document, [*SHARED, "name", "references", "candidates", "vary", "scores", "targets"])
    name = of_type(fixed.pop("name", file.stem), str, "name")
    references = read_references(fixed.pop("references", None), folder)
    ready = read_candidates(fixed.pop("candidates"), references, folder) if "candidates" in fixed else None
    scores, targets = _scores(fixed.pop("scores", PAPER_SCORES)), _targets(fixed.pop("targets", {}))
    vary = keyed(of_type(fixed.pop("vary", {}), dict, "vary"), SHARED, "[vary]")
    for key, levels in vary.items():
        if not isinstance(levels, list) or not levels:
            raise InputError(f"{key} in [vary] must be a list of levels; a fixed setting goes above [vary]")
    own = {key for entry in (*references.values(), *(ready or ())) for key in entry.settings}
    for key in sorted(vary.keys() & {*fixed, *given, *own, *(ready[0].labels if ready else ())}):
        raise InputError(f"{key} is varied, so it cannot be set elsewhere too")
    if "units" in vary or any("units" in entry.settings for entry in ready or ()):
        raise InputError("units says what a reference's unit is, so it belongs with that reference or at the top")
    fixed = with_paths(fixed, folder) | given
    if fixed.get("mode") == "both" and not ready:
        vary, fixed = {"mode": ["single", "multi"], **vary}, {k: v for k, v in fixed.items() if k != "mode"}
    models = ready or list(references.values())
    if (count := len(models) * math.prod(map(len, vary.values()))) > MOST_CELLS:
        raise InputError(f"it has {count:,} cells, and the limit is {MOST_CELLS:,}")

    cells = []
    for model, levels in itertools.product(models, itertools.product(*vary.values())):
        reference, chosen = references[model.reference], dict(zip(vary, levels, strict=True))
        settings = Settings.of(fixed | reference.settings | model.settings | with_paths(chosen, folder) | given)
        typed = {key: level if OPTIONS[key].path else getattr(settings, key) for key, level in chosen.items()}
        candidate = model.file if ready else None
        cells.append(Cell("", model.reference, reference.file, model.labels | typed, settings, candidate))
    factors = {key: list(dict.fromkeys(cell.levels[key] for cell in cells)) for key in cells[0].levels}
    for key, levels in factors.items():
        if key not in vary and not any(isinstance(level, str) for level in levels):
            levels.sort()
    _check_grid(vary, factors, fixed, cells)
    _check_targets(targets, cells)
    return Design(file, name, factors, _named(cells), scores, targets)


def _check_grid(vary: Table, factors: dict[str, list[Level]], fixed: Table, cells: list[Cell]) -> None:
    for key, levels in vary.items():
        if len(factors[key]) < len(levels):
            raise InputError(f"{key} in [vary] has one level twice")
    if "both" in vary.get("mode", ()):
        raise InputError("mode in [vary] cannot be 'both'; list 'single' and 'multi'")
    if cells[0].candidate:
        for key in sorted({*vary, *fixed} & {"method", *_OF_METHODS} & {*SHARED}):
            raise InputError(f"{key} is a method's setting, and ready candidates take the method's place")
        return
    methods = sorted({cell.settings.method for cell in cells})
    read = {name for method in methods for name in METHODS[method].settings}
    for key in sorted(vary.keys() & _OF_METHODS - read):
        unset = "" if "method" in {*fixed, *vary} else f" (method is not set, so it is {DEFAULTS['method']})"
        raise InputError(f"{key} is varied, but means nothing to {' or '.join(methods)}{unset}")


def _score(key: Any, where: str) -> str:
    if of_type(key, str, f"each of {where}") not in COLUMNS:
        raise InputError(f"there is no score {key!r} in {where}{suggestion(key, COLUMNS)}")
    return key


def _scores(value: Any) -> list[str]:
    return list(dict.fromkeys(_score(key, "scores") for key in of_type(value, list, "scores")))


def _targets(value: Any) -> dict[str, float | str]:
    for key, limit in of_type(value, dict, "targets").items():
        unit = COLUMNS[_score(key, "[targets]")].unit
        if unit == "length" and not key.endswith("_relative"):
            try:
                Length.parse(str(limit))
            except InputError as error:
                raise InputError(f"{key} in [targets]: {error}") from None
        elif type(limit) not in (int, float) or not math.isfinite(limit) or (unit == "share" and not 0 <= limit <= 1):
            raise InputError(f"{key} in [targets] must be a number{' from 0 to 1' * (unit == 'share')}, not {limit!r}")
    return value


def _check_targets(targets: dict[str, float | str], cells: list[Cell]) -> None:
    for key in targets:
        if all(cell.settings.metrics not in ("all", COLUMNS[key].family) for cell in cells):
            raise InputError(f"{key} is in [targets], but metrics leaves it out")


def _named(cells: list[Cell]) -> list[Cell]:
    """Names are folders, so they are made safe and kept apart where letter case does not count."""
    taken: set[str] = set()
    named = []
    for cell in cells:
        words = [cell.reference, *(f"{key}-{shown(level)}" for key, level in cell.levels.items())]
        stem = safe_name(" ".join(words)).replace(" ", "_")
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        name = next(name for name in names if name.casefold() not in taken)
        taken.add(name.casefold())
        named.append(replace(cell, name=name))
    return named
