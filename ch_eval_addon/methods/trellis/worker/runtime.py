"""The GPU, and upstream's code on it."""

import contextlib
import importlib
import os
import sys
from typing import Any

from .job import Job, SetupError

_PIPELINES = {"trellis": "TrellisImageTo3DPipeline", "trellis2": "Trellis2ImageTo3DPipeline"}
_AMPERE = 8


def card(job: Job) -> str:
    """The GPU's name, once it has run a kernel: a torch that is too old for a card still finds it."""
    import torch

    if not torch.cuda.is_available():
        if torch.version.cuda is None:
            raise SetupError(f"{job.label}'s torch {torch.__version__} has no CUDA; install a CUDA build of it")
        number = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
        raise SetupError(f"{job.label} finds no NVIDIA GPU numbered {number!r}; check nvidia-smi and the gpu setting")
    torch.ones(2, device="cuda").sum().item()
    return torch.cuda.get_device_name()


def _choose_attention() -> None:
    """Upstream takes flash-attn unless told otherwise, also where it is missing or the card is too old for it."""
    import torch

    if os.environ.get("ATTN_BACKEND"):
        return
    too_old = torch.cuda.is_available() and torch.cuda.get_device_capability()[0] < _AMPERE
    for name in ("xformers",) if too_old else ("flash_attn", "xformers"):
        with contextlib.suppress(ImportError, OSError):
            importlib.import_module(name)
            os.environ["ATTN_BACKEND"] = name
            return


def pipeline_class(job: Job) -> Any:
    _choose_attention()
    return getattr(importlib.import_module(f"{job.package}.pipelines"), _PIPELINES[job.package])


def versions() -> dict[str, str]:
    import torch

    return {
        "python": sys.version.split()[0],
        "torch": str(torch.__version__),
        "attention": os.environ.get("ATTN_BACKEND") or "flash_attn",
    }
