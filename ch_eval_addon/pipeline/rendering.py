"""The views stage: pictures of the reference and of aligned candidates, in one look."""

from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array, display_shift
from ..errors import InputError
from ..parallel import thread_map
from ..progress import counted
from ..surface.formats import as_mesh
from ..views.cameras import SPLITS, Camera
from ..views.dataset import image_path, write_image, write_transforms
from ..views.scene import Studio
from ..views.unlit import Renderer
from .context import Context
from .models import Model
from .placing import moved


def check_views(context: Context) -> None:
    request = context.request
    if request.train or request.inspect or (request.score and context.settings.metrics == "image"):
        why = "a point cloud has no views; it can be the reference for ready models' geometry"
        as_mesh(context.reference.surface, context.reference.source.label, why)


def look_for(context: Context, *models: Model) -> str:
    """The chosen look, except that unlit gives way to "clay" when any of the models has no colour."""
    if context.settings.look == "scene":
        return "scene"
    return "unlit" if all(model.surface.has_colour for model in models) else "clay"


def _studio(context: Context) -> Studio:
    source = context.reference.source
    origin = np.array(source.shift) if source.objects else display_shift(context.reference.surface.bounds)
    return Studio(context.settings, context.request.lighting, origin)


def _key(context: Context, model: Model, look: str, cameras: list[Camera], *more: Any) -> str:
    lighting = _studio(context).identity(model.source) if look == "scene" else None
    return context.key(model.surface.fingerprint, look, lighting, [camera.to_json() for camera in cameras], *more)


def _draw(context: Context, model: Model, matrix: Array, look: str, targets: dict[Path, Camera], step: str) -> None:
    for folder in {path.parent for path in targets}:
        folder.mkdir(parents=True, exist_ok=True)
    if look == "scene":
        with context.store.scratch() as scratch:
            _studio(context).render(
                model.source, model.surface, matrix, targets, folder=Path(scratch), log=context.store.log("blender"),
                progress=lambda _, share: context.progress(step, share),
            )  # fmt: skip
        return
    try:
        renderer = Renderer(model.surface.transformed(matrix), colour=look == "unlit")
    except InputError as error:
        raise InputError(f"{model.source.label}: {error}") from None

    def draw(path: Path) -> None:
        write_image(path, renderer.render(targets[path]))

    list(counted(thread_map(draw, targets), len(targets), step, context.progress))


def _check_framing(context: Context, cameras: list[Camera]) -> None:
    """Only a radius or cameras that the user chose can miss the object."""
    if not (context.request.rig or context.settings.radius):
        return
    points = context.whole.index.sample(2000, np.random.default_rng(0)).points
    shares = np.array([camera.in_frame(points).mean() for camera in cameras])
    if not shares.any():
        raise InputError("No camera sees the reference; place the cameras again")
    if shares.min() < 1:
        context.warn("The reference is not whole in every view.")


def reference_views(context: Context, split: str, look: str = "") -> list[Path]:
    """The images of one split.

    They go to a folder named after their look, and not to `views`, if the look is not the reference's own or if they
    would not match the training views that are there.
    """
    reference, cameras = context.reference, context.rig[split]
    purpose = "training" if split == "train" else split
    if not cameras:
        raise InputError(f"There is no {purpose} camera")
    own = look_for(context, reference)
    look = look or own
    whole_set = _key(context, reference, look, context.cameras)
    kept = whole_set if context.request.train else context.kept.get("set", whole_set)
    top = "views" if look == own and kept == whole_set else look
    _check_framing(context, cameras)
    if split == "train" and own == "clay" and reference.surface.colour_fault:
        context.warn(f"The views are in clay. {reference.source.label}: {reference.surface.colour_fault}.")

    def build(folder: Path) -> dict[str, Any]:
        targets = {image_path(folder / top, split, camera): camera for camera in cameras}
        _draw(context, reference, np.eye(4), look, targets, f"Rendering the {purpose} views")
        write_transforms(folder / top, split, cameras, context.cameras)
        return {
            "reference": reference.surface.fingerprint,
            "set": whole_set,
            "cameras": {name: [camera.to_json() for camera in context.rig[name]] for name in SPLITS},
            "settings": context.settings.values("cameras"),
        }

    folder = context.store.build(f"{top}/{split}", _key(context, reference, look, cameras, whole_set), build)
    return [image_path(folder / top, split, camera) for camera in cameras]


def true_views(context: Context, look: str) -> tuple[list[Path], str]:
    """The test images that candidates are held against, and their key."""
    if context.crop:
        return _test_views(context, context.crop.part, np.eye(4), look, f"cropped/{look}")
    return reference_views(context, "test", look), _key(context, context.reference, look, context.rig["test"])


def candidate_views(context: Context, model: Model, matrix: Array, look: str) -> tuple[list[Path], str]:
    """The aligned candidate's test images, and their key."""
    if context.crop:
        model, matrix = context.crop.of(moved(model, matrix.tolist())), np.eye(4)
    return _test_views(context, model, matrix, look, f"candidates/{model.name}")


def _test_views(context: Context, model: Model, matrix: Array, look: str, place: str) -> tuple[list[Path], str]:
    cameras = context.rig["test"]
    key = _key(context, model, look, cameras, matrix.tolist())

    def paths(folder: Path) -> list[Path]:
        return [image_path(folder / place, "views", camera) for camera in cameras]

    def build(folder: Path) -> None:
        _draw(context, model, matrix, look, dict(zip(paths(folder), cameras, strict=True)), f"Rendering {model.name}")

    return paths(context.store.build(f"{place}/views", key, build)), key
