"""Blender properties made from the declared settings."""

import zlib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import bpy
from bpy import props

from ..ch_eval_addon.blender.crop import crop_choices
from ..ch_eval_addon.methods import METHODS
from ..ch_eval_addon.settings import DEFAULTS, OPTIONS

Class = TypeVar("Class", bound=type)
# Paths that begin with // need this from Blender 4.5 on, and earlier releases do not know it.
RELATIVE: dict[str, Any] = {"options": {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()}
_SUBTYPES: dict[str, Any] = {"file": "FILE_PATH", "folder": "DIR_PATH", "": "NONE"}
_LABELS = {key: key.upper() for key in ("eevee", "vgg", "glb", "obj", "ply", "stl")} | {"alex": "AlexNet"}


def enum_items(entries: Iterable[tuple[str, str, str]]) -> list[tuple[str, str, str, int]]:
    """A .blend file stores an item's number, so each gets one from its name that no later item can change."""
    return [(key, label, about, zlib.crc32(key.encode()) % 2**24) for key, label, about in entries]


def _choice(name: str, key: str) -> tuple[str, str, str]:
    if name == "method":
        return key, METHODS[key].label, METHODS[key].description
    return key, key if name == "units" and key != "auto" else _LABELS.get(key, key.capitalize()), ""


def _property(name: str, update: Any) -> Any:
    spec, default = OPTIONS[name], DEFAULTS[name]
    common: dict[str, Any] = {"name": spec.label, "description": spec.help, "default": default, "options": set()}
    if update:
        common["update"] = update
    if spec.choices:
        return props.EnumProperty(items=enum_items(_choice(name, key) for key in spec.choices), **common)
    if isinstance(default, bool):
        return props.BoolProperty(**common)
    if name == "crop":
        return props.StringProperty(search=lambda state, context, text: crop_choices(context.scene), **common)
    if isinstance(default, str):
        return props.StringProperty(
            subtype=_SUBTYPES[spec.path], **common | (RELATIVE if spec.path and not spec.local else {})
        )
    low, high = spec.limits or (-(2**31), 2**31 - 1)
    if isinstance(default, int):
        return props.IntProperty(min=int(low), max=int(high), **common)
    unit: Any = {"lens": "CAMERA", "radius": "LENGTH", "timeout": "TIME_ABSOLUTE"}.get(name, "NONE")
    return props.FloatProperty(min=low, max=high, unit=unit, **common)


def with_settings(*, local: bool, updater: Callable[[str], Any] = lambda name: None) -> Callable[[Class], Class]:
    """Give a class the settings that belong to this computer, or all the others."""

    def decorate(cls: Class) -> Class:
        made = {name: _property(name, updater(name)) for name, spec in OPTIONS.items() if spec.local == local}
        assert not made.keys() & cls.__annotations__.keys()
        cls.__annotations__ = {**cls.__annotations__, **made}
        return cls

    return decorate
