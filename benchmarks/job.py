"""The whole job for one candidate, a warped copy: `ch-eval render` and `compare` from start to exit, beside the work
alone of Workbench, torchmetrics, PyTorch3D and CloudCompare, which are given our alignment. Seconds."""

import json

import numpy as np
from common import agree, agree_with_c2m, ch_eval, few, in_blender, row, timed
from distortions import random_pose, warped
from images import gaps, scored
from oracles import cloudcompare_c2m, pytorch3d_scores, write_plain_ply
from rendering import masks_differ

from ch_eval_addon import Results
from ch_eval_addon.surface.bundle import write_bundle
from ch_eval_addon.surface.index import Index
from ch_eval_addon.views.dataset import read_transforms

SIZES = {"small": (25, 5, "640x360", 20_000), "large": (125, 25, "1920x1080", 100_000)}


def chain(folder, scan, model, results, random):
    """The seconds of each of the four programs, and the largest peak memory."""
    (found,), out = results.candidates, results.folder
    train, test = (read_transforms(out / "views" / f"transforms_{split}.json") for split in ("train", "test"))
    runs = [in_blender(folder, model, test, "workbench"), in_blender(folder, scan, train + test, "workbench")]
    agree("A silhouette", masks_differ(folder / "blender/test_000.png", out / "views/test/test_000.png"), 0.02)
    places = out / "views/test", out / "candidates" / found.name / "views"
    images = scored(folder, "torchmetrics", [[place / f"{camera.name}.png" for place in places] for camera in test])
    for ours, theirs in zip(found.views, images["views"], strict=True):
        gaps(ours, theirs)
    samples = (
        Index(surface).sample(results.settings["points"], random, even=False).points for surface in (model, scan)
    )
    points = pytorch3d_scores(*samples)
    # Other samples give a slightly different figure.
    agree("Chamfer", abs(found.geometry.chamfer_squared_points / points["chamfer_squared"] - 1), 0.05)
    files = (
        write_plain_ply(folder / "a.ply", model.vertices),
        write_plain_ply(folder / "b.ply", scan.vertices, scan.faces),
    )
    c2m, signed = timed(cloudcompare_c2m, *files)
    agree_with_c2m(found.geometry.signed_mean, found.geometry.signed_std, signed)
    rendering, scoring = sum(sum(run["seconds"]) for run in runs), sum(view["seconds"] for view in images["views"])
    return [rendering, scoring, points["chamfer_seconds"], c2m], images["peak"]


def run(scans, folder, seed):
    random, files = np.random.default_rng(seed), (folder / "scan-file.npz", folder / "model.npz")
    row("scan", "size", "ours", "GB", "Workbench", "torchmetrics", "PyTorch3D", "CloudCompare", "GB", "ratio")
    for number, (name, scan) in enumerate(few(scans).items()):
        model = warped(scan, 0.005, random).transformed(random_pose(random))
        for file, surface in zip(files, (scan, model), strict=True):
            write_bundle(file, surface)
        if not number:  # The first job on a computer compiles its loops.
            ch_eval("compare", *files, "--out", folder / "first", "--resolution", "64x64")
        for size, (views, held, resolution, points) in SIZES.items():
            out = folder / f"{name}-{size}"
            options = "--out", out, "--views", views, "--test-views", held, "--resolution", resolution
            steps = ch_eval("render", files[0], *options), ch_eval("compare", *files, *options, "--points", points)
            ours, results = sum(seconds for seconds, _ in steps), Results.load(out)
            aligned = model.transformed(np.array(results.candidates[0].alignment.matrix))
            theirs, peak = chain(folder, scan, aligned, results, random)
            row(name, size, ours, max(step[1] for step in steps), *theirs, peak, sum(theirs) / ours)
            print(f"  render {steps[0][0]:.1f}, then {json.dumps(results.seconds)}")
