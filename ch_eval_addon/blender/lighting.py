"""Copies of a scene's lights and objects, for a background Blender to render."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy

# The scene settings that change a picture, by their path from the scene.
_CARRIED = {
    "view_settings": ("view_transform", "look", "exposure", "gamma"),
    "cycles": (
        "device", "max_bounces", "diffuse_bounces", "glossy_bounces", "transmission_bounces", "film_exposure",
        "transparent_max_bounces", "sample_clamp_direct", "sample_clamp_indirect",
    ),
    "eevee": ("use_shadows", "use_raytracing"),
}  # fmt: skip


def write_copy(path: Path, blocks: Iterable[Any]) -> None:
    """Only these blocks and what they use, so that other changes to the scene do not make old views stale."""
    bpy.data.libraries.write(str(path), set(blocks), path_remap="ABSOLUTE")


def _shining(collection: Any) -> set[Any]:
    if collection.hide_render:
        return set()
    own = {obj for obj in collection.objects if obj.type == "LIGHT" and not obj.hide_render}
    return own.union(*map(_shining, collection.children))


def _cycles_preferences() -> Any:
    context: Any = bpy.context
    return getattr(context.preferences.addons.get("cycles"), "preferences", None)


def write_lighting(path: Path, scene: Any, view_layer: Any) -> None:
    """`path` gets the world and the lights, and a JSON file beside it the rest."""
    lights = _shining(scene.collection) & set(view_layer.objects)
    write_copy(path, [*lights, *filter(None, [scene.world])])
    files = [
        bpy.path.abspath(i.filepath, library=i.library) for i in bpy.data.images if i.filepath and not i.packed_file
    ]
    description = {
        "lights": sorted(obj.name for obj in lights),
        "world": scene.world and scene.world.name,
        "frame": scene.frame_current,
        "gpu": getattr(_cycles_preferences(), "compute_device_type", "NONE"),
        "settings": {
            group: {name: getattr(owner, name) for name in names if hasattr(owner, name)}
            for group, names in _CARRIED.items()
            if (owner := getattr(scene, group, None))
        },
        # Read by nobody, but part of the key: the copy holds only the names of these images.
        "images": {file: os.path.getmtime(file) for file in sorted(files) if os.path.isfile(file)},
    }
    path.with_suffix(".json").write_text(json.dumps(description), encoding="utf-8")


def append(path: Path, objects: list[str], world: str | None = None) -> tuple[list[Any], Any]:
    libraries: Any = bpy.data.libraries
    with libraries.load(str(path)) as (_, wanted):
        wanted.objects, wanted.worlds = list(objects), [world] if world else []
    return list(wanted.objects), next(iter(wanted.worlds), None)


def apply_lighting(path: Path, scene: Any) -> None:
    description = json.loads(path.with_suffix(".json").read_bytes())
    lights, scene.world = append(path, description["lights"], description["world"])
    for light in lights:
        scene.collection.objects.link(light)
    for group, values in description["settings"].items():
        for name, value in values.items():
            setattr(getattr(scene, group), name, value)
    scene.frame_current = description["frame"]
    if scene.cycles.device == "GPU" and description["gpu"] != "NONE":
        preferences = _cycles_preferences()
        preferences.compute_device_type = description["gpu"]
        preferences.get_devices()
