"""A study from its file to its output folder."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path

from .. import __version__
from ..errors import EvaluationError, InputError
from ..methods import METHODS
from ..metrics.weights import backbone_file
from ..progress import Progress
from ..store import Store, file_hash, key_of
from ..views import scene
from .design import Design
from .outcome import Study
from .plan import Plan, Planned, plan_of
from .schedule import Finished, connected, run_here, run_on
from .work import Done

_OURS = (Study.FILE, "scores.csv", "views.csv", "report.html")


def execute(design: Design, out: Path, progress: Progress, scheduler: str = "") -> Study:
    plan = plan_of(design, progress)
    check = cache(partial(_check_set_up, plan, progress, here=not scheduler))
    if not out.exists():  # A finished study needs no set-up, and a refused one should leave no folder.
        check()
    try:
        with connected(scheduler) if scheduler else contextlib.nullcontext() as client, Store.open(out) as store:
            if "summary" in store.entries:
                raise InputError(f"{out} holds the results of another command; choose another output folder")
            store.check_free([*_OURS, *(f"cells/{cell.name}/results.json" for cell in design.cells)])
            tops, errors = plan.finished(store), dict(plan.unreadable)
            if steps := plan.steps({cell.name for cell in design.cells} - tops.keys()):
                check()
            for planned, done in _cells(
                run_on(client, steps, out, progress) if client else run_here(steps, out, progress)
            ):
                name, key = planned.cell.name, planned.key if done.final else uuid.uuid4().hex
                if done.error:
                    errors[name] = done.error
                else:
                    tops[name] = store.build(f"cells/{name}", key, partial(_keep, name, done))
            for name in errors:
                store.drop(f"cells/{name}")
            _sum_up(design, store, tops, errors, progress)
            store.publish()
    except OSError as error:
        raise EvaluationError(
            f"{error.filename or out}: {error.strerror or error}. Earlier results are unchanged, and the same "
            "command goes on from here"
        ) from error
    return Study.load(out)


def _cells(finished: Finished) -> Iterator[tuple[Planned, Done]]:
    for step, done in finished:
        for planned in step.cells if step.kind == "scores" else ():
            yield planned, done.cells.get(planned.cell.name, done)


def _check_set_up(plan: Plan, progress: Progress, *, here: bool) -> None:
    """Weights are fetched now even for a cluster, whose workers often share a home folder and have no network."""
    asked = set()
    for planned in plan.cells:
        settings = planned.cell.settings
        needs = planned.drawn, settings.lpips, settings.look, planned.gpu
        if (question := (*needs, settings.method, settings.mode, settings.bake)) in asked:
            continue
        asked.add(question)
        if here and planned.gpu:
            METHODS[settings.method].load().check(settings)
        if here and settings.look == "scene":
            scene.command(settings)
        if planned.drawn:
            backbone_file(settings.weights, progress, network=settings.lpips)


def _keep(name: str, done: Done, draft: Path) -> None:
    """A cell's folder is laid out like that of `ch-eval run`. Its large files are second names for shared work."""
    home = draft / "cells" / name
    home.mkdir(parents=True)
    (home / "results.json").write_text(done.results, encoding="utf-8")
    for relative, source in done.files.items():
        (home / relative).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(source, home / relative)
        except OSError:  # Not every file system has links.
            shutil.copyfile(source, home / relative)


def _sum_up(
    design: Design, store: Store, tops: Mapping[str, Path], errors: Mapping[str, str], progress: Progress
) -> None:
    folders = {name: top / "cells" / name for name, top in tops.items()}

    def write(draft: Path) -> None:
        progress("Writing the tables and the report", 0.0)
        from .summary import write_summary

        write_summary(draft, design, folders, errors, progress)

    results = {name: file_hash(folder / "results.json") for name, folder in folders.items()}
    cells = [(cell.name, cell.reference, list(cell.levels.items()), cell.settings.values()) for cell in design.cells]
    asked = design.name, str(design.file), design.scores, design.targets
    store.build("study", key_of(__version__, results, errors, cells, asked), write)
