import json
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import trimesh
from methods.tools import SMALL, dented_radius, flags, generated, mottled, save_dented_ball
from scipy.spatial.transform import Rotation

import ch_eval_addon
from ch_eval_addon.cli import main
from ch_eval_addon.errors import EvaluationError, InputError
from ch_eval_addon.methods.photogrammetry import placing
from ch_eval_addon.methods.photogrammetry.depth import partners_of
from ch_eval_addon.methods.photogrammetry.features import detect, match
from ch_eval_addon.methods.photogrammetry.outlines import disagreement, outline
from ch_eval_addon.methods.photogrammetry.pairs import PARTNERS, likely_pairs
from ch_eval_addon.settings import Settings
from ch_eval_addon.views.cameras import place_rig

CENTRE = np.array([10.0, -20.0, 5.0])
JOB = SMALL | {"method": "photogrammetry", "views": 32, "resolution": "200x200"}
JOB |= {"triangles": 3000, "texture_megapixels": 0.25}


def rig(**settings):
    return place_rig(np.zeros(3), 1.0, Settings(**settings))["train"]


def radial_errors(path):
    offsets = trimesh.load_mesh(path).vertices[:, [0, 2, 1]] * [1, -1, 1] - CENTRE  # glTF is Y-up.
    radii = np.linalg.norm(offsets, axis=1)
    return np.abs(radii - dented_radius(offsets / radii[:, None]))


@pytest.fixture(scope="module")
def ball(tmp_path_factory):
    return save_dented_ball(tmp_path_factory.mktemp("ball") / "ball.ply", CENTRE)


@pytest.fixture(scope="module")
def results(ball):
    return ch_eval_addon.run(ball, out=ball.with_name("out"), **JOB)


def test_it_finds_a_crater_that_no_silhouette_shows(results):
    mesh = results.folder / "candidates/photogrammetry/generated/mesh.glb"
    errors = radial_errors(mesh)
    assert np.median(errors) < 0.005 and errors.max() < 0.03  # A pixel is 0.01, and the crater 0.3.
    assert len(trimesh.load_mesh(mesh).faces) == 3000
    assert results.candidates[0].geometry.f_score == 1


def test_the_result_says_how_it_was_placed(results):
    (candidate,) = results.candidates
    assert candidate.generation["details"].items() >= {"poses": "estimated", "images": 30, "registered": 30}.items()
    assert candidate.alignment.method == "cameras" and candidate.alignment.scale_fitted
    assert candidate.alignment.cameras["matched"] == 30
    assert 0 < candidate.alignment.cameras["relative_residual"] < 0.005
    report = (results.folder / "report.html").read_text(encoding="utf-8")
    assert "Placed by 30 cameras" in report and "registered: 30" in report


def test_another_finish_reuses_what_came_before_it(ball, results, tmp_path):
    shutil.copytree(results.folder, tmp_path / "out")

    def steps(**changes):
        seen = set()
        generated(ball, tmp_path / "out", lambda step, share: seen.add(step), **JOB | changes)
        return seen & {"Finding features", "Decimating the mesh", "Texturing the mesh"}

    assert steps() == set()
    assert steps(texture_megapixels=0.1) == {"Texturing the mesh"}
    assert steps(triangles=500) == {"Decimating the mesh", "Texturing the mesh"}


def test_a_second_run_on_one_thread_gives_the_same_file(ball, results, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    (again,) = generated(ball, tmp_path, **JOB)
    assert again.read_bytes() == (results.folder / again.relative_to(tmp_path)).read_bytes()


def test_twelve_views_sixty_degrees_apart_all_register(ball, tmp_path):
    (mesh,) = generated(ball, tmp_path, **JOB | {"views": 14})
    assert json.loads(mesh.with_name("generation.json").read_bytes())["details"]["registered"] == 12
    assert np.median(radial_errors(mesh)) < 0.01  # a pixel


def test_known_poses_need_no_fit_and_nothing_is_made_up_where_no_camera_looks(ball, tmp_path):
    results = ch_eval_addon.run(ball, out=tmp_path, **JOB | {"poses": "known", "hemisphere": True, "views": 18})
    assert results.candidates[0].alignment.method == "camera_frame"
    mesh = tmp_path / "candidates/photogrammetry/generated/mesh.glb"
    assert np.quantile(radial_errors(mesh), 0.9) < 0.03 and radial_errors(mesh).max() < 0.1
    # From 3 radii away and above the equator, sight ends 71 degrees below it.
    assert trimesh.load_mesh(mesh).vertices[:, 1].min() > CENTRE[2] - 1


@pytest.mark.parametrize("poses", ["estimated", "known"])
def test_a_plain_object_ends_with_the_cause_and_no_score(poses, tmp_path, capsys):
    trimesh.creation.icosphere(4).export(tmp_path / "plain.ply")
    settings = JOB | {"views": 22, "resolution": "96x96", "poses": poses, "out": tmp_path / "out"}
    assert main(["run", str(tmp_path / "plain.ply"), *flags(settings)]) == 1
    said = " ".join(capsys.readouterr().err.split())
    assert "too little texture" in said and "the method hull" in said
    assert not (tmp_path / "out/results.json").exists() and not (tmp_path / "out/candidates").exists()


def test_a_slab_whose_sides_share_no_view_is_reported_as_split(tmp_path):
    slab = trimesh.creation.icosphere(5).apply_scale([1, 1, 0.05])
    with pytest.raises(EvaluationError, match=r"The model split: .* in one part and \d+ in another.* known poses"):
        generated(mottled(tmp_path / "slab.ply", slab), tmp_path / "out", **JOB)


def test_two_views_are_too_few(box, tmp_path):
    with pytest.raises(InputError, match="at least 3"):
        generated(box, tmp_path, method="photogrammetry", images=2)


def test_placing_undoes_a_similarity_and_corrects_no_camera():
    true, similarity = rig(views=45, test_views=5), np.eye(4)
    similarity[:3] = np.column_stack([7 * Rotation.from_rotvec([1, 2, 3]).as_matrix(), [4, 5, 6]])
    wrong = replace(true[20], name=true[0].name)
    placed = placing.by_cameras([[camera.moved(similarity) for camera in (wrong, *true[1:38])]], true, 0)
    for camera, wanted in zip(placed.cameras, (wrong, *true[1:38]), strict=True):
        np.testing.assert_allclose(camera.moved(placed.to_reference).to_world, wanted.to_world, atol=1e-9)
    astray, missing = placed.report["warnings"]
    assert astray.startswith("1 of the estimated cameras") and "38 of the 40 images registered" in missing


def test_a_model_folded_onto_its_other_side_is_refused():
    true = rig(views=45, test_views=5)
    folded = [camera.moved(np.diag([-1.0, -1, 1, 1])) if camera.position[0] > 1 else camera for camera in true]
    with pytest.raises(EvaluationError, match="sides that look alike"):
        placing.by_cameras([folded], true, 0)


def test_features_follow_a_shift_and_a_half_turn_to_a_fraction_of_a_pixel():
    first, second = np.zeros((2, 200, 300, 4), np.uint8)
    first[20:149, 30:159] = cv2.resize(np.random.default_rng(0).integers(0, 256, (20, 20, 1), "u1"), (129, 129))[
        ..., None
    ]
    first[20:149, 30:159, 3] = 255
    second[:] = first[::-1, ::-1]
    a, b = detect(first), detect(second)
    pairs = match(a, b)
    assert len(pairs) > 50
    np.testing.assert_allclose(np.median(a.pixels[pairs[:, 0]] + b.pixels[pairs[:, 1]], axis=0), [300, 200], atol=0.05)


def test_slanted_features_match_a_surface_turned_by_sixty_degrees():
    flat = np.full((200, 200, 4), 255, np.uint8)
    flat[..., :3] = cv2.resize(np.random.default_rng(0).integers(0, 256, (40, 40, 1), "u1"), (200, 200))[..., None]
    views = flat, cv2.resize(flat, (100, 200), interpolation=cv2.INTER_AREA)

    def right(slanted):
        a, b = (detect(view, slanted=slanted) for view in views)
        here, there = match(a, b).T
        return np.linalg.norm(a.pixels[here] * [0.5, 1] - b.pixels[there], axis=1) < 1

    assert right(True).mean() > 0.9 and right(True).sum() > max(100, 3 * right(False).sum())


def test_outlines_agree_between_true_cameras_and_betray_a_turned_one():
    corners = np.random.default_rng(0).uniform(-1, 1, (20, 3)) * [0.2, 0.3, 0.8]
    views = []
    for camera in rig(views=13, test_views=1):
        alpha = np.zeros((camera.height, camera.width), np.uint8)
        cv2.fillConvexPoly(alpha, cv2.convexHull(camera.project(corners)[0].astype(np.int32)), 255)
        views.append((camera, outline(alpha)))
    gaps = np.array([disagreement(views[0], other) for other in views[1:]])
    assert np.isfinite(gaps).sum() >= 9 and gaps[np.isfinite(gaps)].max() < 0.01  # a few of some 400 pixels
    turned = replace(views[0][0], to_world=views[0][0].to_world[:, [1, 0, 2, 3]] * [1, -1, 1, 1]), views[0][1]
    assert np.median([disagreement(turned, other) for other in views[1:]]) > 0.1
    assert np.isnan(disagreement(views[0], (views[1][0], outline(np.full((9, 9), 255, np.uint8)))))


def test_a_png_can_be_written_once_pycolmap_is_loaded():
    code = "import ch_eval_addon.methods.colmap, cv2, numpy; cv2.imencode('.png', numpy.zeros((99, 99, 3), 'u1'))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_papers_capture_is_matched_in_linear_time():
    cameras = rig(views=1000, test_views=300, resolution="3840x2160", lens=46.89)
    assert len(cameras) == 700
    assert np.degrees(2 * np.arctan(1920 / cameras[0].focal_px)) == pytest.approx(42, abs=0.01)
    # Each view has the landmarks of the part of a ball that faces it.
    random = np.random.default_rng(0)
    landmarks, codes = Rotation.random(1000, rng=random).apply([0, 0, 1]), random.integers(0, 90, (1000, 128), "u1")
    directions = np.array([camera.to_world[:3, 2] for camera in cameras])
    features = [SimpleNamespace(codes=codes[landmarks @ direction > 0.8]) for direction in directions]
    pairs = np.array(likely_pairs(features, 0))
    assert len(pairs) <= PARTNERS * 700 and len(np.unique(pairs)) == 700
    assert (directions[pairs[:, 0]] * directions[pairs[:, 1]]).sum(axis=1).min() > np.cos(np.radians(30))
    angles = np.degrees(np.arccos(directions[partners_of(0, cameras)] @ directions[0]))
    assert len(angles) == 6 and 12 < angles.min() and angles.max() < 25


def test_openmvs_says_what_is_missing_before_anything_is_rendered(box, tmp_path):
    with pytest.raises(InputError, match=r"SfMInit_ImageListing is not in .*--openmvg-folder"):
        generated(box, tmp_path / "out", method="openmvs", openmvg_folder=tmp_path)
    assert not (tmp_path / "out").exists()


needs_openmvs = pytest.mark.skipif(
    not (shutil.which("openMVG_main_SfM") and shutil.which("DensifyPointCloud")),
    reason="OpenMVG and OpenMVS are not on the PATH",
)


@needs_openmvs
def test_openmvs_finds_the_crater(ball, tmp_path):
    (mesh,) = generated(ball, tmp_path, **JOB | {"method": "openmvs", "resolution": "256x256"})
    errors = radial_errors(mesh)
    assert np.median(errors) < 0.005 and errors.max() < 0.03
    assert json.loads(mesh.with_name("generation.json").read_bytes())["details"]["registered"] == 30


@needs_openmvs
def test_openmvs_names_the_cause_when_an_object_is_plain(box, tmp_path):
    with pytest.raises(EvaluationError, match="too little texture"):
        generated(box, tmp_path, method="openmvs")
