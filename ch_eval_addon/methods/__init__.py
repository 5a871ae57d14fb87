"""The ways of rebuilding an object from its training views.

A method is one entry in `METHODS` and one module here with two functions:

    def check(settings: Settings) -> None
        Raise InputError if the method cannot run on this computer. Called before anything is rendered.
    def plan(settings: Settings, views: list[Camera]) -> list[Task]
        One task for each candidate to make. `views` are the training cameras.

A task's command is a worker, which `runner` describes.
"""

import importlib
from dataclasses import dataclass
from types import ModuleType


@dataclass(frozen=True)
class Method:
    label: str
    description: str
    module: str
    settings: tuple[str, ...]  # those that the panel shows for it
    generative: bool = False  # it invents what the views do not show
    in_camera_frame: bool = False  # its mesh is in the cameras' coordinates, and so needs no fit

    def load(self) -> ModuleType:
        return importlib.import_module(f".{self.module}", __name__)


METHODS = {
    "hull": Method(
        "Visual hull",
        "The shape that the silhouettes allow, coloured from the views. A baseline that needs no GPU",
        "hull",
        ("images", "grid"),
        in_camera_frame=True,
    ),
}
