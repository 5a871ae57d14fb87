"""The references and the ready candidates that a study file lists."""

import difflib
import math
import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..settings import OPTIONS, suggestion
from .columns import COLUMNS, FACTS
from .outcome import Level
from .values import SHARED, Table, keyed, of_type, path_of, with_paths

# A ready model was made elsewhere, so these can only say how. The others tell the scoring what to do with it.
_LABELS = {name for name, spec in OPTIONS.items() if spec.group in ("method", "cameras")}


@dataclass(frozen=True)
class Entry:
    """A reference, or a ready candidate."""

    file: Path
    reference: str
    settings: Table
    labels: dict[str, Level]


def _listed(value: Any, what: str) -> list[Table]:
    if not value or not isinstance(value, list):
        raise InputError(f'{what} must be a list of at least one file, such as {what} = ["amphora.glb"]')
    tables = [{"file": item} if isinstance(item, str) else of_type(item, dict, f"each of {what}") for item in value]
    for table in tables:
        if "file" not in table:
            raise InputError(f"one of {what} has no key 'file', only {', '.join(table)}")
    return tables


def read_references(value: Any, folder: Path) -> dict[str, Entry]:
    known = ["file", "name", *(key for key in SHARED if OPTIONS[key].group != "method")]
    tables = [keyed(table, known, "a reference") for table in _listed(value, "references")]
    files = [path_of(table.pop("file"), folder, "references") for table in tables]
    references = {}
    for file, table in zip(files, tables, strict=True):
        if sum(map(file.samefile, files)) > 1:
            raise InputError(f"references lists {file} twice, which would count one object as two")
        rivals = [other.parent for other in files if other.stem == file.stem]
        usual = f"{file.parent.name}-{file.stem}" if len(rivals) > 1 else file.stem
        name = of_type(table.pop("name", file.name if rivals.count(file.parent) > 1 else usual), str, "name")
        if name in references or not name.strip():
            raise InputError(f'each reference needs a name of its own, as in {{file = "{file.name}", name = "..."}}')
        references[name] = Entry(file, name, with_paths(table, folder), {})
    return references


def read_candidates(value: Any, references: dict[str, Entry], folder: Path) -> list[Entry]:
    entries: list[Entry] = []
    for table in (keyed(table, None) for table in _listed(value, "candidates")):
        file = path_of(table.pop("file"), folder, "candidates")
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
        entries.append(Entry(file, name, with_paths(settings, folder), table))
    if not any(entry.labels for entry in entries):
        stems = Counter((entry.reference, entry.file.stem) for entry in entries)
        for entry in entries:
            whole = Path(os.path.relpath(entry.file, folder)).as_posix()
            entry.labels["candidate"] = whole if stems[entry.reference, entry.file.stem] > 1 else entry.file.stem
    first, seen = entries[0], set()
    for entry in entries:
        for key in sorted(entry.labels.keys() - first.labels.keys()):
            raise InputError(
                f"{entry.file.name} has {key!r}, which {first.file.name} lacks{suggestion(key, first.labels)}"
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


def _reference_of(file: Path, table: Table, references: dict[str, Entry], folder: Path) -> str:
    if "reference" not in table and len(references) > 1:
        raise InputError(f"the candidate {file.name} needs the key 'reference', since there are several")
    text = of_type(table.pop("reference", next(iter(references))), str, "reference")
    path = os.path.abspath(folder / text.replace("\\", "/"))
    known = {str(entry.file): name for name, entry in references.items()}
    if text not in references and path not in known:
        raise InputError(f"{file.name} has the reference {text!r}, which is not listed{suggestion(text, references)}")
    return text if text in references else known[path]
