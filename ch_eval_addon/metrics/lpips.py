"""LPIPS on VGG16 (Zhang et al., 2018), equal to torchmetrics' on the whole frame.

A feature that no pixel of either object can reach has the value that it has in an empty frame, and adds nothing to
the distance. So each block of the network runs only on the tiles near the objects, and takes the rest from one small
empty frame. Tiles also bound the memory, and the reference is worked once for several candidates.
"""

import functools
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from safetensors import safe_open
from torch.nn import functional

from ..arrays import Array
from ..errors import InputError
from . import Missing
from .view import EMPTY, Picture, View, Window, window_round
from .weights import backbone_file, linear_layers_file

_BLOCKS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))  # torchvision's numbers for the convolutions
_SHIFT, _SCALE = (-0.030, -0.088, -0.188), (0.458, 0.448, 0.450)
_SMALLEST = 16  # pixels a side that leave the last block one feature
_BLANK = 256  # pixels a side of the empty frame: wide enough that its middle does not feel its edges
_TILES = ((48, 256), (48, 192), (68, 160), (136, 136), (136, 136))  # rows and columns at most, block by block
_GPU_TILES = ((544, 1024),) * len(_BLOCKS)
_TOGETHER = 3  # candidates that share one pass of the reference


class _Network:
    def __init__(self, folder: str) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        path = backbone_file(folder)
        names = [[(f"features.{n}.weight", f"features.{n}.bias") for n in block] for block in _BLOCKS]
        try:
            if path.suffix == ".pth":
                get = torch.load(path, map_location="cpu", weights_only=True).__getitem__
            else:
                get = safe_open(path, "pt").get_tensor
            self.blocks = [
                [(get(w).to(self.device, memory_format=torch.channels_last), get(b).to(self.device)) for w, b in block]
                for block in names
            ]
        except Exception as error:  # Each loader has its own errors for a damaged file.
            raise InputError(f"{path} does not hold the weights of VGG16: {error}") from None
        linear = torch.load(linear_layers_file(), map_location=self.device, weights_only=True)
        self.linear = [linear[f"lin{block}.model.1.weight"].flatten() for block in range(len(_BLOCKS))]
        shift, scale = torch.tensor(_SHIFT, device=self.device), torch.tensor(_SCALE, device=self.device)
        self._gain, self._offset = 2 / scale, (-1 - shift) / scale
        self._blanks: dict[tuple[int, int, float], list[torch.Tensor]] = {}

    def features(self, block: int, source: torch.Tensor, tile: Window) -> torch.Tensor:
        """One block's output, (rows, columns, channels), on a tile of its input of the same layout."""
        halo = len(self.blocks[block])
        spans = [
            (max(part.start - halo, 0), min(part.stop + halo, size))
            for part, size in zip(tile, source.shape, strict=False)
        ]
        (top, bottom), (left, right) = spans
        x = source[top:bottom, left:right].to(self.device)
        x = (x * self._gain + self._offset if block == 0 else x.contiguous())[None].permute(0, 3, 1, 2)
        # Zero padding is right at the frame's edge. Elsewhere it spoils one more cell of the halo each time.
        for weight, bias in self.blocks[block]:
            x = functional.conv2d(x, weight, bias, padding=1).relu_()
        rows, columns = tile
        return x[0].permute(1, 2, 0)[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]

    def blank(self, height: int, width: int, backdrop: float) -> list[torch.Tensor]:
        """Each block's input for an empty frame that ends as a frame of this size does."""
        key = (min(height, _BLANK + height % _SMALLEST), min(width, _BLANK + width % _SMALLEST), backdrop)
        if key not in self._blanks:
            inputs = [torch.full((*key[:2], 3), backdrop)]
            for block in range(len(_BLOCKS) - 1):
                whole = slice(0, inputs[-1].shape[0]), slice(0, inputs[-1].shape[1])
                inputs.append(_pool(self.features(block, inputs[-1], whole)))
            self._blanks[key] = inputs
        return self._blanks[key]

    def distance_maps(self, pictures: list[Picture]) -> list[Array]:
        """For each block, (candidates, rows, columns) distances from the first picture to each of the others."""
        height, width = pictures[0].mask.shape
        blank = self.blank(height, width, pictures[0].backdrop)
        sources = [torch.from_numpy(picture.rgb) for picture in pictures]
        active = np.logical_or.reduce([picture.mask for picture in pictures]).view(np.uint8)
        maps = []
        for block, limits in enumerate(_GPU_TILES if self.device.type == "cuda" else _TILES):
            active = _grown(active, len(self.blocks[block]))
            height, width = active.shape
            distances = torch.zeros((len(pictures) - 1, height, width), device=self.device)
            pooled = []
            if block + 1 < len(_BLOCKS):
                coarser = active[: height // 2 * 2, : width // 2 * 2]
                coarser = coarser[::2, ::2] | coarser[1::2, ::2] | coarser[::2, 1::2] | coarser[1::2, 1::2]
                # As far as the next block reads: its own growth, its halo, and the rounding of its tiles.
                needed = window_round(coarser, 2 * len(self.blocks[block + 1]) + 2)
                pooled = [_stretched(blank[block + 1], coarser.shape, needed) for _ in pictures]
            for tile in _tiles(active, *limits):
                for index, source in enumerate(sources):
                    features = self.features(block, source, tile)
                    if pooled and min(features.shape[:2]) > 1:
                        rows, columns = (slice(part.start // 2, part.stop // 2) for part in tile)
                        pooled[index][rows, columns] = _pool(features)
                    norms = torch.linalg.vector_norm(features, dim=2, keepdim=True).square_().add_(1e-8).rsqrt_()
                    if index == 0:
                        reference = features * norms
                    else:
                        distances[index - 1][tile] = (features * norms).sub_(reference).square_() @ self.linear[block]
            maps.append(distances.cpu().numpy())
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
    picks = []
    for part, size, small in zip(window, shape, blank.shape, strict=False):
        cells = torch.arange(part.start, part.stop)
        picks.append(torch.maximum(cells.clamp(max=small // 2), cells - (size - small)))
    full = blank.new_empty((*shape, blank.shape[2]))
    full[window] = blank[:, picks[1]][picks[0]]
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


@functools.lru_cache(maxsize=1)
def _network(folder: str) -> _Network:
    return _Network(folder)


def _averages(maps: list[Array], union: Array) -> dict[str, Any]:
    """The masked form weighs each feature by the share of its pixels that lie in the mask."""
    whole = inside = 0.0
    cover = union.astype(np.float32)
    for distances in maps:
        height, width = distances.shape
        if cover.shape != distances.shape:
            cover = cv2.resize(cover[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        whole += float(distances.mean(dtype=np.float64))
        inside += float((distances * cover).sum(dtype=np.float64)) / max(float(cover.sum(dtype=np.float64)), 1e-30)
    return {"lpips": whole, "lpips_masked": inside if cover.any() else Missing(EMPTY)}


def measure(view: View) -> list[dict[str, Any]]:
    if min(view.reference.mask.shape) < _SMALLEST:
        reason = Missing(f"the picture is under {_SMALLEST} pixels a side")
        return [{"lpips": reason, "lpips_masked": reason} for _ in view.candidates]
    network, scores = _network(view.settings.weights), []
    # TF32, the default on recent GPUs, keeps too few digits for the fourth decimal of the score.
    with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for start in range(0, len(view.candidates), _TOGETHER):
            group = view.candidates[start : start + _TOGETHER]
            maps = network.distance_maps([view.reference, *group])
            scores += [
                _averages([layer[index] for layer in maps], view.reference.mask | candidate.mask)
                for index, candidate in enumerate(group)
            ]
    return scores
