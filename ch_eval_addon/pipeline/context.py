"""What the stages of one job share."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from ..progress import Progress
from ..request import Request
from ..settings import DEFAULT_TOLERANCE, Settings
from ..store import Store, key_of
from ..units import Length, unit_name
from ..views.cameras import SPLITS, Camera, Rig, place_rig, reach_of
from .cropping import Crop
from .models import Model, load_reference
from .reference import Prepared

# Part of every key. Raise it when a change alters any image, pose or score, so that no old work is reused.
DEFINITIONS = 2


def _rig_from(cameras: dict[str, list[dict[str, Any]]]) -> Rig:
    return {split: list(map(Camera.from_json, cameras[split])) for split in SPLITS}


class Context:
    store: Store
    rig: Rig
    kept: dict[str, Any]  # what is known of the training views of this reference that the folder already holds
    weights: Any  # tells one set of LPIPS weights from another

    def __init__(
        self, request: Request, settings: Settings, progress: Progress, reference: Model | None = None
    ) -> None:
        """`reference` is the request's, if the caller has read it already."""
        self.request, self.settings, self.progress = request, settings, progress
        self.warnings = list(request.notes)
        self.seconds: dict[str, float] = {}
        self._clock = time.perf_counter()
        self.reference = reference or load_reference(request.reference, settings)
        self.crop = Crop(request, settings, self.reference) if settings.crop and request.score else None
        self.whole = Prepared(self.reference, settings.seed)
        self.part = self.whole  # what is compared
        if self.crop:
            self.part = Prepared(self.crop.part, settings.seed, f" within the crop {settings.crop!r}")

    def cropped(self, model: Model) -> Model:
        return self.crop.of(model) if self.crop else model

    def finished(self, stage: str) -> None:
        """Book the time since the last call to `stage`."""
        now = time.perf_counter()
        self.seconds[stage] = round(self.seconds.get(stage, 0) + now - self._clock, 3)
        self._clock = now

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def key(self, *inputs: Any) -> str:
        return key_of(DEFINITIONS, self.reference.surface.fingerprint, *inputs)

    def length(self, text: str) -> float:
        surface = self.part.surface
        return Length.parse(text).resolve(diagonal=surface.diagonal, metres_per_unit=surface.metres_per_unit)

    @property
    def tolerance(self) -> float:
        return self.length(self.settings.tolerance or DEFAULT_TOLERANCE)

    @property
    def cameras(self) -> list[Camera]:
        return [camera for split in SPLITS for camera in self.rig[split]]

    def open(self, store: Store) -> None:
        """Settle on the cameras, which may be those of the views already in the folder."""
        self.store, surface = store, self.reference.surface
        for entry in store.entries:
            if store.facts(entry).get("reference", surface.fingerprint) != surface.fingerprint:
                store.drop(entry)
        earlier = store.facts("views/train")
        earlier = self.kept = earlier if earlier.get("reference") == surface.fingerprint else {}
        if self.request.rig:
            self.rig = _rig_from(self.request.rig)
            return
        if earlier and not self.request.train:
            # A model made from those training views has to be tested on the views that were held back from them.
            given = {
                name: getattr(self.settings, name) for name in earlier["settings"] if name in self.request.settings
            }
            if given.items() <= earlier["settings"].items():
                self.settings = replace(self.settings, **earlier["settings"])
                self.rig = _rig_from(earlier["cameras"])
                return
            self.warn("The folder's training views have other camera settings, so a test view may repeat one.")
        self.rig = place_rig(surface.centre, reach_of(surface.vertices, surface.centre), self.settings)

    def describe_reference(self) -> dict[str, Any]:
        surface, points = self.part.surface, self.part.points
        origin = "scene" if self.reference.source.objects else "format"
        return self.reference.describe() | {
            "name": self.reference.name,
            "units": unit_name(surface.metres_per_unit),
            "metres_per_unit": surface.metres_per_unit,
            "units_from": "user" if self.settings.units != "auto" else origin if surface.metres_per_unit else None,
            "bounds": surface.bounds.tolist(),
            "diagonal": surface.diagonal,
            "area": None if points else self.part.index.area,
            "spacing": points and points.spacing,
            "crop": self.crop and self.crop.left_out,
            "accuracy": self.length(self.settings.accuracy) if self.settings.accuracy else None,
        }

    def describe_rig(self) -> dict[str, Any]:
        cameras = self.cameras
        radii = np.linalg.norm([camera.position - self.reference.surface.centre for camera in cameras], axis=1)
        return {
            **{split: len(self.rig[split]) for split in SPLITS},
            "placed_by": "user" if self.request.rig else "spiral",
            "radius": float(np.median(radii)),
            "focal_px": cameras[0].focal_px,
        }
