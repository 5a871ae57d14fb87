"""Image scores against torchmetrics and arithmetic."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from oracles import over, torchmetrics_scores
from PIL import Image
from scipy import ndimage
from skimage.metrics import structural_similarity

from ch_eval_addon.errors import InputError
from ch_eval_addon.metrics import lpips, pixels
from ch_eval_addon.metrics.image import mean_scores, score_view
from ch_eval_addon.metrics.view import View
from ch_eval_addon.metrics.weights import backbone_file
from ch_eval_addon.metrics.winograd import Convolution
from ch_eval_addon.settings import BACKDROPS, Settings

AGREEMENT = {"psnr": 1e-3, "ssim": 1e-4, "lpips": 1e-4}


def discs(size, places, seed):
    """Mottled discs at (row, column, radius), with soft edges, and junk where alpha is 0."""
    random, (rows, columns) = np.random.default_rng(seed), np.indices(size)
    colour = 128 + ndimage.gaussian_filter(random.normal(0, 250, (*size, 3)), (1.5, 1.5, 0))
    alpha = np.max([255 * (radius - np.hypot(rows - row, columns - column)) for row, column, radius in places], axis=0)
    return np.dstack([colour, alpha]).clip(0, 255).astype(np.uint8)


def pixel_scores(reference, candidate):
    return pixels.measure(View.of(reference, [candidate], Settings()))[0]


def assert_as_torchmetrics(scores, reference, candidate, backdrop=1.0):
    for key, expected in torchmetrics_scores(over(reference, backdrop), over(candidate, backdrop)).items():
        assert scores[key] == pytest.approx(expected, abs=AGREEMENT[key]), key


@pytest.mark.parametrize(
    ("size", "places", "backdrop"),
    [
        ((96, 128), [(48, 60, 30)], "white"),
        ((97, 131), [(3, 125, 40)], "black"),
        ((16, 17), [(8, 8, 6)], "grey"),
        ((61, 75), [(30, 30, 200)], "white"),
        ((301, 63), [(5, 5, 14), (296, 58, 20)], "grey"),
        ((47, 583), [(20, 300, 15)], "black"),
        ((275, 290), [(270, 140, 25)], "white"),
        ((141, 303), [(70, 100, 75), (70, 250, 45)], "black"),
    ],
    ids=["centred", "odd, in a corner", "smallest", "full frame", "far pieces", "wide", "lower edge", "several tiles"],
)
def test_scores_equal_torchmetrics(size, places, backdrop):
    reference, candidate = discs(size, places, 0), discs(size, np.add(places, (2, -3, 1)), 1)
    (scores,) = score_view(reference, [candidate], Settings(backdrop=backdrop))
    assert_as_torchmetrics(scores, reference, candidate, BACKDROPS[backdrop])


def test_the_convolutions_that_a_gpu_runs_equal_torchmetrics_too(monkeypatch):
    monkeypatch.delattr(lpips.Vgg, "layer")
    monkeypatch.setattr(lpips, "_network", lpips._network.__wrapped__)  # past the cache
    reference, candidate = discs((61, 275), [(30, 250, 25)], 0), discs((61, 275), [(33, 20, 22)], 1)
    assert_as_torchmetrics(score_view(reference, [candidate], Settings())[0], reference, candidate)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 1000))
def test_the_fast_convolution_equals_torchs_wherever_it_is_wanted(rows, columns, seed):
    random = np.random.default_rng(seed)
    x, weight, bias = (random.standard_normal(size, np.float32) for size in ((rows, columns, 64), (128, 64, 3, 3), 128))
    wanted = random.random((rows, columns)) < 0.1
    found = Convolution(weight, bias)(x, wanted.view(np.uint8), threaded=bool(seed % 2))
    expected = torch.conv2d(*map(torch.tensor, (x.transpose(2, 0, 1), weight, bias)), padding=1).relu().permute(1, 2, 0)
    assert found[wanted] == pytest.approx(expected.numpy()[wanted], abs=2e-3)  # of values that spread by 24


def test_candidates_that_share_a_view_do_not_affect_each_other(monkeypatch):
    monkeypatch.setattr(lpips, "_PIXELS", 3 * 48 * 80)
    reference = discs((48, 80), [(24, 40, 12)], 0)
    candidates = [discs((48, 80), [(24, 20 * n, 4 * n)], n) for n in range(5)]  # The first is empty.
    for scores, candidate in zip(score_view(reference, candidates, Settings()), candidates, strict=True):
        assert_as_torchmetrics(scores, reference, candidate)


def test_masked_ssim_is_the_mean_of_scikit_images_map_over_both_objects():
    reference, candidate = discs((230, 90), [(100, 45, 30)], 0), discs((230, 90), [(110, 40, 30)], 1)
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1, "channel_axis": 2}
    whole = structural_similarity(over(reference), over(candidate), full=True, **options)[1]
    expected = whole[(reference[..., 3] > 0) | (candidate[..., 3] > 0)].mean()
    assert pixel_scores(reference, candidate)["ssim_masked"] == pytest.approx(expected, abs=1e-5)


def test_masked_lpips_of_a_full_frame_is_plain_lpips():
    reference, candidate = (discs((50, 67), [(0, 0, 500)], seed) for seed in (0, 1))
    expected = torchmetrics_scores(over(reference), over(candidate))["lpips"]
    assert score_view(reference, [candidate], Settings())[0]["lpips_masked"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("backdrop", BACKDROPS)
def test_colour_under_zero_alpha_counts_for_nothing(backdrop):
    reference = discs((32, 32), [(16, 16, 9)], 0)
    candidate = np.where(reference[..., 3:] == 0, np.uint8([9, 99, 199, 0]), reference)
    means = mean_scores(score_view(reference, [candidate], Settings(backdrop=backdrop)))
    assert (means["psnr"], means["reasons"]["psnr"], means["identical_views"]) == (None, "identical", 1)
    assert (means["ssim"], means["lpips"], means["mask_iou"]) == (1, 0, 1)
    assert json.loads(json.dumps(means, allow_nan=False)) == means


@pytest.mark.parametrize(("width", "whole_frame"), [(100, 30), (190, 32.79)])
def test_empty_frame_raises_plain_psnr_but_not_the_masked_one(width, whole_frame):
    reference = np.zeros((40, width, 4), np.uint8)
    reference[10:30, 10:30] = 100, 100, 100, 255
    candidate = reference.copy()
    candidate[10:20, 10:30, :3], candidate[20:30, 10:30, :3] = 125, 126  # an error of 0.1, which is 25.5 levels
    scores = pixel_scores(reference, candidate)
    assert (scores["psnr_masked"], scores["psnr"]) == pytest.approx((20, whole_frame), abs=0.005)


def test_mask_iou():
    reference, candidate = np.zeros((2, 20, 40, 4), np.uint8)
    reference[:, :20], candidate[:, 10:30] = 255, 255
    assert pixel_scores(reference, candidate)["mask_iou"] == pytest.approx(1 / 3)


def test_means_are_over_views_and_leave_out_those_without_a_score():
    empty, grey = np.zeros((16, 16, 4), np.uint8), np.full((16, 16, 4), 255, np.uint8)
    grey[..., :3] = 204
    pairs = [(empty, empty), (empty, grey), (empty, np.uint8([0, 0, 0, 255]) + empty)]
    views = [score_view(reference, [candidate], Settings())[0] for reference, candidate in pairs]
    assert views[0]["mask_iou"] is None
    assert "neither" in views[0]["reasons"]["lpips_masked"]
    means = mean_scores(views)
    assert (means["psnr"], means["identical_views"]) == pytest.approx((-20 * np.log10(0.2) / 2, 1))


@pytest.mark.parametrize(("name", "expected"), [("I03", 0.6759), ("I04", 0.9306)])
def test_ssim_of_photographs_is_in_colour_and_keeps_the_border(data, name, expected):
    pair = (
        np.array(Image.open(data / "iqa" / kind / f"{name}.bmp").convert("RGBA")) for kind in ("ref_dir", "dist_dir")
    )
    assert pixel_scores(*pair)["ssim"] == pytest.approx(expected, abs=1e-4)


def test_weights_from_a_folder(tmp_path):
    pair = discs((32, 32), [(16, 16, 9)], 0), discs((32, 32), [(16, 16, 9)], 1)
    for name in ("good", "damaged"):
        (tmp_path / name).mkdir()
    with pytest.raises(InputError, match="holds none of"):
        backbone_file(str(tmp_path / "good"))
    (tmp_path / "damaged" / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(InputError, match="does not hold the weights"):
        score_view(pair[0], [pair[1]], Settings(weights=tmp_path / "damaged"))
    (tmp_path / "good" / "model.safetensors").symlink_to(backbone_file(""))
    assert_as_torchmetrics(score_view(pair[0], [pair[1]], Settings(weights=tmp_path / "good"))[0], *pair)
