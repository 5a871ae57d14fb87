"""One step of a study, on whichever computer gets it. Steps meet only in the folder of shared work."""

import functools
import shutil
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import filelock

from .. import __version__
from ..errors import EvaluationError, InputError
from ..maps import ALIGNED, FILES
from ..methods import METHODS
from ..pipeline import generation
from ..pipeline.context import Context
from ..pipeline.measuring import shape_of
from ..pipeline.models import Model, load_candidate, load_reference
from ..pipeline.rendering import reference_views
from ..pipeline.scoring import check_scoring, find_weights, score
from ..pipeline.summary import facts_of, results_of
from ..progress import Progress, silent
from ..request import Source
from ..settings import Settings
from ..store import PRIVATE, Store, key_of
from .plan import Planned, Step, request_for


class Shared(Store):
    """Work that stays under its key and is never published, so that any number of processes can add to it."""

    def __init__(self, out: Path, step: str) -> None:
        super().__init__(out)
        self._pending = self._private / "work"
        self._logs = self._private / "logs" / step

    def build(self, entry: str, key: str, builder: Callable[[Path], dict[str, Any] | None]) -> Path:
        self._pending.mkdir(exist_ok=True)
        with filelock.FileLock(self._pending / f"{key_of(entry, key)}.lock"):
            return super().build(entry, key, builder)

    def check_free(self, names: Any) -> None:
        """No file of the user's lies among these."""

    def log(self, name: str) -> Path:
        self._logs.mkdir(parents=True, exist_ok=True)
        return self._logs / f"{name}.log"

    def discard(self, entry: str) -> None:
        if entry in self._new:
            shutil.rmtree(self._new.pop(entry)[0], ignore_errors=True)


@dataclass(frozen=True)
class Done:
    """What became of a step, or of one cell."""

    error: str = ""
    folder: Path | None = None  # that a method's stage left
    files: dict[str, Path] = field(default_factory=dict)  # for a cell's folder
    results: str = ""  # its results.json
    final: bool = True  # False for the lesser result that a method fell back on
    cells: dict[str, "Done"] = field(default_factory=dict)


def perform(
    step: Step, needed: list[Done], out: Path, version: str = __version__, progress: Progress = silent, *,
    checked: bool = True,
) -> Done:  # fmt: skip
    """A failure of the step is its result. Only what would fail every other step too is raised."""
    if version != __version__:
        raise InputError(f"A worker has CH Eval {__version__}, and this computer has {version}")
    if not (out / PRIVATE / "lock").exists():
        raise InputError(f"A worker cannot see {out}; the output folder must have that path on every computer")
    store, first = Shared(out, step.key), step.cells[0]
    if step.kind == "scores":
        return Done(cells=_score_batch(step, needed, store, progress))
    if needed and needed[0].error:
        return needed[0]
    if step.kind == "views" and not step.splits:
        return Done()

    def work() -> Done:
        context = _context(first, store, progress)
        if step.kind == "views":
            for split in step.splits:
                reference_views(context, split)
            return Done()
        if step.gpu and not checked:
            METHODS[context.settings.method].load().check(context.settings)
        (task,) = generation.planned(context)
        return Done(folder=generation.staged(context, task, reference_views(context, "train"), step.stages))

    return _attempt(work, store)


def _attempt(work: Callable[[], Done], store: Shared) -> Done:
    try:
        return work()
    except OSError:
        raise  # Such as a full disk.
    except EvaluationError as error:
        return Done(str(error))
    except MemoryError:
        return Done("There is not enough memory; lower the resolution or the points")
    except Exception as error:  # One model that trips a library must not end days of work.
        log = store.log("error")
        log.write_text(traceback.format_exc(), encoding="utf-8")
        return Done(f"{type(error).__name__}: {error}; see {log}")


@functools.lru_cache(maxsize=1)
def _reference(file: Path, fingerprint: str, settings: Settings) -> Model:
    model = load_reference(Source(file), settings)
    if model.surface.fingerprint != fingerprint:
        raise InputError(f"{file} has changed since the study began; run it again")
    return model


forget_reference = _reference.cache_clear


def _context(planned: Planned, store: Shared, progress: Progress) -> Context:
    cell = planned.cell
    reference = _reference(
        cell.file, planned.reference, Settings(units=cell.settings.units, blender=cell.settings.blender)
    )
    context = Context(request_for(cell, store.root), cell.settings, progress, replace(reference, name=cell.reference))
    context.open(store)
    return context


def _score_batch(step: Step, needed: list[Done], store: Shared, progress: Progress) -> dict[str, Done]:
    found = {planned.cell.name: need for planned, need in zip(step.cells, needed, strict=True)}

    def attempt(cells: list[Planned]) -> None:
        done = _attempt(lambda: Done(cells=dict(_scored(cells, found, store, progress))), store)
        if done.error and len(cells) > 1:  # Alone, only the cell that is at fault fails.
            for planned in cells:
                attempt([planned])
        else:
            found.update(done.cells or {cells[0].cell.name: done})

    if cells := [planned for planned in step.cells if not found[planned.cell.name].error]:
        attempt(cells)
    for name in found:  # These would fill most of the disk, and nothing reads them again.
        store.discard(f"candidates/{name}/views")
    return found


def _scored(
    cells: list[Planned], needed: dict[str, Done], store: Shared, progress: Progress
) -> Iterator[tuple[str, Done]]:
    context, models = _context(cells[0], store, progress), {}
    check_scoring(context)
    find_weights(context)
    for cell in (planned.cell for planned in cells):
        folder = needed[cell.name].folder
        models[cell.name] = (
            generation.made_in(folder) if folder else load_candidate(Source(cell.candidate or Path()), cell.settings)
        )
    scored = score(context, [replace(model, name=name) for name, model in models.items()], measured_as="the model")
    for planned, entry in zip(cells, scored, strict=True):
        cell, model, candidate = planned.cell, models[planned.cell.name], entry.candidate
        home, place, files = store.root / "cells" / cell.name, f"candidates/{model.name}", {}
        source = candidate.source | {"shape_sha256": shape_of(model.surface)}
        if folder := needed[cell.name].folder:
            made = (path for path in folder.rglob("*") if path.is_file())
            files = {f"{place}/generated/{path.relative_to(folder).as_posix()}": path for path in made}
            source["path"] = str(home / place / "generated" / model.source.path.relative_to(folder))
        if entry.aligned:
            files |= {f"{place}/{name}": entry.pictures.maps / name for name in FILES.values()}
            files[f"{place}/{ALIGNED}"] = entry.aligned
        context.settings = cell.settings  # The cells of a batch differ only in what their method was told.
        facts: dict[str, Any] = facts_of(context) | {"seconds": {}}  # The batch's times say nothing of one cell.
        text = results_of(home, [replace(candidate, name=model.name, source=source)], **facts).to_json()
        yield cell.name, Done(files=files, results=text, final=not (model.generation or {}).get("fell_back"))
