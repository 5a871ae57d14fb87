"""What the benchmark's parts share."""

import json
import os
import subprocess
import time
from pathlib import Path

from ch_eval_addon.settings import Settings
from ch_eval_addon.views.cameras import place_rig, reach_of


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def default_cameras(scan, count):
    """The first training cameras of a default job, which are spread over the sphere."""
    return place_rig(scan.centre, reach_of(scan.vertices, scan.centre), Settings())["train"][:count]


def peer(variable, script, folder):
    """Run a script from peers/ on a folder, in the Python that a variable names, and give the JSON that it saved."""
    command = [os.environ[variable], Path(__file__).with_name("peers") / script, folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{script} failed:\n{done.stdout}{done.stderr}")
    return json.loads((folder / "peer.json").read_text())


def row(name, *cells):
    print(f"{name:26}" + "".join(f"{cell:>13}" for cell in cells))
