"""Setting the engine up, and checking it."""

import os
import shutil
import subprocess
import sys
from typing import Any

import bpy

from ..ch_eval_addon.blender import session
from ..ch_eval_addon.blender.requests import setting_values
from ..ch_eval_addon.errors import InputError
from ..panels.preferences import preferences, private_engine
from .base import JobButton


class CHEVAL_OT_setup(JobButton):
    """Download the engine's libraries from PyPI and the LPIPS weights from Hugging Face. Blender is not changed"""

    bl_idname = "ch_eval.setup"
    bl_label = "Set up"

    @classmethod
    def obstacle(cls, context: Any) -> str:
        offline = "" if bpy.app.online_access else "Allow online access first, in Preferences > System > Network"
        return super().obstacle(context) or offline

    def act(self, context: Any) -> None:
        chosen = preferences(context)
        python = os.path.expanduser(chosen.setup_python) or sys.executable
        if chosen.setup_python:
            check = [python, "-I", "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]
            if not shutil.which(python) or subprocess.run(check, capture_output=True, check=False).returncode:
                raise InputError(f'{python} is not Python 3.11 or later; correct "Set up with" in the preferences')
        request = {"action": "first_run", "folder": str(private_engine()), "weights": chosen.weights}
        with session.job_folder() as folder:
            session.start(context.scene, python, "environment", folder, request, lambda *_: "The engine is ready.")


def _keep_findings(scene: Any, result: dict[str, Any]) -> str:
    session.current.findings = result["findings"]
    return ""


class CHEVAL_OT_doctor(JobButton):
    """Check the engine, the LPIPS weights, TRELLIS and the graphics card. Nothing is downloaded"""

    bl_idname = "ch_eval.doctor"
    bl_label = "Check set-up"

    def act(self, context: Any) -> None:
        with session.job_folder() as folder:
            values = setting_values(context.scene, preferences(context))
            self.engine(context, folder, "doctor", _keep_findings, settings=values)
