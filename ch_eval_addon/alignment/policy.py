"""Which fit a candidate gets, and what is said about it. A fit must never hide a real error."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array, transform_points
from ..errors import InputError
from ..results import Alignment, Status
from ..settings import Settings
from ..surface.formats.gltf import Y_UP_TO_Z_UP
from ..surface.model import Surface
from .fit import Fitter
from .given import Centres, fit_cameras, read_centres, read_matrix
from .refine import gaps
from .shape import Shape
from .similarity import degrees_of, nudge, scale_of, separation

IN_PLACE = 0.05  # of the reference's diagonal: a model that the best fit moves less than this is scored as placed
_CAMERA_RESIDUAL = 0.05  # of the cameras' spread


def _record(status: Status, method: str, matrix: Array, *, scaled: bool = False, **more: Any) -> Alignment:
    return Alignment(status, method, matrix.tolist(), scale_of(matrix), scaled, **more)


def unmoved(method: str) -> Alignment:
    """For "camera_frame", a method that works in the cameras' coordinates, and for "none"."""
    return _record("off" if method == "none" else "in_place", method, np.eye(4))


def placed_by_method(cameras: dict[str, Any]) -> Alignment:
    """For a method that has already moved its mesh by `fit_cameras`, whose record this is."""
    return _record("ok", "cameras", np.eye(4), scaled=True, cameras=cameras)


class Aligner:
    def __init__(self, reference: Shape, candidate: Shape, settings: Settings) -> None:
        self._reference, self._candidate, self._settings = reference, candidate, settings
        self._fitter = Fitter(reference, candidate)
        self._conversion = _conversion(reference.index.surface, candidate.index.surface)
        self._placed = self._pose(self._conversion)

    def _pose(self, matrix: Array) -> Array:
        return self._reference.from_world @ matrix @ self._candidate.to_world

    def _matrix(self, pose: Array) -> Array:
        return self._reference.to_world @ pose @ self._candidate.from_world

    def align(self, known_cameras: Centres, *, generated: bool, y_up: bool) -> Alignment:
        """`y_up` says that the candidate was turned upright when it was read."""
        settings, start = self._settings, self._conversion
        if settings.matrix:
            start = read_matrix(Path(settings.matrix))
            if settings.align != "refine":
                return self._judged(
                    self._pose(start), "matrix", scaled=abs(scale_of(start) - 1) > 1e-5, must_hold=False
                )
        elif settings.cameras:
            by_cameras = self._by_cameras(known_cameras, y_up)
            if settings.align != "refine" or by_cameras.status == "failed":
                return by_cameras
            start = np.array(by_cameras.matrix)
        if settings.align == "refine":
            return self._judged(self._fitter.nearby(self._pose(start)), "refine", scaled=True)

        offered = self._fit_as_placed
        found = self._fitter.find(offered)
        if offered is not None and not generated and self._fitter.is_fragment(offered, found.pose):
            pose, rivals, stays = offered, [], True
        else:
            pose, rivals = found.pose, found.rivals
            stays = self._movement(pose) < IN_PLACE and self._fitter.holds(pose)
        if stays and settings.align == "auto" and not generated:
            return self._as_placed(pose, rivals)
        if settings.align == "rigid":
            pose = self._fitter.polish(self._at_own_size(pose), scaled=False)
            rivals = list(map(self._at_own_size, rivals))
        method = "rigid" if settings.align == "rigid" else "similarity"
        return self._with_rivals(
            self._judged(pose, method, scaled=method != "rigid", must_hold=not stays), pose, rivals
        )

    def _movement(self, pose: Array) -> float:
        """How far a fit moves the candidate from where it is, root mean square, in diagonals of the reference."""
        moved = separation(pose, self._placed, self._candidate.coarse.points) * self._reference.radius
        return moved / self._reference.index.surface.diagonal

    @cached_property
    def _fit_as_placed(self) -> Array | None:
        """The fit that starts where the candidate is, if it stays there."""
        bounds = transform_points(self._conversion, self._candidate.index.surface.bounds)
        if frames_differ(self._reference.index.surface.bounds, bounds, ratio=1000):
            return None
        pose = self._fitter.nearby(self._placed)
        if abs(np.log(scale_of(pose) / scale_of(self._placed))) > 0.25 and self._movement(pose) < IN_PLACE:
            # Only a small piece can change this much and hardly move: it has shrunk to hide its own relief.
            pose = self._fitter.nearby(self._placed, scaled=False)
        return pose if self._movement(pose) < IN_PLACE else None

    def _at_own_size(self, pose: Array) -> Array:
        return nudge(np.array([0, 0, 0, 0, 0, 0, np.log(scale_of(self._placed) / scale_of(pose))]), pose[:3, 3]) @ pose

    def _as_placed(self, pose: Array, rivals: list[Array]) -> Alignment:
        matrix, centre = self._matrix(pose), self._candidate.index.surface.centre
        offset = transform_points(self._conversion - matrix, centre[None])[0]
        fitted = {
            "matrix": matrix.tolist(),
            "scale": scale_of(matrix),
            "size_error": scale_of(self._conversion) / scale_of(matrix) - 1,
            "offset": offset.tolist(),
            "offset_length": float(np.linalg.norm(offset)),
            "rotation_degrees": degrees_of(matrix),
        }
        message = "Other poses fit about as well as the one that it has, so a wrong turn would not show." * bool(rivals)
        placed = _record("in_place", "as_placed", self._conversion, overlap=self._overlap(pose), fitted=fitted)
        return replace(placed, message=message, rivals=self._listed(rivals, pose))

    def _overlap(self, pose: Array) -> dict[str, float]:
        shares = self._fitter.overlaps(pose) if 1 / 3 < scale_of(pose) < 3 else self._fitter.coverage(pose)
        return dict(zip(("candidate", "reference"), shares, strict=True))

    def _judged(self, pose: Array, method: str, *, scaled: bool, must_hold: bool = True) -> Alignment:
        overlap = self._overlap(pose)
        own, other = overlap.values()
        failed = must_hold and not self._fitter.holds(pose)
        message = (
            f"The alignment failed: at best {own:.0%} of the candidate and {other:.0%} of the reference lie on each "
            "other. Check that they are the same object, or place the candidate yourself and choose the alignment "
            "refine or none."
        )
        return _record(
            "failed" if failed else "ok",
            method,
            self._matrix(pose),
            scaled=scaled,
            message=message if failed else "",
            residual=float(np.median(gaps(self._candidate, self._reference, pose))) * self._reference.radius,
            overlap=overlap,
        )

    def _listed(self, rivals: list[Array], pose: Array) -> list[dict[str, Any]]:
        return [
            {
                "matrix": self._matrix(rival).tolist(),
                "rotation_degrees": degrees_of(rival @ np.linalg.inv(pose)),
                "distance": separation(rival, pose, self._candidate.coarse.points) * self._reference.radius,
            }
            for rival in rivals
        ]

    def _with_rivals(self, alignment: Alignment, pose: Array, rivals: list[Array]) -> Alignment:
        if alignment.status == "failed" or not rivals:
            return alignment
        listed = self._listed(rivals, pose)
        turns = ", ".join(f"{rival['rotation_degrees']:.0f}" for rival in listed)
        message = (
            f"The alignment is ambiguous: poses that are turned by {turns} degrees from this one, or shifted, fit "
            "about as well. The scores may belong to the wrong one."
        )
        return replace(alignment, status="ambiguous", message=message, rivals=listed)

    def _by_cameras(self, known: Centres, y_up: bool) -> Alignment:
        path, other = Path(self._settings.cameras), self._settings.reference_cameras
        estimated, true = read_centres(path), read_centres(Path(other)) if other else known
        try:
            matrix, record = fit_cameras(estimated, true, self._settings.seed)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        # Some programs turn a mesh to glTF's Y-up when they export it, and some write their own axes unchanged.
        readings = [matrix, matrix @ Y_UP_TO_Z_UP.T] if y_up else [matrix]
        pose = max(map(self._pose, readings), key=lambda pose: sum(self._fitter.coverage(pose)))
        # Photographs take in the ground too, or only one side, so it is enough that either shape lies on the other.
        doubtful = max(self._fitter.coverage(pose)) < 0.5
        alignment = replace(self._judged(pose, "cameras", scaled=True, must_hold=doubtful), cameras=record)
        if record["relative_residual"] > _CAMERA_RESIDUAL:
            message = f"The alignment failed: the cameras miss by {record['relative_residual']:.0%} of their spread."
            return replace(alignment, status="failed", message=message)
        return alignment


def _conversion(reference: Surface, candidate: Surface) -> Array:
    """From the candidate's stated unit to the reference's, unless their sizes belie it, as many glTF files' do."""
    if not (reference.metres_per_unit and candidate.metres_per_unit):
        return np.eye(4)
    stated, sizes = candidate.metres_per_unit / reference.metres_per_unit, reference.diagonal / candidate.diagonal
    return np.diag([*[min(1.0, stated, key=lambda factor: abs(np.log(factor / sizes)))] * 3, 1.0])


def frames_differ(first: Array, second: Array, ratio: float = 2.4) -> bool:
    """Whether two (2, 3) boxes lie apart, or differ in size as if by their units."""
    sizes = np.linalg.norm([first[1] - first[0], second[1] - second[0]], axis=1)
    gap = np.linalg.norm(np.maximum(np.maximum(first[0] - second[1], second[0] - first[1]), 0))
    return bool(gap > 0.1 * sizes.max() or sizes.max() > ratio * sizes.min())
