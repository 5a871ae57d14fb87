"""From the scene and its settings to a request for the engine."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..errors import InputError
from ..request import Request, Source, default_out
from ..settings import OPTIONS, Settings
from ..surface.bundle import write_bundle
from . import rig
from .crop import crop_of
from .heatmap import is_ours
from .lighting import write_copy, write_lighting
from .mesh_in import in_scene
from .mesh_out import Exporter, shift_of
from .shaders import unset_metal

Pick = Any
"""A model as the user chose it: a Path, an Object with its children, or a Collection."""


def absolute(path: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(bpy.path.abspath(path))))


def setting_values(scene: Any, preferences: Any) -> dict[str, Any]:
    values = {}
    for name, spec in OPTIONS.items():
        value = getattr(preferences if spec.local else scene.ch_eval, name)
        if isinstance(value, float):
            value = float(f"{value:.7g}")  # as it was typed, before Blender made it a float32
        # A path relative to the .blend file must not reach a program: that file may come from anyone.
        values[name] = str(absolute(value)) if spec.path and value and not spec.local else value
    values["blender"] = values["blender"] or bpy.app.binary_path or sys.executable
    return values


def named(scene: Any, text: str) -> Pick:
    """What an operator's argument names: an object, a collection or a file."""
    collections = {collection.name: collection for collection in scene.collection.children_recursive}
    pick = scene.objects.get(text) or collections.get(text)
    if pick is None and not absolute(text).exists():
        raise InputError(f"{text}: there is no such file, object or collection")
    return pick or absolute(text)


def chosen_reference(scene: Any) -> Pick:
    """The panel's reference; None if there is none."""
    state = scene.ch_eval
    if state.reference_kind == "FILE":
        return absolute(state.reference_file) if state.reference_file else None
    if state.reference_kind == "COLLECTION":
        return state.reference_collection if in_scene(state.reference_collection, scene) else None
    return state.reference if state.reference and state.reference.name in scene.objects else None


def listed_candidates(scene: Any, *, leave_out: str = "") -> list[Pick]:
    """The panel's ticked candidates, but for those that the method `leave_out` is about to make again."""
    picks = []
    for item in scene.ch_eval.candidates:
        if not item.use or (leave_out and item.method == leave_out):
            continue
        if not item.path and not (item.object and item.object.name in scene.objects):
            raise InputError(f'The candidate "{item.name}" is no longer in the scene; remove it from the list')
        picks.append(absolute(item.path) if item.path else item.object)
    return picks


def members(pick: Pick, others: Sequence[Pick] = ()) -> list[Any]:
    """The objects that make up a pick, without our heatmaps or any of the `others` that lie inside it."""
    if isinstance(pick, Path):
        return []
    is_object = isinstance(pick, bpy.types.Object)
    inside = [obj for obj in (pick.children_recursive if is_object else pick.all_objects) if not is_ours(obj)]
    apart = {obj for other in others if other in inside for obj in members(other)}
    kept = [obj for obj in inside if obj not in apart and obj.type not in ("CAMERA", "LIGHT") and not obj.hide_render]
    return [pick] * is_object + sorted(kept, key=lambda obj: obj.name)


def output_folder(scene: Any, reference: Pick, given: str = "") -> Path:
    if chosen := given or scene.ch_eval.out:
        if chosen.startswith("//") and not bpy.data.filepath:
            raise InputError(f"The output folder {chosen} is relative to the .blend file, which is not saved yet")
        return absolute(chosen)
    name = default_out(reference.stem if isinstance(reference, Path) else reference.name)
    if bpy.data.filepath:
        return Path(bpy.data.filepath).parent / name
    return (Path.cwd() if bpy.app.background else Path.home() / "CH Eval") / name


@dataclass(frozen=True)
class Order:
    """What a button asks for."""

    reference: Pick
    out: Path
    values: dict[str, Any]
    candidates: Sequence[Pick] = ()
    train: bool = False
    generate: bool = False
    score: bool = False
    inspect: bool = False


def write_request(context: Any, order: Order, folder: Path) -> Request:
    """Copy what the engine needs of the scene into `folder`."""
    scene, settings, picks = context.scene, Settings.of(order.values), [order.reference, *order.candidates]
    if order.reference in order.candidates:
        raise InputError(f'"{order.reference.name}" is both the reference and a candidate; choose another, or a copy')
    exporter, groups = Exporter(context.evaluated_depsgraph_get()), [members(pick, picks) for pick in picks]
    common = shift_of(groups[0])
    common = np.zeros(3) if common is None else common
    sources = []
    for index, (pick, objects) in enumerate(zip(picks, groups, strict=True)):
        if isinstance(pick, Path):
            sources.append(Source(pick))
            continue
        if not objects:
            raise InputError(f'The collection "{pick.name}" has no objects')
        # An object with no shift of its own lies where the user sees it, which is by the shifted reference.
        shift = own if (own := shift_of(objects)) is not None and own.any() else common
        sources.append(
            Source(folder / f"{index}.npz", pick.name, tuple(o.name for o in objects), tuple(shift.tolist()))
        )
        write_bundle(sources[-1].path, exporter.surface(objects, shift, scene.unit_settings))

    values, notes, lighting = dict(order.values), [], ""
    if order.train or order.inspect or settings.metrics != "geometry":
        if exporter.beyond_unlit and settings.look == "unlit":
            values["look"] = "scene"
            notes.append(f"The scene look was used, since the unlit look cannot draw {exporter.beyond_unlit[0]}.")
        if values["look"] == "scene":
            lighting = str(folder / "lighting.blend")
            write_lighting(Path(lighting), scene, context.view_layer)
            for source, objects in zip(sources, groups, strict=True):
                if objects:
                    write_copy(source.blend, objects)
                if any(unset_metal(slot.material) for obj in objects for slot in obj.material_slots if slot.material):
                    notes.append(f'"{source.name}" is fully metallic, as glTF leaves it by default; it was drawn matt.')

    crop = crop_of(context, settings.crop, groups[0], common, folder) if order.score else None
    cameras, root = None, rig.existing(scene)
    if root and rig.belongs_to(root, order.reference) and rig.is_edited(root):
        cameras = {split: [c.to_json() for c in found] for split, found in rig.read(root, settings, common).items()}
    return Request(
        sources[0], order.out, values, order.train, order.generate, order.score, tuple(sources[1:]), cameras, lighting,
        tuple(notes), order.inspect, crop,
    )  # fmt: skip
