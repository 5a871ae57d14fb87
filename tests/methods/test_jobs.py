"""The job protocol, with real processes."""

import subprocess
import sys
import textwrap
import time

import psutil
import pytest

from ch_eval_addon.errors import EvaluationError, InputError
from ch_eval_addon.jobs import PACKAGE, Job

CHILD = f"""
import os, signal, subprocess, sys, time
sys.path.insert(0, {str(PACKAGE.parent)!r})
from ch_eval_addon.errors import InputError
from ch_eval_addon.jobs import serve

def helper(folder, code=""):
    code = f"import os, signal, sys, time\\n{{code}}\\nprint(flush=True)\\ntime.sleep(120)"
    process = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, cwd=folder)
    process.stdout.readline()
    (folder / "pids").write_text(f"{{os.getpid()}} {{process.pid}}")

@serve
def work(request, folder, progress):
"""
HANG = "helper(folder); progress('Hanging', 0); time.sleep(120)"


def command(body):
    return [sys.executable, "-c", CHILD + textwrap.indent(textwrap.dedent(body), "    ")]


def start(folder, body, **request):
    return Job("The child", command(body), folder, request, log=folder / "log")


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors(folder):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [pid for pid in map(int, (folder / "pids").read_text().split()) if alive(pid)]


def hanging(folder, body=HANG):
    job = start(folder, body)
    until(lambda: job.poll() or job.step == "Hanging")
    assert len(survivors(folder)) == 2
    return job


def test_progress_and_result_come_through_noise_that_looks_like_them(tmp_path):
    body = """
        for share in (0, 0.5, 1):
            print('{"result": {"twice": 0}}', '{"error": "no"}', sep="\\n")
            os.write(2, b"\\rSampling \\xff\\xfe" * 20_000)
            progress("Étape", share)
        return {"twice": 2 * request["number"]}
    """
    heard = []
    assert start(tmp_path, body, number=21).wait(lambda *event: heard.append(event)) == {"twice": 42}
    assert heard == [("Étape", 0), ("Étape", 0.5), ("Étape", 1)]
    assert (tmp_path / "log").read_bytes().count(b"Sampling") == 60_000


def test_half_an_event_waits_for_its_other_half(tmp_path):
    body = """
        with (folder / "events.jsonl").open("a") as events:
            print('{"step": "Who', end="", file=events, flush=True)
            while not (folder / "go").exists():
                time.sleep(0.01)
            print('le", "share": 1}', file=events)
        return {}
    """
    job = start(tmp_path, body)
    until(lambda: (tmp_path / "events.jsonl").stat().st_size)
    assert not job.poll() and job.step == "Starting"
    (tmp_path / "go").touch()
    assert job.wait() == {} and job.step == "Whole"


@pytest.mark.parametrize(
    ("body", "kind", "message"),
    [
        ("raise InputError('scan.ply is empty')", InputError, "^scan.ply is empty$"),
        ("1 / 0", EvaluationError, "code 1 and no result: ZeroDivisionError.*; see .*log"),
        ("os.kill(os.getpid(), signal.SIGKILL)", EvaluationError, "killed, most likely for lack of memory"),
        ("os._exit(0)", EvaluationError, "code 0 and no result: it printed nothing"),
        ("import atexit; atexit.register(os._exit, 3); return {}", EvaluationError, "code 3"),
    ],
)
def test_a_failure_is_never_taken_for_a_result(tmp_path, body, kind, message):
    with pytest.raises(EvaluationError, match=message) as caught:
        start(tmp_path, body).wait()
    assert caught.type is kind


def test_a_program_that_is_not_there(tmp_path):
    with pytest.raises(EvaluationError, match="nothing could not be started: No such file"):
        Job("It", [str(tmp_path / "nothing")], tmp_path, {}, log=tmp_path / "log").wait()


def test_a_hang_ends_at_the_time_out(tmp_path):
    with pytest.raises(EvaluationError, match=r"stopped at its time-out of 0\.1 s"):
        hanging(tmp_path).wait(timeout=0.1)
    assert not survivors(tmp_path)


def test_cancel_ends_even_a_grandchild_that_ignores_it(tmp_path):
    hanging(tmp_path, HANG.replace("folder", "folder, 'signal.signal(signal.SIGTERM, signal.SIG_IGN)'")).cancel()
    assert not survivors(tmp_path)


def test_cancel_gives_a_grandchild_time_to_tidy_up(tmp_path):
    tidy = "signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.2), os.mkdir('tidied'), sys.exit()))"
    hanging(tmp_path, HANG.replace("folder", f"folder, {tidy!r}")).cancel()
    assert (tmp_path / "tidied").exists() and not survivors(tmp_path)


def test_what_a_crashed_job_left_running_is_ended(tmp_path):
    with pytest.raises(EvaluationError):
        start(tmp_path, "helper(folder); os._exit(1)").wait()
    assert not survivors(tmp_path)


def test_no_orphan_outlives_a_parent_that_is_killed(tmp_path):
    parent = (
        "import sys; from pathlib import Path; from ch_eval_addon.jobs import Job; folder = Path(sys.argv[1]);"
        "Job('child', sys.argv[2:], folder, {}, log=folder / 'log').wait(lambda *_: print(flush=True))"
    )
    arguments = [sys.executable, "-c", parent, tmp_path, *command(HANG)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, cwd=PACKAGE.parent) as process:
        process.stdout.readline()
        assert len(survivors(tmp_path)) == 2
        process.kill()
    until(lambda: not survivors(tmp_path))
