"""A job that is killed, or runs out of disk, leaves the earlier results whole, and its rerun goes on."""

import json
import resource
import subprocess
import sys

import pytest
from shapes import bust, painted, write_obj

import ch_eval_addon
from ch_eval_addon import EvaluationError

KILLED = """
import json, os, signal, sys
import ch_eval_addon
def progress(step, share):
    if step.startswith(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
ch_eval_addon.run(progress=progress, **json.loads(sys.argv[2]))
"""


def shown(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*") if not {".ch-eval", "logs"} & set(path.parts)}


@pytest.fixture
def job(tmp_path, small, no_report):
    """Other settings for a folder that holds results."""
    scan = write_obj(tmp_path / "scan.obj", painted(bust(2)))
    given = small | {"reference": str(scan), "method": "hull", "out": str(tmp_path / "out"), "metrics": "geometry"}
    ch_eval_addon.run(**given, grid=16)
    return given | {"grid": 20, "lens": 40}


def test_a_job_killed_at_each_stage_in_turn_ends_as_an_unbroken_one(job, tmp_path):
    before, steps = shown(tmp_path / "out"), []
    for step in ("Rendering the test", "Measuring", "Writing the report"):
        assert subprocess.run([sys.executable, "-c", KILLED, step, json.dumps(job)], check=False).returncode == -9
        assert shown(tmp_path / "out") == before
    (resumed,) = ch_eval_addon.run(**job, progress=lambda step, _: steps.append(step)).candidates
    assert steps == ["Reading the models", "Writing the report"]
    assert resumed.geometry == ch_eval_addon.run(**job | {"out": tmp_path / "fresh"}).candidates[0].geometry


def test_a_disk_that_takes_no_more_is_named_and_loses_nothing(job, tmp_path):
    before, limits = shown(tmp_path / "out"), resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill(step, _):
        if step.startswith("Measuring"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))

    try:
        with pytest.raises(EvaluationError, match=r"out.*too large. Earlier results are unchanged"):
            ch_eval_addon.run(**job, progress=fill)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert shown(tmp_path / "out") == before
    assert ch_eval_addon.run(**job).settings["grid"] == 20
