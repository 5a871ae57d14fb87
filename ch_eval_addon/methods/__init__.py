"""The ways of rebuilding an object from its training views.

A method is one entry in `METHODS` and one module here with two functions:

    def check(settings: Settings) -> None
        Raise InputError if the method cannot run on this computer. Called before anything is rendered.
    def plan(settings: Settings, views: list[Camera]) -> list[Task]
        One task for each candidate to make. `views` are the training cameras.

A third, `examine(settings) -> list[Finding]`, may give the doctor more to say than `check` can.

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
    settings: tuple[str, ...]  # those that it reads, which the panel shows for it
    generative: bool = False  # it invents what the views do not show
    in_camera_frame: bool = False  # its mesh is in the cameras' coordinates, and so needs no fit

    def load(self) -> ModuleType:
        return importlib.import_module(f".{self.module}", __name__)


METHODS = {
    "trellis": Method(
        "TRELLIS",
        "Microsoft's generative model, from one view or many. Needs its own install and an NVIDIA GPU with 16 GB",
        "trellis",
        (
            *("mode", "view", "images", "steps", "cfg", "fusion", "use_all_views", "bake"),
            *("trellis_python", "trellis_root", "trellis_model", "gpu"),
        ),
        generative=True,
    ),
    "trellis2": Method(
        "TRELLIS.2",
        "Its successor, from one view. Needs its own install and an NVIDIA GPU with 24 GB",
        "trellis2",
        ("mode", "view", "trellis2_pipeline", "bake", "trellis2_python", "trellis2_root", "trellis2_model", "gpu"),
        generative=True,
    ),
    "command": Method(
        "Command",
        "Any other generator: a program that reads images and saves a mesh",
        "command",
        ("command", "generator", "mesh_format", "mode", "view", "images", "gpu"),
        generative=True,
    ),
    "hull": Method(
        "Visual hull",
        "The shape that the silhouettes allow, coloured from the views. A baseline that needs no GPU",
        "hull",
        ("mode", "images", "grid", "triangles", "texture_megapixels"),
        in_camera_frame=True,
    ),
    "photogrammetry": Method(
        "Photogrammetry",
        "Structure from Motion, depth maps and a textured Poisson surface. Needs a textured object, and no GPU",
        "photogrammetry",
        ("mode", "images", "poses", "triangles", "texture_megapixels"),
        in_camera_frame=True,
    ),
    "openmvs": Method(
        "OpenMVG and OpenMVS",
        "Photogrammetry through your own install of these two programs",
        "openmvs",
        ("mode", "images", "triangles", "texture_megapixels", "openmvg_folder", "openmvs_folder"),
        in_camera_frame=True,
    ),
}
