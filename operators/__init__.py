"""The buttons. Each translates between Blender and the package, and reports."""

import bpy

from ..ch_eval_addon.blender import session
from . import engine, models, results, steps, studies

_CLASSES = [
    cls
    for module in (engine, models, results, steps, studies)
    for name, cls in vars(module).items()
    if name.startswith("CHEVAL_OT_")
]


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    session.register()


def unregister() -> None:
    session.unregister()
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
