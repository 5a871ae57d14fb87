"""Showing, opening and exporting results."""

from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ..ch_eval_addon.blender import heatmap, session, studies, viewport
from ..ch_eval_addon.blender.arrivals import open_results
from ..ch_eval_addon.blender.requests import absolute
from ..ch_eval_addon.errors import InputError
from ..ch_eval_addon.palette import MAPS
from ..ch_eval_addon.report.tables import Wording
from ..ch_eval_addon.study.outcome import Study
from .base import Browsing, Button, JobButton

# mypy: disable-error-code="valid-type"


def _no_results(context: Any) -> str:
    return "" if heatmap.results_of(context.scene) else "Evaluate, or open an output folder, first"


class CHEVAL_OT_show_heatmap(Button):
    """Show the chosen map of the chosen candidate"""

    bl_idname = "ch_eval.show_heatmap"
    bl_label = "Show heatmap"

    @classmethod
    def obstacle(cls, context: Any) -> str:
        return heatmap.why_not(context.scene)

    def act(self, context: Any) -> None:
        heatmap.show(context.scene)
        viewport.reveal_map(context.scene, framed=True)


class CHEVAL_OT_open_results(Browsing, Button):
    """Open a finished output folder, from here or from the command line"""

    bl_idname = "ch_eval.open_results"
    bl_label = "Open output folder"

    directory: StringProperty(subtype="DIR_PATH", options={"SKIP_SAVE"})

    def act(self, context: Any) -> None:
        folder = absolute(self.directory)
        if (folder / Study.FILE).exists():
            session.current.say(f"{studies.open_study(context.scene, folder).headline}. They are listed under Study")
            return
        open_results(context.scene, folder)
        session.current.say("")


class CHEVAL_OT_open_report(Button):
    """Open the report in your web browser, from where it can be printed"""

    bl_idname = "ch_eval.open_report"
    bl_label = "Open report"
    bl_options = set()

    @classmethod
    def obstacle(cls, context: Any) -> str:
        return _no_results(context)

    def act(self, context: Any) -> None:
        folder = absolute(context.scene.ch_eval.results_folder)
        if (folder.parent.parent / Study.FILE).exists() and not (folder / "report.html").exists():
            folder = folder.parent.parent  # A study's cells share its report.
        bpy.ops.wm.url_open(url=(folder / "report.html").as_uri())


class CHEVAL_OT_export_map(Browsing, JobButton):
    """Save the map as it is shown: as PLY with its distances, as GLB, or as a figure with its legend"""

    bl_idname = "ch_eval.export_map"
    bl_label = "Export map"

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})
    filename_ext: StringProperty(default=".ply", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    @classmethod
    def obstacle(cls, context: Any) -> str:
        not_a_map = "" if context.scene.ch_eval.map in MAPS else "Choose a map other than the texture"
        return super().obstacle(context) or _no_results(context) or heatmap.why_not(context.scene) or not_a_map

    def invoke(self, context: Any, event: Any) -> set[Any]:
        state = context.scene.ch_eval
        name = f"{state.results[state.result_index].name}-{state.map}{self.filename_ext}"
        self.filepath = str(absolute(state.results_folder) / name)
        return super().invoke(context, event)

    def act(self, context: Any) -> None:
        state, results, path = context.scene.ch_eval, heatmap.results_of(context.scene), absolute(self.filepath)
        assert results is not None
        if not path.suffix:
            path = path.with_suffix(self.filename_ext)
            if path.exists():  # The file browser could not warn of a name that it never saw.
                raise InputError(f"{path} already exists; choose another name")
        limit = 3 * results.tolerance if state.bands else state.limit / Wording(results).factor
        choices = {
            "candidate": state.results[state.result_index].name,
            "name": state.map,
            "limit": limit,
            "bands": state.bands,
        }
        with session.job_folder() as folder:
            self.engine(
                context, folder, "export", lambda *_: f"Saved {path}", results=str(results.folder), path=str(path),
                choices=choices,
            )  # fmt: skip
