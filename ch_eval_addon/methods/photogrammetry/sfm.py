"""Structure from Motion with COLMAP. It is told each view's focal length, and nothing of its pose."""

from pathlib import Path
from typing import Any

import numpy as np
import pycolmap

from ...arrays import Array
from ...parallel import thread_map
from ...progress import Progress, counted
from ...views.cameras import Camera
from ...views.dataset import read_image
from .features import Features, detect
from .outlines import disagreement, outline
from .verifying import Photo, write_matches

_ENOUGH = 0.9  # share of the views in one model, at which a second attempt is not worth its cost
_FEW, _MANY = 20, 200  # Fewer views are too far apart for the first attempt, and more are too close to need the second.
_ON_THE_OBJECT = 0.9  # share of the sparse points that a view must put inside its own silhouette
_APART = 0.02  # of the object, between a view's outline and those of most others
_JUDGES = 30


def estimate_poses(photos: list[Photo], folder: Path, seed: int, progress: Progress) -> list[list[Camera]]:
    """The groups of views that could be joined, each in a frame of its own."""
    first = _attempt(photos, folder, seed, progress, wide=False) if len(photos) >= _FEW else []
    if _largest(first) >= _ENOUGH * len(photos) or len(photos) > _MANY:
        return first
    return max(first, _attempt(photos, folder, seed, progress, wide=True), key=_largest)


def _largest(models: list[list[Camera]]) -> int:
    return max(map(len, models), default=0)


def _attempt(photos: list[Photo], folder: Path, seed: int, progress: Progress, *, wide: bool) -> list[list[Camera]]:
    """`wide` is for views far apart: slanted features, and the mapper that needs no spot to be in three of them."""

    def examine(photo: Photo) -> tuple[Features, Array]:
        rgba = read_image(photo.path)
        return detect(rgba, slanted=wide), outline(rgba[..., 3])

    step = "Finding slanted features" if wide else "Finding features"
    features, outlines = map(list, zip(*counted(thread_map(examine, photos), len(photos), step, progress), strict=True))
    database = folder / ("wide.db" if wide else "features.db")
    write_matches(database, photos, features, outlines, seed, progress)
    pycolmap.set_random_seed(seed)
    models = (_map_at_once if wide else _map_in_turn)(database, len(photos), seed, progress)
    return [_cameras_of(model, photos, outlines) for model in models.values()]


def _map_in_turn(database: Path, count: int, seed: int, progress: Progress) -> Any:
    options = pycolmap.IncrementalPipelineOptions(
        ba_refine_focal_length=False,
        ba_refine_extra_params=False,
        extract_colors=False,
        min_model_size=3,
        # A slab's plain back may not join a model begun on its front, while one begun on the back takes in both.
        max_model_overlap=count,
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
    added = iter(counted(range(count), count, "Estimating the poses", progress))
    return pycolmap.incremental_mapping(
        database, database.parent, database.with_suffix(""), options, next_image_callback=lambda: next(added, None)
    )


def _map_at_once(database: Path, count: int, seed: int, progress: Progress) -> Any:
    progress("Estimating the poses", 0.0)
    options = pycolmap.GlobalPipelineOptions(random_seed=seed, num_threads=1)
    mapper = options.mapper
    mapper.bundle_adjustment.refine_focal_length = mapper.bundle_adjustment.refine_extra_params = False
    mapper.track_min_num_views_per_track = mapper.global_positioning.min_num_view_per_track = 2
    mapper.bundle_adjustment.min_track_length = 2
    mapper.retriangulation.ignore_two_view_tracks = mapper.global_positioning.use_gpu = False
    mapper.keep_max_num_tracks = 200 * count
    return pycolmap.global_mapping(database, database.parent, database.with_suffix(""), options)


def _cameras_of(model: Any, photos: list[Photo], outlines: list[Array]) -> list[Camera]:
    """Without those that are in the wrong place, which their own silhouettes betray."""
    points = np.array([point.xyz for _, point in sorted(model.points3D.items())]).reshape(-1, 3)
    numbers = sorted(model.reg_image_ids())
    views = [(photos[n - 1].camera(model.images[n].cam_from_world().matrix()), outlines[n - 1]) for n in numbers]

    def is_sound(index: int) -> bool:
        view = views[index]
        gaps = np.array([disagreement(view, other) for other in views[:_JUDGES] if other is not view])
        if np.sum(gaps[np.isfinite(gaps)] > _APART) > np.sum(gaps <= _APART):
            return False
        columns, rows = view[0].project(points[view[0].in_frame(points)])[0].astype(int).T
        alpha = read_image(photos[numbers[index] - 1].path)[..., 3]
        return len(rows) > 0 and bool(np.mean(alpha[rows, columns] > 0) >= _ON_THE_OBJECT)

    return [view[0] for view, sound in zip(views, thread_map(is_sound, range(len(views))), strict=True) if sound]
