"""What OpenMVG and OpenMVS read and write."""

import json
from pathlib import Path

import cv2
import numpy as np
from plyfile import PlyData

from ...arrays import Array
from ...views.cameras import Camera
from ..photogrammetry.placing import posed


def write_photo(folder: Path, name: str, rgba: Array) -> None:
    """Neither program takes alpha for a mask, so that is a file of its own."""
    alpha = rgba[..., 3]
    colour = np.rint(rgba[..., 2::-1] * (alpha[..., None] / np.float32(255))).astype(np.uint8)
    for suffix, pixels in (("", colour), ("_mask", (alpha >= 128) * np.uint8(255))):
        (folder / f"{name}{suffix}.png").write_bytes(cv2.imencode(".png", pixels)[1].data)


def view_numbers(path: Path) -> dict[str, int]:
    """OpenMVG's number for each image's name, from an sfm_data.json."""
    views = (entry["value"]["ptr_wrapper"]["data"] for entry in json.loads(path.read_bytes())["views"])
    return {Path(view["filename"]).stem: view["id_view"] for view in views}


def read_cameras(path: Path, focal_px: float, width: int, height: int) -> list[Camera]:
    """The views that have a pose, which has the same number as its view."""
    poses = {entry["key"]: entry["value"] for entry in json.loads(path.read_bytes())["extrinsics"]}
    return [
        posed(name, np.array(poses[number]["rotation"]), np.array(poses[number]["center"]), focal_px, width, height)
        for name, number in sorted(view_numbers(path).items())
        if number in poses
    ]


def read_points(path: Path) -> tuple[Array, Array]:
    """Positions and normals of OpenMVS's dense cloud."""
    rows = PlyData.read(path, mmap=False)["vertex"].data
    points, normals = (np.stack([rows[prefix + axis] for axis in "xyz"], axis=1) for prefix in ("", "n"))
    sound = np.isfinite(points + normals).all(axis=1)
    return points[sound].astype(np.float64), normals[sound].astype(np.float64)
