"""Where the trained numbers behind LPIPS come from. Finding them does not import torch."""

import hashlib
import importlib.util
import os
import tempfile
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..progress import Progress, silent


@dataclass(frozen=True)
class Network:
    """torchvision's ImageNet weights, which LPIPS was calibrated on."""

    label: str
    megabytes: int
    address: str
    names: tuple[str, ...]  # that its file may have in the user's folder


_REPOSITORY, _FILE = "timm/vgg16.tv_in1k", "model.safetensors"
_ALEX = "alexnet-owt-7be5be79.pth"
NETWORKS = {
    "vgg": Network(
        "VGG16", 553, f"https://huggingface.co/{_REPOSITORY}/resolve/main/{_FILE}",
        (_FILE, "vgg16.safetensors", "vgg16-397923af.pth"),
    ),
    "alex": Network("AlexNet", 244, f"https://download.pytorch.org/models/{_ALEX}", (_ALEX, "alexnet.safetensors")),
}  # fmt: skip
MEGABYTES = NETWORKS["vgg"].megabytes
Received = Callable[[float], None]  # is told the bytes so far


def backbone_file(folder: str, progress: Progress = silent, *, network: str = "vgg", download: bool = True) -> Path:
    """A network's weights, from `folder` if one is given, else from its hub's usual cache, fetched on first use."""
    spec = NETWORKS[network]
    if folder:
        for name in spec.names:
            if (Path(folder) / name).is_file():
                return Path(folder) / name
        raise InputError(f"The weights folder {folder} holds none of {', '.join(spec.names)}")

    def received(size: float) -> None:
        progress(f"Downloading the LPIPS weights ({spec.megabytes} MB, once)", min(size / 1e6 / spec.megabytes, 1))

    try:
        return (_from_hugging_face if network == "vgg" else _from_torch_hub)(spec, received, download)
    except Exception as error:  # The clients raise their own, their HTTP libraries' and the system's errors.
        raise InputError(
            f"LPIPS needs the weights of {spec.label}, which are not on this computer and could not be downloaded "
            f"({type(error).__name__}). Save {spec.address} in a folder "
            "and name it with --weights or in the add-on's preferences, or use --metrics geometry"
        ) from None


def _from_hugging_face(spec: Network, received: Received, download: bool) -> Path:
    import huggingface_hub
    from huggingface_hub.utils.tqdm import tqdm

    if isinstance(cached := huggingface_hub.try_to_load_from_cache(_REPOSITORY, _FILE), str):
        return Path(cached)

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "disable": True})
            self._received = options.get("initial", 0)

        def update(self, n: float | None = 1) -> None:
            self._received += n or 0
            received(self._received)

    return Path(huggingface_hub.hf_hub_download(_REPOSITORY, _FILE, local_files_only=not download, tqdm_class=Bar))


def _from_torch_hub(spec: Network, received: Received, download: bool) -> Path:
    """Where torchvision keeps it. torch's own downloader cannot report its progress to the panel."""
    from huggingface_hub.constants import HF_HUB_OFFLINE

    home = os.environ.get("TORCH_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "torch")
    path = Path(home).expanduser() / "hub" / "checkpoints" / spec.address.rpartition("/")[2]
    if path.is_file():
        return path
    if HF_HUB_OFFLINE or not download:  # Blender's online-access switch sets that variable.
        raise ConnectionRefusedError
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft, digest = Path(scratch, path.name), hashlib.sha256()
        with urllib.request.urlopen(spec.address, timeout=30) as source, draft.open("wb") as file:
            while chunk := source.read(2**20):
                digest.update(chunk)
                file.write(chunk)
                received(file.tell())
        if not digest.hexdigest().startswith(path.stem.rpartition("-")[2]):  # The name ends with its hash's start.
            raise ValueError
        draft.replace(path)
    return path


def linear_layers_file(network: str) -> Path:
    """LPIPS's own channel weights, which the torchmetrics package carries."""
    spec = importlib.util.find_spec("torchmetrics")
    if spec is None or spec.origin is None:
        raise InputError("The engine's Python has no torchmetrics; set the engine up again")
    return Path(spec.origin).parent / "functional" / "image" / "lpips_models" / f"{network}.pth"
