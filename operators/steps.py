"""The steps of an evaluation."""

from functools import partial
from pathlib import Path
from typing import Any

from bpy.props import StringProperty

from ..ch_eval_addon.blender import rig, session
from ..ch_eval_addon.blender.arrivals import finished_pipeline
from ..ch_eval_addon.blender.mesh_out import world_vertices
from ..ch_eval_addon.blender.requests import (
    Order,
    Pick,
    chosen_reference,
    listed_candidates,
    members,
    named,
    output_folder,
    setting_values,
    write_request,
)
from ..ch_eval_addon.errors import InputError
from ..ch_eval_addon.settings import Settings
from ..panels.preferences import preferences
from .base import Button, JobButton, no_reference

# mypy: disable-error-code="valid-type"


class CHEVAL_OT_place_cameras(Button):
    """Put training and test cameras on a sphere round the reference. You may then move, add or delete some"""

    bl_idname = "ch_eval.place_cameras"
    bl_label = "Place cameras"

    @classmethod
    def obstacle(cls, context: Any) -> str:
        if isinstance(chosen_reference(context.scene), Path):
            return "A file gets its cameras when it is rendered; import it to see them"
        return no_reference(context)

    def act(self, context: Any) -> None:
        scene = context.scene
        reference, others = chosen_reference(scene), [item.object for item in scene.ch_eval.candidates if item.object]
        vertices = world_vertices(members(reference, others), context.evaluated_depsgraph_get())
        rig.place(scene, reference, vertices, Settings.of(setting_values(scene, preferences(context))))


class PipelineButton(JobButton):
    @classmethod
    def obstacle(cls, context: Any) -> str:
        return super().obstacle(context) or no_reference(context)

    def submit(self, context: Any, *, reference: Pick = None, out: str = "", method: str = "", **steps: Any) -> None:
        scene = context.scene
        reference = reference or chosen_reference(scene)
        if reference is None:
            raise InputError(no_reference(context))
        values = setting_values(scene, preferences(context)) | ({"method": method} if method else {})
        folder = output_folder(scene, reference, out)
        # In a folder of its own, so that it does not take the place of an evaluation's results.
        order = Order(reference, folder / "inspection" if steps.get("inspect") else folder, values, **steps)
        finish = partial(finished_pipeline, out=order.out, method=values["method"], scored=order.score or order.inspect)
        with session.job_folder() as folder:
            self.engine(context, folder, "pipeline", finish, request=write_request(context, order, folder).to_json())


class CHEVAL_OT_inspect(PipelineButton):
    """Give this model the scores that need no reference, NIQE and BRISQUE: how sharp and natural it looks"""

    bl_idname = "ch_eval.inspect"
    bl_label = "Inspect alone"

    def act(self, context: Any) -> None:
        self.submit(context, inspect=True)


class CHEVAL_OT_render_views(PipelineButton):
    """Render the reference from every camera into the output folder"""

    bl_idname = "ch_eval.render_views"
    bl_label = "Render views"

    def act(self, context: Any) -> None:
        self.submit(context, train=True)


class CHEVAL_OT_generate(PipelineButton):
    """Have the method rebuild the object from the training views, rendering them first if need be"""

    bl_idname = "ch_eval.generate"
    bl_label = "Generate"

    def act(self, context: Any) -> None:
        self.submit(context, train=True, generate=True)


class CHEVAL_OT_evaluate(PipelineButton):
    """Align and score the ticked candidates, write the report and show the heatmap"""

    bl_idname = "ch_eval.evaluate"
    bl_label = "Evaluate"

    @classmethod
    def obstacle(cls, context: Any) -> str:
        ticked = any(item.use for item in context.scene.ch_eval.candidates)
        return super().obstacle(context) or ("" if ticked else "Generate, import or tick a candidate first")

    def act(self, context: Any) -> None:
        self.submit(context, candidates=listed_candidates(context.scene), score=True)


class CHEVAL_OT_run_all(PipelineButton):
    """Do every step, from the reference to the heatmap and the report"""

    bl_idname = "ch_eval.run_all"
    bl_label = "Run all"

    reference: StringProperty(description="A file, object or collection; empty uses the panel's", options={"SKIP_SAVE"})
    candidate: StringProperty(description="A file, object or collection to score", options={"SKIP_SAVE"})
    method: StringProperty(description="The method to run; empty uses the panel's", options={"SKIP_SAVE"})
    out: StringProperty(description="The output folder; empty uses the panel's", options={"SKIP_SAVE"})

    @classmethod
    def obstacle(cls, context: Any) -> str:
        return JobButton.obstacle(context)  # A script may name the reference itself.

    def act(self, context: Any) -> None:
        scene, state = context.scene, context.scene.ch_eval
        generate = bool(self.method) or (not self.candidate and state.source == "METHOD")
        if self.candidate:
            candidates = [named(scene, self.candidate)]
        elif self.reference and generate:
            candidates = []  # The panel's candidates belong to the panel's reference.
        else:
            candidates = listed_candidates(scene, leave_out=(self.method or state.method) if generate else "")
        if not generate and not candidates:
            raise InputError("Import or tick a candidate first, or choose a method")
        reference = named(scene, self.reference) if self.reference else None
        steps = {"train": generate, "generate": generate, "score": True}
        self.submit(context, reference=reference, out=self.out, method=self.method, candidates=candidates, **steps)


class CHEVAL_OT_cancel(Button):
    """Stop the running job. The steps that it finished are kept for the next run"""

    bl_idname = "ch_eval.cancel"
    bl_label = "Cancel"
    bl_options = set()

    @classmethod
    def obstacle(cls, context: Any) -> str:
        return "" if session.current.job else "No job is running"

    def act(self, context: Any) -> None:
        session.cancel()


class CHEVAL_OT_conclude(Button):
    """Bring the finished job's result into the scene"""

    bl_idname = "ch_eval.conclude"
    bl_label = "CH Eval result"
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def obstacle(cls, context: Any) -> str:
        return "" if session.current.job and session.current.job.poll() else "No job has finished"

    def act(self, context: Any) -> None:
        session.conclude(context.scene)
