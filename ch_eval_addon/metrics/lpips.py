"""LPIPS, equal to torchmetrics' on the whole frame. The masked form is another average of the same distances."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from ..arrays import Array
from . import Missing
from .alexnet import AlexNet
from .backbone import Backbone
from .vgg import Vgg
from .view import EMPTY, View, window_round

_BACKBONES = {backbone.name: backbone for backbone in (Vgg, AlexNet)}
_PIXELS = 7_000_000  # of the candidates that share one pass of the reference; each costs about 100 bytes


@functools.lru_cache(maxsize=1)
def _network(name: str, folder: str) -> Backbone:
    return _BACKBONES[name](folder)


@functools.cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """The networks bring threads of their own. The caller's setting is put back."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        torch.set_num_threads(before)


def _averages(network: Backbone, maps: list[Array], union: Array) -> dict[str, Any]:
    """The masked form weighs each feature by the share of its pixels that lie in the mask."""
    whole = inside = 0.0
    counts = cv2.integral(union.view(np.uint8))
    for distances, (size, start) in zip(maps, network.cells, strict=True):
        corners = counts[start::size, start::size][: distances.shape[0] + 1, : distances.shape[1] + 1]
        cover = np.diff(np.diff(corners, axis=0), axis=1)
        whole += float(distances.mean(dtype=np.float64))
        inside += float((distances * cover).sum()) / max(int(cover.sum()), 1)
    return {"lpips": whole, "lpips_masked": inside if cover.any() else Missing(EMPTY)}


def measure(view: View) -> list[dict[str, Any]]:
    smallest = _BACKBONES[view.settings.lpips].smallest
    if min(view.reference.mask.shape) < smallest:
        reason = Missing(f"the picture is under {smallest} pixels a side")
        return [{"lpips": reason, "lpips_masked": reason} for _ in view.candidates]
    network, scores = _network(view.settings.lpips, view.settings.weights), []
    shown = np.logical_or.reduce([picture.mask for picture in (view.reference, *view.candidates)])
    together = max(_PIXELS // shown[window_round(shown, 32)].size, 1)
    # TF32, the default on recent GPUs, keeps too few digits for the fourth decimal of the score.
    with _one_thread(), torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for start in range(0, len(view.candidates), together):
            group = view.candidates[start : start + together]
            maps = network.distance_maps([view.reference, *group])
            scores += [
                _averages(network, [layer[index] for layer in maps], view.reference.mask | candidate.mask)
                for index, candidate in enumerate(group)
            ]
    return scores
