"""Each way of aligning, as a user meets it."""

import json

import numpy as np
import pytest
from distortions import box
from shapes import bust, painted, pose, square, write_cameras, write_glb, write_obj

from ch_eval_addon import Results, render
from ch_eval_addon.cli import main
from ch_eval_addon.metrics import SCORES
from ch_eval_addon.report.tables import terminal_summary
from ch_eval_addon.sample import vase
from ch_eval_addon.surface.bundle import write_bundle
from ch_eval_addon.surface.formats import read_surface
from ch_eval_addon.surface.model import Surface, join

BUST = bust()
ELSEWHERE = pose(0.01, 120, shift=(5, 3, 1))
CENTRES = {f"photo_{number}": centre for number, centre in enumerate(np.random.default_rng(0).normal(0, 4, (12, 3)))}


def seen_elsewhere(centres):
    return {name: (ELSEWHERE @ [*centre, 1])[:3] for name, centre in centres.items()}


def assert_identical_to_rounding(candidate):
    assert candidate.geometry.relative["hausdorff"] < 1e-6
    assert candidate.geometry.f_score == 1
    assert candidate.image.mask_iou > 0.999
    assert candidate.image.psnr_masked is None or candidate.image.psnr_masked > 60
    assert candidate.image.ssim_masked > 0.9999
    assert candidate.image.lpips_masked < 1e-4


def test_a_copy_that_is_too_large_and_shifted_shows_both_faults(compare):
    about_centre = pose(1.02, shift=-0.02 * BUST.centre + [0.03, 0, 0])
    results = compare(BUST, BUST.transformed(about_centre), align="auto", tolerance=0.01)
    candidate = results.candidates[0]
    alignment = candidate.alignment
    assert (alignment.status, alignment.matrix, candidate.verdict) == ("in_place", np.eye(4).tolist(), "fail")
    assert alignment.fitted["size_error"] == pytest.approx(0.02)
    assert alignment.fitted["offset"] == pytest.approx([0.03, 0, 0], abs=1e-9)
    assert alignment.fitted["geometry"]["hausdorff"] < 1e-9
    assert candidate.geometry.bias == pytest.approx(0.02, rel=0.15)  # Its radius is about 1.
    assert "2.00% too large" in " ".join(terminal_summary(results).split())


def test_a_glb_in_metres_is_scored_as_placed_on_a_reference_in_millimetres(compare, tmp_path):
    in_metres = write_glb(tmp_path / "survey.glb", BUST.transformed(pose(1.02)))
    alignment = compare(BUST.transformed(pose(1000)), in_metres, units="mm", align="auto").candidates[0].alignment
    assert (alignment.status, alignment.scale, alignment.scale_fitted) == ("in_place", pytest.approx(1000), False)
    assert alignment.fitted["size_error"] == pytest.approx(0.02, abs=1e-6)


def test_a_tiny_turned_copy_exported_y_up_is_identical_after_the_fit(compare, tmp_path):
    small = write_glb(tmp_path / "small.glb", BUST.transformed(pose(0.01, 120, shift=(0.05, 0.03, 0.01))))
    candidate = compare(BUST, small, align="auto", metrics="all").candidates[0]
    assert (candidate.alignment.status, candidate.alignment.scale) == ("ok", pytest.approx(100))
    assert_identical_to_rounding(candidate)
    assert any("absolute size is untested" in warning for warning in candidate.warnings)


def test_a_whole_model_against_half_a_reference(compare):
    front = BUST.subset(BUST.vertices[BUST.faces][..., 1].mean(axis=1) < 0)
    candidate = compare(front, BUST.transformed(pose(2)), align="auto").candidates[0]
    assert (candidate.alignment.scale, candidate.geometry.recall) == pytest.approx((0.5, 1))
    assert candidate.geometry.precision == pytest.approx(0.5, abs=0.05)
    assert any("reference covers only part" in warning for warning in candidate.warnings)


def test_paint_settles_the_turn_of_a_round_vase_and_without_it_the_pose_is_ambiguous(compare):
    round_vase, half_turn = vase(rows=30, columns=36), pose(1, 180, (0, 0, 1))
    candidate = compare(round_vase, round_vase.transformed(half_turn), align="auto", metrics="all").candidates[0]
    assert candidate.alignment.status == "ok"
    assert_identical_to_rounding(candidate)
    bare = Surface(round_vase.vertices, round_vase.faces)
    results = compare(bare, bare.transformed(half_turn), align="similarity")
    assert (results.candidates[0].alignment.status, results.failures) == ("ambiguous", [])
    assert any("ambiguous" in warning for warning in results.candidates[0].warnings)


def test_after_a_failed_alignment_no_score_is_left(compare, tmp_path, capsys):
    compare(BUST, BUST, metrics="all")
    rod = write_obj(tmp_path / "candidate.obj", box(np.zeros(3), [5, 0.1, 0.1]))
    out = tmp_path / "out"
    assert main(["compare", str(tmp_path / "reference.obj"), str(rod), "--out", str(out), "--tolerance", "1%"]) == 1
    assert "alignment failed" in capsys.readouterr().err
    candidate = Results.load(out).candidates[0]
    assert (candidate.alignment.status, candidate.verdict, candidate.views) == ("failed", None, [])
    for scores, group in (
        (candidate.geometry, "geometry"),
        (candidate.geometry_visible, "geometry"),
        (candidate.image, "image"),
    ):
        assert {(scores[s.key], scores.reasons[s.key]) for s in SCORES[group]} == {(None, "the alignment failed")}
    assert not [*out.glob("candidates/*/*.ply"), *out.glob("candidates/*/views/*")]


def test_a_matrix_is_applied_as_given_or_refined(compare, tmp_path):
    matrix, moved = tmp_path / "pose.txt", square().transformed(ELSEWHERE)
    np.savetxt(matrix, pose(shift=(0, 0, 0.01)) @ np.linalg.inv(ELSEWHERE))
    candidate = compare(square(), moved, align="auto", matrix=matrix).candidates[0]
    assert (candidate.alignment.method, candidate.geometry.bias) == ("matrix", pytest.approx(0.01))
    assert compare(square(), moved, align="refine", matrix=matrix).candidates[0].geometry.bias == pytest.approx(
        0, abs=1e-9
    )
    np.savetxt(matrix, pose(shift=(0, 0, -0.02)) @ np.linalg.inv(ELSEWHERE))
    assert compare(square(), moved, align="auto", matrix=matrix).candidates[0].geometry.bias == pytest.approx(-0.02)


def test_cameras_place_a_model_with_its_ground_and_keep_its_errors(compare, tmp_path):
    ground = square().transformed(pose(12, shift=(-6, -6, -1.6)))
    model = join([BUST.transformed(pose(1.02)), ground]).transformed(ELSEWHERE)
    files = {
        "cameras": write_cameras(tmp_path / "estimated", seen_elsewhere(CENTRES), "colmap binary"),
        "reference_cameras": write_cameras(tmp_path / "true", CENTRES, "openmvg"),
    }
    candidate = compare(BUST, model, align="auto", **files).candidates[0]
    assert (candidate.alignment.status, candidate.alignment.cameras["matched"]) == ("ok", 12)
    assert candidate.alignment.matrix @ ELSEWHERE == pytest.approx(np.eye(4), abs=1e-8)
    assert candidate.geometry.mean_to_candidate == pytest.approx(0.02, rel=0.15)
    # The cameras agree, but the mesh is not in their frame.
    assert compare(BUST, BUST, align="auto", **files).candidates[0].alignment.status == "failed"
    muddled = dict(zip(CENTRES, reversed(CENTRES.values()), strict=True))
    write_cameras(tmp_path / "true", muddled, "openmvg")
    assert compare(BUST, model, align="auto", **files).candidates[0].alignment.status == "failed"


@pytest.mark.parametrize("axes", [np.eye(4), pose(1, 90, (1, 0, 0))], ids=["turned to Y-up", "axes unchanged"])
def test_cameras_estimated_from_our_own_views_place_a_glb(compare, small, tmp_path, axes):
    views = render(write_obj(tmp_path / "scan.obj", BUST), out=tmp_path / "out", **small)
    frames = json.loads((views / "transforms_train.json").read_text())["frames"]
    centres = {frame["file_path"][:-4]: np.array(frame["transform_matrix"])[:3, 3] for frame in frames}
    cameras = write_cameras(tmp_path / "colmap", seen_elsewhere(centres), "colmap text")
    model = write_glb(tmp_path / "model.glb", BUST.transformed(axes @ ELSEWHERE))
    candidate = compare(tmp_path / "scan.obj", model, align="auto", cameras=cameras).candidates[0]
    assert candidate.alignment.status == "ok"
    assert candidate.geometry.hausdorff < 1e-4


def test_image_scores_alone_still_align(compare):
    head = painted(BUST)
    candidate = compare(head, head.transformed(pose(1.1, 10)), align="refine", metrics="image").candidates[0]
    assert (candidate.geometry.chamfer, candidate.geometry.reasons["chamfer"]) == (None, "not asked for")
    assert candidate.image.ssim_masked > 0.9999


@pytest.mark.parametrize("name", ["letter_t", "bicycle", "volcano", "lamp"])
def test_a_real_trellis_output_is_identical_to_its_turned_and_scaled_copy(compare, data, tmp_path, name):
    path = data / "generated" / f"trellis_{name}.glb"
    write_bundle(tmp_path / "copy.npz", read_surface(path).transformed(pose(3.7, 131, shift=(1, 2, 3))))
    candidate = compare(path, tmp_path / "copy.npz", align="auto", metrics="all", resolution="200x200").candidates[0]
    assert (candidate.alignment.status, candidate.look) == ("ok", "unlit")
    assert_identical_to_rounding(candidate)
