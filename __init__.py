"""The Blender extension. Nothing is imported until Blender enables it, since test tools import this file too."""


def register() -> None:
    from . import operators, panels

    panels.register()
    operators.register()


def unregister() -> None:
    from . import operators, panels

    operators.unregister()
    panels.unregister()
