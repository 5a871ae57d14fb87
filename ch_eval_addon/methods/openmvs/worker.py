"""The process that runs OpenMVG and OpenMVS, and meshes their cloud as `photogrammetry` does its own."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import dot_rows, lengths, transform_points, unit
from ...errors import EvaluationError
from ...jobs import serve
from ...parallel import thread_count, thread_map
from ...progress import Progress, counted
from ...views.cameras import Camera
from ...views.dataset import image_path, read_image, read_transforms
from ..photogrammetry import placing
from ..photogrammetry.features import Features, detect
from ..photogrammetry.fusion import Cells, Cloud, require_matches
from ..photogrammetry.pairs import likely_pairs
from ..photogrammetry.poisson import mesh_through
from . import files

_SPACING = 3  # pixels between the points that are meshed
_SMALL = 2000  # pixels of a frame, up to which SIFT must double it to find enough features
_NO_POSES = (
    f"the object has too little texture for Structure from Motion, or the views overlap too little. {placing.REMEDY}"
)


@dataclass(frozen=True)
class _Programs:
    paths: dict[str, str]
    folder: Path
    progress: Progress

    def run(self, name: str, *arguments: object, cause: str = "") -> None:
        """`cause` is what an orderly failure of this program usually means."""
        self.progress(f"Running {name}", 0.0)
        command = [self.paths[name], *map(str, arguments)]
        print(*command, flush=True)
        try:
            code = subprocess.run(command, cwd=self.folder, stdin=subprocess.DEVNULL, check=False).returncode
        except OSError as error:
            raise EvaluationError(f"{name} could not be started: {error.strerror}") from None
        if code:
            raise EvaluationError(
                f"{name} ended with code {code}" + f"; most likely {cause}" * bool(cause and code == 1)
            )


def _estimate_poses(programs: _Programs, views: list[Camera], seed: int) -> list[Camera]:
    folder, lens = programs.folder, (views[0].focal_px, views[0].width, views[0].height)
    for name in ("images", "matches", "sfm"):
        (folder / name).mkdir()

    def prepare(view: Camera) -> Features:
        rgba = read_image(image_path(folder, "train", view))
        files.write_photo(folder / "images", view.name, rgba)
        return detect(rgba)

    features = list(counted(thread_map(prepare, views), len(views), "Preparing the views", programs.progress))
    scene, pairs = Path("matches", "sfm_data.json"), Path("matches", "pairs.txt")
    putative, verified = (Path("matches", f"matches.{kind}.bin") for kind in ("putative", "e"))
    # Both programs count from the centre of the first pixel.
    matrix = "{0};0;{1};0;{0};{2};0;0;1".format(lens[0], *((side - 1) / 2 for side in lens[1:]))
    programs.run("SfMInit_ImageListing", "-i", folder / "images", "-o", "matches", "-k", matrix, "-c", 1, "-g", 1)
    # OpenMVG would match every pair: a quarter of a million for 700 views.
    numbers = files.view_numbers(folder / scene)
    lines = [f"{numbers[views[a].name]} {numbers[views[b].name]}\n" for a, b in likely_pairs(features, seed)]
    if not lines:
        raise EvaluationError(f"The views have next to no features: {_NO_POSES}")
    (folder / pairs).write_text("".join(lines), encoding="ascii")
    preset = "ULTRA" if max(lens[1:]) <= _SMALL else "HIGH"
    programs.run("ComputeFeatures", "-i", scene, "-o", "matches", "-m", "SIFT", "-p", preset, "-n", thread_count())
    programs.run("ComputeMatches", "-i", scene, "-p", pairs, "-o", putative, cause=_NO_POSES)
    # The essential matrix: the default lets through wrong matches, of which one can ruin the first pair's pose.
    programs.run("GeometricFilter", "-i", scene, "-m", putative, "-g", "e", "-o", verified, cause=_NO_POSES)
    mapping = "-M", verified.name, "-o", "sfm", "-s", "INCREMENTAL", "-f", "NONE"
    programs.run("SfM", "-i", scene, "-m", "matches", *mapping, cause=_NO_POSES)
    programs.run("ConvertSfM_DataFormat", "-i", "sfm/sfm_data.bin", "-o", "sfm/cameras.json", "-V", "-I", "-E")
    return files.read_cameras(folder / "sfm" / "cameras.json", *lens)


def _dense_cloud(programs: _Programs, cameras: list[Camera]) -> Cloud:
    """In the frame of `placing.from_unit_ball(cameras)`."""
    programs.run("openMVG2openMVS", "-i", "sfm/sfm_data.bin", "-o", "scene.mvs", "-d", "undistorted")
    # Tower mode and the region of interest assume an upright scene on the ground, and would add or cut points.
    whole = "--tower-mode", 0, "--estimate-roi", 0, "--crop-to-roi", 0
    sizes = "--resolution-level", 1, "--number-views", 5, "--max-threads", thread_count(), "--process-priority", 0
    # By default a view whose sparse points are few, or fill little of the frame, silently gets no depths.
    (programs.folder / "dense.ini").write_text("View Min Score = 0\nMin Area = 0\n", encoding="ascii")
    options = "--dense-config-file", "dense.ini", "--ignore-mask-label", 0, "--remove-dmaps", 1
    programs.run("DensifyPointCloud", "scene.mvs", *options, *whole, *sizes)
    dense = programs.folder / "scene_dense.ply"
    if not dense.is_file():
        require_matches(0.0)
    points, normals = files.read_points(dense)
    to_ball = np.linalg.inv(placing.from_unit_ball(cameras))
    distance = np.median(lengths(transform_points(to_ball, np.array([camera.position for camera in cameras]))))
    cells = Cells(max(_SPACING * float(distance) / cameras[0].focal_px, 1 / 350))
    cells.add(transform_points(to_ball, points), unit(normals))
    return cells.cloud()


def _covered(cloud: Cloud, camera: Camera, folder: Path) -> float:
    """The share of a view's silhouette that has points facing it, counted in blocks a few spacings wide."""
    block = int(2 * cloud.spacing * camera.focal_px / np.linalg.norm(camera.position)) + 1
    shown = read_image(image_path(folder, "train", camera))[::block, ::block, 3] > 0
    facing = (dot_rows(cloud.normals, camera.position - cloud.points) > 0) & camera.in_frame(cloud.points)
    columns, rows = (camera.project(cloud.points[facing])[0] // block).astype(int).T
    hit = np.zeros_like(shown)
    hit[rows, columns] = True
    return float(np.sum(hit & shown) / max(shown.sum(), 1))


def work(request: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    true, seed = read_transforms(folder / "transforms_train.json"), request["seed"]
    programs = _Programs(request["programs"], folder.absolute(), progress)
    cameras = _estimate_poses(programs, true, seed)
    placed = placing.by_cameras([cameras], true, seed)
    cloud = _dense_cloud(programs, cameras)
    require_matches(float(np.mean([_covered(cloud, camera, folder) for camera in placed.cameras[:12]])))
    progress("Meshing the points", 0.0)
    return placed.result(folder, mesh_through(cloud, placed.cameras, folder), points=len(cloud.points))


if __name__ == "__main__":
    serve(work)
