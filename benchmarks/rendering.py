"""Unlit views, written as PNG, beside Blender's Workbench with flat lighting. Seconds for each view."""

import numpy as np
from common import agree, default_cameras, in_blender, row, timed

from ch_eval_addon.parallel import thread_map
from ch_eval_addon.views.dataset import read_image, write_image
from ch_eval_addon.views.unlit import Renderer

VIEWS = 8


def masks_differ(first, second):
    """1 less the intersection over union of two pictures' silhouettes."""
    a, b = (read_image(file)[..., 3] >= 128 for file in (first, second))
    return 1 - (a & b).sum() / (a | b).sum()


def run(scans, folder, seed):
    for resolution in ("1920x1080", "640x360"):
        row(resolution, "triangles", "ours", "Workbench", "ratio", "mask gap")
        totals = np.zeros(2)
        for name, scan in scans.items():
            cameras, renderer = default_cameras(scan, 1 + VIEWS, resolution), Renderer(scan, colour=scan.has_colour)

            def draw(camera, renderer=renderer):
                write_image(folder / f"{camera.name}.png", renderer.render(camera))

            draw(cameras[0])  # Each side's first view, in which it loads the texture and compiles, is not timed.
            ours = timed(list, thread_map(draw, cameras[1:]))[0] / VIEWS
            theirs = sum(in_blender(folder, scan, cameras, "workbench")["seconds"][1:]) / VIEWS
            gap = masks_differ(*(place / f"{cameras[-1].name}.png" for place in (folder, folder / "blender")))
            row(name, len(scan.faces), ours, theirs, theirs / ours, agree("A silhouette", gap, 0.02))
            totals += ours, theirs
        row("all", "", *totals / len(scans), totals[1] / totals[0])
