"""The results panel, and the legend over the viewport."""

from typing import Any

import bpy

from ..ch_eval_addon.blender import heatmap, legend
from ..ch_eval_addon.palette import MAPS
from ..ch_eval_addon.report.tables import Wording
from .preferences import has_engine
from .steps import Tab
from .widgets import folded, paragraph

_SIDE_BY_SIDE = 3  # candidates in the table at a time


class CHEVAL_UL_results(bpy.types.UIList):
    def draw_item(self, context: Any, layout: Any, data: Any, item: Any, icon: Any, owner: Any, active: Any) -> None:  # type: ignore[override]
        results = heatmap.results_of(context.scene)
        candidate = next((each for each in results.candidates if each.name == item.name), None) if results else None
        doubtful = candidate is not None and candidate.alignment.status in ("failed", "ambiguous")
        row = layout.split(factor=0.65)
        row.label(text=item.name, icon="ERROR" if doubtful else "MESH_DATA", translate=False)
        if candidate and candidate.geometry.f_score is not None:
            row.label(text=f"F {candidate.geometry.f_score:.3f}")


class CHEVAL_PT_results(Tab, bpy.types.Panel):
    bl_label = "6. Results"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return has_engine() or bool(context.scene.ch_eval.results)

    def draw(self, context: Any) -> None:
        layout, state = self.layout, context.scene.ch_eval
        row = layout.row(align=True)
        row.operator("ch_eval.open_report", text="Report", icon="FILE_TEXT")
        row.operator("ch_eval.open_results", text="Open folder", icon="FILE_FOLDER")
        if not state.results:
            return
        if len(state.results) > 1:
            layout.template_list("CHEVAL_UL_results", "", state, "results", state, "result_index", rows=2)
        results = heatmap.results_of(context.scene)
        if results is None or results.kind == "models":
            self._draw_map(context, state)
        if results is None or not 0 <= state.result_index < len(results.candidates):
            paragraph(layout, context, "The output folder has changed or gone; open it again for the scores.", "ERROR")
            return
        wording = Wording(results)
        verdict, *remarks = wording.remarks(results.candidates[state.result_index])
        paragraph(layout.box(), context, verdict)
        self._draw_table(wording, state.result_index // _SIDE_BY_SIDE * _SIDE_BY_SIDE)
        for remark in (*remarks, *results.warnings):
            paragraph(layout, context, remark, "INFO")

    def _draw_map(self, context: Any, state: Any) -> None:
        layout, obj = self.layout, heatmap.shown(context.scene)
        layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True).prop(state, "map", expand=True)
        if reason := heatmap.why_not(context.scene):
            paragraph(layout, context, reason, "INFO")
            return
        if obj is None:
            layout.operator("ch_eval.show_heatmap", icon="HIDE_OFF")
            return
        if state.map in MAPS and MAPS[state.map].is_length:
            column = layout.column(align=True)
            column.enabled = not state.bands
            column.prop(state, "limit", text=f"Range ({heatmap.facts_of(obj)['unit']})")
            column.prop(state, "slider", text="Narrow to wide", slider=True)
            layout.prop(state, "bands")
        if body := folded(layout, "display", "Display and export"):
            body.prop(state, "beside")
            body.prop(state, "legend")
            row = body.row(align=True)
            for text, ending in (("PLY", ".ply"), ("GLB", ".glb"), ("Figure", ".png")):
                row.operator("ch_eval.export_map", text=text, icon="EXPORT").filename_ext = ending

    def _draw_table(self, wording: Wording, first: int) -> None:
        names = [candidate.name for candidate in wording.results.candidates]
        table = self.layout.column(align=True)
        table.scale_y = 0.85
        for label, cells in (("", names), *((row.label, row.cells) for row in wording.table())):
            shown = cells[first : first + _SIDE_BY_SIDE]
            split = table.split(factor=0.8 - 0.14 * len(shown))
            split.label(text=label)
            row = split.row(align=True)
            for cell in shown:
                row.label(text=cell, translate=False)


def draw_legend() -> None:
    context: Any = bpy.context
    obj = heatmap.shown(context.scene)
    if obj and obj.visible_get() and context.space_data.overlay.show_overlays:
        if layout := heatmap.legend_of(context.scene):
            scale = context.preferences.system.ui_scale
            legend.draw_overlay(layout, 70 * scale, 20 * scale, scale)
