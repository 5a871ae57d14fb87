"""Small meshes with known measures, and plain writers that put them in files without using our own."""

import io
import json
import struct
from dataclasses import replace

import numpy as np
import trimesh
from distortions import box
from PIL import Image
from scipy.spatial.transform import Rotation

from ch_eval_addon.arrays import linear_to_srgb, srgb_to_linear
from ch_eval_addon.surface.model import Surface


def mesh(vertices, faces):
    return Surface(np.array(vertices, np.float64), np.array(faces, np.int32))


def cube():
    """[0, 1] cubed, facing outwards. Faces 5 and 11 are its top."""
    return box(np.zeros(3), np.ones(3))


def square(z=0.0):
    """[0, 1] squared, facing up."""
    return mesh([[0, 0, z], [1, 0, z], [1, 1, z], [0, 1, z]], [[0, 1, 2], [0, 2, 3]])


def sphere(radius=1.0, subdivisions=3):
    ball = trimesh.creation.icosphere(subdivisions, radius)
    return mesh(ball.vertices, ball.faces)


def bust(subdivisions=3):
    """A closed head with a nose, a chin and a lopsided crown, and no symmetry. It faces -Y."""
    ball = sphere(1, subdivisions)
    swellings = {
        (0, -1, 0.1): (0.45, 30), (0.2, -0.7, -0.7): (0.3, 14), (0.5, 0.5, 0.8): (0.6, 6), (-1, -0.3, 0.2): (0.3, 25),
        (0.6, -0.6, 0.5): (-0.2, 20), (-0.3, 0.6, -0.8): (0.35, 10),
    }  # fmt: skip
    radii = 1 + sum(
        height * np.exp(sharpness * (ball.vertices @ (towards / np.linalg.norm(towards)) - 1))
        for towards, (height, sharpness) in swellings.items()
    )
    return replace(ball, vertices=ball.vertices * radii[:, None] * [0.75, 0.9, 1.2])


def relief(cells=40):
    """An open sheet of 2 by 1 that faces up, with low bosses of unequal size."""
    x, y = np.meshgrid(np.linspace(0, 2, cells + 1), np.linspace(0, 1, cells + 1))
    bosses = ((0.4, 0.3, 0.04), (1.1, 0.7, 0.06), (1.7, 0.25, 0.03), (0.25, 0.8, -0.03))
    z = sum(height * np.exp(-((x - u) ** 2 + (y - v) ** 2) / 0.015) for u, v, height in bosses)
    index = np.arange(x.size).reshape(x.shape)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return mesh(np.stack([x, y, z], axis=-1).reshape(-1, 3), np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3))


def painted(surface):
    """With vertex colours that change smoothly and differ everywhere."""
    shown = 0.5 + 0.4 * np.sin((surface.vertices - surface.centre) / surface.diagonal * [14, 9, 11] + [0, 1, 2])
    return replace(surface, colours=srgb_to_linear(np.rint(255 * shown) / 255).astype(np.float32)[surface.faces])


def flipped(surface):
    return replace(surface, faces=surface.faces[:, ::-1].copy())


def shuffled(surface, seed):
    return surface.subset(np.random.default_rng(seed).permutation(len(surface.faces)))


def pose(scale=1.0, degrees=0.0, axis=(1, 2, 3), shift=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3] = scale * Rotation.from_rotvec(np.radians(degrees) * (axis / np.linalg.norm(axis))).as_matrix()
    matrix[:3, 3] = shift
    return matrix


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(np.array(pixels, np.uint8)).save(file, "PNG")
    return file.getvalue()


def write_obj(path, surface):
    """With every digit, and with vertex colours or the first material's texture."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rows, lines, texture = surface.vertices, [], surface.materials[0].texture
    if surface.colours is not None:
        rows = np.hstack([rows, rows])
        rows[surface.faces, 3:] = linear_to_srgb(surface.colours)
    if texture:
        path.with_suffix(".png").write_bytes(texture.data)
        path.with_suffix(".mtl").write_text(f"newmtl paint\nmap_Kd {path.stem}.png\n")
        lines = [f"mtllib {path.stem}.mtl", "usemtl paint"]
        lines += [f"vt {u} {v}" for u, v in surface.uvs.reshape(-1, 2).tolist()]
    lines += ["v " + " ".join(map(repr, row)) for row in rows.tolist()]
    for number, face in enumerate(surface.faces + 1):
        lines.append("f " + " ".join(f"{v}/{3 * number + k + 1}" if texture else str(v) for k, v in enumerate(face)))
    path.write_text("\n".join(lines) + "\n")
    return path


def write_glb(path, surface):
    """Y-up and with no metallic value, as TRELLIS writes it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    vertices, faces, visual = surface.vertices[:, [0, 2, 1]] * [1, 1, -1], surface.faces, None
    if texture := surface.materials[0].texture:
        material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.open(io.BytesIO(texture.data)))
        visual = trimesh.visual.TextureVisuals(surface.uvs.reshape(-1, 2), material)
        vertices, faces = vertices[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3)
    trimesh.Trimesh(vertices, faces, visual=visual, process=False).export(path)
    return path


def write_cameras(folder, centres, kind):
    """Cameras at the named positions, each turned at random, as COLMAP, OpenMVG or a NeRF tool writes them."""
    folder.mkdir(parents=True, exist_ok=True)
    turns = Rotation.random(len(centres), rng=np.random.default_rng(0))  # from the world to each camera
    cameras = list(enumerate(zip(centres, map(np.array, centres.values()), turns, strict=True)))
    poses = [(n, [*turn.as_quat(scalar_first=True), *-turn.apply(at)], name) for n, (name, at, turn) in cameras]
    if kind == "colmap text":
        lines = [f"{n} {' '.join(map(str, row))} 1 {name}.png\n{'3.5 4.5 -1 ' * (n % 3)}\n" for n, row, name in poses]
        (folder / "images.txt").write_text("# Image list\n" + "".join(lines))
        return folder / "images.txt"
    if kind == "colmap binary":
        records = [
            struct.pack("<I7dI", n, *row, 1) + f"{name}.JPG\0".encode() + struct.pack("<Q", n % 3) + bytes(n % 3 * 24)
            for n, row, name in poses
        ]
        (folder / "sparse/0").mkdir(parents=True)
        (folder / "sparse/0/images.bin").write_bytes(struct.pack("<Q", len(records)) + b"".join(records))
        return folder
    if kind == "openmvg":
        views = [{"filename": f"{name}.png", "id_pose": n} for n, name in enumerate([*centres, "not placed"])]
        document = {
            "views": [{"key": view["id_pose"], "value": {"ptr_wrapper": {"data": view}}} for view in views],
            "extrinsics": [
                {"key": n, "value": {"rotation": turn.as_matrix().tolist(), "center": at.tolist()}}
                for n, (_, at, turn) in reversed(cameras)
            ],
        }
    else:
        matrices = {name: pose(degrees=40 * n, shift=at).tolist() for n, (name, at, _) in cameras}
        document = {"frames": [{"file_path": f"./train/{name}", "transform_matrix": m} for name, m in matrices.items()]}
    (folder / "cameras.json").write_text(json.dumps(document))
    return folder / "cameras.json"
