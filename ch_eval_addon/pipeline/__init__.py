"""The stages in order: reference, cameras, views, method, alignment, scores, report."""

import importlib.metadata
import logging
import platform
import uuid
from datetime import datetime
from pathlib import Path

from .. import __version__
from ..errors import EvaluationError
from ..methods import METHODS
from ..metrics.weights import backbone_file
from ..progress import Progress
from ..request import Request
from ..results import Results
from ..settings import Settings
from ..store import Store
from ..views import scene
from .context import DEFINITIONS, Context
from .generation import generate, planned
from .models import Model, load_candidates, named_apart
from .rendering import reference_views
from .scoring import check_scoring, score

_SUMMARY = ("results.json", "scores.csv", "report.html")
_LIBRARIES = ("numpy", "numba", "opencv-python-headless", "torch", "torchmetrics")


def execute(request: Request, progress: Progress) -> list[Path]:
    """Do what `request` asks and publish it in `request.out`. Gives the meshes that the method made."""
    settings = Settings.of(request.settings)
    if request.generate:
        METHODS[settings.method].load().check(settings)
    if settings.look == "scene":
        scene.command(settings)
    # Everything that the user can get wrong is read before the output folder is touched.
    progress("Reading the models", 0.0)
    context = Context(request, settings, progress)
    candidates = load_candidates(request)
    context.finished("reading")
    try:
        if request.score:
            check_scoring(context)
            if settings.metrics != "geometry":
                weights = backbone_file(settings.weights, progress)
                context.weights = [weights.name, weights.stat().st_size, settings.weights and weights.stat().st_mtime]
        with Store.open(request.out) as store:
            context.open(store)
            return _stages(context, candidates)
    except OSError as error:
        where = error.filename or request.out
        raise EvaluationError(f"{where}: {error.strerror or error}. Earlier results are unchanged") from error
    except MemoryError:
        raise EvaluationError("There is not enough memory for this job; lower the resolution or the points") from None


def _stages(context: Context, candidates: list[Model]) -> list[Path]:
    request, store = context.request, context.store
    store.check_free(_SUMMARY if request.score else ())
    if request.generate:
        planned(context)
    meshes = []
    if request.train:
        train = reference_views(context, "train")
        reference_views(context, "test")
        context.finished("views")
        if request.generate:
            made = generate(context, train)
            meshes = [model.source.path for model in made]
            candidates = named_apart([*made, *candidates])
            context.finished("method")
    if request.score:
        _summarise(context, candidates)
    store.publish()
    if not request.score:  # No results carry the warnings.
        for warning in context.warnings:
            logging.getLogger("ch_eval_addon").warning(warning)
    return meshes


def _summarise(context: Context, models: list[Model]) -> None:
    from ..report.page import write_report
    from ..report.tables import scores_csv

    scored = score(context, models)
    results = Results(
        folder=context.request.out,
        created=datetime.now().astimezone().isoformat(timespec="seconds"),
        reference=context.describe_reference(),
        tolerance=context.tolerance,
        settings=context.settings.values(),
        cameras=context.describe_rig(),
        candidates=[entry.candidate for entry in scored],
        warnings=context.warnings,
        versions=_versions(),
        seconds=context.seconds,
    )

    def write(folder: Path) -> None:
        context.progress("Writing the report", 0.0)
        write_report(folder / "report.html", results, [entry.pictures for entry in scored])
        context.finished("report")
        (folder / "scores.csv").write_text(scores_csv(results), encoding="utf-8", newline="")
        (folder / "results.json").write_text(results.to_json(), encoding="utf-8")

    context.store.build("summary", uuid.uuid4().hex, write)


def _versions() -> dict[str, str]:
    own = {"ch-eval": __version__, "definitions": str(DEFINITIONS), "python": platform.python_version()}
    return own | {name: found.version for name in _LIBRARIES for found in importlib.metadata.distributions(name=name)}
