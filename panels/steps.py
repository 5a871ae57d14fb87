"""The CH Eval tab, in the order of the work."""

from typing import Any

import bpy

from ..ch_eval_addon.blender import rig
from ..ch_eval_addon.environment import DOWNLOAD
from ..ch_eval_addon.methods import METHODS
from ..ch_eval_addon.metrics.weights import MEGABYTES
from ..ch_eval_addon.settings import OPTIONS
from .preferences import has_engine, preferences
from .widgets import folded, paragraph, settings, status


def _group(name: str, *, besides: tuple[str, ...] = ()) -> list[str]:
    return [key for key, spec in OPTIONS.items() if spec.group == name and not spec.local and key not in besides]


class Tab:
    bl_space_type: Any = "VIEW_3D"
    bl_region_type: Any = "UI"
    bl_category = "CH Eval"
    layout: Any


class Step(Tab):
    @classmethod
    def poll(cls, context: Any) -> bool:
        return has_engine()


class CHEVAL_PT_main(Tab, bpy.types.Panel):
    bl_label = "CH Eval"

    def draw(self, context: Any) -> None:
        layout = self.layout
        if not has_engine():
            paragraph(
                layout, context,
                f"CH Eval needs its engine. Set up downloads PyTorch and other libraries from PyPI ({DOWNLOAD}) and "
                f"the LPIPS weights from Hugging Face ({MEGABYTES} MB), into folders of their own. Blender itself is "
                "not changed.",
            )  # fmt: skip
            if not bpy.app.online_access:
                paragraph(layout, context, "First allow online access, in Preferences > System > Network.", "ERROR")
        row = layout.row()
        row.scale_y = 1.5
        if has_engine():
            row.operator("ch_eval.run_all", icon="PLAY")
        else:
            row.operator("ch_eval.setup", icon="IMPORT")
        status(layout, context)


class CHEVAL_PT_reference(Step, bpy.types.Panel):
    bl_label = "1. Reference"

    def draw(self, context: Any) -> None:
        layout, state = self.layout, context.scene.ch_eval
        layout.row().prop(state, "reference_kind", expand=True)
        field = {"OBJECT": "reference", "COLLECTION": "reference_collection", "FILE": "reference_file"}
        row = layout.row(align=True)
        row.prop(state, field[state.reference_kind], text="")
        if state.reference_kind == "OBJECT":
            row.operator("ch_eval.import_reference", text="", icon="IMPORT")
        settings(layout, state, "units", "out")
        if body := folded(layout, "paradata", "For the report"):
            settings(body, state, *_group("reference", besides=("units",)))
        layout.operator("ch_eval.inspect", icon="VIEWZOOM")


class CHEVAL_PT_cameras(Step, bpy.types.Panel):
    bl_label = "2. Cameras"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: Any) -> None:
        self.layout.operator("ch_eval.place_cameras", text="Place", icon="OUTLINER_OB_CAMERA")

    def draw(self, context: Any) -> None:
        layout = self.layout
        settings(layout, context.scene.ch_eval, *_group("cameras"))
        if (root := rig.existing(context.scene)) and rig.is_edited(root):
            counts = {split: len(cameras) for split, cameras in rig.cameras_of(root).items()}
            text = "Your {train} training and {test} test cameras are used, until you press Place.".format(**counts)
            paragraph(layout, context, text, "INFO")


class CHEVAL_PT_views(Step, bpy.types.Panel):
    bl_label = "3. Views"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: Any) -> None:
        self.layout.operator("ch_eval.render_views", text="Render", icon="RENDER_STILL")

    def draw(self, context: Any) -> None:
        state = context.scene.ch_eval
        settings(self.layout, state, *(_group("views") if state.look == "scene" else ["look"]))


class CHEVAL_UL_candidates(bpy.types.UIList):
    def draw_item(self, context: Any, layout: Any, data: Any, item: Any, icon: Any, owner: Any, active: Any) -> None:  # type: ignore[override]
        row = layout.row(align=True)
        row.prop(item, "use", text="")
        name = item.object.name if item.object else item.name
        row.label(text=name, icon="FILE_3D" if item.path else "OBJECT_DATA", translate=False)


class CHEVAL_PT_candidates(Step, bpy.types.Panel):
    bl_label = "4. Method or candidates"

    def draw(self, context: Any) -> None:
        layout, state = self.layout, context.scene.ch_eval
        layout.row().prop(state, "source", expand=True)
        if state.source == "METHOD":
            settings(layout, state, "method")
            if body := folded(layout, "method", "Method settings"):
                for name in dict.fromkeys((*METHODS[state.method].settings, "timeout", "seed")):
                    settings(body, preferences(context) if OPTIONS[name].local else state, name)
            layout.operator("ch_eval.generate", icon="MOD_REMESH")
        else:
            row = layout.row(align=True)
            row.operator("ch_eval.import_candidate", text="Import", icon="IMPORT")
            row.operator("ch_eval.add_candidates", text="Add selected", icon="ADD")
        if state.candidates:
            row = layout.row()
            row.template_list("CHEVAL_UL_candidates", "", state, "candidates", state, "candidate_index", rows=2)
            row.operator("ch_eval.remove_candidate", text="", icon="REMOVE")


class CHEVAL_PT_scores(Step, bpy.types.Panel):
    bl_label = "5. Scores"

    def draw(self, context: Any) -> None:
        layout, state, main = self.layout, context.scene.ch_eval, ("tolerance", "align", "crop")
        settings(layout, state, *main)
        if body := folded(layout, "scores", "More settings"):
            settings(body, state, *_group("scores", besides=main))
        layout.operator("ch_eval.evaluate", icon="DRIVER_DISTANCE")
