"""The keys, types and paths of a study file's tables."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..settings import OPTIONS, suggestion

Table = dict[str, Any]
SHARED = [name for name, spec in OPTIONS.items() if not spec.local]  # the settings that a study file may hold


def of_type(value: Any, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        wanted = {"str": "text in quotes", "list": "a list in [ ]", "dict": "a table"}[kind.__name__]
        raise InputError(f"{what} must be {wanted}, not {value!r}")
    return value


def keyed(table: Table, known: Iterable[str] | None, where: str = "") -> Table:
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
            raise InputError(f"there is no key {typed!r}{where and ' in '}{where}{suggestion(key, known)}")
        if key in result:
            raise InputError(f"{key} is given twice")
        result[key] = value
    return result


def path_of(text: Any, folder: Path, what: str) -> Path:
    if not of_type(text, str, what) or any(char < " " for char in text):
        raise InputError(f"{what} is {text!r}, which is no path. Write paths with / or in single quotes")
    path = Path(os.path.abspath(folder / os.path.expanduser(text.replace("\\", "/"))))
    if not os.path.exists(path):
        raise InputError(f"{what} names {path}, and there is no such file")
    return path


def with_paths(settings: Table, folder: Path) -> Table:
    """With each path taken from the study file's folder."""
    return {k: str(path_of(v, folder, k)) if OPTIONS[k].path and v != "" else v for k, v in settings.items()}
