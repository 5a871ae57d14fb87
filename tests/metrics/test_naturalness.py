"""NIQE and BRISQUE against LIVE's published figures, and what their masks must and must not respond to."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage, stats
from skimage.data import astronaut

from ch_eval_addon.metrics.image import score_alone, score_view
from ch_eval_addon.metrics.scene_statistics import contrast, fit, halved
from ch_eval_addon.settings import BACKDROPS, Settings

MASKED = ("niqe_masked", "brisque_masked")


def crop(size, corner=0):
    """Of a photograph that scikit-image carries."""
    return astronaut()[corner : corner + size, corner : corner + size]


def framed(rgb, before=(100, 100), after=(100, 100), alpha=255):
    return np.pad(
        np.dstack([rgb, np.broadcast_to(np.uint8(alpha), rgb.shape[:2])]), [*zip(before, after, strict=True), (0, 0)]
    )


def photograph(data, kind, name):
    return np.array(Image.open(data / "iqa" / kind / f"{name}.bmp").convert("RGB"))


@pytest.mark.parametrize(("name", "within"), [("I03", 0.01), ("I04", 0.01), ("I06", 0.01), ("I08", 0.6), ("I19", 2.5)])
def test_photographs_get_the_figures_of_lives_own_code(data, name, within):
    published = json.loads((data / "iqa" / "reference_values.json").read_text())["official"]
    scores = score_alone(photograph(data, "dist_dir", name), Settings())
    assert scores["niqe"] == pytest.approx(published["niqe"][name], abs=0.05)
    assert scores["brisque"] == pytest.approx(published["brisque"][name], abs=within)
    assert scores["niqe_masked"] is None and "no mask" in scores["reasons"]["brisque_masked"]


def test_contrast_and_halving_equal_scipys_and_pillows():
    image = np.random.default_rng(0).integers(0, 256, (40, 50)).astype(float)
    for border, mode in ((cv2.BORDER_REPLICATE, "nearest"), (cv2.BORDER_CONSTANT, "constant")):
        mean, square = (ndimage.gaussian_filter(x, 7 / 6, mode=mode, radius=3) for x in (image, image**2))
        np.testing.assert_allclose(contrast(image, border), (image - mean) / (np.sqrt(square - mean**2) + 1), atol=1e-9)
    shrunk = np.array(Image.fromarray(image.astype(np.float32)).resize((25, 20), Image.Resampling.BICUBIC))
    np.testing.assert_allclose(halved(image)[2:-2, 2:-2], shrunk[2:-2, 2:-2], atol=1e-3)  # The two differ at the edge.


@pytest.mark.parametrize("shape", [0.7, 1, 2, 4])
def test_a_fit_finds_the_distribution_that_scipy_drew_from(shape):
    law = stats.gennorm(shape, scale=3)
    fits = fit(law.rvs((600, 600), random_state=0), (600, 600))
    assert (fits.shape[0, 0], fits.even_shape[0, 0]) == pytest.approx((shape, shape), rel=0.03)
    assert (fits.left[0, 0] * fits.width[0, 0], fits.variance[0, 0]) == pytest.approx((3, law.var()), rel=0.05)


def assert_sharp_wins_on_every_backdrop(rgb):
    for backdrop in BACKDROPS:
        pictures = (framed(image, (270, 270), (276, 276)) for image in (rgb, cv2.GaussianBlur(rgb, (0, 0), 1.5)))
        sharp, blurred = (score_alone(picture, Settings(backdrop=backdrop)) for picture in pictures)
        assert sharp["niqe_masked_tiles"] == 16
        assert all(sharp[key] < blurred[key] for key in MASKED)


def test_blur_loses_inside_the_mask():
    assert_sharp_wins_on_every_backdrop(crop(384))


def test_blur_loses_inside_the_mask_of_a_photograph(data):
    assert_sharp_wins_on_every_backdrop(photograph(data, "ref_dir", "I06")[:, 64:448])


@given(st.lists(st.integers(0, 130), min_size=4, max_size=4), st.sampled_from(list(BACKDROPS)))
def test_neither_empty_frame_nor_backdrop_changes_a_masked_score(margins, backdrop):
    rgb, disc = crop(401), 255 * (np.hypot(*(np.indices((401, 401)) - 200)) < 200)
    tight = score_alone(framed(rgb, (0, 0), (0, 0), disc), Settings())
    wide = score_alone(framed(rgb, margins[:2], margins[2:], disc), Settings(backdrop=backdrop))
    assert [wide[key] for key in MASKED] == pytest.approx([tight[key] for key in MASKED], abs=1e-9)


def test_empty_frame_changes_no_masked_score_of_a_pair():
    pair = crop(40, 100), crop(40, 103)
    (small,), (large,) = (
        score_view(framed(pair[0], *margins), [framed(pair[1], *margins)], Settings())
        for margins in (((112, 112), (112, 112)), ((144, 208), (131, 177)))
    )
    for key in ("psnr_masked", "ssim_masked", "lpips_masked", "mask_iou"):
        assert large[key] == pytest.approx(small[key], abs=1e-6)
    assert large["psnr"] > small["psnr"] + 2


@pytest.mark.parametrize(
    ("image", "key", "tiles"),
    [
        (crop(128), "niqe", 1),
        (np.full((400, 400, 3), 90, np.uint8), "niqe", 0),
        (framed(np.tile(crop(60), (15, 1, 1)), (90, 930), (90, 930)), "niqe_masked", 0),
    ],
    ids=["small", "constant", "minaret"],
)
def test_too_few_tiles_give_a_reason_and_no_number(image, key, tiles):
    scores = score_alone(image, Settings())
    assert (scores[key], scores[f"{key}_tiles"]) == (None, tiles)
    assert scores["reasons"][key].startswith("not computable") and f" {tiles} tiles" in scores["reasons"][key]
    json.dumps(scores, allow_nan=False)


@pytest.mark.parametrize("image", [np.full((200, 200, 3), 90, np.uint8), np.zeros((200, 200, 4), np.uint8)])
def test_a_blank_picture_has_no_brisque(image):
    scores = score_alone(image, Settings())
    assert (scores["brisque"], scores["brisque_masked"]) == (None, None)
