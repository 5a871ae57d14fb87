"""What a user sees for pairs of meshes whose scores can be worked out on paper."""

import numpy as np
import pytest
import trimesh
from oracles import write_plain_ply
from plyfile import PlyData
from shapes import cube, flipped, pose, sphere, square, write_obj

from ch_eval_addon.report.tables import terminal_summary
from ch_eval_addon.surface.model import join

NORTH_WALL = pose(1, -90, (1, 0, 0), (500_000, 4_649_776, 0))
LIDLESS = cube().subset(np.arange(12) % 6 != 5)
SMALL_CUBE = cube().transformed(pose(0.5, shift=(0.25, 0.25, 0.25)))


def heatmap(results, name="heatmap.ply"):
    return PlyData.read(results.folder / "candidates" / results.candidates[0].name / name, mmap=False)["vertex"]


def test_an_open_reference_gives_the_sign_of_its_normals(compare):
    results = compare(square(), square(0.002), square(-0.002))
    for key in ("bias", "signed_mean"):
        assert [candidate.geometry[key] for candidate in results.candidates] == pytest.approx([0.002, -0.002])
    assert heatmap(results)["signed_distance"] == pytest.approx(0.002)
    assert any("open" in warning and "normals" in warning for warning in results.warnings)


def test_an_inside_out_reference_still_has_its_inside_negative(compare):
    results = compare(flipped(cube()), SMALL_CUBE)
    assert results.candidates[0].geometry.bias == pytest.approx(-0.25)
    assert heatmap(results)["signed_distance"] == pytest.approx(-0.25)
    assert any("inside out" in warning for warning in results.warnings)


def test_a_reference_with_doubled_faces_gives_sizes_but_no_sign(compare):
    results = compare(join([cube(), flipped(cube())]), SMALL_CUBE)
    geometry = results.candidates[0].geometry
    assert geometry.mean_to_reference == pytest.approx(0.25)
    assert (geometry.bias, geometry.signed_mean) == (None, None)
    assert "no sign" in geometry.reasons["bias"]
    assert any("cannot be trusted" in warning for warning in results.warnings)


def test_each_chamfer_has_its_own_name_and_unit(compare):
    results = compare(square(), square(3), units="m")
    candidate = results.candidates[0]
    found = [candidate.geometry[key] for key in ("mean_to_reference", "chamfer", "chamfer_squared", "f_score")]
    assert found == pytest.approx([3, 6, 18, 0])
    assert ["Chamfer", "(mm)", "6000"] in map(str.split, terminal_summary(results).splitlines())
    assert candidate.alignment.status == "off"
    assert any("different frames or units" in warning for warning in candidate.warnings)


def test_a_missing_lid_shows_in_one_direction_only(compare):
    results = compare(cube(), LIDLESS, units="m", tolerance="100mm", points=30_000)
    candidate = results.candidates[0]
    expected = {
        "hausdorff_to_reference": 0, "hausdorff_to_candidate": 0.5, "hausdorff": 0.5, "mean_to_candidate": 1 / 36,
        "rms_to_candidate": 1 / 12, "precision": 1,
    }  # fmt: skip
    assert {key: candidate.geometry[key] for key in expected} == pytest.approx(expected, abs=3e-4)
    assert candidate.geometry.f_score == pytest.approx(0.9437, abs=1e-3)
    assert (candidate.verdict, candidate.warnings) == ("fail", [])
    missing = heatmap(results, "missing.ply")
    to_rim = 0.5 - np.maximum(abs(missing["x"] - 0.5), abs(missing["y"] - 0.5))
    assert missing["distance"] == pytest.approx(np.where(missing["z"] == 1, to_rim, 0), abs=1e-6)
    assert missing["distance"].max() == 0.5


def test_an_inner_shell_lowers_precision_but_not_the_visible_score(compare):
    candidate = compare(
        sphere(), join([sphere(), sphere(0.9)]), tolerance=0.05, align="auto", points=20_000
    ).candidates[0]
    assert candidate.alignment.status == "in_place"
    assert (candidate.geometry.precision, candidate.geometry.f_score) == pytest.approx((0.5525, 0.7117), abs=1e-3)
    assert candidate.geometry_visible.f_score == 1
    assert candidate.geometry_visible.hidden_share == pytest.approx(0.4475, abs=1e-3)


def test_there_is_a_verdict_only_for_the_users_own_tolerance(compare):
    pair = square(), square(0.002), square(0.004)
    default = compare(*pair)
    assert (default.tolerance, default.candidates[0].verdict) == (pytest.approx(0.01 * 2**0.5), None)
    results = compare(*pair, units="cm", tolerance="0.03mm", accuracy="0.01mm")
    assert [candidate.verdict for candidate in results.candidates] == ["pass", "fail"]
    assert not any("accuracy" in warning for warning in results.warnings)
    assert any("stated accuracy" in warning for warning in compare(*pair, tolerance=0.003, accuracy=0.005).warnings)


def test_the_required_share_decides_the_verdict(compare):
    # All but 0.64 of one face in six is within 0.1: 89.3%.
    verdicts = [compare(cube(), LIDLESS, tolerance=0.1, required_share=s).candidates[0].verdict for s in (88, 91)]
    assert verdicts == ["pass", "fail"]


def test_two_millimetres_are_measured_in_map_coordinates(compare):
    walls = square().transformed(NORTH_WALL), square(0.002).transformed(NORTH_WALL)
    results = compare(*walls, units="m", tolerance="3mm", align="auto", metrics="all")
    candidate = results.candidates[0]
    assert (candidate.alignment.status, candidate.verdict) == ("in_place", "pass")
    assert (candidate.geometry.bias, candidate.geometry.hausdorff) == pytest.approx((0.002, 0.002), abs=1e-8)
    assert heatmap(results)["y"] == pytest.approx(4_649_776.002, abs=1e-8)
    at_origin = compare(*(wall.transformed(pose(shift=-NORTH_WALL[:3, 3])) for wall in walls), metrics="image")
    assert candidate.image.psnr == pytest.approx(at_origin.candidates[0].image.psnr, abs=1e-3)


@pytest.mark.parametrize("damaged", [0, 1], ids=["reference", "candidate"])
@pytest.mark.parametrize("suffix", [".ply", ".stl"])
def test_a_float32_file_in_map_coordinates_gets_no_millimetre_verdict(compare, tmp_path, damaged, suffix):
    models = [square().transformed(NORTH_WALL), square(0.002).transformed(NORTH_WALL)]
    path, wall = tmp_path / f"rounded{suffix}", models[damaged]
    if suffix == ".ply":
        write_plain_ply(path, wall.vertices, wall.faces)
    else:
        trimesh.Trimesh(wall.vertices, wall.faces).export(path)
    models[damaged] = path
    candidate = compare(*models, units="m", tolerance="1mm").candidates[0]
    assert candidate.verdict is None
    (warning,) = candidate.warnings
    assert str(path) in warning
    assert "cannot resolve less than 0.5 m" in warning


def test_a_float32_file_near_the_origin_gets_its_verdict(compare, tmp_path):
    path = write_plain_ply(tmp_path / "near.ply", square(0.002).vertices, square().faces)
    candidate = compare(square(), path, tolerance=0.001).candidates[0]
    assert (candidate.verdict, candidate.warnings) == ("fail", [])


def test_files_with_one_name_are_kept_apart(compare, tmp_path):
    files = [write_obj(tmp_path / folder / "wall.obj", square(z)) for folder, z in (("a", 0), ("b", 0.1), ("c", 0.2))]
    results = compare(*files)
    assert [results.reference["path"], *(c.source["path"] for c in results.candidates)] == list(map(str, files))
    assert {c.name: c.geometry.bias for c in results.candidates} == pytest.approx({"wall-b": 0.1, "wall-c": 0.2})


def test_the_evidence_map_marks_what_the_named_views_did_not_see(compare):
    assert "input-views" in compare(sphere(), sphere()).candidates[0].evidence.reasons["unseen_share"]
    results = compare(sphere(), sphere(), input_views="train_000", radius=4)
    # From 4 radii away, 3/8 of a sphere shows.
    assert results.candidates[0].evidence.unseen_share == pytest.approx(5 / 8, abs=0.01)
    assert heatmap(results)["seen"].mean() == pytest.approx(3 / 8, abs=0.03)
