"""What every button shares: a reason when it is disabled, and an error report in place of a traceback."""

from pathlib import Path
from typing import Any

import bpy

from ..ch_eval_addon.blender import session
from ..ch_eval_addon.blender.requests import chosen_reference
from ..ch_eval_addon.errors import EvaluationError, InputError
from ..panels.preferences import engine_python


class Button(bpy.types.Operator):
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def obstacle(cls, context: Any) -> str:
        """Why the button is disabled; empty if it is not."""
        return ""

    def act(self, context: Any) -> None:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Any) -> bool:
        if reason := cls.obstacle(context):
            cls.poll_message_set(reason)
        return not reason

    def execute(self, context: Any) -> set[Any]:
        try:
            self.act(context)
        except (EvaluationError, OSError) as error:
            session.current.say(str(error), failed=True)
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class JobButton(Button):
    """Starts a job. The scene changes, in an undo step of its own, only when the job ends."""

    bl_options = set()

    @classmethod
    def obstacle(cls, context: Any) -> str:
        return "Another job is running" if session.current.job else ""

    def engine(self, context: Any, folder: Path, action: str, finish: session.Finish, **request: Any) -> None:
        python = engine_python(context)
        if not python:
            raise InputError(
                "The engine is not set up. Press Set up in the CH Eval tab, or name a Python in CH_EVAL_PYTHON"
            )
        session.start(context.scene, python, "engine", folder, {"action": action, **request}, finish)


def no_reference(context: Any) -> str:
    return "Choose the reference first" if chosen_reference(context.scene) is None else ""


class Browsing:
    """Opens the file browser when clicked, and takes its path as an argument in a script."""

    def invoke(self, context: Any, event: Any) -> set[Any]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}
