"""The files of one whole job, and the maps exported from them."""

import csv
import json

import numpy as np
import oracles
import pytest
import trimesh
from PIL import Image
from plyfile import PlyData
from shapes import painted, pose, sphere, write_obj

from ch_eval_addon import InputError, Results, compare
from ch_eval_addon.cli import main

BALL = painted(sphere(1, 3))
GEOMETRY = "chamfer chamfer_squared precision recall f_score hausdorff rms bias sd signed_mean signed_std".split()
IMAGE = "psnr ssim lpips psnr_masked ssim_masked lpips_masked mask_iou".split()


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """A ball against itself raised by 0.05, so that the signed distance is about 0.05 z."""
    folder = tmp_path_factory.mktemp("é job")
    files = (
        write_obj(folder / "ball.obj", BALL),
        write_obj(folder / "up.obj", BALL.transformed(pose(shift=(0, 0, 0.05)))),
    )
    settings = {"views": 5, "test_views": 2, "resolution": "64x64", "points": 4000, "input_views": "all", "units": "cm"}
    return compare(*files, out=folder / "out", align="none", **settings).folder


def test_the_folder_holds_what_is_promised(out):
    names = "results.json scores.csv report.html views/test/test_001.png views/transforms_test.json"
    names += " candidates/up/heatmap.ply candidates/up/missing.ply"
    assert all((out / name).stat().st_size for name in names.split())
    assert not (out / "views/train").exists()


def test_results_are_strict_json_with_the_public_keys(out):
    document = json.loads((out / "results.json").read_text(), parse_constant=pytest.fail)
    (candidate,) = document["candidates"]
    assert (document["format"], candidate["name"]) == (1, "up")
    assert candidate["alignment"].items() >= {"status": "off", "scale": 1, "matrix": np.eye(4).tolist()}.items()
    for scores in (candidate["geometry"], candidate["geometry_visible"]):
        assert {type(scores[key]) for key in GEOMETRY} == {float}
    for scores in (candidate["image"], *candidate["views"]):
        assert {type(scores[key]) for key in IMAGE} == {float}
    assert [view["name"] for view in candidate["views"]] == ["test_000", "test_001"]
    with (out / "scores.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert [float(row[key]) for key in GEOMETRY] == [candidate["geometry"][key] for key in GEOMETRY]
    assert [float(row[key]) for key in IMAGE] == [candidate["image"][key] for key in IMAGE]


def test_results_of_a_later_format_or_damaged_ones_are_refused(tmp_path):
    for text, complaint in (('{"format": 2}', "newer"), ('{"format": 1', "damaged"), ("[]", "damaged")):
        (tmp_path / "results.json").write_text(text)
        with pytest.raises(InputError, match=complaint):
            Results.load(tmp_path)


def test_the_heatmap_is_red_outside_and_blue_inside(out):
    points = PlyData.read(out / "candidates/up/heatmap.ply")["vertex"]
    assert points["signed_distance"] == pytest.approx(0.05 * BALL.vertices[:, 2], abs=0.006)
    clear = np.abs(points["signed_distance"]) > 0.01
    assert np.array_equal((points["red"] > points["blue"])[clear], points["signed_distance"][clear] > 0)


@pytest.mark.skipif(not oracles.CLOUDCOMPARE, reason="CloudCompare is not on the PATH")
def test_cloudcompare_loads_the_distance_as_a_scalar_field(out):
    path = out / "candidates/up/heatmap.ply"
    fields = oracles.cloudcompare_fields(path)
    assert np.array_equal(fields["signed_distance"], PlyData.read(path)["vertex"]["signed_distance"])


def export(out, path, *options):
    return main(["export", str(out), str(path), *options])


def test_export_a_ply_in_bands(out, tmp_path):
    assert export(out, tmp_path / "a.ply", "--bands") == 0
    points = PlyData.read(tmp_path / "a.ply")["vertex"]
    # The tolerance is 1% of the diagonal, 0.035, so there is one band within it and one beyond it on either side.
    assert len(set(zip(points["red"], points["green"], points["blue"], strict=True))) == 3


def test_export_a_glb_in_metres_and_y_up(out, tmp_path):
    assert export(out, tmp_path / "a.glb", "--range", "0.2mm") == 0
    loaded = trimesh.load(tmp_path / "a.glb", process=False)
    assert loaded.bounds == pytest.approx(np.array([[-0.01, -0.0095, -0.01], [0.01, 0.0105, 0.01]]))
    (mesh,) = loaded.geometry.values()
    assert np.ravel(mesh.vertex_attributes["_SIGNED_DISTANCE"]) == pytest.approx(0.05 * BALL.vertices[:, 2], abs=0.006)


def test_export_figures(out, tmp_path):
    assert export(out, tmp_path / "a.png", "--map", "missing") == 0
    assert np.ptp(np.array(Image.open(tmp_path / "a.png").convert("RGB")), axis=-1).mean() > 5
    assert export(out, tmp_path / "a.pdf", "--map", "evidence", "--candidate", "up") == 0
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_export_refuses_what_it_cannot_do_and_writes_nothing(out, tmp_path):
    (tmp_path / "mine.ply").write_text("mine")
    assert export(out, tmp_path / "mine.ply") == 2
    assert export(out, tmp_path / "a.docx") == 2
    assert export(out, tmp_path / "a.ply", "--candidate", "other") == 2
    assert export(out, tmp_path / "absent/a.ply") == 2
    assert export(tmp_path, tmp_path / "a.ply") == 2
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"mine.ply": "mine"}
