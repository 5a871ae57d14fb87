"""A made-up ring of 2 and of 20 million triangles with a 16k texture, against one of 200k: `ch-eval compare` with
every score on two views, from start to exit."""

import numpy as np
from common import ch_eval, row
from PIL import Image

from ch_eval_addon import Results

SIZES, CANDIDATE, SIDE = (2_000_000, 20_000_000), 200_000, 16_384


def ring(triangles):
    """Vertices, faces and per-vertex texture coordinates of a lumpy torus, with a seam as a scan's atlas has."""
    cells = round((triangles / 2) ** 0.5)
    u, v = np.meshgrid(*[np.linspace(0, 1, cells + 1)] * 2)
    a, b = 2 * np.pi * (u % 1), 2 * np.pi * (v % 1)
    tube = 0.4 + 0.1 * np.sin(a) + 0.06 * np.sin(2 * a + b) + 0.01 * np.sin(23 * a) * np.sin(9 * b)
    reach = 1 + tube * np.cos(b)
    vertices = np.stack([reach * np.cos(a), reach * np.sin(a), tube * np.sin(b)], axis=-1).reshape(-1, 3)
    index = np.arange(u.size, dtype=np.int32).reshape(u.shape)
    p, q, r, s = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return vertices, np.stack([p, q, r, p, r, s], axis=-1).reshape(-1, 3), np.stack([u, v], axis=-1).reshape(-1, 2)


def write_textured_ply(path, vertices, faces, uvs, texture):
    """As MeshLab and OpenMVS write it."""
    rows = np.empty(len(faces), [("three", "u1"), ("corners", "<i4", 3), ("six", "u1"), ("uvs", "<f4", (3, 2))])
    rows["three"], rows["corners"], rows["six"], rows["uvs"] = 3, faces, 6, uvs.astype(np.float32)[faces]
    header = (
        f"ply\nformat binary_little_endian 1.0\ncomment TextureFile {texture}\nelement vertex {len(vertices)}\n"
        f"property float x\nproperty float y\nproperty float z\nelement face {len(faces)}\n"
        "property list uchar int vertex_indices\nproperty list uchar float texcoord\nend_header\n"
    )
    with path.open("wb") as file:
        file.writelines((header.encode(), vertices.astype("<f4").data, rows.data))
    return path


def compare(reference, candidate, out):
    return ch_eval("compare", reference, candidate, "--test-views", 2, "--out", out)


def run(scans, folder, seed):
    picture = Image.fromarray(np.random.default_rng(seed).integers(0, 256, (256, 256, 3), np.uint8))
    for name, side in (("fine.jpg", SIDE), ("coarse.jpg", 2048)):
        picture.resize((side, side), Image.Resampling.BILINEAR).save(folder / name)
    candidate = write_textured_ply(folder / "candidate.ply", *ring(CANDIDATE), "coarse.jpg")
    compare(write_textured_ply(folder / "small.ply", *ring(5000), "coarse.jpg"), candidate, folder / "warm-up")
    row("triangles", "seconds", "GB", "F-score")
    for size in SIZES:
        reference = write_textured_ply(folder / "reference.ply", *ring(size), "fine.jpg")
        costs = compare(reference, candidate, folder / str(size))
        results = Results.load(folder / str(size))
        row(f"{results.reference['triangles']:,}", *costs, results.candidates[0].geometry.f_score)
