"""What each kind of job brings into the scene when it ends."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..arrays import display_shift
from ..errors import EvaluationError
from ..report.tables import Wording, terminal_summary
from ..results import Results
from ..surface.bundle import read_bundle
from . import heatmap, rig, viewport
from .mesh_in import surface_mesh
from .mesh_out import ROUNDING, SHIFT, UNIT, UNITLESS, shift_of
from .requests import chosen_reference, members


def open_results(scene: Any, folder: Path) -> Results:
    results, state = Results.load(folder), scene.ch_eval
    name = results.reference["path"].removeprefix('Blender object "').removesuffix('"')
    reference = scene.objects.get(name) or bpy.data.collections.get(name)
    shift = None
    if reference is not None:
        own = shift_of(members(reference))
        shift = np.zeros(3) if own is None else own
    first = not state.results
    heatmap.load(scene, results, shift)
    if not bpy.app.background:
        if first and reference is not None:
            state.beside = True  # In place, the reference would hide part of the map in a render.
            viewport.face_front(scene)
        rig.show(scene, False)
        viewport.reveal_map(scene, framed=True)
    return results


def finished_pipeline(scene: Any, result: dict[str, Any], *, out: Path, method: str, scored: bool) -> str:
    listed = scene.ch_eval.candidates
    for mesh in result["meshes"]:
        name = Path(mesh).parent.parent.name
        item = next((each for each in listed if each.method and each.name == name), None) or listed.add()
        item.name, item.path, item.method, item.use = name, mesh, method, True
    if not scored:
        return f"{'The candidate is' if result['meshes'] else 'The views are'} in {out}"
    results = open_results(scene, out)
    if bpy.app.background:
        print(terminal_summary(results), flush=True)
    if results.failures:
        raise EvaluationError(" ".join(results.failures))
    only = Wording(results).verdict(results.candidates[0]) if len(results.candidates) == 1 else "Finished."
    return f"{only} The scores are under Results, and in {out}"


def add_candidate(scene: Any, obj: Any) -> None:
    state = scene.ch_eval
    if all(item.object != obj for item in state.candidates):
        item = state.candidates.add()
        item.name, item.object = obj.name, obj
    if not any(item.method for item in state.candidates):
        state.source = "MODELS"


def imported(scene: Any, result: dict[str, Any], *, name: str, as_reference: bool) -> str:
    surface, reference = read_bundle(Path(result["bundle"])), chosen_reference(scene)
    shift, units = display_shift(surface.bounds), scene.unit_settings
    shared = None if as_reference or reference is None else shift_of(members(reference))
    if shared is not None and not display_shift(surface.bounds - shared).any():
        shift = shared  # It lies near the reference, so the same shift keeps the two together.
    obj = bpy.data.objects.new(name, surface_mesh(name, surface, shift))
    obj[SHIFT], obj[ROUNDING] = shift.tolist(), surface.rounding
    if surface.metres_per_unit is None:
        obj[UNITLESS] = True
    elif units.system != "NONE" and surface.metres_per_unit == 1 and not shift.any():
        obj.scale = [1 / units.scale_length] * 3
    elif units.system == "NONE" or surface.metres_per_unit != units.scale_length:
        obj[UNIT] = surface.metres_per_unit  # Survey coordinates stay as written, so that they match other files'.
    scene.collection.objects.link(obj)
    if as_reference:
        scene.ch_eval.reference_kind, scene.ch_eval.reference = "OBJECT", obj
        viewport.show_colours(scene, textured=surface.uvs is not None)
        viewport.frame(scene, (surface.bounds - shift) * obj.scale[0])
    else:
        add_candidate(scene, obj)
    return f"Imported {obj.name}." + (f" Its colour is wrong: {surface.colour_fault}." if surface.colour_fault else "")
