"""Geometry scores against arithmetic, PyTorch3D and CloudCompare, and what must not change them."""

from dataclasses import replace

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapes import bust, cube, flipped, mesh, pose, shuffled, sphere, square

from ch_eval_addon.metrics import SCORES
from ch_eval_addon.metrics.distances import within
from ch_eval_addon.metrics.geometry import deviations_of, evidence, f_curve, geometry_scores, visible_scores
from ch_eval_addon.surface.exposure import orientation
from ch_eval_addon.surface.formats import read_surface
from ch_eval_addon.surface.index import Index
from ch_eval_addon.surface.model import join
from ch_eval_addon.views.cameras import Camera, look_at

REFERENCE, CANDIDATE = bust(3), bust(2).transformed(pose(1.03, 4, shift=(0.02, 0, 0)))
needs_cloudcompare = pytest.mark.skipif(not oracles.CLOUDCOMPARE, reason="CloudCompare is not on the PATH")


def deviations(reference, candidate, tolerance=0.03, points=10_000):
    index = Index(reference)
    return deviations_of(index, orientation(index), Index(candidate), tolerance=tolerance, points=points, seed=0)


def scores(*pair, **settings):
    return geometry_scores(deviations(*pair, **settings))


@pytest.fixture(scope="module")
def baseline():
    return scores(REFERENCE, CANDIDATE)


def test_a_distance_exactly_at_the_tolerance_is_out():
    assert within(np.array([0, -0.0019, 0.002, -0.5]), 0.002) == 0.5


@pytest.mark.parametrize("wound", [lambda surface: surface, flipped], ids=["outwards", "inside out"])
def test_a_lip_that_has_folded_through_itself_does_not_put_the_air_round_it_inside(wound):
    lip = flipped(cube()).transformed(pose(0.02, shift=(1, 1, 1)))  # on the cube's corner
    flake = square().transformed(pose(0.01, shift=(1.1, 1.1, 1.2)))
    found = scores(wound(join([cube(), lip])), flake, points=500)
    corners = np.linalg.norm(flake.vertices - 1.02, axis=1)
    assert found["signed_mean"] == pytest.approx(corners.mean())
    assert corners.min() < found["bias"] < corners.max()


def test_what_lies_under_a_patch_of_ground_beside_a_closed_body_is_still_inside():
    patch = mesh([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0.5, 0.5, 0.2)], [[n, (n + 1) % 4, 4] for n in range(4)])
    pit = flipped(patch).transformed(pose(0.15, 180, (1, 0, 0), (2, 0, 0)))  # Its tip is at (2.075, -0.075, -0.03).
    flake = square().transformed(pose(0.001, shift=(2.075, -0.075, -0.04)))
    assert scores(join([cube(), pit]), flake, points=500)["bias"] == pytest.approx(-0.01, abs=1e-4)


def test_a_tilted_square_has_the_scores_of_a_uniform_distribution():
    # Each point of either square is x sin(30 degrees) from the other, with x spread evenly from 0 to 1.
    found = deviations(square(), square().transformed(pose(degrees=-30, axis=(0, 1, 0))), tolerance=0.1)
    expected = {
        "mean_to_reference": 0.25, "chamfer": 0.5, "chamfer_squared": 1 / 6, "rms": 12**-0.5, "hausdorff": 0.5,
        "median": 0.25, "p68": 0.34, "p95": 0.475, "bias": 0.25, "sd": 48**-0.5, "signed_mean": 0.25,
        "signed_std": 0.25, "precision": 0.2, "recall": 0.2, "f_score": 0.2, "normal_consistency": 3**0.5 / 2,
    }  # fmt: skip
    measured, curve = geometry_scores(found), f_curve(found)
    assert {key: measured[key] for key in expected} == pytest.approx(expected, abs=2e-3)
    assert measured["relative"]["chamfer"] == pytest.approx(0.5 / 2**0.5, abs=1e-3)
    assert measured["relative"]["chamfer_squared"] == pytest.approx(1 / 12, abs=1e-3)
    for key in ("precision", "recall", "f_score"):
        assert curve[key] == pytest.approx(2 * np.array(curve["tolerance"]), abs=3e-3)


def test_hausdorff_finds_the_farthest_point_inside_a_face_from_few_samples():
    found = scores(cube(), cube().subset(np.arange(12) % 6 != 5), points=300)
    assert found["hausdorff_to_candidate"] == pytest.approx(0.5, abs=1e-3)


def test_normal_consistency_does_not_hang_on_which_face_of_an_edge_is_found_first():
    found = scores(cube(), cube().transformed(pose(2, shift=(-0.5, -0.5, -0.5))))
    assert found["normal_consistency"] == pytest.approx(1)


def test_a_spike_too_thin_to_be_sampled_still_sets_hausdorff():
    spike = mesh([[0.5, 0.5, 0], [0.5, 0.5 + 1e-9, 0], [0.5, 0.5, 7]], [[0, 1, 2]])
    assert scores(square(), join([square(), spike]))["hausdorff"] == 7


@pytest.mark.parametrize(("points", "chamfer"), [(10_000, 0.0178), (100_000, 0.0056)])
def test_only_the_point_to_point_scores_have_a_sampling_floor(points, chamfer):
    found = scores(sphere(0.5, 4), sphere(0.5, 4), tolerance=0.01, points=points)
    assert (found["chamfer"], found["f_score"]) == pytest.approx((0, 1), abs=1e-12)
    assert found["chamfer_points"] == pytest.approx(chamfer, rel=0.02)
    # Of n random points on an area of pi, none lies within r of a given place with probability exp(-n r^2).
    assert found["f_score_points"] == pytest.approx(1 - np.exp(-points * 0.01**2), abs=0.015)


def test_visible_scores_leave_out_the_references_inner_surface_too():
    found = visible_scores(deviations(join([sphere(), sphere(0.5)]), sphere()))
    assert (found["recall"], found["hausdorff"], found["hidden_share"]) == pytest.approx((1, 0, 0), abs=1e-9)
    assert found["reference_hidden_share"] == pytest.approx(0.2, abs=1e-3)


def test_evidence_is_the_cap_that_a_camera_sees_with_its_error_apart():
    ball = sphere(1, 4)
    swollen = replace(ball, vertices=ball.vertices * np.where(ball.vertices[:, 2:] < -0.5, 1.1, 1))
    found, above = deviations(ball, swollen), Camera("above", look_at(np.array([0, 0, 4.0]), np.zeros(3)), 50, 64, 64)
    seen = evidence(found, [above])
    # From 4 radii away the cap above z = 1/4 shows, which is 3/8 of a sphere.
    assert 1 - seen.scores["unseen_share"] == pytest.approx(1.5 * np.pi / Index(swollen).area, abs=0.005)
    assert seen.scores["seen"] == pytest.approx({"mean": 0, "rms": 0, "precision": 1}, abs=1e-9)
    assert seen.scores["unseen"]["mean"] > 0.04
    clear_cut = np.abs(ball.vertices[:, 2] - 0.25) > 0.06
    assert np.array_equal(seen.seen_vertices[clear_cut], ball.vertices[clear_cut, 2] > 0.25)
    facing_away = replace(above, to_world=look_at(above.position, 2 * above.position))
    assert evidence(found, [facing_away]).scores["unseen_share"] == 1


@settings(max_examples=8)
@given(st.floats(-4, 4))
def test_another_unit_scales_each_score_by_its_dimension(baseline, exponent):
    factor = 10**exponent
    found = scores(REFERENCE.transformed(pose(factor)), CANDIDATE.transformed(pose(factor)), tolerance=0.03 * factor)
    for score in (score for score in SCORES["geometry"] if not score.key.startswith("cloud_")):
        power = {"length": 1, "area": 2}.get(score.unit, 0)
        assert found[score.key] == pytest.approx(baseline[score.key] * factor**power, rel=1e-4), score.key


@settings(max_examples=8)
@given(st.floats(0, 360), st.floats(-1e6, 1e6))
def test_moving_both_together_changes_scores_only_by_sampling_noise(baseline, degrees, shift):
    moved = pose(1, degrees, shift=(shift, 1, -shift))
    found = scores(REFERENCE.transformed(moved), CANDIDATE.transformed(moved))
    for key in ("signed_mean", "signed_std"):
        assert found[key] == pytest.approx(baseline[key], abs=1e-8)
    for key in ("chamfer", "rms", "sd", "hausdorff", "f_score"):
        assert found[key] == pytest.approx(baseline[key], rel=0.01), key


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_the_order_of_faces_changes_nothing(baseline, seed):
    found = scores(shuffled(REFERENCE, seed), shuffled(CANDIDATE, seed + 1))
    for score in SCORES["geometry"]:
        assert found[score.key] == (baseline[score.key] and pytest.approx(baseline[score.key], rel=1e-9)), score.key


@pytest.mark.parametrize("threads", ["1", "5"])
def test_the_number_of_threads_changes_nothing(baseline, monkeypatch, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    assert scores(REFERENCE, CANDIDATE) == baseline


@pytest.mark.skipif(not oracles.PYTORCH3D_PYTHON, reason="PYTORCH3D_PYTHON is not set")
def test_point_to_point_scores_equal_pytorch3d():
    found = deviations(REFERENCE, CANDIDATE)
    ours = geometry_scores(found)
    theirs = oracles.pytorch3d_scores(found.to_reference.scattered.points, found.to_candidate.scattered.points, 0.03)
    assert ours["chamfer_squared_points"] == pytest.approx(theirs["chamfer_squared"], rel=1e-5)
    assert ours["f_score_points"] == pytest.approx(theirs["f_score"], abs=1e-4)


def assert_as_cloudcompare(folder, reference, candidate):
    points = oracles.write_plain_ply(folder / "candidate.ply", candidate.vertices)
    theirs = oracles.cloudcompare_c2m(
        points, oracles.write_plain_ply(folder / "reference.ply", reference.vertices, reference.faces)
    )
    found = deviations(reference, candidate, points=100)
    ours = geometry_scores(found)
    assert np.abs(found.to_reference.vertex_distances) == pytest.approx(np.abs(theirs), abs=1e-6 * reference.diagonal)
    assert ours["signed_mean"] == pytest.approx(theirs.mean(), abs=1e-5 * theirs.std())
    assert ours["signed_std"] == pytest.approx(theirs.std(), rel=1e-5)


@needs_cloudcompare
def test_signed_mean_and_sd_equal_cloudcompare(tmp_path):
    assert_as_cloudcompare(tmp_path, REFERENCE, CANDIDATE)


@needs_cloudcompare
def test_signed_mean_and_sd_of_a_real_facade_equal_cloudcompare(tmp_path, data):
    files = "heritage/sceaux_castle_facade.ply", "pairs/sceaux_castle/coarse_2024.ply"
    assert_as_cloudcompare(tmp_path, *(read_surface(data / file) for file in files))
