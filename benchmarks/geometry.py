"""A bent, turned copy of about 400k triangles against 1.6M: `ch-eval compare --metrics geometry` from start to exit,
beside PyTorch3D's Chamfer on 100k points and CloudCompare's C2M on the pair that we aligned. Seconds."""

import json
from dataclasses import replace

import numpy as np
from common import agree_with_c2m, ch_eval, of_about, quartered, row, timed
from distortions import random_pose, warped
from oracles import cloudcompare_c2m, pytorch3d_scores, write_plain_ply

from ch_eval_addon.surface.formats import read_surface
from ch_eval_addon.surface.index import Index


def compare(reference, candidate, out):
    return ch_eval("compare", reference, candidate, "--metrics", "geometry", "--out", out)


def run(scans, folder, seed):
    random = np.random.default_rng(seed)
    row("scan", "triangles", "ours", "of it report", "GB", "PyTorch3D", "CloudCompare", "ratio", "RMS gap")
    for number, name in enumerate(of_about(scans, 100_000)):
        finer = quartered(scans[name])
        reference, bent = quartered(finer), warped(finer, 0.005, random)
        bent = replace(bent, vertices=bent.vertices - bent.centre).transformed(random_pose(random))
        files = [write_plain_ply(folder / f"{n}.ply", s.vertices, s.faces) for n, s in enumerate((reference, bent))]
        if not number:
            compare(*files, folder / "warm-up")
        ours, peak = compare(*files, folder / name)
        results = json.loads((folder / name / "results.json").read_text())
        (found,) = results["candidates"]
        aligned = read_surface(files[1]).transformed(np.array(found["alignment"]["matrix"]))
        samples = (Index(surface).sample(100_000, random, even=False).points for surface in (aligned, reference))
        chamfer = pytorch3d_scores(*samples)["chamfer_seconds"]
        c2m, signed = timed(cloudcompare_c2m, write_plain_ply(folder / "points.ply", aligned.vertices), files[0])
        gap = agree_with_c2m(found["geometry"]["signed_mean"], found["geometry"]["signed_std"], signed)
        row(
            name,
            len(reference.faces),
            ours,
            results["seconds"]["report"],
            peak,
            chamfer,
            c2m,
            (chamfer + c2m) / ours,
            gap,
        )
