"""Reading a made-up ring of a million triangles or points, checked and welded, beside the usual library. Seconds."""

import laspy
import numpy as np
import pye57
import trimesh
from common import row, timed
from deliveries import cartesian, write_e57, write_las, write_packed_gltf
from large import ring, write_textured_ply
from PIL import Image

from ch_eval_addon.surface.formats import read_surface
from ch_eval_addon.surface.model import Surface

COUNT = 1_000_000


def with_trimesh(path):
    return trimesh.load_mesh(path)


def with_laspy(path):
    return laspy.read(path).xyz


def with_pye57(path):
    return pye57.E57(str(path)).read_scan(0, ignore_missing_fields=True)


def written(folder, count):
    """Each form's name, its file, and its peer's name and reader."""
    vertices, faces, uvs = ring(count)
    picture, points = Image.new("RGB", (64, 64), "tan"), ring(2 * count)[0] * 100
    picture.save(folder / "paint.png")
    plain = trimesh.Trimesh(vertices, faces, process=False)
    textured = trimesh.Trimesh(vertices, faces, visual=trimesh.visual.TextureVisuals(uvs, image=picture), process=False)
    for name, mesh, file, options in (
        ("OBJ, textured", textured, "a.obj", {}),
        ("GLB, textured", textured, "a.glb", {}),
        ("PLY, binary", plain, "a.ply", {}),
        ("PLY, text", plain, "b.ply", {"encoding": "ascii"}),
        ("STL", plain, "a.stl", {}),
    ):
        mesh.export(folder / file, **options)
        yield name, folder / file, "trimesh", with_trimesh
    yield (
        "PLY, textured",
        write_textured_ply(folder / "c.ply", vertices, faces, uvs, "paint.png"),
        "trimesh",
        with_trimesh,
    )
    for name, packing in (("glTF, Draco", "KHR_draco_mesh_compression"), ("glTF, meshopt", "EXT_meshopt_compression")):
        yield name, write_packed_gltf(folder / "a.gltf", Surface(vertices, faces), packing), "", None
    for name in ("LAS", "LAZ"):
        yield name, write_las(folder / f"a.{name.lower()}", points), "laspy", with_laspy
    yield "E57", write_e57(folder / "a.e57", (cartesian(points), None)), "pye57", with_pye57
    np.savetxt(folder / "a.xyz", points, "%.4f")
    yield "XYZ", folder / "a.xyz", "NumPy", np.loadtxt


def run(scans, folder, seed):
    for _, path, _, _ in written(folder, 200):  # Loads the libraries and compiles the loops.
        read_surface(path)
    row("form", "ours", "peer", "its time", "ratio")
    for name, path, peer, read in written(folder, COUNT):
        ours, beside = timed(read_surface, path)[0], ()
        if read:
            theirs = timed(read, path)[0]
            beside = peer, f"{theirs:.2f}", f"{theirs / ours:.1f}x"
        row(name, f"{ours:.2f}", *beside)
