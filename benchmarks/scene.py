"""`ch-eval render --look scene` beside a plain Cycles loop, both at 32 samples, undenoised, from start to exit."""

import os

import numpy as np
from common import agree, ch_eval, in_blender, row, textured
from oracles import over

from ch_eval_addon.surface.bundle import write_bundle
from ch_eval_addon.views.dataset import read_image, read_transforms


def run(scans, folder, seed):
    row("scan", "size", "views", "ours", "Cycles", "ratio", "pixel gap")
    for name, scan in list(textured(scans).items())[:3]:
        write_bundle(folder / f"{name}.npz", scan)
        for resolution, count in (("1920x1080", 8), ("640x360", 16)):
            out = folder / f"{name}-{resolution}"
            options = "--views", count, "--test-views", 2, "--resolution", resolution, "--look", "scene"
            ours = ch_eval(
                "render", folder / f"{name}.npz", "--out", out, *options, "--blender", os.environ["BPY_PYTHON"]
            )
            cameras = [camera for file in sorted(out.glob("views/*.json")) for camera in read_transforms(file)]
            theirs = in_blender(folder, scan, cameras, "cycles")["total"]
            a, b = (over(read_image(place / "test_000.png")) for place in (out / "views/test", folder / "blender"))
            row(
                name, resolution, count, ours[0], theirs, theirs / ours[0], agree("A view", np.abs(a - b).mean(), 0.002)
            )
