"""The scores stage: each candidate's geometry and image scores, put together with what must be said about them."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..alignment.policy import unmoved
from ..metrics import SCORES, Missing, recorded
from ..metrics.cloud import NO_SURFACE
from ..metrics.image import mean_scores, score_view
from ..metrics.weights import backbone_file
from ..parallel import thread_map
from ..progress import counted
from ..report.pictures import Pictures
from ..results import Alignment, Candidate, Scores
from ..views.dataset import read_image
from .context import Context
from .measuring import measured, write_aligned
from .models import Model
from .placing import given_pose
from .remarks import about_alignment, too_coarse, warn_of_reference
from .rendering import candidate_views, look_for, true_views

_IMAGE = "image.json"
_EVIDENCE = ("unseen_share", "seen", "unseen")


@dataclass(frozen=True)
class Scored:
    candidate: Candidate
    pictures: Pictures
    aligned: Path | None = None  # the candidate in its own colours, if it has maps


def check_scoring(context: Context) -> None:
    """Raise now what would otherwise come after the long work."""
    given_pose(context)
    accuracy = context.length(context.settings.accuracy) if context.settings.accuracy else 0.0
    if context.tolerance < accuracy:
        context.warn(
            "The tolerance is finer than the reference's stated accuracy, so the reference cannot prove it met."
        )


def find_weights(context: Context) -> None:
    settings = context.settings
    if settings.metrics != "geometry" and not context.whole.points:
        weights = backbone_file(settings.weights, context.progress, network=settings.lpips)
        context.weights = [weights.name, weights.stat().st_size, settings.weights and weights.stat().st_mtime]


def score(context: Context, models: list[Model], *, measured_as: str = "") -> list[Scored]:
    """Models that are all `measured_as` one name find each other's geometry, in a store that can hold several."""
    geometry = {model.name: measured(context, replace(model, name=measured_as or model.name)) for model in models}
    aligned = {}
    for model in models:
        if "maps" in (found := geometry[model.name][0]):
            aligned[model.name] = write_aligned(context, model, found["alignment"]["matrix"])
        else:
            context.store.drop(f"candidates/{model.name}/aligned")
    withheld = {model.name: _why_no_images(context, model, geometry[model.name][0]) for model in models}
    looks = {model.name: look_for(context, context.reference, model) for model in models if not withheld[model.name]}
    views: dict[str, list[dict[str, Any]]] = {}
    pictures = {name: Pictures(folder, []) for name, (_, folder) in geometry.items()}
    for look in dict.fromkeys(looks.values()):
        truth, truth_key = true_views(context, look)
        drawn = {
            model.name: candidate_views(context, model, np.array(geometry[model.name][0]["alignment"]["matrix"]), look)
            for model in models
            if looks.get(model.name) == look
        }
        context.finished("views")
        views |= _image_scores(context, truth, truth_key, drawn)
        context.finished("images")
        for name, (paths, _) in drawn.items():
            pictures[name].views.extend(zip(truth, paths, strict=True))
    for name in withheld.keys() - looks.keys():
        context.store.drop(f"candidates/{name}/views")
        context.store.drop(f"candidates/{name}/image")
    warn_of_reference(context)
    candidates = (
        _candidate(context, m, geometry[m.name][0], views.get(m.name, []), looks.get(m.name), withheld[m.name])
        for m in models
    )
    return [Scored(candidate, pictures[candidate.name], aligned.get(candidate.name)) for candidate in candidates]


def _why_no_images(context: Context, model: Model, found: dict[str, Any]) -> str:
    if found["alignment"]["status"] == "failed":
        return "the alignment failed"
    if context.settings.metrics == "geometry":
        return "not asked for"
    if context.part.points:
        return NO_SURFACE
    if context.crop and context.settings.look == "scene" and (model.source.objects or context.reference.source.objects):
        return "Blender's own materials cannot be drawn on a cropped model"
    faults = [
        f"{m.source.label}: {m.surface.colour_fault}" for m in (context.reference, model) if m.surface.colour_fault
    ]
    return "; ".join(faults)


def _image_scores(
    context: Context, truth: list[Path], truth_key: str, drawn: dict[str, tuple[list[Path], str]]
) -> dict[str, list[dict[str, Any]]]:
    """Candidates are scored together inside each view, so that the reference's share of the work is done once."""
    settings, store, cameras = context.settings, context.store, context.rig["test"]
    shared = truth_key, settings.backdrop, settings.lpips, context.weights
    keys = {name: context.key(key, shared) for name, (_, key) in drawn.items()}
    fresh: dict[str, list[dict[str, Any]]] = {
        name: [] for name in drawn if not store.find(f"candidates/{name}/image", keys[name])
    }
    if fresh:
        for index in counted(range(len(cameras)), len(cameras), "Scoring the views", context.progress):
            reference, *others = thread_map(read_image, [truth[index], *(drawn[name][0][index] for name in fresh)])
            for rows, scores in zip(fresh.values(), score_view(reference, others, settings), strict=True):
                rows.append({"name": cameras[index].name, **scores})

    def stored(name: str) -> list[dict[str, Any]]:
        file = Path("candidates", name, _IMAGE)

        def build(folder: Path) -> None:
            (folder / file).parent.mkdir(parents=True)
            (folder / file).write_text(json.dumps(fresh[name], allow_nan=False), encoding="utf-8")

        return json.loads((store.build(f"candidates/{name}/image", keys[name], build) / file).read_bytes())

    return {name: stored(name) for name in drawn}


def _absent(group: str, reason: str) -> dict[str, Any]:
    return recorded({score.key: Missing(reason) for score in SCORES[group]})


def pictures_only(
    name: str, source: dict[str, Any], views: list[dict[str, Any]], look: str | None, warnings: list[str]
) -> Candidate:
    geometry = Scores(_absent("geometry", "only pictures were scored"))
    evidence = Scores(recorded(dict.fromkeys(_EVIDENCE, Missing("only pictures were scored"))))
    return Candidate(
        name, source, None, unmoved("none"), geometry, geometry, Scores(mean_scores(views)), list(map(Scores, views)),
        look, evidence, None, None, None, warnings,
    )  # fmt: skip


def _candidate(
    context: Context, model: Model, found: dict[str, Any], views: list[dict[str, Any]], look: str | None, withheld: str
) -> Candidate:
    settings, alignment = context.settings, Alignment.known(found["alignment"])
    reason = "the alignment failed" if alignment.status == "failed" else "not asked for"
    geometry = found.get("geometry") or _absent("geometry", reason)
    verdict, coarse = None, too_coarse(context, model, alignment) if "geometry" in found else []
    if settings.tolerance and geometry["precision"] is not None and not coarse:
        verdict = "pass" if min(geometry["precision"], geometry["recall"]) >= settings.required_share / 100 else "fail"
    unknown = "the views that it was made from are not known; name them with the input-views setting"
    if context.part.points and "geometry" in found:
        unknown = reason = NO_SURFACE
    no_evidence = dict.fromkeys(_EVIDENCE, Missing(unknown if "geometry" in found else reason))
    generation = model.generation and {key: value for key, value in model.generation.items() if key != "cameras"}
    warnings = [
        *(generation["warnings"] if generation else ()),
        *about_alignment(alignment, cropped=bool(context.crop)),
        *found["warnings"],
        *coarse,
    ]
    if crop := found.get("crop"):
        warnings.append(f"The crop leaves out {crop['left_out_share']:.1%} of its area.")
    if look == "clay":
        plain = "The candidate" if context.reference.surface.has_colour else "The reference"
        warnings.append(f"{plain} has no colour, so both were drawn in clay; do not pool these with colour scores.")
    if withheld not in ("", reason, "not asked for"):
        warnings.append(f"Image scores are withheld. {withheld}.")
    return Candidate(
        name=model.name,
        source=model.describe(),
        generation=generation,
        alignment=alignment,
        geometry=Scores(geometry),
        geometry_visible=Scores(found.get("geometry_visible") or _absent("geometry", reason)),
        image=Scores(mean_scores(views) if views else _absent("image", withheld)),
        views=list(map(Scores, views)),
        look=look,
        evidence=Scores(found.get("evidence") or recorded(no_evidence)),
        verdict=verdict,
        curve=found.get("curve"),
        maps=found.get("maps"),
        warnings=warnings,
        crop=crop,
    )
