"""A finished evaluation in the scene: one object for each map, in a collection of ours.

An object keeps its values as attributes and what its legend needs as a property, so a saved .blend file can be
recoloured without the output folder.
"""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..arrays import Array, display_shift, srgb_to_linear
from ..errors import InputError
from ..maps import ALIGNED, map_file, read_mapped
from ..palette import MAPS
from ..report.tables import Wording
from ..results import Results
from ..surface.bundle import read_bundle
from . import legend
from .mesh_in import COLOUR, in_scene, new_collection, new_material, new_mesh, remove_objects, set_colours, surface_mesh
from .mesh_out import SHIFT, array_of

TEXTURE = "texture"  # shown like a map: the candidate in its own colours
_ROLE, _CANDIDATE, _FACTS = "ch_eval_role", "ch_eval_candidate", "ch_eval_facts"
_STEPS = 1024
_SUFFIXES = {"candidate": "heatmap", "reference": "missing", TEXTURE: "aligned"}


def is_ours(obj: Any) -> bool:
    return _ROLE in obj


@lru_cache(maxsize=4)
def _cached_results(folder: Path, changed: int) -> Results:
    return Results.load(folder)


def results_of(scene: Any) -> Results | None:
    """The results that the scene shows. The panel asks on every redraw, so they are read once."""
    folder = Path(scene.ch_eval.results_folder)
    try:
        results = _cached_results(folder, (folder / "results.json").stat().st_mtime_ns)
    except (OSError, InputError):
        return None
    return results if scene.ch_eval.results_folder and results.created == scene.ch_eval.results_date else None


def _collection(scene: Any) -> Any:
    return scene.ch_eval.maps if in_scene(scene.ch_eval.maps, scene) else None


def _own_objects(scene: Any) -> list[Any]:
    collection = _collection(scene)
    return [obj for obj in collection.objects if is_ours(obj)] if collection else []


def _material(name: str, *, shaded: bool, coloured: bool = True) -> Any:
    """Glows in the map's colours, so that the scene's lights cannot tint it. Shading by angle shows the form."""
    if (found := bpy.data.materials.get(name)) and _ROLE in found:
        return found
    material, shader = new_material(name)
    material[_ROLE], tree = "material", material.node_tree
    glow = tree.nodes.new("ShaderNodeEmission")
    tree.links.new(glow.outputs[0], shader.outputs[0].links[0].to_socket)
    tree.nodes.remove(shader)
    if hasattr(material, "cycles"):
        material.cycles.emission_sampling = "NONE"
    if coloured:
        colour = tree.nodes.new("ShaderNodeVertexColor")
        colour.layer_name, colour.location = COLOUR, (-300, 100)
        tree.links.new(colour.outputs["Color"], glow.inputs["Color"])
    if shaded:
        angle, strength = tree.nodes.new("ShaderNodeLayerWeight"), tree.nodes.new("ShaderNodeMapRange")
        angle.location, strength.location = (-500, -100), (-300, -100)
        strength.inputs["To Min"].default_value, strength.inputs["To Max"].default_value = 1.0, 0.3
        tree.links.new(angle.outputs["Facing"], strength.inputs["Value"])
        tree.links.new(strength.outputs[0], glow.inputs["Strength"])
    return material


def load(scene: Any, results: Results, shift: Array | None) -> None:
    """Show an evaluation in place of the last. `shift` is the reference objects' own; None for a file."""
    state = scene.ch_eval
    mapped = [candidate for candidate in results.candidates if candidate.maps]
    for candidate in mapped:  # A damaged folder must fail before the scene changes.
        read_mapped(map_file(results.folder_of(candidate.name), "invented"))
    remove_objects(_own_objects(scene))
    state.results_folder, state.results_date = str(results.folder), results.created
    state.results.clear()
    for candidate in results.candidates:
        state.results.add().name = candidate.name
    state.updating = True
    state.result_index = results.candidates.index(mapped[0]) if mapped else 0
    state.limit, state.map = (results.limit * Wording(results).factor or 1), "invented"
    state.updating = False
    if mapped:
        state.maps = _collection(scene) or new_collection("CH Eval maps", scene.collection)
        state.maps[SHIFT] = (display_shift(np.array(results.reference["bounds"])) if shift is None else shift).tolist()
        for candidate in mapped:
            _paint(_build(scene, results, candidate.name, "candidate"), "invented", state)
        show(scene)


def _build(scene: Any, results: Results, name: str, role: str) -> Any:
    candidate = next(each for each in results.candidates if each.name == name)
    folder, bounds = results.folder_of(name), np.array(results.reference["bounds"])
    title, local, wording = f"{name} {_SUFFIXES[role]}", display_shift(bounds), Wording(results)
    if role == TEXTURE:
        try:
            mesh = surface_mesh(title, read_bundle(folder / ALIGNED), local)
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"{folder / ALIGNED} cannot be read: {error}") from None
    else:
        mapped = read_mapped(map_file(folder, next(key for key, spec in MAPS.items() if spec.on == role)))
        mesh = new_mesh(title, mapped.vertices - local, mapped.faces)
        for attribute, values in mapped.values.items():
            mesh.attributes.new(attribute, "FLOAT", "POINT").data.foreach_set("value", np.array(values, np.float32))
        mesh.materials.append(_material("CH Eval map", shaded=True))
    obj = bpy.data.objects.new(title, mesh)
    assert candidate.maps is not None
    unseen = candidate.evidence.unseen_share or 0.0
    obj[_ROLE], obj[_CANDIDATE] = role, name
    obj[_FACTS] = json.dumps({
        "factor": wording.factor,
        "unit": wording.unit,
        "tolerance": results.tolerance,
        "bounds": (bounds - local).tolist(),
        "place": (local - scene.ch_eval.maps[SHIFT]).tolist(),
        "quantiles": candidate.maps["quantiles"] | {"evidence": (1.0 * (np.linspace(0, 1, 1001) >= unseen)).tolist()},
    })  # fmt: skip
    scene.ch_eval.maps.objects.link(obj)
    return obj


@lru_cache(maxsize=8)
def _parsed(facts: str) -> dict[str, Any]:
    return json.loads(facts)


def facts_of(obj: Any) -> dict[str, Any]:
    return _parsed(obj[_FACTS])


def _scale(obj: Any, state: Any) -> tuple[float, float]:
    """The end of the colour scale, and the tolerance if it is to be shown in bands, in reference units."""
    facts = facts_of(obj)
    if state.bands:
        return 3 * facts["tolerance"], facts["tolerance"]
    return state.limit / facts["factor"], 0.0


def _paint(obj: Any, name: str, state: Any) -> None:
    spec, (limit, bands) = MAPS[name], _scale(obj, state)
    low, high = spec.span(limit)
    steps = 3 * _STEPS  # so that the bands' borders fall between entries
    table = srgb_to_linear(spec.colours(low + (high - low) * (np.arange(steps) + 0.5) / steps, limit, bands) / 255)
    values = array_of(obj.data.attributes[spec.attribute].data, "value", 1)
    slots = ((values - low) * (steps / (high - low))).clip(0, steps - 1).astype(np.int32)
    set_colours(obj.data, table.astype(np.float32).take(slots, axis=0))


def shown(scene: Any) -> Any:
    """The object of the chosen candidate and map; None if it has not been built."""
    state = scene.ch_eval
    if not 0 <= state.result_index < len(state.results):
        return None
    wanted = state.results[state.result_index].name, MAPS[state.map].on if state.map in MAPS else TEXTURE
    return next((obj for obj in _own_objects(scene) if (obj.get(_CANDIDATE), obj[_ROLE]) == wanted), None)


def why_not(scene: Any) -> str:
    """Why the chosen map cannot be shown; empty if it can."""
    state, obj = scene.ch_eval, shown(scene)
    if obj is not None:
        has_values = state.map not in MAPS or MAPS[state.map].attribute in obj.data.attributes
        return "" if has_values else "It is not known which views this model was made from; see Input views"
    results = results_of(scene)
    if results is None or not 0 <= state.result_index < len(results.candidates):
        return "The output folder has changed or gone; open it again" if state.results else "There are no results yet"
    return "" if results.candidates[state.result_index].maps else "This candidate has no maps"


def show(scene: Any) -> None:
    """Make the scene match the panel: build the chosen map's object if need be, colour it and hide the others."""
    state, results = scene.ch_eval, results_of(scene)
    if not why_not(scene) and shown(scene) is None and results:
        if _collection(scene) is None:
            return load(scene, results, None)
        _build(
            scene, results, state.results[state.result_index].name, MAPS[state.map].on if state.map in MAPS else TEXTURE
        )
    obj = None if why_not(scene) else shown(scene)
    remove_objects([each for each in _own_objects(scene) if each[_ROLE] == "legend"])
    for each in _own_objects(scene):
        facts = facts_of(each)
        aside = 1.15 * (facts["bounds"][1][0] - facts["bounds"][0][0]) * state.beside
        each.location = np.add(facts["place"], [aside, 0, 0]).tolist()
        each.hide_viewport = each.hide_render = each != obj
        each.show_in_front = not state.beside  # or the reference would cover what lies inside it
    if obj is not None and state.map in MAPS:
        _paint(obj, state.map, state)
        _add_legend(scene, obj)
    return None


def legend_of(scene: Any) -> legend.Legend | None:
    state, obj = scene.ch_eval, shown(scene)
    if obj is None or state.map not in MAPS or not state.legend or obj.hide_viewport:
        return None
    facts = facts_of(obj)
    return legend.lay_out(obj[_CANDIDATE], MAPS[state.map], *_scale(obj, state), facts, facts["quantiles"][state.map])


def _add_legend(scene: Any, obj: Any) -> None:
    """For renders only: in the corner of the scene's camera, or under the model if there is no camera yet."""
    if (layout := legend_of(scene)) is None:
        return
    white = _material("CH Eval legend text", shaded=False, coloured=False)
    parts = legend.build_objects(layout, _material("CH Eval legend", shaded=False), white)
    for part in parts:
        part[_ROLE], part.hide_viewport = "legend", True
        part.visible_shadow = part.visible_diffuse = part.visible_glossy = False
        scene.ch_eval.maps.objects.link(part)
    plate, camera = parts[0], scene.camera
    if camera and camera.type == "CAMERA" and camera.data.type == "PERSP":
        corners = np.array(camera.data.view_frame(scene=scene))
        corners *= 2 * camera.data.clip_start / -corners[0, 2]
        (left, bottom, depth), size = corners.min(axis=0), 0.28 * np.ptp(corners[:, 0]) / legend.WIDTH
        plate.location = left + size * (legend.WIDTH / 2 + 12), bottom + size * (legend.HEIGHT / 2 + 12), depth
        plate.parent = camera
    else:
        low, high = np.array(facts_of(obj)["bounds"]) + obj.location
        size = 0.5 * float(np.linalg.norm(high - low)) / legend.WIDTH
        plate.location = (low[0] + high[0]) / 2, low[1], low[2] - 0.6 * size * legend.HEIGHT
        plate.rotation_euler = np.pi / 2, 0, 0
    plate.scale = size, size, size
