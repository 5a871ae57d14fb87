"""The Python interface. Keyword arguments are the settings, named as on the command line with underscores."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .environment import require_engine
from .errors import EvaluationError as EvaluationError
from .errors import InputError as InputError
from .progress import Progress, silent
from .request import Request, Source, default_out
from .results import Results as Results
from .settings import Settings
from .study.outcome import Study as Study

File = str | os.PathLike[str]


def _execute(reference: File, out: File | None, progress: Progress, settings: dict[str, Any], **steps: Any) -> Path:
    Settings.of(settings)  # Refuse a wrong setting before the slow imports.
    require_engine()
    from .pipeline import execute

    source = _source(reference)
    folder = Path(out or default_out(source.path.stem)).expanduser().absolute()
    execute(Request(source, folder, settings, **steps), progress)
    return folder


def _source(file: File) -> Source:
    return Source(Path(file).expanduser().absolute())


def render(reference: File, *, out: File | None = None, progress: Progress = silent, **settings: Any) -> Path:
    """Render the reference's training and test views, and give the folder that holds them."""
    return _execute(reference, out, progress, settings, train=True) / "views"


def run(
    reference: File, method: str | None = None, *, out: File | None = None, progress: Progress = silent, **settings: Any
) -> Results:
    """Render the reference, have a method rebuild it, and score what the method made."""
    settings |= {"method": method} if method else {}
    return Results.load(_execute(reference, out, progress, settings, train=True, generate=True, score=True))


def compare(
    reference: File,
    candidates: File | Iterable[File],
    *more: File,
    out: File | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Results:
    """Score ready models against the reference."""
    files = [candidates, *more] if isinstance(candidates, str | os.PathLike) else [*candidates, *more]
    if not files:
        raise InputError("There is no candidate to compare")
    return Results.load(_execute(reference, out, progress, settings, score=True, candidates=tuple(map(_source, files))))


def inspect(model: File, *, out: File | None = None, progress: Progress = silent, **settings: Any) -> Results:
    """Give a lone model the scores that need no reference."""
    return Results.load(_execute(model, out or f"{Path(model).stem}-inspection", progress, settings, inspect=True))


def images(
    reference: File, candidate: File, *, out: File | None = None, progress: Progress = silent, **settings: Any
) -> Results:
    """Score the images in one folder against those of the same names in another."""
    Settings.of(settings)
    require_engine()
    from .pipeline.images import score_folders

    first, second = (Path(os.path.abspath(os.path.expanduser(folder))) for folder in (reference, candidate))
    folder = Path(out or default_out(second.name)).expanduser().absolute()
    score_folders(first, second, folder, settings, progress)
    return Results.load(folder)


def _study(file: File, out: File | None, settings: dict[str, Any]) -> tuple[Any, Path]:
    from .study.design import read_design

    design = read_design(Path(file).expanduser().absolute(), settings)
    require_engine()
    return design, Path(out or default_out(design.file.stem)).expanduser().absolute()


def run_study(
    file: File, *, out: File | None = None, scheduler: str = "", progress: Progress = silent, **settings: Any
) -> Study:
    """Run a study file, here or on the Dask cluster at `scheduler`. Settings overrule the file's."""
    design, folder = _study(file, out, settings)
    from .study.runner import execute

    return execute(design, folder, progress, scheduler)


def describe_study(file: File, *, out: File | None = None, progress: Progress = silent, **settings: Any) -> str:
    """The work that `run_study` has to do, with its need of disk space."""
    design, folder = _study(file, out, settings)
    from .study.dry_run import describe

    return describe(design, folder, progress)
