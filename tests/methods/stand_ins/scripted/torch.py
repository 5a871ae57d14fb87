"""The little of torch that the worker calls itself, so that the default tests start it in a blink."""

import contextlib
import os
from types import SimpleNamespace

import numpy as np


class Tensor(np.ndarray):
    def detach(self):
        return self

    cpu = float = detach

    def numpy(self):
        return np.asarray(self)


def ones(size, device):
    return np.ones(size)


__version__ = "0.0"
cat = np.concatenate
no_grad = contextlib.nullcontext
version = SimpleNamespace(cuda="11.8")
cuda = SimpleNamespace(
    is_available=lambda: os.environ["CUDA_VISIBLE_DEVICES"] != "7",
    get_device_name=lambda: f"Card {os.environ['CUDA_VISIBLE_DEVICES']}",
    get_device_capability=lambda: (8, 6),
    mem_get_info=lambda: (float(os.environ.get("SCRIPTED_FREE", 23e9)), 24e9),
)
