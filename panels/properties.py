"""What a scene stores: `scene.ch_eval`. Each setting has the name that it has in the Python API."""

import contextlib
import math
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..ch_eval_addon.blender import heatmap, rig, session, viewport
from ..ch_eval_addon.blender.requests import setting_values
from ..ch_eval_addon.errors import InputError
from ..ch_eval_addon.palette import MAPS
from ..ch_eval_addon.settings import OPTIONS, Settings
from .generated import RELATIVE, enum_items, with_settings
from .preferences import preferences

_DECADES = 4  # the slider runs from the object's size down by this many powers of ten


def _follower(name: str) -> Any:
    def update(state: Any, context: Any) -> None:
        with contextlib.suppress(InputError):  # The panel names a wrong setting; the rig waits until it is right.
            rig.follow(state.id_data, Settings.of(setting_values(state.id_data, preferences(context))), name)

    return update if OPTIONS[name].group == "cameras" else None


def _show(state: Any, context: Any) -> None:
    if state.updating:
        return
    try:
        heatmap.show(state.id_data)
        viewport.reveal_map(state.id_data)
    except InputError as error:
        session.current.say(str(error), failed=True)


def _size(state: Any) -> float:
    obj = heatmap.shown(state.id_data)
    return math.dist(*heatmap.facts_of(obj)["bounds"]) * heatmap.facts_of(obj)["factor"] / 3 if obj else 1.0


def _get_slider(state: Any) -> float:
    return min(max(1 + math.log10(state.limit / _size(state)) / _DECADES, 0), 1)


def _set_slider(state: Any, value: float) -> None:
    state.limit = float(f"{_size(state) * 10 ** (_DECADES * (value - 1)):.2g}")


def _is_model(state: Any, obj: Any) -> bool:
    return obj.type not in ("CAMERA", "LIGHT") and not heatmap.is_ours(obj)


# mypy takes a call in an annotation for a mistake, and that is how Blender declares a property.
# mypy: disable-error-code="valid-type"


class Candidate(bpy.types.PropertyGroup):
    object: PointerProperty(type=bpy.types.Object)
    path: StringProperty()
    method: StringProperty()  # the method that made the file, if one did
    use: BoolProperty(name="Evaluate", description="Include this candidate in the next evaluation", default=True)


class Result(bpy.types.PropertyGroup):
    """One row of the list of results; its name is the candidate's."""


class Cell(bpy.types.PropertyGroup):
    """One row of a study's list; its name is the reference's, with the levels."""

    cell: StringProperty()  # its name in the study
    failed: BoolProperty()


@with_settings(local=False, updater=_follower)
class State(bpy.types.PropertyGroup):
    reference_kind: EnumProperty(
        name="Reference",
        items=[
            ("OBJECT", "Object", "An object in the scene, with its children"),
            ("COLLECTION", "Collection", "All objects of a collection"),
            ("FILE", "File", "A model file, read without importing it"),
        ],
    )
    reference: PointerProperty(type=bpy.types.Object, name="Scan", description="The true shape", poll=_is_model)
    reference_collection: PointerProperty(type=bpy.types.Collection, name="Scan", description="The true shape")
    reference_file: StringProperty(name="Scan", description="A mesh or a point cloud", subtype="FILE_PATH", **RELATIVE)
    out: StringProperty(
        name="Output",
        description="The folder for views, scores and report. Empty makes one beside the .blend file, or in your home",
        subtype="DIR_PATH",
        **RELATIVE,
    )
    rig: PointerProperty(type=bpy.types.Collection)
    source: EnumProperty(
        name="Candidates",
        items=[
            ("METHOD", "Method", "Have a method rebuild the object from the training views"),
            ("MODELS", "Ready models", "Score models that you already have"),
        ],
    )
    candidates: CollectionProperty(type=Candidate)
    candidate_index: IntProperty(name="Candidate")

    study_file: StringProperty(
        name="File", description="A study file, ending in .toml", subtype="FILE_PATH", **RELATIVE
    )
    study_folder: StringProperty()
    cells: CollectionProperty(type=Cell)
    cell_index: IntProperty(name="Cell", description="One reference with one level of each factor")

    results_folder: StringProperty()
    results_date: StringProperty()
    results: CollectionProperty(type=Result)
    result_index: IntProperty(name="Candidate", description="The candidate whose map is shown", update=_show)
    maps: PointerProperty(type=bpy.types.Collection)
    updating: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})
    map: EnumProperty(
        name="Map",
        items=enum_items(
            [(heatmap.TEXTURE, "Texture", "The aligned candidate in its own colours")]
            + [(key, spec.label, spec.description) for key, spec in MAPS.items()]
        ),
        default="invented",
        update=_show,
    )
    limit: FloatProperty(
        name="Range",
        description="The distance at which the colours end",
        default=1,
        min=1e-12,
        precision=3,
        update=_show,
    )
    slider: FloatProperty(
        name="Range", description="Drag to narrow or widen the colours' range", min=0, max=1, subtype="FACTOR",
        get=_get_slider, set=_set_slider,
    )  # fmt: skip
    bands: BoolProperty(
        name="Tolerance bands",
        description="Flat colours: within the tolerance, within twice it, and beyond",
        update=_show,
    )
    beside: BoolProperty(
        name="Beside the reference", description="Show the map next to the reference, not in its place", update=_show
    )
    legend: BoolProperty(name="Legend", description="Show the legend, in renders too", default=True, update=_show)
