"""A finished study in the scene: the list of its cells, any of which can be shown as a heatmap."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from ..errors import EvaluationError, InputError
from ..study.outcome import Study, shown


@lru_cache(maxsize=2)
def _cached(folder: Path, changed: int) -> Study:
    return Study.load(folder)


def study_of(scene: Any) -> Study | None:
    """The panel asks on every redraw, so it is read once."""
    folder = scene.ch_eval.study_folder
    try:
        return _cached(Path(folder), Path(folder, Study.FILE).stat().st_mtime_ns) if folder else None
    except (OSError, InputError):
        return None


def open_study(scene: Any, folder: Path) -> Study:
    study, state = Study.load(folder), scene.ch_eval
    state.study_folder, state.cell_index = str(folder), 0
    state.cells.clear()
    for cell in study.cells:
        item = state.cells.add()
        item.cell, item.failed = cell.name, bool(cell.error)
        item.name = ", ".join([cell.reference, *map(shown, cell.levels.values())])
    return study


def finished_study(scene: Any, result: dict[str, Any], *, out: Path) -> str:
    study = open_study(scene, out)
    if bpy.app.background:
        print(study.summary(), flush=True)
    if study.failures:
        raise EvaluationError(f"{study.headline}. The first failure: {study.failures[0]}")
    return f"{study.headline}. They are listed under Study, and in {out}"
