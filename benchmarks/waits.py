"""What else a user waits for, in seconds. The results that Blender opens are those of the scan's hull."""

import json
import os
import sys
from pathlib import Path

import numpy as np
from common import ch_eval, of_about, peer, quartered, row, textured
from large import ring
from oracles import write_plain_ply

from ch_eval_addon import Results
from ch_eval_addon.surface.bundle import write_bundle

INFLATE = Path(__file__).resolve().parents[1] / "examples" / "inflate.py"


def study(folder, cells):
    """The seconds of a study whose cells have next to no work, and of its rerun."""
    flat = ring(200)[:2]
    names = [write_plain_ply(folder / f"{n}.ply", flat[0] * (1 + n / 1000), flat[1]).name for n in range(cells + 1)]
    file = folder / f"{cells}.toml"
    settings = 'metrics = "geometry"\nalign = "none"\npoints = 100\nscores = ["rms"]'
    file.write_text(f"references = {names[:1]}\ncandidates = {names[1:]}\n{settings}")
    return np.array([ch_eval("study", file, "--out", folder / str(cells))[0] for _ in range(2)])


def run(scans, folder, seed):
    row("ch-eval --help", min(ch_eval("--help")[0] for _ in range(3)))
    name, scan = next(iter(textured(scans).items()))
    write_bundle(folder / "reference.npz", scan)
    total, peak = ch_eval("run", folder / "reference.npz", "--method", "hull", "--out", folder / "out")
    row(f"hull on {name}"[:26], total, f"{peak:.1f} GB")
    for stage, seconds in Results.load(folder / "out").seconds.items():
        row(f"  {stage}", seconds)
    method = "--method", "command", "--command", json.dumps([sys.executable, str(INFLATE), "{image}", "{output}"])
    unscored = "--align", "none", "--metrics", "geometry"  # A balloon need not fit the scan.
    ch_eval("run", folder / "reference.npz", *method, *unscored, "--out", folder / "out-command")
    row("command, with inflate.py", Results.load(folder / "out-command").seconds["method"])
    few, many = (study(folder, cells) for cells in (8, 32))
    row("study of 8 cells; rerun", *few)
    row("  each further cell", *(many - few) / 24)
    (large,) = of_about(scans, 100_000, 1).values()
    while len(large.faces) < 5_000_000:
        large = quartered(large)
    write_bundle(folder / "scan.npz", large.subset(slice(5_000_000)))
    os.environ.setdefault("CH_EVAL_PYTHON", sys.executable)
    for work, seconds in peer("BPY_PYTHON", "in_the_addon.py", folder)["seconds"].items():
        row(work, seconds)
