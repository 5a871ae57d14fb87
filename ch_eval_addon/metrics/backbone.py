"""What the networks behind LPIPS (Zhang et al., 2018) share: their weights, their input and their distance."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, TypeVar

import torch
from safetensors import safe_open

from ..arrays import Array
from ..errors import InputError
from ..parallel import thread_count, thread_map
from .view import Picture
from .weights import NETWORKS, backbone_file, linear_layers_file

Task = TypeVar("Task")
Result = TypeVar("Result")
_SHIFT, _SCALE = (-0.030, -0.088, -0.188), (0.458, 0.448, 0.450)


class Backbone:
    name: ClassVar[str]
    convolutions: ClassVar[tuple[tuple[int, ...], ...]]  # torchvision's numbers for them, block by block
    cells: ClassVar[tuple[tuple[int, int], ...]]  # for each block, the pixels to a feature, and where the first begins
    smallest: ClassVar[int]  # pixels a side that leave the last block one feature

    def __init__(self, folder: str) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        path = backbone_file(folder, network=self.name)
        names = [[(f"features.{n}.weight", f"features.{n}.bias") for n in block] for block in self.convolutions]
        try:
            if path.suffix == ".pth":
                get = torch.load(path, map_location="cpu", weights_only=True).__getitem__
            else:
                get = safe_open(path, "pt").get_tensor
            # Copies, since a tensor that lies in the file's mapping would keep all of its pages in memory.
            self.blocks = [[self.layer(get(w).clone(), get(b).clone()) for w, b in block] for block in names]
        except Exception as error:  # Each loader has its own errors for a damaged file.
            raise InputError(f"{path} does not hold the weights of {NETWORKS[self.name].label}: {error}") from None
        # New releases of torch read this old format only as a full pickle. The file is part of the installed
        # torchmetrics, and so as trusted as its code.
        linear = torch.load(linear_layers_file(self.name), map_location=self.device, weights_only=False)
        self._linear = [linear[f"lin{block}.model.1.weight"].flatten() for block in range(len(self.blocks))]
        shift, scale = torch.tensor(_SHIFT, device=self.device), torch.tensor(_SCALE, device=self.device)
        self._gain, self._offset = 2 / scale, (-1 - shift) / scale

    def layer(self, weight: torch.Tensor, bias: torch.Tensor) -> Any:
        """One convolution, in the form in which this network keeps it."""
        return weight.to(self.device, memory_format=torch.channels_last), bias.to(self.device)

    def scaled(self, rgb: torch.Tensor) -> torch.Tensor:
        """(rows, columns, 3) values from 0 to 1, as the network takes them."""
        return rgb * self._gain + self._offset

    @staticmethod
    def directions(features: torch.Tensor) -> torch.Tensor:
        """(rows, columns, channels) features, each scaled to length one."""
        return features * torch.linalg.vector_norm(features, dim=2, keepdim=True).square_().add_(1e-8).rsqrt_()

    def distances(self, block: int, directions: torch.Tensor, reference: torch.Tensor) -> torch.Tensor:
        """This uses up `directions`."""
        return directions.sub_(reference).square_() @ self._linear[block]

    def each(self, work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
        """`map`, with the cores shared out between the tasks.

        torch's own threads wait for each other after every layer, and crawl when another program wants a core too.
        """
        if self.device.type == "cuda":
            return map(work, tasks)
        share = max(thread_count() // max(len(tasks), 1), 1)

        def alone(task: Task) -> Result:
            torch.set_num_threads(share)
            with torch.inference_mode():
                return work(task)

        return thread_map(alone, tasks)

    def distance_maps(self, pictures: list[Picture]) -> list[Array]:
        """For each block, (candidates, rows, columns) distances from the first picture to each of the others."""
        raise NotImplementedError
