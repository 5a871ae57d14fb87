"""Bringing in the reference and the candidates."""

from functools import partial
from typing import Any

from bpy.props import StringProperty

from ..ch_eval_addon.blender import heatmap, session
from ..ch_eval_addon.blender.arrivals import add_candidate, imported
from ..ch_eval_addon.blender.requests import absolute, chosen_reference, setting_values
from ..ch_eval_addon.surface.formats import READERS
from ..panels.preferences import preferences
from .base import Browsing, Button, JobButton

# mypy: disable-error-code="valid-type"


class Importing(Browsing):
    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in READERS), options={"HIDDEN"})
    as_reference = False

    def act(self: Any, context: Any) -> None:
        path = absolute(self.filepath)
        blender = setting_values(context.scene, preferences(context))["blender"]
        with session.job_folder() as folder:
            finish = partial(imported, name=path.stem, as_reference=self.as_reference)
            self.engine(context, folder, "convert", finish, path=str(path), blender=blender)


class CHEVAL_OT_import_reference(Importing, JobButton):
    """Import a scan, as a mesh or a point cloud, and make it the reference"""

    bl_idname = "ch_eval.import_reference"
    bl_label = "Import reference"
    as_reference = True


class CHEVAL_OT_import_candidate(Importing, JobButton):
    """Import a model and list it as a candidate"""

    bl_idname = "ch_eval.import_candidate"
    bl_label = "Import candidate"


def _selected_models(context: Any) -> list[Any]:
    """Selected objects, but not those whose parent is selected too: they are part of it."""
    reference, selected = chosen_reference(context.scene), context.selected_objects
    models = [o for o in selected if o.type not in ("CAMERA", "LIGHT") and not heatmap.is_ours(o) and o != reference]
    return [obj for obj in models if obj.parent not in models]


class CHEVAL_OT_add_candidates(Button):
    """List the selected objects as candidates"""

    bl_idname = "ch_eval.add_candidates"
    bl_label = "Add selected objects"

    @classmethod
    def obstacle(cls, context: Any) -> str:
        return "" if _selected_models(context) else "Select a model other than the reference"

    def act(self, context: Any) -> None:
        for obj in _selected_models(context):
            add_candidate(context.scene, obj)


class CHEVAL_OT_remove_candidate(Button):
    """Take this candidate off the list. Its object or file stays"""

    bl_idname = "ch_eval.remove_candidate"
    bl_label = "Remove candidate"

    @classmethod
    def obstacle(cls, context: Any) -> str:
        state = context.scene.ch_eval
        return "" if 0 <= state.candidate_index < len(state.candidates) else "Choose a candidate in the list"

    def act(self, context: Any) -> None:
        state = context.scene.ch_eval
        state.candidates.remove(state.candidate_index)
        state.candidate_index = max(state.candidate_index - 1, 0)
