"""Structure from Motion with COLMAP. It is told each view's focal length, and nothing of its pose."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pycolmap

from ...arrays import Array
from ...parallel import thread_map
from ...progress import Progress, counted
from ...views.cameras import Camera
from ...views.dataset import read_image
from .features import Features, detect, match
from .pairs import likely_pairs
from .placing import posed

_FEWEST_MATCHES = 15
_ON_THE_OBJECT = 0.9  # share of the sparse points that a view must put inside its own silhouette


@dataclass(frozen=True)
class Photo:
    name: str
    path: Path
    focal_px: float
    width: int
    height: int


def estimate_poses(photos: list[Photo], folder: Path, seed: int, progress: Progress) -> list[list[Camera]]:
    """The groups of views that could be joined, each in a frame of its own."""
    found = thread_map(lambda photo: detect(read_image(photo.path)), photos)
    features = list(counted(found, len(photos), "Finding features", progress))
    database = folder / "features.db"
    _write_matches(database, photos, features, seed, progress)
    options = pycolmap.IncrementalPipelineOptions(
        ba_refine_focal_length=False,
        ba_refine_extra_params=False,
        extract_colors=False,
        min_model_size=3,
        # A slab's plain back may not join a model begun on its front, while one begun on the back takes in both.
        max_model_overlap=len(photos),
        max_num_models=4,
        ba_global_frames_ratio=1.4,
        ba_global_points_ratio=1.4,
        ba_global_max_refinements=2,
        ba_local_max_refinements=1,
        random_seed=seed,
        num_threads=1,  # With more, sums are added in a different order in each run.
    )
    options.mapper.abs_pose_refine_focal_length = options.mapper.abs_pose_refine_extra_params = False
    options.mapper.abs_pose_min_num_inliers = 20
    options.mapper.abs_pose_max_error = 6.0
    options.mapper.filter_max_reproj_error = 2.0
    added = iter(counted(range(len(photos)), len(photos), "Estimating the poses", progress))
    pycolmap.set_random_seed(seed)
    models = pycolmap.incremental_mapping(
        database, folder, folder / "sparse", options, next_image_callback=lambda: next(added, None)
    )
    return [_cameras_of(model, photos) for model in models.values()]


def _write_matches(path: Path, photos: list[Photo], features: list[Features], seed: int, progress: Progress) -> None:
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
    options = pycolmap.TwoViewGeometryOptions(detect_watermark=False, min_num_inliers=_FEWEST_MATCHES)
    options.ransac.random_seed, options.ransac.max_error, options.ransac.max_num_trials = seed, 2.0, 1000

    def verified(pair: tuple[int, int]) -> Any:
        a, b = pair
        matches = match(features[a], features[b])
        if len(matches) < _FEWEST_MATCHES:
            return None
        return pycolmap.estimate_calibrated_two_view_geometry(
            lenses[a], features[a].pixels, lenses[b], features[b].pixels, matches, options
        )

    pairs = likely_pairs(features, seed)
    with pycolmap.Database.open(path) as database, pycolmap.DatabaseTransaction(database):
        for photo, lens, view in zip(photos, lenses, features, strict=True):
            database.write_camera(lens, use_camera_id=True)
            image = pycolmap.Image(name=photo.name, camera_id=lens.camera_id, image_id=lens.camera_id)
            database.write_image(image, use_image_id=True)
            database.write_keypoints(image.image_id, view.pixels.astype(np.float32))
        checked = counted(thread_map(verified, pairs), len(pairs), "Matching the views", progress)
        for (a, b), geometry in zip(pairs, checked, strict=True):
            if geometry is not None and len(geometry.inlier_matches) >= _FEWEST_MATCHES:
                database.write_two_view_geometry(a + 1, b + 1, geometry)


def _cameras_of(model: Any, photos: list[Photo]) -> list[Camera]:
    """Without those that repeated ornament has put in the wrong place, which their own silhouettes betray."""
    points = np.array([point.xyz for _, point in sorted(model.points3D.items())]).reshape(-1, 3)

    def checked(number: int) -> Camera | None:
        photo, image = photos[number - 1], model.images[number]
        rotation = image.cam_from_world().matrix()[:, :3]
        camera = posed(photo.name, rotation, image.projection_center(), photo.focal_px, photo.width, photo.height)
        return camera if _on_the_object(camera, points, read_image(photo.path)[..., 3]) else None

    return list(filter(None, map(checked, sorted(model.reg_image_ids()))))


def _on_the_object(camera: Camera, points: Array, alpha: Array) -> bool:
    columns, rows = camera.project(points[camera.in_frame(points)])[0].astype(int).T
    return len(rows) > 0 and bool(np.mean(alpha[rows, columns] > 0) >= _ON_THE_OBJECT)
