"""AlexNet's features for LPIPS. It is cheap enough to run on the whole frame."""

from collections.abc import Iterator

import torch
from torch.nn import functional

from ..arrays import Array
from .backbone import Backbone
from .view import Picture


class AlexNet(Backbone):
    name = "alex"
    convolutions = ((0,), (3,), (6,), (8,), (10,))
    cells = ((4, 2), (8, 4), (16, 8), (16, 8), (16, 8))
    smallest = 31

    def _features(self, picture: Picture) -> Iterator[torch.Tensor]:
        x = self.scaled(torch.from_numpy(picture.rgb).to(self.device))[None].permute(0, 3, 1, 2)
        for block, ((weight, bias),) in enumerate(self.blocks):
            x = functional.max_pool2d(x, 3, 2) if block in (1, 2) else x
            x = functional.conv2d(x, weight, bias, stride=1 if block else 4, padding=2 if block < 2 else 1).relu_()
            yield x[0].permute(1, 2, 0)

    def distance_maps(self, pictures: list[Picture]) -> list[Array]:
        maps = []
        for block, (first, *others) in enumerate(zip(*map(self._features, pictures), strict=True)):
            reference = self.directions(first)
            maps.append(torch.stack([self.distances(block, features, reference) for features in others]).cpu().numpy())
        return maps
