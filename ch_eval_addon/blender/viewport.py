"""Setting the open 3D views so that a map shows. This is the window's state, not the scene's."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from mathutils import Euler

from ..arrays import Array
from . import heatmap


def _views(scene: Any) -> Iterator[Any]:
    context: Any = bpy.context
    for window in context.window_manager.windows:
        if window.scene == scene:
            yield from (area.spaces.active for area in window.screen.areas if area.type == "VIEW_3D")


def show_colours(scene: Any, *, textured: bool) -> None:
    for view in _views(scene):
        if view.shading.type == "SOLID":
            view.shading.color_type = "TEXTURE" if textured else "VERTEX"


def frame(scene: Any, bounds: Array) -> None:
    size = float(np.linalg.norm(bounds[1] - bounds[0]))
    for view in _views(scene):
        view.region_3d.view_location, view.region_3d.view_distance = bounds.mean(axis=0).tolist(), 1.7 * size
        view.clip_start, view.clip_end = min(view.clip_start, size / 10), max(view.clip_end, 20 * size)


def face_front(scene: Any) -> None:
    """So that a map beside the reference does not hide it."""
    for view in _views(scene):
        view.region_3d.view_rotation = Euler((1.15, 0, 0.1)).to_quaternion()


def reveal_map(scene: Any, *, framed: bool = False) -> None:
    if (obj := heatmap.shown(scene)) is None:
        return
    show_colours(scene, textured=bool(obj.data.uv_layers))
    if framed:
        facts = heatmap.facts_of(obj)
        frame(scene, np.array([np.add(facts["bounds"][0], facts["place"]), np.add(facts["bounds"][1], obj.location)]))
