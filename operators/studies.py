"""Running a study, and looking at its cells."""

from functools import partial
from typing import Any

import bpy
from bpy.props import StringProperty

from ..ch_eval_addon.blender import session, studies
from ..ch_eval_addon.blender.arrivals import open_results
from ..ch_eval_addon.blender.requests import absolute, setting_values
from ..ch_eval_addon.errors import InputError
from ..ch_eval_addon.request import default_out
from ..ch_eval_addon.settings import OPTIONS
from ..panels.preferences import preferences
from .base import Browsing, Button, JobButton

# mypy: disable-error-code="valid-type"


def _no_study(context: Any) -> str:
    return "" if studies.study_of(context.scene) else "Run a study, or open its output folder, first"


class CHEVAL_OT_run_study(JobButton):
    """Run the study file, or go on with it. Its settings count, and not those of this tab"""

    bl_idname = "ch_eval.run_study"
    bl_label = "Run study"

    filepath: StringProperty(description="The study file; empty uses the panel's", options={"SKIP_SAVE"})
    out: StringProperty(description="The output folder; empty makes one beside the file", options={"SKIP_SAVE"})

    def act(self, context: Any) -> None:
        if not (chosen := self.filepath or context.scene.ch_eval.study_file):
            raise InputError("Choose a study file first")
        file = absolute(chosen)
        out = absolute(self.out) if self.out else file.parent / default_out(file.stem)
        values = setting_values(context.scene, preferences(context))
        local = {name: value for name, value in values.items() if OPTIONS[name].local}
        with session.job_folder() as folder:
            finish = partial(studies.finished_study, out=out)
            self.engine(context, folder, "study", finish, path=str(file), out=str(out), settings=local)


class CHEVAL_OT_open_study(Browsing, Button):
    """Open a finished study's output folder, from here, from the command line or from a cluster"""

    bl_idname = "ch_eval.open_study"
    bl_label = "Open study"

    directory: StringProperty(subtype="DIR_PATH", options={"SKIP_SAVE"})

    def act(self, context: Any) -> None:
        studies.open_study(context.scene, absolute(self.directory))
        session.current.say("")


class CHEVAL_OT_open_study_report(Button):
    """Open the study's report in your web browser"""

    bl_idname = "ch_eval.open_study_report"
    bl_label = "Open study report"
    bl_options = set()

    @classmethod
    def obstacle(cls, context: Any) -> str:
        return _no_study(context)

    def act(self, context: Any) -> None:
        bpy.ops.wm.url_open(url=(absolute(context.scene.ch_eval.study_folder) / "report.html").as_uri())


class CHEVAL_OT_show_cell(Button):
    """Show the chosen cell's heatmap, with its scores under Results"""

    bl_idname = "ch_eval.show_cell"
    bl_label = "Show heatmap"

    cell: StringProperty(description="Its name in scores.csv; empty takes the list's", options={"SKIP_SAVE"})

    @classmethod
    def obstacle(cls, context: Any) -> str:
        return _no_study(context)

    def act(self, context: Any) -> None:
        state, study = context.scene.ch_eval, studies.study_of(context.scene)
        assert study is not None
        if not self.cell and not 0 <= state.cell_index < len(state.cells):
            raise InputError("Choose a cell from the list")
        name = self.cell or state.cells[state.cell_index].cell
        open_results(context.scene, study.folder_of(name))
        session.current.say(f"Showing {name}")
