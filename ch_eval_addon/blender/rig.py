"""The cameras as Blender objects, which the user may move, add to or delete."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..arrays import Array, bounds_of, fingerprint, unit
from ..errors import InputError
from ..request import safe_name
from ..settings import Settings
from ..views.cameras import SENSOR_MM, SPLITS, Camera, Rig, covering_order, place_rig, reach_of
from .mesh_in import in_scene, new_collection, remove_objects

_SPLIT, _BALL, _LAYOUT, _FOR = "ch_eval_split", "ch_eval_ball", "ch_eval_layout", "ch_eval_reference"
_LOOKS = {"train": ("Training cameras", "COLOR_05", 0.06), "test": ("Test cameras", "COLOR_02", 0.14)}


def _group(root: Any, split: str) -> Any:
    return next((child for child in root.children if child.get(_SPLIT) == split), None)


def cameras_of(root: Any) -> dict[str, list[Any]]:
    """Every camera in the rig that is not in the test collection is for training."""
    held_back = _group(root, "test")
    test = set(held_back.all_objects) if held_back else set()
    cameras = sorted((obj for obj in root.all_objects if obj.type == "CAMERA"), key=lambda obj: obj.name)
    return {"train": [obj for obj in cameras if obj not in test], "test": [obj for obj in cameras if obj in test]}


def _layout(root: Any) -> str:
    return fingerprint(*(
        repr((split, obj.location[:], obj.rotation_euler[:], obj.rotation_quaternion[:], obj.data.lens, obj.data.type,
              obj.data.sensor_width, obj.data.shift_x, obj.data.shift_y, bool(obj.parent), len(obj.constraints)))
        for split, cameras in cameras_of(root).items() for obj in cameras
    ))  # fmt: skip


def existing(scene: Any) -> Any:
    root = scene.ch_eval.rig
    return root if in_scene(root, scene) else None


def is_edited(root: Any) -> bool:
    return bool(_layout(root) != root.get(_LAYOUT))


def belongs_to(root: Any, reference: Any) -> bool:
    return root.get(_FOR) == reference


def place(scene: Any, reference: Any, vertices: Array, settings: Settings) -> None:
    """A new spiral round (n, 3) world `vertices`, which are those of the object or collection `reference`."""
    if not len(vertices) or not np.isfinite(vertices).all():
        raise InputError(f'"{reference.name}" has no faces, or a vertex that is NaN or infinite')
    root = scene.ch_eval.rig = existing(scene) or new_collection("CH Eval cameras", scene.collection)
    centre = bounds_of(vertices).mean(axis=0)
    root[_BALL], root[_FOR] = [*centre, reach_of(vertices, centre)], reference
    _arrange(root, settings)
    show(scene, True)


def show(scene: Any, shown: bool) -> None:
    """Open or close the eye beside the rig in the outliner."""
    for layer in scene.view_layers:
        for child in layer.layer_collection.children:
            if child.collection == existing(scene):
                child.hide_viewport = not shown


def follow(scene: Any, settings: Settings, changed: str) -> None:
    """After a camera setting changed. A rig that the user has edited keeps its cameras where they are."""
    if (root := existing(scene)) is None:
        return
    if not is_edited(root):
        _arrange(root, settings)
    elif changed == "lens":
        for cameras in cameras_of(root).values():
            for obj in cameras:
                if _SPLIT in obj:
                    obj.data.lens = settings.lens


def _arrange(root: Any, settings: Settings) -> None:
    *centre, reach = root[_BALL]
    rig, old = place_rig(np.array(centre), reach, settings), [obj for obj in root.all_objects if obj.type == "CAMERA"]
    for obj in old:
        if _SPLIT not in obj:  # The user's own camera leaves the rig, but not the file.
            for scene in obj.users_scene:
                if obj.name not in scene.collection.objects:
                    scene.collection.objects.link(obj)
            for collection in (root, *root.children_recursive):
                if obj.name in collection.objects:
                    collection.objects.unlink(obj)
    remove_objects([obj for obj in old if _SPLIT in obj])
    for split in SPLITS:
        title, tag, size = _LOOKS[split]
        group = _group(root, split) or new_collection(title, root)
        group[_SPLIT], group.color_tag = split, tag
        for camera in rig[split]:
            data = bpy.data.cameras.new(camera.name)
            distance = float(np.linalg.norm(camera.position - centre))
            data.lens, data.sensor_width, data.display_size = settings.lens, SENSOR_MM, size * distance
            data.clip_start, data.clip_end = distance / 1000, 10 * (distance + reach)
            obj = bpy.data.objects.new(camera.name, data)
            obj.matrix_world, obj.show_name, obj[_SPLIT] = Matrix(camera.to_world.tolist()), split == "test", split
            group.objects.link(obj)
    root[_LAYOUT] = _layout(root)


def _camera(obj: Any, name: str, size: tuple[int, int], shift: Array) -> Camera:
    data = obj.data
    if data.type != "PERSP" or data.shift_x or data.shift_y:
        raise InputError(f'The camera "{obj.name}" must be a perspective camera with no shift')
    matrix = np.array(obj.matrix_world, np.float64)
    u, _, vt = np.linalg.svd(matrix[:3, :3])
    if np.linalg.det(u @ vt) < 0:
        raise InputError(f'The camera "{obj.name}" is mirrored; clear its scale')
    matrix[:3, :3], matrix[:3, 3] = u @ vt, matrix[:3, 3] + shift
    pixels = {"AUTO": max(size), "HORIZONTAL": size[0], "VERTICAL": size[1]}[data.sensor_fit]
    sensor = data.sensor_height if data.sensor_fit == "VERTICAL" else data.sensor_width
    return Camera(name, matrix, data.lens / sensor * pixels, *size)


def read(root: Any, settings: Settings, shift: Array) -> Rig:
    rig: Rig = {}
    taken: set[str] = set()
    for split, objects in cameras_of(root).items():
        rig[split] = []
        for obj in objects:
            name = safe_name(obj.name).replace(".", "_")
            while name.casefold() in taken:
                name += "_"
            taken.add(name.casefold())
            rig[split].append(_camera(obj, name, settings.size, shift))
    if not rig["test"]:
        raise InputError('The collection "Test cameras" is empty; put a camera in it, or place the cameras again')
    if train := rig["train"]:
        rig["train"] = [train[index] for index in covering_order(unit(np.array([c.to_world[:3, 2] for c in train])))]
    return rig
