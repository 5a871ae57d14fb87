"""Errors as TRELLIS's users have reported them, and what we say instead."""

import socket

import pytest

from ch_eval_addon.methods.trellis.worker.failures import explain

REQUEST = {"release": {"name": "trellis", "label": "TRELLIS", "gigabytes": 16}, "model": "someone/model"}
NOT_FOUND = "401 Client Error. Repository Not Found for url: https://huggingface.co/ckpts/ss_dec/resolve/main/.json"
REPORTED = [
    (ModuleNotFoundError("No module named 'trellis.representations.mesh.flexicubes.flexicubes'"), "git submodule", 2),
    (NameError("name 'FlexiCubes' is not defined"), "git submodule", 2),
    (ModuleNotFoundError("No module named 'kaolin'"), "kaolin's own instructions", 2),
    (ImportError("This is the kaolin placeholder wheel"), "kaolin's own instructions", 2),
    (RuntimeError("FlashAttention only supports Ampere GPUs or newer."), "ATTN_BACKEND=xformers", 2),
    (AttributeError("module 'xformers.ops.fmha' has no attribute 'BlockDiagonalMask'"), "0.0.27.post2", 2),
    (RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging"), "12.8", 2),
    (RuntimeError("CUDA out of memory. Tried to allocate 20.00 MiB"), "needs 16 GB", 1),
    (TypeError("__new__() got an unexpected keyword argument 'kernel_size'"), "--mipgaussian", 2),
    (ModuleNotFoundError("No module named 'diff_gaussian_rasterization'"), "--mipgaussian", 2),
    (RuntimeError("Error building extension 'nvdiffrast_plugin': [1/2] c++"), "C++ compiler", 2),
    (AttributeError("module 'utils3d.torch' has no attribute 'perspective_from_fov_xy'"), "install the commit", 2),
    (RuntimeError("max(): Expected reduction dim to be specified for input.numel() == 0."), "another view or seed", 1),
    (ModuleNotFoundError("No module named 'spconv'"), "lacks spconv", 2),
    (ImportError("flash_attn_2_cuda.so: undefined symbol: _ZN3c10"), "flash_attn_2_cuda.so", 2),
    (socket.gaierror(-2, "Name or service not known"), "internet connection", 2),
    (KeyError("{never seen}"), "TRELLIS failed with KeyError: '{never seen}'", 1),
]


@pytest.mark.parametrize(("error", "remedy", "code"), REPORTED)
def test_the_first_cause_is_told_also_behind_a_false_repository_not_found(error, remedy, code):
    retry = OSError(NOT_FOUND)
    retry.__context__ = error
    for failure in (explain(error, REQUEST), explain(retry, REQUEST)):
        assert remedy in str(failure) and failure.exit_code == code
        assert "\n" not in str(failure) and "Repository" not in str(failure)


def test_a_true_repository_not_found_names_the_model():
    assert "Hugging Face does not have someone/model" in str(explain(OSError(NOT_FOUND), REQUEST))
