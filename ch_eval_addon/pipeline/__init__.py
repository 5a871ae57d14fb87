"""The stages in order: reference, cameras, views, method, alignment, scores, report."""

import logging
from pathlib import Path

from ..errors import EvaluationError
from ..methods import METHODS
from ..progress import Progress
from ..request import Request
from ..settings import Settings
from ..store import Store
from ..views import scene
from .context import Context
from .generation import generate, planned
from .inspection import inspected
from .models import Model, load_candidates, named_apart
from .rendering import check_views, reference_views
from .scoring import check_scoring, find_weights, score
from .summary import SUMMARY, facts_of, summarise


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
    check_views(context)
    candidates = load_candidates(request, settings)
    context.finished("reading")
    try:
        if request.score:
            check_scoring(context)
            find_weights(context)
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
    if request.score or request.inspect:
        scored = score(context, candidates) if request.score else [inspected(context)]
        summarise(store, scored, context.progress, **facts_of(context))
    else:  # No results carry the warnings.
        for warning in context.warnings:
            logging.getLogger("ch_eval_addon").warning(warning)
    store.publish()
    return meshes
