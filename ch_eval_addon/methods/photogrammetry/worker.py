"""Photogrammetry's process: views in, a dense bare mesh out."""

from pathlib import Path
from typing import Any

from ...jobs import serve
from ...progress import Progress
from ...views.dataset import image_path, read_transforms
from ..hull.carve import hull_of
from . import placing
from .depth import Stereo
from .fusion import completed, fuse
from .poisson import mesh_through, within
from .sfm import estimate_poses
from .verifying import Photo

_HULL_VIEWS, _HULL_CELLS = 100, 256


def work(request: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    true, seed = read_transforms(folder / "transforms_train.json"), request["seed"]
    if request["poses"] == "known":
        placed = placing.known(true)
    else:
        photos = [Photo(c.name, image_path(folder, "train", c), c.focal_px, c.width, c.height) for c in true]
        placed = placing.by_cameras(estimate_poses(photos, folder, seed, progress), true, seed)
    views = [(camera, image_path(folder, "train", camera)) for camera in placed.cameras]
    hull, stereo = hull_of(views[:_HULL_VIEWS], _HULL_CELLS, progress), Stereo(views, folder)
    cloud, matched = fuse(stereo, stereo.run(hull, seed, progress), progress)
    progress("Meshing the points", 0.0)
    surface = mesh_through(completed(cloud, hull, stereo, seed), placed.cameras, folder)
    surface = within(surface, hull, 0.3 * cloud.spacing)
    return placed.result(folder, surface, points=len(cloud.points), pixels_matched=round(matched, 3))


if __name__ == "__main__":
    serve(work)
