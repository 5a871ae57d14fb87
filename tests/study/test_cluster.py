"""A real Dask scheduler and two worker processes, all started here and on the loopback address."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ch_eval_addon import run_study

pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the workers. Only the one that will survive claims a GPU."""
    file, processes = tmp_path / "scheduler.json", {}

    def start(name, program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *LOOPBACK, *map(str, arguments)]
        processes[name] = subprocess.Popen(command, env=os.environ | {"WORKER": name})

    try:
        start("scheduler", "scheduler", "--port", 0, "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for name, more in (("doomed", ()), ("survivor", ("--resources", "GPU=1"))):
            start(name, "worker", address, "--no-nanny", "--nthreads", 1, "--local-directory", tmp_path, *more)
        yield address, processes
    finally:
        for process in processes.values():
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_table_even_if_a_worker_is_killed(tmp_path, generated, cluster, no_report):
    from distributed import Client

    (file, command), (address, processes), runs = generated, cluster, tmp_path / "runs"
    local = (run_study(file, out=tmp_path / "local", command=command).folder / "scores.csv").read_bytes()
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)

    runs.unlink()
    on_gpu = json.loads(command)
    on_gpu[1:1] = ["-X", "card={gpu}"]
    study = run_study(file, out=tmp_path / "gpu", command=on_gpu, scheduler=address)
    assert (study.folder / "scores.csv").read_bytes() == local
    assert runs.read_text().split()[::2] == ["survivor"] * 6

    runs.unlink()
    (tmp_path / "trap").touch()

    def kill():
        until((tmp_path / "inside-doomed").exists)
        processes["doomed"].kill()

    with ThreadPoolExecutor() as pool:
        killed = pool.submit(kill)
        study = run_study(file, out=tmp_path / "killed", command=command, scheduler=address)
        killed.result()
    assert (study.folder / "scores.csv").read_bytes() == local
    assert sorted(runs.read_text().split()[::2]) == ["doomed"] + ["survivor"] * 6
