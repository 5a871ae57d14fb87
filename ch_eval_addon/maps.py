"""The heatmap files of a candidate: the mesh that each map is painted on, and its values. Needs only NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .arrays import Array, lengths
from .errors import InputError
from .palette import MAPS, Map
from .surface.model import Surface

FILES = {"candidate": "heatmap.ply", "reference": "missing.ply"}
ALIGNED = "aligned.npz"  # the aligned candidate with its own colours, vertex for vertex as in heatmap.ply


@dataclass(frozen=True)
class Mapped:
    vertices: Array
    faces: Array
    values: Mapping[str, Array]  # per vertex, by `Map.attribute`


def map_file(folder: Path, name: str) -> Path:
    """The file in a candidate's folder that carries the map of this name."""
    return folder / FILES[MAPS[name].on]


def write_mapped(path: Path, mapped: Mapped, spec: Map, limit: float, tolerance: float = 0.0) -> None:
    """A PLY with all the values, coloured by those of one map."""
    from .surface.formats.ply import write_ply

    shown = mapped.values[spec.attribute]
    # CloudCompare loads a property as a scalar field unasked only if its name begins so.
    scalars = {**mapped.values, f"scalar_{spec.attribute}": shown}
    write_ply(path, mapped.vertices, mapped.faces, spec.colours(shown, limit, tolerance), scalars)


def read_mapped(path: Path) -> Mapped:
    """A PLY as `write_ply` lays it out. Blender has no PLY library, and its importer rounds to float32."""
    try:
        header, _, body = path.read_bytes().partition(b"end_header\n")
        lines = [line.split() for line in header.decode().splitlines()]
        vertex_count, face_count = (int(line[2]) for line in lines if line[0] == "element")
        kinds = {"float": "<f4", "double": "<f8", "uchar": "u1"}
        columns = [(line[2], kinds[line[1]]) for line in lines if line[0] == "property" and line[1] != "list"]
        points = np.frombuffer(body, columns, vertex_count)
        faces = np.frombuffer(body, [("size", "u1"), ("corners", "<i4", 3)], face_count, points.nbytes)["corners"]
        if faces.min() < 0 or faces.max() >= vertex_count:
            raise ValueError("a face has no vertex")
    except (OSError, ValueError, KeyError, IndexError) as error:
        raise InputError(f"{path} is missing, or is no longer as CH Eval wrote it ({error})") from None
    values = {spec.attribute: points[spec.attribute] for spec in MAPS.values() if spec.attribute in dict(columns)}
    vertices = np.stack([points[axis] for axis in "xyz"], axis=1).astype(np.float64)
    return Mapped(vertices, np.ascontiguousarray(faces), values)


def subdivided(surface: Surface, longest: float) -> tuple[Array, Array]:
    """Vertices and faces with long edges halved, so that a map shows what happens between distant corners."""
    vertices, done, faces = surface.vertices, [], surface.faces
    while len(faces):
        sides = np.stack([lengths(vertices.take(faces[:, k], 0) - vertices.take(faces[:, k - 2], 0)) for k in range(3)])
        long = sides.max(axis=0) > longest
        if len(vertices) > len(surface.vertices) + 500_000:
            long[:] = False
        done.append(faces[~long])
        a, b, c = np.take_along_axis(faces[long], (sides.T[long].argmax(axis=1)[:, None] + np.arange(3)) % 3, axis=1).T
        edges, shared = np.unique(np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b), return_inverse=True)
        middle = (len(vertices) + shared).astype(np.int32)
        vertices = np.vstack([vertices, (vertices[edges >> 32] + vertices[edges & 0xFFFFFFFF]) / 2])
        faces = np.vstack([np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)])
    return vertices, np.vstack(done)
