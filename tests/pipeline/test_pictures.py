"""`ch-eval images` and `ch-eval inspect`."""

import csv

import numpy as np
import pytest
from oracles import over, torchmetrics_scores
from PIL import Image

import ch_eval_addon
from ch_eval_addon.cli import main
from ch_eval_addon.sample import vase
from ch_eval_addon.surface.formats.glb_writer import glb_bytes


def cut_out(seed):
    image = np.random.default_rng(seed).integers(0, 256, (40, 48, 4), np.uint8)
    image[..., 3] = 255 * (np.hypot(*(np.indices((40, 48)) - 20)) < 14)
    return image


def flat(rgba, backdrop):
    return np.rint(255 * over(rgba, backdrop)).astype(np.uint8)


def folders(tmp_path, reference, candidate):
    for name, files in (("true", reference), ("made", candidate)):
        (tmp_path / name).mkdir()
        for file, content in files.items():
            path = tmp_path / name / file
            path.write_bytes(content) if isinstance(content, bytes) else Image.fromarray(content).save(path)
    return tmp_path / "true", tmp_path / "made"


def test_images_are_matched_by_name_and_scored_as_torchmetrics_scores_them(tmp_path):
    true = {"a.png": cut_out(0), "B.png": flat(cut_out(1), 0), "a_depth.png": cut_out(4), "._a.png": b"fork"}
    made = {"a.png": cut_out(2), "b.BMP": flat(cut_out(3), 0), "notes.txt": b"text"}
    results = ch_eval_addon.images(*folders(tmp_path, true, made), out=tmp_path / "out")
    (found,) = results.candidates
    views = {view.name: view for view in found.views}
    pairs = {"a": (over(true["a.png"]), over(made["a.png"])), "B": (over(cut_out(1), 0), over(cut_out(3), 0))}
    assert views.keys() == pairs.keys()
    for name, pair in pairs.items():
        assert {key: views[name][key] for key in ("psnr", "ssim", "lpips")} == pytest.approx(
            torchmetrics_scores(*pair), abs=1e-4
        )
    assert (views["a"].mask_iou, views["B"].mask_iou, views["B"].psnr_masked) == (1, None, None)
    assert found.geometry.f_score is None
    assert "true/a_depth.png" in results.warnings[0]
    with (tmp_path / "out/scores.csv").open() as table:
        assert float(next(csv.DictReader(table))["psnr"]) == pytest.approx((views["a"].psnr + views["B"].psnr) / 2)
    assert "Worst view" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_transparent_images_are_laid_on_their_partners_backdrop(tmp_path):
    given = folders(tmp_path, {"a.png": cut_out(0)}, {"a.png": flat(cut_out(0), 0)})
    results = ch_eval_addon.images(*given, out=tmp_path / "out")
    assert (results.settings["backdrop"], results.candidates[0].image.identical_views) == ("black", 1)


def test_sixteen_bits_score_as_eight(tmp_path):
    grey = cut_out(0)[..., 0]
    given = folders(tmp_path, {"a.png": grey}, {"a.png": grey.astype(np.uint16) * 257})
    assert ch_eval_addon.images(*given, out=tmp_path / "out").candidates[0].image.identical_views == 1


@pytest.mark.parametrize(
    ("made", "cause"),
    [
        ({}, "holds no images"),
        ({"other.png": cut_out(1)}, "has the name of one in"),
        ({"a.png": cut_out(1)[1:]}, "a.png is 48x39 pixels, but"),
        ({"a.png": b"not a picture"}, "a.png cannot be read"),
        ({"a.png": cut_out(1), "a.tif": cut_out(1)}, "2 images named a"),
        ({"a.png": flat(cut_out(1), 0.25)}, "Render both alike"),
    ],
)
def test_bad_folders_are_refused_before_anything_is_written(tmp_path, capsys, made, cause):
    given = folders(tmp_path, {"a.png": cut_out(0)}, made)
    assert main(["images", *map(str, given), "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_lone_model_gets_what_it_gets_as_a_reference(tmp_path, capsys):
    for name in ("vase", "copy"):
        (tmp_path / f"{name}.glb").write_bytes(glb_bytes(vase(rows=40, columns=48)))
    small = {"views": 3, "test_views": 1, "resolution": "200x200"}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in small.items()]
    assert main(["inspect", str(tmp_path / "vase.glb"), "--out", str(tmp_path / "alone"), *flags]) == 0
    assert "NIQE, masked is missing (not computable" in " ".join(capsys.readouterr().out.split())
    (alone,) = ch_eval_addon.Results.load(tmp_path / "alone").candidates
    files = tmp_path / "vase.glb", tmp_path / "copy.glb"
    (compared,) = ch_eval_addon.compare(
        *files, out=tmp_path / "both", metrics="image", align="none", **small
    ).candidates
    assert alone.image.brisque_masked == compared.image.reference_brisque_masked == compared.image.brisque_masked
    assert alone.image.brisque_masked is not None and alone.image.psnr is None
