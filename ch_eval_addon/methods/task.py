"""What a method asks to have run, and which training views it gets."""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..settings import Settings

if TYPE_CHECKING:  # The doctor loads the methods where NumPy may be missing.
    from ..views.cameras import Camera


@dataclass(frozen=True)
class Stage:
    """A further worker, which gets the files of the one before it. Each stage's files are kept and reused."""

    name: str
    command: Sequence[str]
    options: Mapping[str, Any]
    reads_views: bool = True


@dataclass(frozen=True)
class Task:
    name: str  # of the candidate that it makes
    command: Sequence[str]
    views: list[Camera]
    options: Mapping[str, Any]
    identity: Any = None  # whatever else its result depends on; a change here or above runs it again
    # The version of a model that the worker downloads for itself, which may be known only once it has run.
    revision: Callable[[], str | None] = lambda: None
    environment: Mapping[str, str] = field(default_factory=dict)
    gpu: str | None = None  # the card that it needs for itself
    then: Sequence[Stage] = ()

    @property
    def stages(self) -> list[Stage]:
        return [Stage("reconstruction", self.command, self.options), *self.then]


def modes(settings: Settings, possible: Sequence[str], why: str = "") -> list[str]:
    """The modes to run. The first of `possible` is what auto stands for; `why` says what rules the other out."""
    wanted = {"auto": [possible[0]], "both": ["single", "multi"]}.get(settings.mode, [settings.mode])
    if not set(wanted) <= set(possible):
        raise InputError(f"mode is {settings.mode!r}, but {why}; set it to auto")
    return wanted


def views_for(mode: str, views: list[Camera], settings: Settings) -> list[Camera]:
    """Every prefix of the training views covers the sphere, so a few of them are the first few."""
    if not views:
        raise InputError("There is no training view for the method to work from")
    if mode == "multi":
        if settings.images > len(views):
            raise InputError(f"images is {settings.images}, but there are only {len(views)} training views")
        return views[: settings.images or None]
    wanted = settings.view.strip().removesuffix(".png")
    if not wanted:
        # Of all that `random` offers, only this call is promised to give the same number in every Python.
        return [views[int(random.Random(settings.seed).random() * len(views))]]
    names = (wanted, f"train_{wanted:0>3}")
    for camera in views:
        if camera.name in names:
            return [camera]
    known = sorted(camera.name for camera in views)
    raise InputError(f"view is {settings.view!r}, which is none of the training views, {known[0]} to {known[-1]}")
