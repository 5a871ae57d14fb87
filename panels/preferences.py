"""What belongs to this computer: programs and folders. None of it is ever read from a .blend file."""

import time
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
from bpy.props import StringProperty

from ..ch_eval_addon.blender import session
from ..ch_eval_addon.environment import VARIABLE, find_engine
from ..ch_eval_addon.settings import OPTIONS
from .generated import with_settings
from .widgets import paragraph, status

ADDON = str(__package__).rpartition(".")[0]


@with_settings(local=True)
class Preferences(bpy.types.AddonPreferences):
    bl_idname = ADDON

    engine_python: StringProperty(  # type: ignore[valid-type]
        name="Engine's Python",
        description=f"A Python in which CH Eval is installed. Empty uses {VARIABLE}, or else the one that Set up made",
        subtype="FILE_PATH",
    )
    setup_python: StringProperty(  # type: ignore[valid-type]
        name="Set up with",
        description="The Python, from 3.11 on, that Set up starts from. Empty uses Blender's own",
        subtype="FILE_PATH",
    )

    def draw(self, context: Any) -> None:
        layout = self.layout
        layout.use_property_split = True
        for name in ("engine_python", "setup_python", *(name for name, spec in OPTIONS.items() if spec.local)):
            layout.prop(self, name)
        row = layout.row()
        row.operator("ch_eval.setup", text="Set up again" if engine_python(context) else "Set up", icon="IMPORT")
        row.operator("ch_eval.doctor", icon="CHECKMARK")
        status(layout, context)
        for finding in session.current.findings:
            icon = "CHECKMARK" if finding["ok"] else "ERROR"
            paragraph(layout, context, f"{finding['name']}: {finding['detail']}", icon)


def preferences(context: Any) -> Any:
    return context.preferences.addons[ADDON].preferences


def private_engine() -> Path:
    """In the extension's user folder, which upgrades leave alone."""
    return Path(bpy.utils.extension_path_user(ADDON)) / "engine"


def engine_python(context: Any) -> str:
    return find_engine(preferences(context).engine_python, private_engine())


@lru_cache(maxsize=1)
def _has_engine(second: int) -> bool:
    return bool(engine_python(bpy.context))


def has_engine() -> bool:
    """For drawing, which asks many times a second."""
    return _has_engine(int(time.monotonic()) if session.current.job is None else -1)
