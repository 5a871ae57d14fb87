"""What a model made, and its files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .job import Json, PlainError


@dataclass(frozen=True)
class Made:
    vertices: Any  # (n, 3) tensor, Z up
    faces: Any  # (m, 3) tensor
    colours: Any  # (n, 3) tensor of sRGB from 0 to 1, or None
    details: Json
    bake: Callable[[], Any]  # gives upstream's textured trimesh, Y up


def save_raw(path: Path, made: Made) -> None:
    """Binary PLY, written with NumPy alone so that no package can fail between the sampling and the disk."""
    import numpy as np

    columns = [("position", "<f4", (3,))] + [("colour", "u1", (3,))] * (made.colours is not None)
    points = np.empty(len(made.vertices), columns)
    points["position"] = made.vertices.detach().cpu().numpy()
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    if made.colours is not None:
        colours = made.colours.detach().float().cpu().numpy()
        if not np.isfinite(colours).all():
            raise PlainError("The generated colours are not numbers, a sign of overflow on the GPU; try another seed")
        points["colour"] = np.rint(255 * colours.clip(0, 1))
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
    triangles = np.empty(len(made.faces), [("size", "u1"), ("corners", "<i4", (3,))])
    triangles["size"], triangles["corners"] = 3, made.faces.cpu().numpy()
    header += [f"element face {len(triangles)}", "property list uchar int vertex_indices", "end_header\n"]
    path.write_bytes("\n".join(header).encode() + points.tobytes() + triangles.tobytes())


def save_baked(path: Path, made: Made, seed: int) -> None:
    import numpy as np

    np.random.seed(seed)  # The texture fit draws its views from this generator, which upstream's seed does not reach.
    mesh = made.bake()
    if not len(mesh.faces) or not np.isfinite(mesh.vertices).all():
        raise PlainError("nothing was left of the mesh after upstream had simplified it")
    # TRELLIS leaves this out, glTF then takes it to be 1, and any lit view of the model comes out dark.
    if mesh.visual.material.metallicFactor is None:
        mesh.visual.material.metallicFactor = 0.0
    draft = path.parent.with_name(path.name)  # Outside the kept files, until it is whole.
    mesh.export(str(draft))
    draft.replace(path)
