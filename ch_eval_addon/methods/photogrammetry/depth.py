"""A depth map for each view, from coarse to fine. Views and maps wait on disk, so memory does not grow with them."""

import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...arrays import Array, dot_rows, unit
from ...parallel import thread_map
from ...progress import Progress, counted
from ...surface.model import Surface
from ...views.cameras import Camera
from ...views.dataset import read_image
from ...views.unlit import depth_map
from . import patchmatch

_PARTNERS = 6
_BEST_ANGLE = np.radians(18)  # Less gives weak depths, and more changes a patch's looks.
_FINEST, _COARSEST = 1400, 160  # pixels across the object
_BORDER = 6  # pixels round a picture, which patches may reach into
_MATCHED = 0.35  # the highest cost of a plane that is kept


@dataclass(frozen=True)
class Picture:
    """The part of a view that shows the object, at one size."""

    grey: Array  # float32
    solid: Array  # bool
    lens: Array  # focal length and principal point, in array indices


@dataclass(frozen=True)
class DepthMap:
    lens: Array  # as in a picture, for the grid of nodes
    planes: Array  # (rows, columns, 3) as `patchmatch` describes them; zero where nothing matched
    covered: int  # nodes on the object

    def points(self) -> tuple[Array, Array]:
        """Positions and normals in the view's frame."""
        rows, columns = np.nonzero(self.planes.any(axis=2))
        planes = self.planes[rows, columns].astype(np.float64)
        rays = _rays(self.lens, columns, rows)
        return rays / dot_rows(rays, planes)[:, None], -unit(planes)

    def planes_at(self, local: Array) -> Array:
        """The plane that this view found in the direction of each point of its frame, or zero."""
        with np.errstate(divide="ignore", invalid="ignore"):
            nodes = np.nan_to_num(local[:, :2] / local[:, 2:]) * self.lens[0] + self.lens[1:] + 0.5
        # The map's rim is empty, so whatever lies outside it can be sent there.
        columns, rows = np.clip(nodes, 0, np.array(self.planes.shape[1::-1]) - 1).astype(np.intp).T
        return self.planes[rows, columns]


def _rays(lens: Array, columns: Array, rows: Array) -> Array:
    return np.stack([(columns - lens[1]) / lens[0], (rows - lens[2]) / lens[0], np.ones(rows.shape)], axis=-1)


def partners_of(index: int, cameras: list[Camera]) -> list[int]:
    """Views at a good angle from this one about the origin, and not all on one side of it."""
    directions = unit(np.array([camera.position for camera in cameras]))
    angles = np.arccos(np.clip(directions @ directions[index], -1, 1))
    faults = np.abs(np.log(np.maximum(angles, 1e-3) / _BEST_ANGLE))
    faults[(angles > np.radians(75)) | (np.arange(len(cameras)) == index)] = np.inf
    chosen: list[int] = []
    while len(chosen) < _PARTNERS and np.isfinite(faults.min()):
        chosen.append(int(faults.argmin()))
        faults += directions @ directions[chosen[-1]] > np.cos(0.7 * _BEST_ANGLE)
        faults[chosen[-1]] = np.inf
    return chosen


class Stereo:
    """The depth maps of views whose object lies in about the unit ball."""

    def __init__(self, views: list[tuple[Camera, Path]], folder: Path) -> None:
        self.cameras = [camera for camera, _ in views]
        self._paths, self._folder = [path for _, path in views], folder

    def depths(self, index: int) -> DepthMap:
        return self._load(f"depths{index}")

    def _load(self, name: str) -> Any:
        return pickle.loads((self._folder / name).read_bytes())

    def _save(self, name: str, value: Any) -> None:
        (self._folder / name).write_bytes(pickle.dumps(value))

    def run(self, hull: Surface, seed: int, progress: Progress) -> float:
        """Make the maps, searching behind the visual hull. Gives the distance between their nodes on the object."""
        count = len(self.cameras)
        focal = float(np.median([camera.focal_px / np.linalg.norm(camera.position) for camera in self.cameras]))
        frame = max(self.cameras[0].width, self.cameras[0].height)
        across = min(focal * float(np.ptp(hull.bounds, axis=0).max()), frame)
        finest = min(1.0, _FINEST / across)
        levels = 1 + max(0, int(np.log2(across * finest / _COARSEST)))
        scales = [finest / 2**level for level in reversed(range(levels))]
        stride = 2 if across < 600 else 3

        def prepare(index: int) -> None:
            self._save(f"pictures{index}", _pictures(self.cameras[index], read_image(self._paths[index]), scales))

        def solve(index: int) -> None:
            self._save(f"depths{index}", self._solve(index, hull, stride, seed))

        list(counted(thread_map(prepare, range(count)), count, "Preparing the views", progress))
        list(counted(thread_map(solve, range(count)), count, "Estimating depths", progress))
        return stride / (focal * finest)

    def _solve(self, index: int, hull: Surface, stride: int, seed: int) -> DepthMap:
        camera, partners = self.cameras[index], partners_of(index, self.cameras)
        own, *others = (self._load(f"pictures{view}") for view in (index, *partners))
        shrink = min(1.0, 640 / max(camera.width, camera.height))
        small = replace(
            camera,
            focal_px=camera.focal_px * shrink,
            width=round(camera.width * shrink),
            height=round(camera.height * shrink),
        )
        front = cv2.erode(np.minimum(depth_map(hull, small), 1e9), np.ones((3, 3), np.uint8))
        behind = camera.local(hull.vertices)[:, 2]
        nearest, farthest = max(behind.min(), 0.02 * behind.max()), behind.max()
        coarser: tuple[Array, Array, Array] | None = None
        for level, picture in enumerate(own):
            lens, active = picture.lens / stride, picture.solid[::stride, ::stride]
            rays = _rays(lens, *np.indices(active.shape)[::-1])
            start = _sampled(front, np.array([small.focal_px, small.width / 2 - 0.5, small.height / 2 - 0.5]), rays)
            start = np.where((start > nearest) & (start < farthest), start, nearest)
            limits = np.stack([start - 0.02 * (farthest - nearest), np.where(active, farthest, -np.inf)], axis=-1)
            if coarser is None:
                planes = (rays / (dot_rows(rays, rays) * start)[..., None]).astype(np.float32)
                costs = np.full(active.shape, patchmatch.WORST, np.float32)
            else:
                planes, costs = (_sampled(values, coarser[0], rays) for values in coarser[1:])
            costs[~active] = patchmatch.WORST
            if len(partners) >= 2:
                pictures = [other[level] for other in others]
                warps = [_warp(camera, self.cameras[v], p.lens) for v, p in zip(partners, pictures, strict=True)]
                passes, searches = (4, 3) if level == 0 else (2, 1 if level < len(own) - 1 else 0)
                patchmatch.sweep(
                    picture.grey, picture.solid, picture.lens, stride, _stacked(pictures), np.array(warps), limits,
                    planes, costs, passes, searches, 4.0 if level == 0 else 2.0, (seed + 7919 * index) % 2**31,
                )  # fmt: skip
            coarser = lens, planes, costs
        return DepthMap(lens, planes * (costs < _MATCHED)[..., None], int(active.sum()))


def _sampled(values: Array, lens: Array, rays: Array) -> Array:
    columns, rows = (
        np.clip(np.rint(rays[..., axis] * lens[0] + lens[1 + axis]), 0, values.shape[1 - axis] - 1).astype(np.intp)
        for axis in (0, 1)
    )
    return values[rows, columns]


def _pictures(camera: Camera, rgba: Array, scales: list[float]) -> list[Picture]:
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(rgba[..., 3]))
    part = rgba[top : top + max(height, 1), left : left + max(width, 1)].astype(np.float32)
    alpha = part[..., 3] / 255
    # Weighted by coverage, so that the backdrop does not bleed into the outline as the picture shrinks.
    both = np.dstack([cv2.cvtColor(part, cv2.COLOR_RGBA2GRAY) * alpha, alpha])
    pictures = []
    for scale in scales:
        margin = int(np.ceil(_BORDER / scale)) + 4
        padded = cv2.copyMakeBorder(both, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
        sharp = cv2.resize(padded, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        soft = cv2.GaussianBlur(sharp, (0, 0), 0.7)  # A patch reads every other pixel.
        centre = (np.array([camera.width / 2 - left, camera.height / 2 - top]) + margin) * scale - 0.5
        grey = soft[..., 0] / np.maximum(soft[..., 1], 1e-3)
        pictures.append(Picture(grey, sharp[..., 1] > 0.5, np.array([camera.focal_px * scale, *centre])))
    return pictures


def _stacked(pictures: list[Picture]) -> Array:
    stack = np.zeros((len(pictures), *np.max([picture.grey.shape for picture in pictures], axis=0)), np.float32)
    for layer, picture in zip(stack, pictures, strict=True):
        layer[: picture.grey.shape[0], : picture.grey.shape[1]] = picture.grey
    return stack


def _warp(camera: Camera, other: Camera, lens: Array) -> Array:
    matrix = np.array([[lens[0], 0, lens[1]], [0, lens[0], lens[2]], [0, 0, 1]])
    return matrix @ np.column_stack([other.axes @ camera.axes.T, other.local(camera.position[None])[0]])
