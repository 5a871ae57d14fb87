"""Warped, coarse, recoloured, randomly posed and scaled copies, beside Open3D's FPFH, RANSAC and ICP with scale.
A copy is placed if its vertices are on average within 5% of the scan's diagonal of where they belong."""

import numpy as np
from common import peer, row, timed
from distortions import KINDS, case, error

from ch_eval_addon.alignment.policy import Aligner
from ch_eval_addon.alignment.shape import Shape
from ch_eval_addon.sample import vase
from ch_eval_addon.settings import Settings
from ch_eval_addon.surface.index import Index

WITHIN = 0.05


def align(reference, candidate):
    shapes = (Shape(Index(surface), 0) for surface in (reference, candidate))
    return Aligner(*shapes, Settings()).align({}, generated=True, y_up=False)


def run(scans, folder, seed):
    scans, random = scans | {"round vase": vase()}, np.random.default_rng(seed)
    align(scans["round vase"], case(scans["round vase"], "bent", random)[1])
    row("kind", "copies", "placed", "ambiguous", "failed", "missed as ok", "seconds", "Open3D", "seconds")
    for kind in KINDS:
        repeats = -(-100 // (len(scans) - 1)) if kind == "bent" else 2
        cases = [(name, *case(scan, kind, random)) for name, scan in scans.items() for _ in range(repeats)]
        for number, (_, *pair, _) in enumerate(cases):
            np.savez(folder / f"{number}.npz", *(Index(s).sample(20_000, random, even=False).points for s in pair))
        (folder / "count").write_text(str(len(cases)))
        theirs = peer("OPEN3D_PYTHON", "open3d_recipe.py", folder)["cases"]
        counts, misses = np.zeros(7), []
        for (name, reference, candidate, true), other in zip(cases, theirs, strict=True):
            seconds, found = timed(align, reference, candidate)
            ours, peers = (error(scans[name], candidate, np.array(m), true) for m in (found.matrix, other["matrix"]))
            placed = ours < WITHIN and found.status != "failed"
            statuses = found.status == "ambiguous", found.status == "failed", found.status == "ok" and not placed
            counts += placed, *statuses, seconds / len(cases), peers < WITHIN, other["seconds"] / len(cases)
            misses += [] if placed else [f"{name} ({found.status}, {ours:.1%} off)"]
        row(kind, len(cases), *(f"{count:.3g}" for count in counts))
        if misses:
            print(f"  not placed: {', '.join(misses)}")
