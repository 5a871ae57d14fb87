"""The study panel."""

from typing import Any

import bpy

from ..ch_eval_addon.blender import studies
from ..ch_eval_addon.study.outcome import in_words
from .preferences import has_engine
from .steps import Tab
from .widgets import paragraph, status


class CHEVAL_UL_cells(bpy.types.UIList):
    def draw_item(self, context: Any, layout: Any, data: Any, item: Any, icon: Any, owner: Any, active: Any) -> None:  # type: ignore[override]
        layout.label(text=item.name, icon="ERROR" if item.failed else "MESH_DATA", translate=False)


class CHEVAL_PT_study(Tab, bpy.types.Panel):
    bl_label = "Study"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return has_engine() or bool(context.scene.ch_eval.cells)

    def draw(self, context: Any) -> None:
        layout, state = self.layout, context.scene.ch_eval
        layout.prop(state, "study_file")
        row = layout.row(align=True)
        row.operator("ch_eval.run_study", icon="PLAY")
        row.operator("ch_eval.open_study", text="Open folder", icon="FILE_FOLDER")
        status(layout, context)  # The top of the tab is far from here.
        if not state.cells:
            return
        if (study := studies.study_of(context.scene)) is None:
            paragraph(layout, context, "The study's output folder has gone; open it again.", "ERROR")
            return
        paragraph(layout, context, f"{study.name}: {study.headline}.")
        layout.template_list("CHEVAL_UL_cells", "", state, "cells", state, "cell_index", rows=5)
        name = state.cells[state.cell_index].cell if 0 <= state.cell_index < len(state.cells) else ""
        for cell in (cell for cell in study.cells if cell.name == name):
            paragraph(layout, context, cell.error or in_words(cell.levels), "ERROR" if cell.error else "NONE")
        row = layout.row(align=True)
        row.operator("ch_eval.show_cell", icon="HIDE_OFF")
        row.operator("ch_eval.open_study_report", text="Report", icon="FILE_TEXT")
