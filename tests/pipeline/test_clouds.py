"""A laser scan as the reference."""

import numpy as np
import pytest
from shapes import bust, cube, pose, square, write_glb, write_obj

import ch_eval_addon
from ch_eval_addon import InputError
from ch_eval_addon.maps import read_mapped
from ch_eval_addon.surface.index import Index

SITE = pose(shift=(500_000, 4_649_776, 0))


def saved(path, points):
    np.savetxt(path, points, "%.6f")
    return path


@pytest.fixture
def grid(tmp_path):
    """The unit square every 0.01, far from the origin."""
    x, y = np.meshgrid(*[np.linspace(0, 1, 101)] * 2)
    return saved(tmp_path / "grid.xyz", np.stack([x, y, 0 * x], axis=-1).reshape(-1, 3) + SITE[:3, 3])


def test_the_scores_from_the_points_are_exact_and_the_others_say_why_not(compare, grid, tmp_path):
    results = compare(grid, square(0.002).transformed(SITE), metrics="all", tolerance=0.05)
    (found,) = results.candidates
    scores = found.geometry
    assert results.reference["spacing"] == pytest.approx(0.01)
    assert "spacing of 0.01 model units" in results.warnings[0]
    assert [scores.rms_to_candidate, scores.hausdorff_to_candidate, scores.cloud_bias] == pytest.approx([0.002] * 3)
    assert (scores.cloud_sd, scores.f_score, found.verdict) == (pytest.approx(0, abs=1e-9), 1, "pass")
    for group, key in (
        (scores, "chamfer"),
        (scores, "bias"),
        (found.geometry_visible, "recall"),
        (found.image, "psnr"),
    ):
        assert group[key] is None
        assert "point cloud" in group.reasons[key]
    heatmap = read_mapped(tmp_path / "out/candidates/candidate/heatmap.ply")
    assert heatmap.values["signed_distance"] == pytest.approx([0.002] * 4)
    assert read_mapped(tmp_path / "out/candidates/candidate/missing.ply").values["distance"] == pytest.approx(0.002)


def test_the_gaps_between_points_never_count_as_error(grid, tmp_path):
    model = write_obj(tmp_path / "model.obj", square().transformed(SITE))
    (found,) = ch_eval_addon.compare(grid, model, out=tmp_path / "out", align="none", tolerance=0.003).candidates
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "points lie within 0.003 model units" in page and "10,201 points." in page
    assert (found.geometry.recall, found.geometry.precision, found.geometry.f_score) == (1, None, None)
    assert "gaps" in found.geometry.reasons["precision"]
    assert found.verdict is None


@pytest.mark.parametrize("pattern", ["lines", "tripod"])
def test_a_crowd_of_points_does_not_hide_the_gaps_elsewhere(compare, tmp_path, pattern):
    points = np.random.default_rng(0).random((30_000, 3)) * [1, 1, 0]
    if pattern == "lines":
        points[:, 0] = np.round(points[:, 0] * 20) / 20
    else:
        points[300:] *= 0.3
    (found,) = compare(saved(tmp_path / "scan.xyz", points), square(), tolerance=0.015).candidates
    assert (found.geometry.recall, found.geometry.precision, found.verdict) == (1, None, None)


def test_invented_and_missing_parts_both_show(compare, grid):
    shifted = square().transformed(SITE @ pose(shift=(0.5, 0, 0)))
    scores = compare(grid, shifted, tolerance=0.055).candidates[0].geometry
    assert (scores.recall, scores.precision) == pytest.approx((56 / 101, 0.555), abs=0.003)
    scores = compare(grid, shifted, tolerance=0.055, crop="500000.5 -inf -inf 500001 inf inf").candidates[0].geometry
    assert scores.f_score == 1


@pytest.mark.parametrize(("placed", "status"), [(pose(0.01, 120, shift=(3, 2, 1)), "ok"), (pose(1.02), "in_place")])
def test_a_model_is_aligned_with_an_uneven_noisy_cloud(compare, tmp_path, placed, status):
    random, head = np.random.default_rng(0), bust(3)
    points = Index(head).sample(40_000, random, even=False).points
    points = points[random.random(len(points)) < np.where(points[:, 0] > 0, 1, 0.2)]
    cloud = saved(tmp_path / "scan.xyz", points + random.normal(0, 0.001, points.shape))
    (found,) = compare(cloud, head.transformed(placed), align="auto").candidates
    assert found.alignment.status == status
    fit = np.array((found.alignment.fitted or vars(found.alignment))["matrix"])
    assert fit @ placed == pytest.approx(np.eye(4), abs=0.002)
    assert (found.geometry.cloud_bias > 0.015) == (status == "in_place")


def test_a_model_in_metres_is_scored_in_place_on_a_cloud_in_feet(compare, tmp_path):
    head = bust(3)
    cloud = saved(tmp_path / "feet.xyz", Index(head).sample(20_000, np.random.default_rng(0)).points / 0.3048)
    (found,) = compare(cloud, write_glb(tmp_path / "metres.glb", head), units="ft", align="auto").candidates
    assert (found.alignment.status, found.alignment.scale) == ("in_place", pytest.approx(1 / 0.3048))
    assert found.geometry.hausdorff_to_candidate < 1e-5


def test_a_cloud_has_no_views_and_is_no_candidate(compare, grid, tmp_path):
    with pytest.raises(InputError, match=r"grid\.xyz: .* has no views"):
        ch_eval_addon.run(grid, "hull", out=tmp_path / "out")
    with pytest.raises(InputError, match=r"grid\.xyz: .* has to be a mesh"):
        compare(cube(), grid)
    assert not (tmp_path / "out").exists()
