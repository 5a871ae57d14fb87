"""The database that COLMAP's mappers read: for each likely pair of views, the matches that one pose explains."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pycolmap

from ...arrays import Array
from ...parallel import thread_map
from ...progress import Progress, counted
from ...views.cameras import Camera
from .features import Features, match
from .outlines import disagreement
from .pairs import likely_pairs
from .placing import posed

_FEWEST = 15  # matches
_APART = 0.06  # Of the object. The pose of two views alone is rough.


@dataclass(frozen=True)
class Photo:
    name: str
    path: Path
    focal_px: float
    width: int
    height: int

    def camera(self, from_world: Array) -> Camera:
        """At one of COLMAP's (3, 4) poses."""
        rotation = from_world[:, :3]
        return posed(self.name, rotation, -from_world[:, 3] @ rotation, self.focal_px, self.width, self.height)


def write_matches(
    path: Path, photos: list[Photo], features: list[Features], outlines: list[Array], seed: int, progress: Progress
) -> None:
    lenses = [
        pycolmap.Camera(
            model="SIMPLE_PINHOLE",
            width=photo.width,
            height=photo.height,
            params=[photo.focal_px, photo.width / 2, photo.height / 2],
            has_prior_focal_length=True,
            camera_id=number,
        )
        for number, photo in enumerate(photos, start=1)
    ]
    options = pycolmap.RANSACOptions(
        max_error=2.0, confidence=0.999, min_num_trials=50, max_num_trials=1000, random_seed=seed
    )

    def verified(pair: tuple[int, int]) -> Any:
        a, b = pair
        matches = match(features[a], features[b])
        for _ in range(2):  # Repeated ornament can outvote the true pose, which then comes second.
            if len(matches) < _FEWEST:
                break
            here, there = features[a].pixels[matches[:, 0]], features[b].pixels[matches[:, 1]]
            found = pycolmap.estimate_relative_pose(lenses[a], here, lenses[b], there, options)
            if not found or found["num_inliers"] < _FEWEST:
                break
            pose, inliers = found["cam2_from_cam1"], found["inlier_mask"]
            cameras = photos[a].camera(np.eye(3, 4)), photos[b].camera(pose.matrix())
            if not disagreement(*zip(cameras, (outlines[a], outlines[b]), strict=True)) > _APART:
                return pycolmap.TwoViewGeometry(
                    config=pycolmap.TwoViewGeometryConfiguration.CALIBRATED,
                    cam2_from_cam1=pose,
                    E=pycolmap.essential_matrix_from_pose(pose),
                    inlier_matches=matches[inliers],
                )
            matches = matches[~inliers]
        return None

    pairs = likely_pairs(features, seed)
    with pycolmap.Database.open(path) as database, pycolmap.DatabaseTransaction(database):
        for photo, lens, view in zip(photos, lenses, features, strict=True):
            database.write_camera(lens, use_camera_id=True)
            image = pycolmap.Image(name=photo.name, camera_id=lens.camera_id, image_id=lens.camera_id)
            database.write_image(image, use_image_id=True)
            database.write_keypoints(image.image_id, view.pixels.astype(np.float32))
        checked = counted(thread_map(verified, pairs), len(pairs), "Matching the views", progress)
        for (a, b), geometry in zip(pairs, checked, strict=True):
            if geometry is not None:
                database.write_two_view_geometry(a + 1, b + 1, geometry)
