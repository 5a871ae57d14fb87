"""VGG16's features for LPIPS, worked out only where they can differ.

A feature that no pixel of either object can reach has the value that it has in an empty frame, and adds nothing to
the distance. So each block of the network runs only near the objects, and takes the rest from one small empty frame.
Tiles bound the memory, and the reference is worked once for several candidates.
"""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn import functional

from ..arrays import Array
from .backbone import Backbone
from .view import Picture, Window, window_round
from .winograd import Convolution

_BLOCKS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))  # torchvision's numbers for the convolutions
_SMALLEST = 16  # pixels a side that leave the last block one feature
_BLANK = 256  # pixels a side of the empty frame: wide enough that its middle does not feel its edges
_TILES = ((124, 252), (124, 188), (138, 186), (138, 242), (138, 242))  # rows and columns at most, block by block
_GPU_TILES = ((544, 1024),) * len(_BLOCKS)


class Vgg(Backbone):
    name = "vgg"
    convolutions = _BLOCKS
    cells = tuple((2**block, 0) for block in range(len(_BLOCKS)))
    smallest = _SMALLEST

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self._blanks: dict[tuple[int, int, float], list[torch.Tensor]] = {}

    def layer(self, weight: torch.Tensor, bias: torch.Tensor) -> Any:
        if self.device.type == "cpu" and weight.shape[1] > 3:  # The first has only three channels.
            return Convolution(weight.numpy(), bias.numpy())
        return super().layer(weight, bias)

    def features(self, block: int, source: torch.Tensor, tile: Window, active: Array) -> torch.Tensor:
        """One block's output, (rows, columns, channels), on a tile of its input. It is right where `active` is set."""
        halo = len(self.blocks[block])
        window = tuple(slice(max(part.start - halo, 0), part.stop + halo) for part in tile)
        own = tuple(
            slice(part.start - out.start, part.stop - out.start) for part, out in zip(tile, window, strict=True)
        )
        x = source[window].to(self.device)
        x = self.scaled(x) if block == 0 else x.contiguous()
        wanted = np.zeros(x.shape[:2], np.uint8)
        wanted[own] = active[tile]
        # Zero padding is right at the frame's edge. Elsewhere it spoils one more cell of the halo each time.
        for depth, layer in enumerate(self.blocks[block]):
            if isinstance(layer, Convolution):
                needed = _grown(wanted, halo - depth - 1)
                x = torch.from_numpy(layer(x.contiguous().numpy(), needed, threaded=torch.get_num_threads() > 1))
            else:
                weight, bias = layer
                x = functional.conv2d(x[None].permute(0, 3, 1, 2), weight, bias, padding=1)[0].relu_().permute(1, 2, 0)
        return x[own]

    def blank(self, height: int, width: int, backdrop: float) -> list[torch.Tensor]:
        """Each block's input for an empty frame that ends as a frame of this size does."""
        key = (min(height, _BLANK + height % _SMALLEST), min(width, _BLANK + width % _SMALLEST), backdrop)
        if key not in self._blanks:
            inputs = [torch.full((*key[:2], 3), backdrop)]
            for block in range(len(_BLOCKS) - 1):
                whole = slice(0, inputs[-1].shape[0]), slice(0, inputs[-1].shape[1])
                inputs.append(_pool(self.features(block, inputs[-1], whole, np.ones(inputs[-1].shape[:2], np.uint8))))
            self._blanks[key] = inputs
        return self._blanks[key]

    def _on_tile(
        self,
        block: int,
        sources: list[torch.Tensor],
        pooled: list[torch.Tensor],
        active: Array,
        task: tuple[Window, int],
    ) -> torch.Tensor:
        """One picture's directions on one tile. It also fills that tile of the next block's input."""
        tile, index = task
        features = self.features(block, sources[index], tile, active)
        if pooled and min(features.shape[:2]) > 1:
            rows, columns = (slice(part.start // 2, part.stop // 2) for part in tile)
            target = pooled[index][rows, columns]
            fresh = torch.from_numpy(active[tile][1::2, 1::2, None] > 0).to(self.device)
            target.copy_(torch.where(fresh, _pool(features), target))
        return self.directions(features)

    def distance_maps(self, pictures: list[Picture]) -> list[Array]:
        height, width = pictures[0].mask.shape
        blank = self.blank(height, width, pictures[0].backdrop)
        sources = [torch.from_numpy(picture.rgb) for picture in pictures]
        active = np.logical_or.reduce([picture.mask for picture in pictures]).view(np.uint8)
        maps = []
        for block, limits in enumerate(_GPU_TILES if self.device.type == "cuda" else _TILES):
            active = _grown(active, len(self.blocks[block]))
            height, width = active.shape
            coarser = cv2.dilate(active, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2]
            active = coarser.repeat(2, axis=0).repeat(2, axis=1)[:height, :width]  # Pooling reads all four.
            distances = torch.zeros((len(pictures) - 1, height, width), device=self.device)
            pooled = []
            if block + 1 < len(_BLOCKS):
                coarser = np.ascontiguousarray(coarser[: height // 2, : width // 2])
                # As far as the next block reads: its own growth, its halo, and the rounding of its tiles.
                needed = window_round(coarser, 2 * len(self.blocks[block + 1]) + 2)
                pooled = list(self.each(partial(_stretched, blank[block + 1], coarser.shape), [needed] * len(pictures)))
            tasks = [(tile, index) for tile in _tiles(active, *limits) for index in range(len(pictures))]
            worked = self.each(partial(self._on_tile, block, sources, pooled, active), tasks)
            for (tile, index), directions in zip(tasks, worked, strict=True):
                if index == 0:
                    reference = directions
                else:
                    distances[index - 1][tile] = self.distances(block, directions, reference)
            maps.append(distances.cpu().numpy())
            maps[-1] *= active
            if pooled:
                sources, active = pooled, coarser
        return maps


def _pool(features: torch.Tensor) -> torch.Tensor:
    even = features[: features.shape[0] // 2 * 2, : features.shape[1] // 2 * 2]
    rows = torch.maximum(even[::2], even[1::2])
    return torch.maximum(rows[:, ::2], rows[:, 1::2])


def _grown(mask: Array, cells: int) -> Array:
    return cv2.dilate(mask, np.ones((2 * cells + 1, 2 * cells + 1), np.uint8))


def _stretched(blank: torch.Tensor, shape: tuple[int, ...], window: Window) -> torch.Tensor:
    """An empty frame's features at full size: its edges kept and its middle repeated. Only `window` is filled."""
    rows, columns = (
        [max(min(cell, small // 2), cell - (size - small)) for cell in range(part.start, part.stop)]
        for part, size, small in zip(window, shape, blank.shape, strict=False)
    )
    full, top = blank.new_empty((*shape, blank.shape[2])), window[0].start
    for row, repeats in itertools.groupby(rows):
        bottom = top + len(list(repeats))
        full[top:bottom, window[1]], top = blank[row, columns], bottom
    return full


def _pieces(span: slice, most: int, size: int) -> Iterator[slice]:
    """A span cut evenly, on even cells so that pooling keeps its grid."""
    start, stop = span.start // 2 * 2, min(span.stop + span.stop % 2, size)
    count = -(-(stop - start) // most)
    step = -(-(stop - start) // (2 * count)) * 2
    return (slice(at, min(at + step, stop)) for at in range(start, stop, step))


def _tiles(active: Array, rows: int, columns: int) -> Iterator[Window]:
    if not active.any():
        return
    for band in _pieces(window_round(active, 0)[0], rows, active.shape[0]):
        if active[band].any():
            for part in _pieces(window_round(active[band], 0)[1], columns, active.shape[1]):
                if active[band, part].any():
                    yield band, part
