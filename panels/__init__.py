"""Drawing, properties and preferences."""

from typing import Any

import bpy

from . import properties, results, steps, studies
from .preferences import Preferences

_CLASSES: tuple[Any, ...] = (
    Preferences,
    properties.Candidate,
    properties.Result,
    properties.Cell,
    properties.State,
    steps.CHEVAL_UL_candidates,
    results.CHEVAL_UL_results,
    studies.CHEVAL_UL_cells,
    steps.CHEVAL_PT_main,
    steps.CHEVAL_PT_reference,
    steps.CHEVAL_PT_cameras,
    steps.CHEVAL_PT_views,
    steps.CHEVAL_PT_candidates,
    steps.CHEVAL_PT_scores,
    results.CHEVAL_PT_results,
    studies.CHEVAL_PT_study,
)
_overlays: list[Any] = []


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Scene.ch_eval = bpy.props.PointerProperty(type=properties.State)  # type: ignore[attr-defined, func-returns-value]
    if not bpy.app.background:
        _overlays.append(bpy.types.SpaceView3D.draw_handler_add(results.draw_legend, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    while _overlays:
        bpy.types.SpaceView3D.draw_handler_remove(_overlays.pop(), "WINDOW")
    del bpy.types.Scene.ch_eval  # type: ignore[attr-defined]
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
