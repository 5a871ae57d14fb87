"""A study file, read and checked: its cells, each with a reference, the levels of the factors, and all its settings."""

import difflib
import itertools
import math
import os
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..methods import METHODS
from ..request import safe_name
from ..settings import DEFAULTS, OPTIONS, Settings, _suggestion
from ..units import Length
from .columns import COLUMNS, FACTS, PAPER_SCORES
from .outcome import Level, shown

Table = dict[str, Any]
MOST_CELLS = 20_000
_SHARED = [name for name, spec in OPTIONS.items() if not spec.local]
_OF_METHODS = {name for method in METHODS.values() for name in method.settings}
# A ready model was made elsewhere, so these can only say how. The others tell the scoring what to do with it.
_LABELS = {name for name, spec in OPTIONS.items() if spec.group in ("method", "cameras")}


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
    fixed = _keyed(document, [*_SHARED, "name", "references", "candidates", "vary", "scores", "targets"])
    name = _typed(fixed.pop("name", file.stem), str, "name")
    references = _references(fixed.pop("references", None), folder)
    ready = _candidates(fixed.pop("candidates"), references, folder) if "candidates" in fixed else None
    scores, targets = _scores(fixed.pop("scores", PAPER_SCORES)), _targets(fixed.pop("targets", {}))
    vary = _keyed(_typed(fixed.pop("vary", {}), dict, "vary"), _SHARED, "[vary]")
    for key, levels in vary.items():
        if not isinstance(levels, list) or not levels:
            raise InputError(f"{key} in [vary] must be a list of levels; a fixed setting goes above [vary]")
    own = {key for entry in (*references.values(), *(ready or ())) for key in entry.settings}
    for key in sorted(vary.keys() & {*fixed, *given, *own, *(ready[0].labels if ready else ())}):
        raise InputError(f"{key} is varied, so it cannot be set elsewhere too")
    if "units" in vary or any("units" in entry.settings for entry in ready or ()):
        raise InputError("units says what a reference's unit is, so it belongs with that reference or at the top")
    fixed = _placed(fixed, folder) | given
    if fixed.get("mode") == "both" and not ready:
        vary, fixed = {"mode": ["single", "multi"], **vary}, {k: v for k, v in fixed.items() if k != "mode"}
    models = ready or list(references.values())
    if (count := len(models) * math.prod(map(len, vary.values()))) > MOST_CELLS:
        raise InputError(f"it has {count:,} cells, and the limit is {MOST_CELLS:,}")

    cells = []
    for model, levels in itertools.product(models, itertools.product(*vary.values())):
        reference, chosen = references[model.reference], dict(zip(vary, levels, strict=True))
        settings = Settings.of(fixed | reference.settings | model.settings | _placed(chosen, folder) | given)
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


@dataclass(frozen=True)
class _Entry:
    """A reference, or a ready candidate."""

    file: Path
    reference: str
    settings: Table
    labels: dict[str, Level]


def _typed(value: Any, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        wanted = {"str": "text in quotes", "list": "a list in [ ]", "dict": "a table"}[kind.__name__]
        raise InputError(f"{what} must be {wanted}, not {value!r}")
    return value


def _keyed(table: Table, known: Iterable[str] | None, where: str = "") -> Table:
    """The table under the names that Python gives its keys. With `known` None, any key will do."""
    result: Table = {}
    for typed, value in table.items():
        key = typed.replace("-", "_") if known or typed.replace("-", "_") in OPTIONS else typed
        if (key in OPTIONS and OPTIONS[key].local) or (known and key in ("out", "scheduler")):
            raise InputError(
                f"{typed} belongs to the computer that runs the study, so a study file cannot set it. "
                f"Give --{key.replace('_', '-')} on the command line, or use the add-on's preferences"
            )
        if known and key not in known:
            raise InputError(f"there is no key {typed!r}{where and ' in '}{where}{_suggestion(key, known)}")
        if key in result:
            raise InputError(f"{key} is given twice")
        result[key] = value
    return result


def _path(text: Any, folder: Path, what: str) -> Path:
    if not _typed(text, str, what) or any(char < " " for char in text):
        raise InputError(f"{what} is {text!r}, which is no path. Write paths with / or in single quotes")
    path = Path(os.path.abspath(folder / os.path.expanduser(text.replace("\\", "/"))))
    if not os.path.exists(path):
        raise InputError(f"{what} names {path}, and there is no such file")
    return path


def _placed(settings: Table, folder: Path) -> Table:
    """With each path taken from the study file's folder."""
    return {k: str(_path(v, folder, k)) if OPTIONS[k].path and v != "" else v for k, v in settings.items()}


def _listed(value: Any, what: str) -> list[Table]:
    if not value or not isinstance(value, list):
        raise InputError(f'{what} must be a list of at least one file, such as {what} = ["amphora.glb"]')
    tables = [{"file": item} if isinstance(item, str) else _typed(item, dict, f"each of {what}") for item in value]
    for table in tables:
        if "file" not in table:
            raise InputError(f"one of {what} has no key 'file', only {', '.join(table)}")
    return tables


def _references(value: Any, folder: Path) -> dict[str, _Entry]:
    known = ["file", "name", *(key for key in _SHARED if OPTIONS[key].group != "method")]
    tables = [_keyed(table, known, "a reference") for table in _listed(value, "references")]
    files = [_path(table.pop("file"), folder, "references") for table in tables]
    references = {}
    for file, table in zip(files, tables, strict=True):
        if sum(map(file.samefile, files)) > 1:
            raise InputError(f"references lists {file} twice, which would count one object as two")
        rivals = [other.parent for other in files if other.stem == file.stem]
        usual = f"{file.parent.name}-{file.stem}" if len(rivals) > 1 else file.stem
        name = _typed(table.pop("name", file.name if rivals.count(file.parent) > 1 else usual), str, "name")
        if name in references or not name.strip():
            raise InputError(f'each reference needs a name of its own, as in {{file = "{file.name}", name = "..."}}')
        references[name] = _Entry(file, name, _placed(table, folder), {})
    return references


def _candidates(value: Any, references: dict[str, _Entry], folder: Path) -> list[_Entry]:
    entries: list[_Entry] = []
    for table in (_keyed(table, None) for table in _listed(value, "candidates")):
        file = _path(table.pop("file"), folder, "candidates")
        name = _reference_of(file, table, references, folder)
        if file.samefile(references[name].file):
            raise InputError(f"{file} is both the reference and a candidate; choose another model, or a copy")
        settings = {key: table.pop(key) for key in list(table) if key in OPTIONS and key not in _LABELS}
        for key, level in table.items():
            if not isinstance(level, Level) or (isinstance(level, float) and not math.isfinite(level)):
                raise InputError(f"{key} of {file.name} must be one number or text, not {level!r}")
            for meant in difflib.get_close_matches(key, ("reference", "matrix", "input_views", "align"), 1, 0.85):
                raise InputError(f"{file.name} has the key {key!r}; did you mean {meant!r}?")
            if key in COLUMNS or key in FACTS:
                raise InputError(f"{key} is a column of scores.csv, so a factor cannot have that name")
        entries.append(_Entry(file, name, _placed(settings, folder), table))
    if not any(entry.labels for entry in entries):
        stems = Counter((entry.reference, entry.file.stem) for entry in entries)
        for entry in entries:
            whole = Path(os.path.relpath(entry.file, folder)).as_posix()
            entry.labels["candidate"] = whole if stems[entry.reference, entry.file.stem] > 1 else entry.file.stem
    first, seen = entries[0], set()
    for entry in entries:
        for key in sorted(entry.labels.keys() - first.labels.keys()):
            raise InputError(
                f"{entry.file.name} has {key!r}, which {first.file.name} lacks{_suggestion(key, first.labels)}"
            )
        for key, level in first.labels.items():
            if key not in entry.labels:
                raise InputError(f"{entry.file.name} needs a level of {key}, as {first.file.name} has")
            if isinstance(level, str) != isinstance(entry.labels[key], str):
                raise InputError(
                    f"{key} is {level!r} for {first.file.name}, but {entry.labels[key]!r} for {entry.file.name}"
                )
        if (place := (entry.reference, *(entry.labels[key] for key in first.labels))) in seen:
            raise InputError(f"{entry.file.name} has the reference and levels of another candidate; add a factor")
        seen.add(place)
    for name in references.keys() - {entry.reference for entry in entries}:
        raise InputError(f"the reference {name!r} has no candidate")
    ordered = (replace(entry, labels={key: entry.labels[key] for key in first.labels}) for entry in entries)
    return sorted(ordered, key=lambda entry: list(references).index(entry.reference))


def _reference_of(file: Path, table: Table, references: dict[str, _Entry], folder: Path) -> str:
    if "reference" not in table and len(references) > 1:
        raise InputError(f"the candidate {file.name} needs the key 'reference', since there are several")
    text = _typed(table.pop("reference", next(iter(references))), str, "reference")
    path = os.path.abspath(folder / text.replace("\\", "/"))
    known = {str(entry.file): name for name, entry in references.items()}
    if text not in references and path not in known:
        raise InputError(f"{file.name} has the reference {text!r}, which is not listed{_suggestion(text, references)}")
    return text if text in references else known[path]


def _check_grid(vary: Table, factors: dict[str, list[Level]], fixed: Table, cells: list[Cell]) -> None:
    for key, levels in vary.items():
        if len(factors[key]) < len(levels):
            raise InputError(f"{key} in [vary] has one level twice")
    if "both" in vary.get("mode", ()):
        raise InputError("mode in [vary] cannot be 'both'; list 'single' and 'multi'")
    if cells[0].candidate:
        for key in sorted({*vary, *fixed} & {"method", *_OF_METHODS} & {*_SHARED}):
            raise InputError(f"{key} is a method's setting, and ready candidates take the method's place")
        return
    methods = sorted({cell.settings.method for cell in cells})
    read = {name for method in methods for name in METHODS[method].settings}
    for key in sorted(vary.keys() & _OF_METHODS - read):
        unset = "" if "method" in {*fixed, *vary} else f" (method is not set, so it is {DEFAULTS['method']})"
        raise InputError(f"{key} is varied, but means nothing to {' or '.join(methods)}{unset}")


def _score(key: Any, where: str) -> str:
    if _typed(key, str, f"each of {where}") not in COLUMNS:
        raise InputError(f"there is no score {key!r} in {where}{_suggestion(key, COLUMNS)}")
    return key


def _scores(value: Any) -> list[str]:
    return list(dict.fromkeys(_score(key, "scores") for key in _typed(value, list, "scores")))


def _targets(value: Any) -> dict[str, float | str]:
    for key, limit in _typed(value, dict, "targets").items():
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
