"""A 3x3 convolution with ReLU for the CPU, by Winograd's F(4x4, 3x3) (Lavin and Gray, 2016).

It needs a quarter of the multiplications of the direct sum, and works patch by patch, so that it can leave out every
patch that is not wanted. Neither is to be had from torch. Channels come last, in multiples of 64.
"""

import cv2
import numpy as np

from ..arrays import Array
from ..parallel import in_slices, kernel

_LANES = 64  # channels at a time; a constant stride lets the compiler use vector instructions
_ROW = 6 * _LANES
_TWO, _FOUR, _FIVE, _EIGHT = map(np.float32, (2, 4, 5, 8))
_G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24


class Convolution:
    def __init__(self, weight: Array, bias: Array) -> None:
        """`weight` is (outputs, inputs, 3, 3), as in torch."""
        taps = weight.transpose(2, 3, 1, 0).reshape(9, -1)
        self._weights = (np.kron(_G, _G).astype(np.float32) @ taps).reshape(36, *weight.shape[1::-1])
        self._bias = bias
        # Narrow layers work in the cache. Wide ones cannot, and need many patches to pay for reading their weights.
        self._batch = {64: 14, 128: 46, 256: 126}.get(weight.shape[0], 500)

    def __call__(self, x: Array, wanted: Array, *, threaded: bool) -> Array:
        """Right where the (rows, columns) mask is set, as if `x` were padded with zeros; elsewhere right or 0."""
        corners = 4 * np.argwhere(cv2.dilate(wanted, np.ones((4, 4), np.uint8), anchor=(0, 0))[::4, ::4])
        out = np.zeros((*wanted.shape, len(self._bias)), np.float32)

        def work(part: slice) -> None:
            _gather(_spread(x, corners[part]) @ self._weights, self._bias, corners[part], out)

        batches = len(corners) // self._batch + 1
        size = len(corners) // batches + 1
        if threaded:
            in_slices(work, len(corners), size)
        else:
            for start in range(0, len(corners), size):
                work(slice(start, start + size))
        return out


@kernel
def _column(a: Array, i: int) -> tuple[float, ...]:
    return a[i], a[i + _ROW], a[i + 2 * _ROW], a[i + 3 * _ROW], a[i + 4 * _ROW], a[i + 5 * _ROW]


@kernel
def _spread(x: Array, corners: Array) -> Array:
    """(36, patches, channels): each patch's 6x6 neighbourhood, transformed."""
    out = np.empty((36, len(corners), x.shape[2]), np.float32)
    a, b = np.empty(36 * _LANES, np.float32), np.empty(36 * _LANES, np.float32)
    for patch in range(len(corners)):
        for group in range(x.shape[2] // _LANES):
            first = np.uint64(group * _LANES)
            for cell in range(36):
                row, column = corners[patch, 0] + cell // 6 - 1, corners[patch, 1] + cell % 6 - 1
                if 0 <= row < x.shape[0] and 0 <= column < x.shape[1]:
                    for lane in range(_LANES):
                        a[cell * _LANES + lane] = x[row, column, first + np.uint64(lane)]
                else:
                    for lane in range(_LANES):
                        a[cell * _LANES + lane] = 0
            _spread_and_turn(a, b)
            _spread_and_turn(b, a)
            for cell in range(36):
                for lane in range(_LANES):
                    out[cell, patch, first + np.uint64(lane)] = a[cell * _LANES + lane]
    return out


@kernel
def _spread_and_turn(a: Array, b: Array) -> None:
    """Transform the columns of 6x6 cells, and write them as rows."""
    for column in range(6):
        for lane in range(_LANES):
            i, j = column * _LANES + lane, column * _ROW + lane
            d0, d1, d2, d3, d4, d5 = _column(a, i)
            even, odd, near, far = d4 - _FOUR * d2, d3 - _FOUR * d1, d4 - d2, _TWO * (d3 - d1)
            b[j], b[j + 5 * _LANES] = _FOUR * d0 - _FIVE * d2 + d4, _FOUR * d1 - _FIVE * d3 + d5
            b[j + _LANES], b[j + 2 * _LANES] = even + odd, even - odd
            b[j + 3 * _LANES], b[j + 4 * _LANES] = near + far, near - far


@kernel
def _gather(products: Array, bias: Array, corners: Array, out: Array) -> None:
    a, b = np.zeros(36 * _LANES, np.float32), np.zeros(36 * _LANES, np.float32)
    for patch in range(len(corners)):
        top, left = corners[patch, 0], corners[patch, 1]
        for group in range(out.shape[2] // _LANES):
            first = np.uint64(group * _LANES)
            for cell in range(36):
                for lane in range(_LANES):
                    a[cell * _LANES + lane] = products[cell, patch, first + np.uint64(lane)]
            _gather_and_turn(a, b, 6)
            _gather_and_turn(b, a, 4)
            for row in range(min(4, out.shape[0] - top)):
                for column in range(min(4, out.shape[1] - left)):
                    for lane in range(_LANES):
                        value = a[(6 * row + column) * _LANES + lane] + bias[first + np.uint64(lane)]
                        out[top + row, left + column, first + np.uint64(lane)] = value if value > 0 else np.float32(0)


@kernel
def _gather_and_turn(a: Array, b: Array, columns: int) -> None:
    """Turn each column of six cells into four, and write them as a row."""
    for column in range(columns):
        for lane in range(_LANES):
            i, j = column * _LANES + lane, column * _ROW + lane
            m0, m1, m2, m3, m4, m5 = _column(a, i)
            inner, inner_gap, outer, outer_gap = m1 + m2, m1 - m2, m3 + m4, m3 - m4
            b[j], b[j + _LANES] = m0 + inner + outer, inner_gap + _TWO * outer_gap
            b[j + 2 * _LANES], b[j + 3 * _LANES] = inner + _FOUR * outer, inner_gap + _EIGHT * outer_gap + m5
