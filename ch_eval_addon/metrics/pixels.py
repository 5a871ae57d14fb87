"""PSNR, SSIM and silhouette overlap. Where both pictures are backdrop the error is 0 and SSIM is 1, unworked."""

import math
from typing import Any

import cv2
import numpy as np

from ..arrays import Array
from ..parallel import thread_map
from . import Missing
from .view import EMPTY, Picture, View, window_round

IDENTICAL = Missing("identical")
_RADIUS = 5
_GAUSSIAN = cv2.getGaussianKernel(2 * _RADIUS + 1, 1.5)
_C1, _C2 = 0.01**2, 0.03**2
_ROWS = 96


def _psnr(mean_squared_error: float) -> float | Missing:
    return -10 * math.log10(mean_squared_error) if mean_squared_error else IDENTICAL


def _blur(image: Array) -> Array:
    return cv2.sepFilter2D(image, -1, _GAUSSIAN, _GAUSSIAN, borderType=cv2.BORDER_REFLECT_101)


def _dissimilarity(a: Array, b: Array) -> Array:
    """1 - SSIM at each pixel and channel, from the pictures' sum and difference so that equal ones give exactly 0."""
    total, gap = a + b - 1, a - b  # Centred values lose fewer digits when a variance is taken in float32.
    mean_total, mean_gap = _blur(total), _blur(gap)
    squared_gap = mean_gap * mean_gap
    spread_total = _blur(total * total) - mean_total * mean_total
    spread_gap = _blur(gap * gap) - squared_gap
    brightness = 2 * squared_gap / ((mean_total + 1) ** 2 + squared_gap + 2 * _C1)
    structure = 2 * spread_gap / (spread_total + spread_gap + 2 * _C2)
    return brightness + structure - brightness * structure


def _pair(reference: Picture, candidate: Picture) -> dict[str, Any]:
    union = reference.mask | candidate.mask
    count = np.count_nonzero(union)
    if not count:
        return {"psnr": IDENTICAL, "ssim": 1.0} | dict.fromkeys(
            ("psnr_masked", "ssim_masked", "mask_iou"), Missing(EMPTY)
        )
    rows = window_round(union, _RADIUS)[0]
    first, second = reference.rgb, candidate.rgb

    def band(top: int) -> tuple[float, float, float]:
        start, bottom = max(top - _RADIUS, 0), min(top + _ROWS, rows.stop)
        context = slice(start, bottom + _RADIUS)
        if not union[context].any():
            return 0.0, 0.0, 0.0
        columns = window_round(union[context], 2 * _RADIUS)[1]
        a, b, own = first[context, columns], second[context, columns], slice(top - start, bottom - start)
        loss = _dissimilarity(a, b)[own]
        inside = cv2.mean(loss, union[top:bottom, columns].astype(np.uint8))
        area = int(np.count_nonzero(union[top:bottom, columns]))
        return cv2.norm(a[own], b[own], cv2.NORM_L2SQR), sum(cv2.sumElems(loss)), sum(inside) * area

    squared, loss, loss_inside = np.sum(list(thread_map(band, range(rows.start, rows.stop, _ROWS))), axis=0).tolist()
    solid = reference.rgba[..., 3] >= 128, candidate.rgba[..., 3] >= 128
    either = np.count_nonzero(solid[0] | solid[1])
    return {
        "psnr": _psnr(squared / (3 * union.size)),
        "psnr_masked": _psnr(squared / (3 * count)),
        "ssim": 1 - loss / (3 * union.size),
        "ssim_masked": 1 - loss_inside / (3 * int(count)),
        "mask_iou": float(np.count_nonzero(solid[0] & solid[1]) / either) if either else Missing(EMPTY),
    }


def measure(view: View) -> list[dict[str, Any]]:
    return [_pair(view.reference, candidate) for candidate in view.candidates]
