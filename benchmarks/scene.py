"""The scene look beside a plain Cycles loop, both at 32 samples and undenoised, saved as PNG. Seconds for each view."""

import os
import time
from pathlib import Path

import numpy as np
from common import agree, default_cameras, in_blender, row
from oracles import over

from ch_eval_addon.request import Source
from ch_eval_addon.settings import Settings
from ch_eval_addon.views.dataset import read_image
from ch_eval_addon.views.scene import Studio

VIEWS = 3


def drawn(scan, cameras, folder):
    """The seconds from the first view's file to the last one's."""
    studio, ends = Studio(Settings(blender=os.environ["BPY_PYTHON"]), "", np.zeros(3)), []
    targets = {folder / f"{camera.name}.png": camera for camera in cameras}

    def note(step, share):
        if share:
            ends.append(time.perf_counter())

    studio.render(Source(Path("scan")), scan, np.eye(4), targets, folder=folder, log=folder / "log", progress=note)
    return ends[-1] - ends[0]


def run(scans, folder, seed):
    for resolution in ("1920x1080", "640x360"):
        row(resolution, "frame filled", "ours", "Cycles", "ratio", "pixel gap")
        totals = np.zeros(2)
        for name, scan in scans.items():
            cameras = default_cameras(scan, 1 + VIEWS, resolution)  # As in `rendering`, the first is not timed.
            ours = drawn(scan, cameras, folder) / VIEWS
            theirs = sum(in_blender(folder, scan, cameras, "cycles")["seconds"][1:]) / VIEWS
            own, other = (
                np.array([read_image(place / f"{camera.name}.png") for camera in cameras[1:]])
                for place in (folder, folder / "blender")
            )
            gap = agree("A view", max(np.abs(over(a) - over(b)).mean() for a, b in zip(own, other, strict=True)), 0.002)
            row(name, f"{own[..., 3].mean() / 255:.0%}", ours, theirs, theirs / ours, gap)
            totals += ours, theirs
        row("all", "", *totals / len(scans), totals[1] / totals[0])
