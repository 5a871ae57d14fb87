"""The scores of a lone model, which need no reference."""

from ..errors import InputError
from ..metrics.image import score_alone
from ..parallel import thread_map
from ..progress import counted
from ..report.pictures import Pictures
from ..views.dataset import read_image
from .context import Context
from .rendering import look_for, reference_views
from .scoring import Scored, pictures_only


def inspected(context: Context) -> Scored:
    model, cameras = context.reference, context.rig["test"]
    if model.surface.colour_fault:
        raise InputError(f"{model.source.label} cannot be inspected: {model.surface.colour_fault}")
    paths, look = reference_views(context, "test"), look_for(context, model)
    context.finished("views")
    scores = thread_map(lambda path: score_alone(read_image(path), context.settings), paths)
    views = [
        {"name": camera.name, **found}
        for found, camera in zip(
            counted(scores, len(paths), "Scoring the views", context.progress), cameras, strict=True
        )
    ]
    context.finished("images")
    warnings = ["It has no colour, so it was drawn in clay; do not pool these with colour scores."] * (look == "clay")
    candidate = pictures_only(model.name, model.describe(), views, look, warnings)
    return Scored(candidate, Pictures(context.store.root, [(path,) for path in paths]))
