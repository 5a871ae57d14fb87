"""Signed distances from a bent copy's vertices to a mesh, from PLY files, beside CloudCompare's C2M and Open3D's
unsigned ones. Seconds, without each program's start."""

import numpy as np
from common import agree, agree_with_c2m, of_about, peer, quartered, row, timed
from distortions import warped
from oracles import cloudcompare_c2m, write_plain_ply

from ch_eval_addon.sample import vase
from ch_eval_addon.surface.exposure import orientation, unfolded
from ch_eval_addon.surface.formats import read_surface
from ch_eval_addon.surface.index import Index


def signed(points, mesh):
    index, places = Index(read_surface(mesh)), read_surface(points).vertices
    return unfolded(orientation(index), index, places, *index.signed(places))


def run(scans, folder, seed):
    random, files = np.random.default_rng(seed), (folder / "points.ply", folder / "mesh.ply")

    def write(points, mesh):
        once = np.sort(np.unique(np.float32(points), axis=0, return_index=True)[1])  # Our reader drops repeats.
        write_plain_ply(files[0], points[once])
        write_plain_ply(files[1], mesh.vertices, mesh.faces)

    tiny = vase().subset(slice(100))
    write(tiny.vertices, tiny)
    signed(*files)
    start = min(timed(cloudcompare_c2m, *files)[0] for _ in range(2))
    row(
        "scan",
        "points",
        "triangles",
        "ours",
        "CloudCompare",
        "ratio",
        "Open3D",
        "ratio",
        "RMS gap",
        "mean gap",
        "signs differ",
    )
    for name, scan in of_about(scans, 100_000, 3).items():
        for coarse, fine in ((quartered(scan), quartered(quartered(scan))), (scan, scan)):
            write(warped(coarse, 0.005, random).vertices, fine)
            (ours, found), (c2m, expected) = timed(signed, *files), timed(cloudcompare_c2m, *files)
            other, c2m = peer("OPEN3D_PYTHON", "open3d_distance.py", folder), c2m - start
            gaps = (
                agree_with_c2m(found.mean(), found.std(), expected),
                agree("The mean distance", abs(np.abs(found).mean() / other["mean"] - 1), 1e-5),
            )
            other_sign = np.mean(found * expected < 0)  # CloudCompare asks one face, even at an edge.
            times = ours, c2m, c2m / ours, other["seconds"], other["seconds"] / ours
            row(name, len(found), len(fine.faces), *times, *gaps, other_sign)
