"""The stages in order: reference, cameras, views, method, alignment, scores, report."""

import logging
from pathlib import Path
from typing import Any

from ..errors import EvaluationError
from ..methods import METHODS
from ..metrics.weights import backbone_file
from ..progress import Progress
from ..request import Request
from ..settings import Settings
from ..store import Store
from ..views import scene
from .context import Context
from .generation import generate, planned
from .inspection import inspected
from .models import Model, as_mesh, load_candidates, named_apart
from .rendering import reference_views
from .scoring import Scored, check_scoring, score
from .summary import SUMMARY, summarise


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
    if request.train or request.inspect or (request.score and settings.metrics == "image"):
        as_mesh(context.reference, "a point cloud has no views; it can be the reference for ready models' geometry")
    candidates = load_candidates(request, settings)
    context.finished("reading")
    try:
        if request.score:
            check_scoring(context)
            if settings.metrics != "geometry" and not context.whole.points:
                weights = backbone_file(settings.weights, progress, network=settings.lpips)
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
    store.check_free(SUMMARY if request.score or request.inspect else ())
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
        # A method's settings say nothing of a ready model.
        groups = () if request.generate else ("reference", "cameras", "views", "scores")
        settings = context.settings.values(*groups) | {"seed": context.settings.seed}
        _summarise(context, score(context, candidates), settings, kind="models", tolerance=context.tolerance)
    elif request.inspect:
        settings = context.settings.values("reference", "cameras", "views") | {"backdrop": context.settings.backdrop}
        _summarise(context, [inspected(context)], settings, kind="inspection")
    else:  # No results carry the warnings.
        for warning in context.warnings:
            logging.getLogger("ch_eval_addon").warning(warning)
    store.publish()
    return meshes


def _summarise(context: Context, scored: list[Scored], settings: dict[str, Any], **facts: Any) -> None:
    summarise(
        context.store, scored, context.progress, reference=context.describe_reference(), settings=settings,
        cameras=context.describe_rig(), warnings=context.warnings, seconds=context.seconds, **facts,
    )  # fmt: skip
