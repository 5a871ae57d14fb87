"""These tests run in a Python that has the bpy wheel, with the engine's Python named in CH_EVAL_PYTHON."""

import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ADDON = "bl_ext.user_default.ch_eval"
collect_ignore_glob = [] if importlib.util.find_spec("bpy") else ["test_*.py"]


def pytest_configure(config):
    if not collect_ignore_glob:
        # Blender reads this as it is imported, and would otherwise install into the user's own profile.
        profile = tempfile.TemporaryDirectory()
        config.add_cleanup(profile.cleanup)
        os.environ["BLENDER_USER_RESOURCES"] = profile.name


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    command = [sys.executable, ROOT / "scripts" / "build_zip.py", tmp_path_factory.mktemp("dist")]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture(scope="session")
def addon(archive):
    """Gives a module of the installed add-on's package by name."""
    import bpy

    bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
    yield lambda name: importlib.import_module(f"{ADDON}.ch_eval_addon.{name}")
    bpy.ops.preferences.addon_disable(module=ADDON)


@pytest.fixture
def state(addon, tmp_path):
    """The settings of an empty scene, made small."""
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    state = bpy.context.scene.ch_eval
    state.test_views, state.views, state.resolution, state.grid, state.points = 2, 10, "128x96", 32, 2000
    state.method, state.out = "hull", str(tmp_path / "out")
    return state


@pytest.fixture
def preferences(addon):
    import bpy

    chosen = bpy.context.preferences.addons[ADDON].preferences
    yield chosen
    for name in chosen.__annotations__:
        chosen.property_unset(name)
