"""A bent, turned copy of about 400k triangles against 1.6M: `ch-eval compare --metrics geometry` from start to exit,
beside PyTorch3D's Chamfer on 100k points and CloudCompare's C2M on the pair that we aligned. Seconds."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import trimesh
from common import row, timed
from distortions import random_pose, warped
from oracles import cloudcompare_c2m, pytorch3d_scores, write_plain_ply

from ch_eval_addon.surface.formats import read_surface
from ch_eval_addon.surface.index import Index
from ch_eval_addon.surface.model import Surface

# A child's peak memory starts from its parent's, so a small process starts the command and reports on it.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024))
"""


def quartered(surface):
    vertices, faces = trimesh.remesh.subdivide(surface.vertices, surface.faces)
    return Surface(vertices, faces.astype(np.int32))


def compare(reference, candidate, out):
    """Gigabytes at the peak."""
    command = [sys.executable, "-m", "ch_eval_addon", "compare", reference, candidate, "--metrics", "geometry"]
    return float(subprocess.check_output([sys.executable, "-c", MEASURED, *command, "--out", out]))


def run(scans, folder, seed):
    random = np.random.default_rng(seed)
    row("scan", "triangles", "ours", "of it report", "GB", "PyTorch3D", "CloudCompare", "ratio", "SD gap")
    for number, name in enumerate(sorted(scans, key=lambda name: abs(len(scans[name].faces) - 100_000))[:2]):
        finer = quartered(scans[name])
        reference, bent = quartered(finer), warped(finer, 0.005, random)
        bent = replace(bent, vertices=bent.vertices - bent.centre).transformed(random_pose(random))
        files = [write_plain_ply(folder / f"{n}.ply", s.vertices, s.faces) for n, s in enumerate((reference, bent))]
        if not number:
            compare(*files, folder / "warm-up")
        ours, peak = timed(compare, *files, folder / name)
        results = json.loads((folder / name / "results.json").read_text())
        (found,) = results["candidates"]
        aligned = read_surface(files[1]).transformed(np.array(found["alignment"]["matrix"]))
        samples = (Index(surface).sample(100_000, random, even=False).points for surface in (aligned, reference))
        chamfer = pytorch3d_scores(*samples, results["tolerance"])["chamfer_seconds"]
        c2m, signed = timed(cloudcompare_c2m, write_plain_ply(folder / "points.ply", aligned.vertices), files[0])
        times = (f"{value:.2f}" for value in (ours, results["seconds"]["report"], peak, chamfer, c2m))
        gap = abs(found["geometry"]["signed_std"] / signed.std() - 1) if found["geometry"]["signed_std"] else np.nan
        row(name, len(reference.faces), *times, f"{(chamfer + c2m) / ours:.1f}x", f"{gap:.0e}")
