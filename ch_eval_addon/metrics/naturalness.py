"""NIQE and BRISQUE with LIVE's trained numbers: how far one picture is from a sharp, natural photograph.

The masked forms are ours. They read only pixels that no backdrop can reach, and take their grid from the object.
"""

import functools
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..arrays import Array
from ..parallel import thread_map
from . import Missing
from .scene_statistics import contrast, fit, grey, halved
from .view import NO_MASK, Picture, View, window_round

TILE = 96
_FEWEST_TILES = 4
_FEWEST_PIXELS = 32 * 32  # at half size
_REACH = 5  # pixels at half size from which a pixel's contrast can feel the backdrop


@functools.cache
def _trained(name: str) -> dict[str, Array]:
    with np.load(Path(__file__).with_name("live") / f"{name}.npz") as archive:
        return {key: archive[key].astype(np.float64) for key in archive}


def _eroded(mask: Array, pixels: int, outside: int) -> Array:
    square = np.ones((2 * pixels + 1, 2 * pixels + 1), np.uint8)
    return cv2.erode(np.ascontiguousarray(mask).view(np.uint8), square, borderValue=outside).view(bool)


def niqe(image: Array, solid: Array | None = None) -> tuple[float | Missing, int]:
    """The score of a grey picture, and the number of tiles behind it. With `solid`, only tiles inside that count."""
    rows, columns = (size // TILE for size in image.shape)
    tiles = np.zeros((0, 36))
    if rows and columns:
        # The original drops what is left over at the right and below. An object's tiles are centred on it.
        top, left = (0, 0) if solid is None else (size % TILE // 2 for size in image.shape)
        window = np.s_[top : top + rows * TILE, left : left + columns * TILE]
        tiles = np.hstack([_niqe_features(image[window], TILE), _niqe_features(halved(image[window]), TILE // 2)])
        if solid is not None:
            clear = _eroded(solid, 2 * _REACH, outside=1)[window]
            tiles = tiles[clear.reshape(rows, TILE, columns, TILE).all(axis=(1, 3)).ravel()]
    whole = tiles[~np.isnan(tiles).any(axis=1)]
    if len(whole) < _FEWEST_TILES:
        where = "the picture has" if solid is None else "the object holds"
        reason = (
            f"not computable: {where} {len(whole)} tiles of {TILE} pixels with any contrast, of {_FEWEST_TILES} needed"
        )
        return Missing(reason), len(whole)
    model = _trained("niqe")
    # The original's mean takes in whatever features a flat tile has, which is how a backdrop sways it.
    gap = model["mean"] - np.nanmean(tiles if solid is None else whole, axis=0)
    return float(np.sqrt(gap @ np.linalg.pinv((model["covariance"] + np.cov(whole.T)) / 2) @ gap)), len(whole)


def _niqe_features(image: Array, tile: int) -> Array:
    fits = fit(contrast(image, cv2.BORDER_REPLICATE), (tile, tile))
    left, right = fits.left * fits.width, fits.right * fits.width
    products = np.stack([fits.shape, fits.mean, left, right], axis=2)[:, 1:].reshape(-1, 16)
    return np.column_stack([fits.shape[:, 0], (left + right)[:, 0] / 2, products])


def brisque(image: Array, solid: Array | None = None) -> float | Missing:
    """The score of a grey picture, never clamped. With `solid`, pooled over the inside of that."""
    masks = [None, None] if solid is None else [_eroded(mask, _REACH, outside=0) for mask in (solid, solid[::2, ::2])]
    pixels = image.size // 4 if masks[1] is None else np.count_nonzero(masks[1])
    if pixels < _FEWEST_PIXELS:
        return Missing(f"not computable: the {'picture' if solid is None else 'object'} is too small or too thin")
    features = []
    for scaled, mask in zip((image, halved(image)), masks, strict=True):
        fits = fit(contrast(scaled, cv2.BORDER_CONSTANT), scaled.shape, mask)
        products = np.stack([fits.shape, fits.mean, fits.left**2, fits.right**2], axis=2)[0, 1:]
        features += [fits.even_shape[0, 0], fits.variance[0, 0], *products.ravel()]
    if np.isnan(features).any() or image.min() == image.max():
        return Missing("not computable: there is no contrast")
    model = _trained("brisque")
    gaps = model["vectors"] - (2 * (features - model["lowest"]) / model["span"] - 1)
    return float(model["weights"] @ np.exp(-model["gamma"] * (gaps * gaps).sum(axis=1)) - model["rho"])


def scores_of(picture: Picture) -> dict[str, Any]:
    image, scores = grey(picture.rgb), dict[str, Any]()
    (scores["niqe"], scores["niqe_tiles"]), scores["brisque"] = niqe(image), brisque(image)
    if not picture.has_mask:
        return scores | dict.fromkeys(("niqe_masked", "brisque_masked"), NO_MASK)
    solid = picture.rgba[..., 3] == 255
    window = window_round(solid, 0)
    scores["niqe_masked"], scores["niqe_masked_tiles"] = niqe(image[window], solid[window])
    scores["brisque_masked"] = brisque(image[window], solid[window]) if solid.any() else Missing("there is no object")
    return scores


def measure(view: View) -> list[dict[str, Any]]:
    reference, *candidates = thread_map(scores_of, [view.reference, *view.candidates])
    return [own | {f"reference_{key}": value for key, value in reference.items()} for own in candidates]
