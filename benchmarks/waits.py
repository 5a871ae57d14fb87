"""What else a user waits for, in seconds. The results that Blender opens are those of the scan's hull."""

import os
import sys

from common import ch_eval, of_about, peer, quartered, row, textured

from ch_eval_addon import Results
from ch_eval_addon.surface.bundle import write_bundle


def run(scans, folder, seed):
    row("ch-eval --help", min(ch_eval("--help")[0] for _ in range(3)))
    name, scan = next(iter(textured(scans).items()))
    write_bundle(folder / "reference.npz", scan)
    total, peak = ch_eval("run", folder / "reference.npz", "--method", "hull", "--out", folder / "out")
    row(f"hull on {name}"[:26], total, f"{peak:.1f} GB")
    for stage, seconds in Results.load(folder / "out").seconds.items():
        row(f"  {stage}", seconds)
    (large,) = of_about(scans, 100_000, 1).values()
    while len(large.faces) < 5_000_000:
        large = quartered(large)
    write_bundle(folder / "scan.npz", large.subset(slice(5_000_000)))
    os.environ.setdefault("CH_EVAL_PYTHON", sys.executable)
    for work, seconds in peer("BPY_PYTHON", "in_the_addon.py", folder)["seconds"].items():
        row(work, seconds)
