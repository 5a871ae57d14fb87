"""Runs in a background Blender: reads an FBX, USD or .blend file into a bundle, with the file's scripts turned off."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..arrays import display_shift, rounding_step
from ..background import serve_in_blender
from ..errors import InputError
from ..progress import Progress
from ..surface.beside import find_beside, missing
from ..surface.bundle import write_bundle
from ..surface.formats import refusing
from ..surface.limits import cap_memory
from ..surface.model import Surface
from .mesh_out import Exporter, shift_of
from .requests import members

_COARSEST = 1e-4  # the share of its size to which Blender may round an imported model


def _open(path: Path) -> None:
    operators: Any = bpy.ops.wm
    suffix = path.suffix.lower()
    operators.read_factory_settings(use_empty=True)
    preferences: Any = bpy.context.preferences
    preferences.filepaths.use_scripts_auto_execute = False
    if suffix == ".blend":
        outcome = operators.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
        if lost := [block for block in bpy.data.user_map() if block.is_missing]:
            raise InputError(f"it links to {(lost[0].library or lost[0]).name}, which is missing or has changed")
    elif suffix == ".fbx":
        outcome = _importer("fbx_import", "FBX")(filepath=str(path), use_anim=False, use_custom_props=False)
    else:
        outcome = _importer("usd_import", "USD")(filepath=str(path), import_volumes=False, validate_meshes=True)
        _check_references(path)
    if "FINISHED" not in outcome:
        raise InputError("Blender cannot read it; it may be damaged or cut short")


def _importer(name: str, kind: str) -> Any:
    if name not in dir(bpy.ops.wm):
        raise InputError(f"this build of Blender cannot read {kind}; use one from blender.org, from 4.5 on")
    return getattr(bpy.ops.wm, name)


def _check_references(path: Path) -> None:
    """Blender leaves out a part that lies in a missing file, without a word."""
    utilities: Any = bpy.utils
    utilities.expose_bundled_modules()
    with contextlib.suppress(ImportError):
        from pxr import Usd

        stage = Usd.Stage.Open(str(path))
        for error in stage.GetCompositionErrors():
            raise InputError(f"a part of it is missing: {error}")


def _find_images(path: Path) -> None:
    """By our own rules, as for every other format."""
    for material in bpy.data.materials:
        nodes: Any = material.node_tree.nodes if material.node_tree else ()
        for node in nodes:
            image = node.image if node.type == "TEX_IMAGE" else None
            if image and image.source == "FILE" and not image.packed_file:
                owner = Path(bpy.path.abspath(image.library.filepath)) if image.library else path
                if found := find_beside(owner, image.filepath.removeprefix("//")):
                    image.filepath = str(found)
                else:
                    node.image, node.label = None, missing(image.filepath.replace("\\", "/").rpartition("/")[2])


def _surface(path: Path) -> Surface:
    context: Any = bpy.context
    objects = [obj for obj in members(context.scene.collection) if obj.name in context.view_layer.objects]
    hidden = {obj for each in bpy.data.collections if each.hide_render for obj in each.all_objects}
    objects = [obj for obj in objects if obj not in hidden]
    exporter, shift = Exporter(context.evaluated_depsgraph_get()), shift_of(objects)
    surface = exporter.surface(objects, np.zeros(3) if shift is None else shift, context.scene.unit_settings)
    faults = [surface.colour_fault, *(f"only Blender can draw {material}" for material in exporter.beyond_unlit)]
    surface = replace(surface, colour_fault="; ".join(dict.fromkeys(filter(None, faults))))
    if bpy.app.autoexec_fail:
        surface = replace(surface, notes=(*surface.notes, "Its scripts and scripted drivers were not run."))
    if path.suffix.lower() == ".blend" or not len(surface.vertices):
        return surface
    step = max(surface.rounding, rounding_step(surface.bounds.astype(np.float32)))
    if step > _COARSEST * surface.diagonal and (not surface.diagonal or display_shift(surface.bounds).any()):
        raise InputError(
            f"it lies so far from the origin that Blender, which reads this format, rounds it to {step:.3g} m; "
            "export it as OBJ or PLY with doubles, or with a local origin"
        )
    return replace(surface, rounding=step)


def work(request: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    cap_memory(request["memory"])
    path = Path(request["path"])
    with refusing(path):
        try:
            _open(path)
        except RuntimeError as error:
            cause = str(error).strip().removeprefix("Error: ").partition("\n")[0]
            raise InputError(f"Blender cannot read it: {cause[:300]}") from None
        _find_images(path)
        write_bundle(folder / "model.npz", _surface(path))
    return {}


if __name__ == "__main__":
    serve_in_blender(work)
