"""Unlit views at 1920x1080, written as PNG, beside Blender's Workbench with flat lighting. Seconds for each view."""

import json

import numpy as np
from common import default_cameras, peer, row, timed

from ch_eval_addon.parallel import thread_map
from ch_eval_addon.surface.bundle import write_bundle
from ch_eval_addon.surface.textures import with_portable_textures
from ch_eval_addon.views.dataset import read_image, write_image
from ch_eval_addon.views.unlit import Renderer

VIEWS = 10


def run(scans, folder, seed):
    row("scan", "triangles", "ours", "Workbench", "ratio", "mask IoU")
    totals = np.zeros(2)
    for name, scan in scans.items():
        cameras = default_cameras(scan, VIEWS)
        renderer = Renderer(scan, colour=scan.has_colour)

        def draw(camera, renderer=renderer):
            write_image(folder / f"{camera.name}.png", renderer.render(camera))

        draw(cameras[0])  # Each side draws one view untimed, in which it loads the texture and compiles.
        ours = timed(list, thread_map(draw, cameras))[0]
        write_bundle(folder / "scan.npz", with_portable_textures(scan))
        (folder / "cameras.json").write_text(json.dumps([camera.to_json() for camera in cameras]))
        theirs = peer("BPY_PYTHON", "workbench.py", folder)["seconds"]
        a, b = (read_image(folder / file)[..., 3] >= 128 for file in (f"{cameras[-1].name}.png", "workbench.png"))
        overlap = (a & b).sum() / (a | b).sum()
        times = (f"{seconds / VIEWS:.3f}" for seconds in (ours, theirs))
        row(name, len(scan.faces), *times, f"{theirs / ours:.1f}x", f"{overlap:.4f}")
        totals += ours, theirs
    row("all", "", *(f"{seconds / VIEWS / len(scans):.3f}" for seconds in totals), f"{totals[1] / totals[0]:.1f}x")
