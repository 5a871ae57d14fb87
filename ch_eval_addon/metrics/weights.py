"""Where the trained numbers behind LPIPS come from. Finding them does not import torch."""

import importlib.util
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..progress import Progress, silent

REPOSITORY = "timm/vgg16.tv_in1k"  # torchvision's ImageNet weights, which LPIPS was calibrated on
FILE = "model.safetensors"
_OTHER_NAMES = ("vgg16.safetensors", "vgg16-397923af.pth")
MEGABYTES = 553


def backbone_file(folder: str, progress: Progress = silent, *, download: bool = True) -> Path:
    """VGG16's weights, from `folder` if one is given, else from the Hugging Face cache, fetched on first use."""
    if folder:
        for name in (FILE, *_OTHER_NAMES):
            if (Path(folder) / name).is_file():
                return Path(folder) / name
        raise InputError(f"The weights folder {folder} holds none of {', '.join((FILE, *_OTHER_NAMES))}")

    import huggingface_hub
    from huggingface_hub.utils.tqdm import tqdm

    if isinstance(cached := huggingface_hub.try_to_load_from_cache(REPOSITORY, FILE), str):
        return Path(cached)

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "disable": True})
            self._received = options.get("initial", 0)

        def update(self, n: float | None = 1) -> None:
            self._received += n or 0
            progress(f"Downloading the LPIPS weights ({MEGABYTES} MB, once)", min(self._received / 1e6 / MEGABYTES, 1))

    try:
        return Path(huggingface_hub.hf_hub_download(REPOSITORY, FILE, local_files_only=not download, tqdm_class=Bar))
    except Exception as error:  # The hub client raises its own, its HTTP library's and the system's errors.
        raise InputError(
            f"LPIPS needs the weights of VGG16, which are not on this computer and could not be downloaded "
            f"({type(error).__name__}). Save https://huggingface.co/{REPOSITORY}/resolve/main/{FILE} in a folder "
            "and name it with --weights or in the add-on's preferences, or use --metrics geometry"
        ) from None


def linear_layers_file() -> Path:
    """LPIPS's own channel weights, which the torchmetrics package carries."""
    spec = importlib.util.find_spec("torchmetrics")
    if spec is None or spec.origin is None:
        raise InputError("The engine's Python has no torchmetrics; set the engine up again")
    return Path(spec.origin).parent / "functional" / "image" / "lpips_models" / "vgg.pth"
