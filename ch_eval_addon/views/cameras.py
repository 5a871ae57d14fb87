"""Pinhole cameras, and the rig of them round an object."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array, farthest_first, lengths, spiral, unit
from ..settings import Settings

SENSOR_MM = 36.0  # along the longer side of the frame, as in Blender
MARGIN = 1.05
FILTER_PX = 3  # the farthest that a renderer's pixel filter may reach
SPLITS = ("train", "test")
_FRONT = np.array([0.3, -0.9, 0.3])  # Blender's front is -Y


@dataclass(frozen=True, eq=False)
class Camera:
    name: str
    to_world: Array  # (4, 4); the camera looks down its -Z with +Y up, as in Blender and NeRF
    focal_px: float
    width: int
    height: int

    @property
    def position(self) -> Array:
        return self.to_world[:3, 3]

    @property
    def axes(self) -> Array:
        """Rows that hold the world directions of right, down and ahead."""
        return (self.to_world[:3, :3] * [1, -1, -1]).T

    def moved(self, similarity: Array) -> "Camera":
        to_world = similarity @ self.to_world
        to_world[:3, :3] /= np.linalg.norm(similarity[:3, 0])
        return replace(self, to_world=to_world)

    def local(self, points: Array) -> Array:
        """(n, 3) points as x to the right, y down and z ahead of the camera."""
        return (points - self.position) @ self.axes.T

    def project(self, points: Array) -> tuple[Array, Array]:
        """(n, 2) pixel positions from the frame's top left corner, and (n,) depths."""
        local = self.local(points)
        with np.errstate(divide="ignore", invalid="ignore"):
            return local[:, :2] / local[:, 2:] * self.focal_px + [self.width / 2, self.height / 2], local[:, 2]

    def in_frame(self, points: Array) -> Array:
        pixels, depth = self.project(points)
        x, y = pixels.T
        return (depth > 0) & (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "to_world": self.to_world.tolist()}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Camera":
        return cls(**{**values, "to_world": np.array(values["to_world"], np.float64)})


Rig = dict[str, list[Camera]]
"""The cameras of each of `SPLITS`."""


def look_at(position: Array, target: Array) -> Array:
    """The upright camera matrix at `position` that faces `target`."""
    back = unit(position - target)
    right = unit(np.cross([0.0, 0.0, 1.0] if abs(back[2]) < 1 - 1e-9 else [0.0, 1.0, 0.0], back))
    matrix = np.eye(4)
    matrix[:3] = np.stack([right, np.cross(back, right), back, position], axis=1)
    return matrix


def focal_px(lens_mm: float, width: int, height: int) -> float:
    return lens_mm / SENSOR_MM * max(width, height)


def fitted_radius(reach: float, focal: float, width: int, height: int) -> float:
    """The distance from which a ball of radius `reach` is whole in the frame, with a margin."""
    return MARGIN * reach / float(np.sin(np.arctan(min(width, height) / 2 / focal)))


def reach_of(vertices: Array, centre: Array) -> float:
    return float(lengths(vertices - centre).max())


def covering_order(directions: Array) -> list[int]:
    """An order in which every prefix is spread over the sphere, from the view nearest the front."""
    return farthest_first(directions, len(directions), first=int(np.argmax(directions @ _FRONT)))


def place_rig(centre: Array, reach: float, settings: Settings) -> Rig:
    """Cameras on a spiral round a ball of radius `reach`."""
    width, height = settings.size
    focal = focal_px(settings.lens, width, height)
    radius = settings.radius or fitted_radius(reach, focal, width, height)
    lowest = 0.0 if settings.hemisphere else -1.0
    directions = spiral(settings.views, lowest)
    # Every fifth point of a spiral lies on one helix, so test views are those nearest to a spiral of their own.
    held_out = np.zeros(settings.views, bool)
    for wanted in spiral(settings.test_views, lowest):
        held_out[np.argmax(np.where(held_out, -2, directions @ wanted))] = True
    train = directions[~held_out]
    chosen = {"train": train[covering_order(train)], "test": directions[held_out]}
    return {
        split: [
            Camera(f"{split}_{number:03}", look_at(centre + radius * direction, centre), focal, width, height)
            for number, direction in enumerate(chosen[split])
        ]
        for split in SPLITS
    }


def common_focus(cameras: list[Camera]) -> tuple[Array, float]:
    """The point that the cameras look at, and the radius of the ball there that the widest view takes in."""
    positions = np.array([camera.position for camera in cameras])
    axes = np.array([camera.to_world[:3, 2] for camera in cameras])
    across = np.eye(3) - axes[:, :, None] * axes[:, None, :]
    middle = positions.mean(axis=0)
    pull = np.einsum("nij,nj->i", across, positions - middle)
    focus = middle + np.linalg.lstsq(across.sum(axis=0), pull, rcond=1e-9)[0]
    spans = [MARGIN / fitted_radius(1.0, camera.focal_px, camera.width, camera.height) for camera in cameras]
    return focus, float((lengths(positions - focus) * spans).max())
