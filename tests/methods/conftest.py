import tempfile

import pytest
from methods.tools import STAND_INS, python_with, save_box

from ch_eval_addon.settings import OPTIONS


@pytest.fixture(autouse=True)
def own_computer(monkeypatch, tmp_path_factory):
    """No install, card or lock of the person who runs the tests."""
    names = [spec.variable for spec in OPTIONS.values() if spec.variable and spec.group == "method"]
    for name in (*names, "CUDA_VISIBLE_DEVICES", "ATTN_BACKEND", "SPARSE_ATTN_BACKEND"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("temporary")))


@pytest.fixture(scope="session")
def box(tmp_path_factory):
    return save_box(tmp_path_factory.mktemp("reference") / "box.ply", (1.0, 0.7, 0.4))


@pytest.fixture
def scripted(tmp_path):
    """Settings for an install of both releases that is made of stand-ins."""
    root = tmp_path / "the clone"
    files = {
        "trellis/pipelines/__init__.py": "from scripted import TrellisImageTo3DPipeline",
        "trellis/utils/postprocessing_utils.py": "from scripted import to_glb",
        "trellis2/pipelines/__init__.py": "from scripted import Trellis2ImageTo3DPipeline",
        "o_voxel.py": "import scripted as postprocess",
        **dict.fromkeys(("easydict.py", "flash_attn.py", "spconv/pytorch.py", "diff_gaussian_rasterization.py"), ""),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    python = python_with(tmp_path / "python", STAND_INS / "scripted")
    return {"trellis_python": python, "trellis_root": root, "trellis2_python": python, "trellis2_root": root}
