"""Setting up, and jobs that are under way while the user does other things."""

import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import bpy
import psutil
import pytest
from scenes import monkey, results

ops = bpy.ops.ch_eval
ADDON = "bl_ext.user_default.ch_eval"
WAITING = "import os, sys, time; open(sys.argv[1], 'w').write(str(os.getpid())); time.sleep(100)"


@pytest.fixture
def session(addon, monkeypatch):
    """The job watcher, made to believe that there is a window, so that a button returns at once."""
    module, app = addon("blender.session"), bpy.app
    windowed = SimpleNamespace(background=False, online_access=False, timers=app.timers, handlers=app.handlers)
    monkeypatch.setattr(module, "bpy", SimpleNamespace(app=windowed, data=bpy.data))
    yield module
    module.cancel()


def until(done):
    deadline = time.monotonic() + 120
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    "interruption",
    [
        lambda: ops.cancel(),
        lambda: bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True),
        lambda: (bpy.ops.preferences.addon_disable(module=ADDON), bpy.ops.preferences.addon_enable(module=ADDON)),
    ],
    ids=["cancel", "another file", "disable"],
)
def test_an_interrupted_job_leaves_no_process(state, session, tmp_path, interruption):
    note = tmp_path / "pid"
    chosen = bpy.context.preferences.addons[ADDON].preferences
    chosen.command = f'"{sys.executable}" -c "{WAITING}" "{note}" {{output}}'
    state.reference, state.method = monkey(), "command"
    ops.generate()
    chosen.command, folder = "", session.current.job.folder
    with pytest.raises(RuntimeError, match="Another job is running"):
        ops.render_views()
    until(lambda: note.exists() and note.read_text())
    generator = psutil.Process(int(note.read_text()))
    interruption()
    until(lambda: not generator.is_running() or generator.status() == psutil.STATUS_ZOMBIE)
    assert not psutil.Process().children()
    assert not folder.exists()


def test_a_job_outlives_saving_and_reloading_its_file(state, session, tmp_path):
    state.reference, state.metrics = monkey(), "geometry"
    ops.run_all()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "work.blend"))
    bpy.ops.wm.revert_mainfile()
    session.bpy.data = bpy.data
    until(ops.conclude.poll)
    ops.conclude()
    assert "signed_distance" in bpy.data.objects["hull heatmap"].data.attributes


def test_set_up_names_a_python_without_wheels_and_does_not_count_as_done(state, preferences, monkeypatch):
    monkeypatch.delenv("CH_EVAL_PYTHON")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setattr(bpy.context.preferences.system, "use_online_access", True)
    before = set(Path(bpy.__file__).parents[3].iterdir())
    with pytest.raises(RuntimeError, match=r'no build of \w+ for Python 3\.\d+.*"Set up with"'):
        ops.setup()
    assert Path(bpy.utils.extension_path_user(ADDON), "engine", "pyvenv.cfg").exists()
    assert set(Path(bpy.__file__).parents[3].iterdir()) == before
    state.reference = monkey()
    with pytest.raises(RuntimeError, match="not set up"):
        ops.run_all()
    preferences.setup_python = "/no/python"
    with pytest.raises(RuntimeError, match=r"/no/python is not Python 3\.11"):
        ops.setup()


def test_without_trellis_nothing_is_rendered_and_the_doctor_says_why(state, addon, monkeypatch):
    monkeypatch.delenv("TRELLIS_PYTHON", raising=False)
    state.reference, state.method = monkey(), "trellis"
    with pytest.raises(RuntimeError, match=r"TRELLIS_PYTHON.*TRELLIS_ROOT"):
        ops.run_all()
    assert not Path(state.out).exists()
    ops.doctor()
    findings = {finding["name"]: finding["ok"] for finding in addon("blender.session").current.findings}
    assert findings == {"Engine": True, "LPIPS weights": True, "TRELLIS": False}


def test_upstreams_trellis_runs_in_both_modes_from_the_panel(state, preferences, tmp_path, monkeypatch):
    from methods.tiny_trellis import prepare

    monkeypatch.setenv("TRELLIS_PYTHON", os.environ.get("TRELLIS_PYTHON") or os.environ["CH_EVAL_PYTHON"])
    for name, value in prepare(tmp_path / "trellis").items():
        setattr(preferences, name, value)
    bpy.ops.mesh.primitive_cube_add()
    state.reference, state.metrics = bpy.context.object, "geometry"
    state.method, state.mode, state.steps = "trellis", "both", 2
    ops.run_all()
    made = {found["name"]: len(found["generation"]["views"]) for found in results(state)["candidates"]}
    assert made == {"trellis-single": 1, "trellis-multi": 2}
    assert [item.name for item in state.results] == list(made)
    assert "signed_distance" in bpy.data.objects["trellis-multi heatmap"].data.attributes
