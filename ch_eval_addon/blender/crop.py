"""What the crop setting names in the scene: a vertex group of the reference, or an object that serves as a box."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array, bounds_of, box_planes
from ..errors import InputError
from .heatmap import is_ours
from .mesh_out import group_vertices


def crop_choices(scene: Any) -> list[str]:
    groups = [group.name for obj in scene.objects if obj.type == "MESH" for group in obj.vertex_groups]
    boxes = [obj.name for obj in scene.objects if obj.type in ("MESH", "EMPTY") and not is_ours(obj)]
    return list(dict.fromkeys([*groups, *boxes]))


def crop_of(context: Any, name: str, reference: Sequence[Any], shift: Array, folder: Path) -> dict[str, Any] | None:
    """For `Request.crop`. None leaves the text to the engine, which reads it as a box's six numbers."""
    depsgraph = context.evaluated_depsgraph_get()
    if any(name in obj.vertex_groups for obj in reference if obj.type == "MESH"):
        np.save(folder / "group.npy", group_vertices(reference, name, depsgraph, shift))
        return {"group": str(folder / "group.npy")}
    if box := context.scene.objects.get(name):
        return {"planes": _planes(box.evaluated_get(depsgraph), shift).tolist()}
    if any(map(str.isalpha, name.casefold().replace("inf", "").replace("e", ""))):
        raise InputError(f'The crop "{name}" is neither a vertex group of the reference, an object, nor six numbers')
    return None


def _planes(box: Any, shift: Array) -> Array:
    """The six sides of an object's own box, which turns with it."""
    size, matrix = box.empty_display_size, np.array(box.matrix_world)
    low, high = np.outer([-size, size], np.ones(3)) if box.type == "EMPTY" else bounds_of(np.array(box.bound_box))
    if not (low < high).all() or not np.linalg.det(matrix):
        raise InputError(f'"{box.name}" is flat, so it cannot be the crop box')
    matrix[:3, 3] += shift
    return box_planes(low, high) @ np.linalg.inv(matrix)
