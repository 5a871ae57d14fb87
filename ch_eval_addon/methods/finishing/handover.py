"""What passes from stage to stage: a bare mesh and the cameras that it was made with, in the reference's frame."""

import json
from pathlib import Path

import numpy as np

from ...surface.formats import read_mesh
from ...surface.formats.ply import write_ply
from ...surface.model import Surface
from ...views.cameras import Camera

_MESH, _CAMERAS = "mesh.ply", "cameras.json"


def write_bare(path: Path, surface: Surface) -> None:
    write_ply(path, surface.vertices, surface.faces, np.full(surface.vertices.shape, 200, np.uint8), {})


def read_bare(path: Path, label: str = "") -> Surface:
    surface = read_mesh(path, label)
    return Surface(surface.vertices, surface.faces)


def hand_over(folder: Path, surface: Surface, cameras: list[Camera]) -> dict[str, str]:
    """Save them in a worker's folder, and give the result that names the mesh."""
    write_bare(folder / "output" / _MESH, surface)
    (folder / "output" / _CAMERAS).write_text(json.dumps([camera.to_json() for camera in cameras]), encoding="utf-8")
    return {"mesh": _MESH}


def take_over(folder: Path) -> tuple[Surface, list[Camera]]:
    cameras = json.loads((folder / "input" / _CAMERAS).read_bytes())
    return read_bare(folder / "input" / _MESH), list(map(Camera.from_json, cameras))
