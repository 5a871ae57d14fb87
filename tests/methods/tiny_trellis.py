"""TRELLIS's unmodified code with tiny random models, on the CPU. TRELLIS_ROOT names the clone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from methods.tools import STAND_INS, python_with


def prepare(folder):
    """Build the models in `folder` and give the local settings that run them; skip the test if there is no clone.

    They make a cube with a rough, coloured skin. TRELLIS_PYTHON, if set, is the interpreter to run them in.
    """
    root = os.environ.get("TRELLIS_ROOT", "")
    if not root or not Path(root, "trellis").is_dir():
        pytest.skip("TRELLIS_ROOT does not name a clone of TRELLIS")
    folder.mkdir(parents=True, exist_ok=True)
    stand_ins, model = STAND_INS / "on_cpu", folder / "tiny"
    python = python_with(folder / "python", stand_ins, python=os.environ.get("TRELLIS_PYTHON") or sys.executable)
    settings = {"trellis_python": python, "trellis_root": os.path.abspath(root), "trellis_model": str(model)}
    call(settings, "tiny_models.py")
    return settings


def call(settings, script, *arguments):
    """Run one of the stand-ins' scripts on the clone and the models."""
    python, root, model = (settings[f"trellis_{part}"] for part in ("python", "root", "model"))
    command = [python, STAND_INS / "on_cpu" / script, root, model, *map(str, arguments)]
    subprocess.run(command, check=True, env=os.environ | {"ATTN_BACKEND": "xformers", "SPCONV_ALGO": "native"})
