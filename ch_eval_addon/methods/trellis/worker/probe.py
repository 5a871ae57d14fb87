"""Whether this environment can generate. Nothing here downloads or loads a model."""

import importlib
import importlib.util
import json
import os
import traceback
from collections.abc import Callable
from pathlib import Path

from . import runtime
from .failures import NO_SUBMODULE, explain
from .job import Job, Json, SetupError

# Enough to tell TRELLIS's Python from another, and few enough that a patched clone still passes.
_BASICS = ("torch", "numpy", "PIL", "easydict")
# What upstream imports only while it loads the models, or bakes.
_LATE = {"trellis": ("spconv.pytorch",), "trellis2": ("flex_gemm", "cumesh", "o_voxel")}
_BAKING = {"trellis": ("trellis.utils.postprocessing_utils", "diff_gaussian_rasterization"), "trellis2": ("o_voxel",)}
_USABLE = 0.85  # The driver and the desktop take some of a card's memory before any program does.


def _parts(config: Path) -> list[str]:
    """The files that a pipeline.json refers to."""
    try:
        names = json.loads(config.read_bytes())["args"]["models"].values()
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise SetupError(f"{config} is missing or damaged; name the folder that holds the whole model") from None
    # A longer path begins with the name of another model on Hugging Face.
    return [name + ending for name in names if name.count("/") < 2 for ending in (".json", ".safetensors")]


def _check_folder(model: Path) -> None:
    for part in _parts(model / "pipeline.json"):
        if not (model / part).is_file():
            raise SetupError(f"The model in {model} lacks {part}; download the whole of it")


def check(job: Job) -> Json:
    """What can be told at once, without importing anything."""
    for name in _BASICS:
        if importlib.util.find_spec(name) is None:
            raise ModuleNotFoundError(f"No module named '{name}'")
    submodule = Path(job.request["root"], job.package, "representations", "mesh", "flexicubes")
    if submodule.is_dir() and not any(submodule.iterdir()):
        raise SetupError(NO_SUBMODULE.format(label=job.label))
    if os.path.isdir(job.request["model"]):
        _check_folder(Path(job.request["model"]))
    return {}


def _imports(job: Job) -> str:
    runtime.pipeline_class(job)
    found = runtime.versions()
    other_backend = os.environ.get("SPARSE_BACKEND") or os.environ.get("SPARSE_CONV_BACKEND")
    for name in () if other_backend else _LATE[job.package]:
        importlib.import_module(name)
    # Sparse attention knows no other backends, and takes flash-attn for any that it does not know.
    sparse = os.environ.get("SPARSE_ATTN_BACKEND") or found["attention"]
    if sparse == "xformers":
        importlib.import_module("xformers.ops").fmha.BlockDiagonalMask  # noqa: B018 - newer releases lack it
    elif sparse != "flash_attn_3":
        importlib.import_module("flash_attn")
    return "Python {python}, torch {torch}, attention by {attention}".format(**found)


def _memory(job: Job) -> str:
    import torch

    free, total = (size / 1e9 for size in torch.cuda.mem_get_info())
    needed, state = job.request["release"]["gigabytes"], f"{free:.1f} of {total:.1f} GB free"
    if free < _USABLE * needed:
        raise SetupError(f"{state}, and {job.label} asks for {needed} GB; close other programs or choose another GPU")
    return state


def _weights(job: Job) -> str:
    model = job.request["model"]
    if os.path.isdir(model):
        _check_folder(Path(model))
        return f"complete in {model}"
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(model, "pipeline.json")
    if isinstance(config, str) and all(Path(config).parent.joinpath(part).is_file() for part in _parts(Path(config))):
        return f"{model} is in the Hugging Face cache"
    return f"{model} is not on this computer yet; the first run downloads it"


def _baking(job: Job) -> str:
    for name in _BAKING[job.package]:
        importlib.import_module(name)
    return "its packages import"


def examine(job: Job) -> Json:
    findings = []

    def passes(name: str, test: Callable[[Job], str]) -> bool:
        try:
            ok, detail = True, test(job)
        except Exception as error:
            traceback.print_exc()
            ok, detail = False, str(explain(error, job.request))
        findings.append({"name": f"{job.label} {name}", "ok": ok, "detail": detail})
        return ok

    imported = passes("imports", _imports)
    if passes("CUDA", runtime.card):
        passes("GPU memory", _memory)
    passes("weights", _weights)
    if imported and job.request["bake"]:
        passes("baking", _baking)
    return {"findings": findings}
