"""Views on disk: RGBA images beside a `transforms_SPLIT.json` that NeRF tools read."""

import json
import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..arrays import Array
from ..errors import InputError
from .cameras import Camera, common_focus

_PNG = [
    cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE,
    cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_SUB,
]  # fmt: skip


def write_image(path: Path, rgba: Array) -> None:
    # Through bytes, since OpenCV's own file access fails on accented paths on Windows and hides a full disk.
    path.write_bytes(cv2.imencode(".png", cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA), _PNG)[1].data)


def read_image(path: Path) -> Array:
    """One of our views, as (height, width, 4) uint8."""
    image = cv2.imdecode(np.frombuffer(path.read_bytes(), np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise InputError(f"{path} is not a readable image")
    return cv2.cvtColor(image, cv2.COLOR_BGRA2RGBA)


def image_path(folder: Path, split: str, camera: Camera) -> Path:
    return folder / split / f"{camera.name}.png"


def _intrinsics(camera: Camera) -> dict[str, Any]:
    return {
        "camera_angle_x": 2 * math.atan(camera.width / 2 / camera.focal_px),
        "camera_angle_y": 2 * math.atan(camera.height / 2 / camera.focal_px),
        "fl_x": camera.focal_px,
        "fl_y": camera.focal_px,
        "cx": camera.width / 2,
        "cy": camera.height / 2,
        "w": camera.width,
        "h": camera.height,
    }


def write_transforms(folder: Path, split: str, cameras: list[Camera], rig: list[Camera]) -> None:
    """Poses stay in the reference's coordinates. `scale` and `offset` put what `rig` sees in Instant NGP's cube."""
    focus, reach = common_focus(rig)
    scale = 0.5 / reach if reach > 0 else 1.0
    mixed = len({camera.focal_px for camera in cameras}) > 1
    frames = [
        {
            "file_path": image_path(Path(), split, camera).as_posix(),
            "transform_matrix": camera.to_world.tolist(),
            **(_intrinsics(camera) if mixed else {}),
        }
        for camera in cameras
    ]
    # nerfstudio lets a shared focal length override each frame's own.
    shared = {key: value for key, value in _intrinsics(cameras[0]).items() if not (mixed and key.startswith("fl_"))}
    document = {
        **shared,
        **dict.fromkeys(("k1", "k2", "p1", "p2"), 0.0),
        "aabb_scale": 2,
        "scale": scale,
        "offset": (0.5 - scale * focus).tolist(),
        "frames": frames,
    }
    (folder / f"transforms_{split}.json").write_text(json.dumps(document, indent=1), encoding="utf-8")


def read_transforms(path: Path) -> list[Camera]:
    """The cameras of a file that `write_transforms` wrote."""
    document = json.loads(path.read_bytes())
    frames = [document | frame for frame in document["frames"]]
    return [
        Camera(Path(f["file_path"]).stem, np.array(f["transform_matrix"]), f["fl_x"], f["w"], f["h"]) for f in frames
    ]
