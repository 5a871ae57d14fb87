"""From estimated cameras to the reference's coordinates, and the refusal of poses that cannot carry a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...alignment.given import fit_cameras
from ...arrays import Array, lengths, transform_points
from ...errors import EvaluationError, InputError
from ...surface.model import Surface
from ...views.cameras import Camera, common_focus
from ..finishing.handover import hand_over

_NEEDED = 0.75  # share of the views that must be in one model
_SECOND_MODEL = 0.1  # share of the views from which a second model is a split, and not a few strays
_ASTRAY = 0.05  # of the cameras' spread
REMEDY = "Use more views or a higher resolution, photogrammetry with known poses, or the method hull"


@dataclass(frozen=True)
class Placed:
    cameras: list[Camera]  # in a frame where the object lies in about the unit ball
    to_reference: Array  # (4, 4) from that frame
    report: dict[str, Any]

    def result(self, folder: Path, surface: Surface, **details: Any) -> dict[str, Any]:
        """Hand over a mesh of that frame, as a worker's result."""
        cameras = [camera.moved(self.to_reference) for camera in self.cameras]
        saved = hand_over(folder, surface.transformed(self.to_reference), cameras)
        return self.report | saved | {"details": self.report["details"] | details}


def posed(name: str, rotation: Array, centre: Array, focal_px: float, width: int, height: int) -> Camera:
    """From a world-to-camera rotation with x to the right, y down and z ahead, as in COLMAP and OpenMVG."""
    to_world = np.eye(4)
    to_world[:3, :3], to_world[:3, 3] = rotation.T * [1, -1, -1], centre
    return Camera(name, to_world, focal_px, width, height)


def from_unit_ball(cameras: list[Camera]) -> Array:
    """Dense work is in float32, which a survey's coordinates would overwhelm."""
    focus, reach = common_focus(cameras)
    matrix = np.diag([reach, reach, reach, 1.0])
    matrix[:3, 3] = focus
    return matrix


def _placed(cameras: list[Camera], to_reference: Array, report: dict[str, Any]) -> Placed:
    frame = from_unit_ball(cameras)
    inverse = np.linalg.inv(frame)
    views = [camera.name for camera in cameras]
    return Placed([camera.moved(inverse) for camera in cameras], to_reference @ frame, report | {"views": views})


def known(true: list[Camera]) -> Placed:
    return _placed(true, np.eye(4), {"details": {"poses": "known", "images": len(true)}, "warnings": []})


def by_cameras(models: list[list[Camera]], true: list[Camera], seed: int) -> Placed:
    """The largest model. The true poses give it one similarity and a verdict; they correct no camera."""
    cameras = _whole_model(models, len(true))
    estimated, wanted = ({camera.name: camera.position for camera in group} for group in (cameras, true))
    try:
        matrix, record = fit_cameras(estimated, wanted, seed)
    except InputError as error:
        raise EvaluationError(f"The reconstruction cannot be placed: {error}. {REMEDY}") from None
    targets = np.array([wanted[name] for name in estimated])
    gaps = lengths(transform_points(matrix, np.array(list(estimated.values()))) - targets)
    astray = int(np.sum(gaps > _ASTRAY * np.sqrt(targets.var(axis=0).sum())))
    if astray >= _SECOND_MODEL * len(cameras):
        raise EvaluationError(
            f"Structure from Motion put {astray} of {len(cameras)} cameras far from where they stood, as happens when "
            f"the object has too little texture, or sides that look alike. {REMEDY}"
        )
    warnings = [f"{astray} of the estimated cameras are far from where they stood."] * bool(astray)
    if len(cameras) < len(true):
        warnings.append(f"Only {len(cameras)} of the {len(true)} images registered; the others were not used.")
    details = {"poses": "estimated", "images": len(true), "registered": len(cameras)}
    return _placed(cameras, matrix, {"details": details, "warnings": warnings, "placed_by": record})


def _whole_model(models: list[list[Camera]], count: int) -> list[Camera]:
    largest, *others = sorted([*models, []], key=len, reverse=True)
    names = {camera.name for camera in largest}
    second = max((sum(camera.name not in names for camera in model) for model in others), default=0)
    if second >= max(3, _SECOND_MODEL * count):
        raise EvaluationError(
            f"The model split: Structure from Motion joined {len(largest)} of the {count} images in one part and "
            f"{second} in another, with too little texture in common to link them. {REMEDY}"
        )
    if len(largest) < max(3, _NEEDED * count):
        raise EvaluationError(
            f"Only {len(largest)} of the {count} images registered: the object has too little texture for Structure "
            f"from Motion, or the views overlap too little. {REMEDY}"
        )
    return largest
