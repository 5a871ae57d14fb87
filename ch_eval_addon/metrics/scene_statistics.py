"""The statistics of local contrast that NIQE and BRISQUE both rest on (Mittal et al., 2012 and 2013)."""

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..parallel import kernel

_WINDOW = cv2.getGaussianKernel(7, 7 / 6).ravel()
_HALVING = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256  # MATLAB's bicubic, widened against aliasing
_SHAPES = np.arange(200, 10_001) / 1000
# Where pixels are constant, rounding alone would pick a sign, and the scores would depend on the order of the sums.
_FLAT = 1e-9


def grey(rgb: Array) -> Array:
    """Whole levels from 0 to 255 as float64, from (height, width, 3) values from 0 to 1."""
    return np.rint(cv2.transform(rgb, 255 * np.array([[0.298936, 0.587043, 0.114021]]))).astype(np.float64)


def halved(image: Array) -> Array:
    return cv2.sepFilter2D(image, -1, _HALVING, _HALVING, anchor=(3, 3), borderType=cv2.BORDER_REFLECT)[::2, ::2]


def contrast(image: Array, border: int) -> Array:
    """Each pixel less its local mean, over its local deviation plus 1. `border` is OpenCV's rule for the edges."""
    return _contrast(cv2.copyMakeBorder(image, 3, 3, 3, 3, border, value=0), _WINDOW)


@kernel
def _contrast(padded: Array, window: Array) -> Array:
    out = np.empty((padded.shape[0] - 6, padded.shape[1] - 6))
    means, squares = np.empty(padded.shape[1]), np.empty(padded.shape[1])
    for y in range(out.shape[0]):
        for x in range(padded.shape[1]):
            mean = square = 0.0
            for k in range(7):
                mean += window[k] * padded[y + k, x]
                square += window[k] * padded[y + k, x] ** 2
            means[x], squares[x] = mean, square
        for x in range(out.shape[1]):
            mean = square = 0.0
            for k in range(7):
                mean += window[k] * means[x + k]
                square += window[k] * squares[x + k]
            gap = padded[y + 3, x + 3] - mean
            out[y, x] = gap / (np.sqrt(abs(square - mean * mean)) + 1) * (abs(gap) >= _FLAT)
    return out


@kernel
def _sums(values: Array, inside: Array, rows: int, columns: int) -> Array:
    """For each tile and series: how many are negative and positive, the squares of each, and all magnitudes."""
    sums = np.zeros((values.shape[0] // rows, values.shape[1] // columns, 5, 5))
    for y in range(sums.shape[0] * rows):
        # Neighbours wrap round within a tile, as in the original.
        above, below = (y - 1 if y % rows else y + rows - 1), (y + 1 if (y + 1) % rows else y + 1 - rows)
        for tile in range(sums.shape[1]):
            own, start = sums[y // rows, tile], tile * columns
            for x in range(start, start + columns):
                if values[y, x] == 0 or not inside[y, x]:
                    continue
                left = x - 1 if x > start else x + columns - 1
                factors = 1.0, values[y, left], values[above, x], values[above, left], values[below, left]
                for series in range(5):
                    value = values[y, x] * factors[series]
                    own[series, int(value > 0)] += value != 0
                    own[series, 2 + int(value > 0)] += value * value
                    own[series, 4] += abs(value)
    return sums


@functools.cache
def _gammas() -> Array:
    """(3, shapes): the gamma function of 1, 2 and 3 over each shape."""
    return np.array([[math.gamma(k / shape) for shape in _SHAPES] for k in (1, 2, 3)])


@dataclass(frozen=True)
class Fits:
    """Generalised Gaussians, each field (tiles, 5): for the contrast, then its products with four neighbours."""

    shape: Array
    even_shape: Array  # of a fit with the same spread on both sides
    variance: Array
    left: Array  # deviation of the negative values; NaN if there are none
    right: Array
    width: Array  # turns a deviation into the distribution's own scale
    mean: Array


def fit(values: Array, tile: tuple[int, ...], inside: Array | None = None) -> Fits:
    """Tiles run row by row. With a mask `inside`, the one tile is the whole picture."""
    chosen = np.ones(values.shape, bool) if inside is None else inside
    sums = _sums(values, chosen, tile[0], tile[1]).reshape(-1, 5, 5)
    count = tile[0] * tile[1] if inside is None else np.count_nonzero(inside)
    one, two, three = _gammas()
    ratios = two * two / (one * three)

    def nearest(ratio: Array) -> Array:
        # A ratio that is not a number gets the first shape, as MATLAB's `min` gives it.
        return np.searchsorted((ratios[1:] + ratios[:-1]) / 2, np.nan_to_num(ratio))

    with np.errstate(divide="ignore", invalid="ignore"):
        left, right = np.sqrt(sums[..., 2] / sums[..., 0]), np.sqrt(sums[..., 3] / sums[..., 1])
        variance = (sums[..., 2] + sums[..., 3]) / count
        ratio = (sums[..., 4] / count) ** 2 / variance
        best = nearest(ratio * (left**3 + right**3) * (left + right) / (left**2 + right**2) ** 2)
    width = np.sqrt(one / three)[best]
    mean = (right - left) * width * (two / one)[best]
    return Fits(_SHAPES[best], _SHAPES[nearest(ratio)], variance, left, right, width, mean)
