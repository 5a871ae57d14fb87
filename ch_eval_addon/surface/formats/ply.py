"""PLY in any encoding, with vertex colours, face colours or textures; a point cloud if it has no faces."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyElement

from ...arrays import Array, bounds_of, display_shift, rounding_step, srgb_to_linear
from ...errors import InputError
from ..beside import missing, texture_beside
from ..model import Material, Surface, cloud, join
from .ply_tables import read_tables
from .polygons import triangulate, unstrip

_CORNERS = ("vertex_indices", "vertex_index")
_COLOURS = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))
_UVS = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))


def read(path: Path) -> Surface:
    tables, comments = read_tables(path)
    if not len(points := tables.get("vertex", np.zeros(0))):
        return join([])
    vertices = np.stack([points[axis] for axis in "xyz"], axis=1, dtype=np.float64)
    step = max(rounding_step(np.nan_to_num(points[axis])) for axis in "xyz")
    if len(rows := tables.get("face", np.zeros(0))):
        corners, sizes = _flattened(rows[next(name for name in _CORNERS if name in (rows.dtype.names or ()))])
    elif len(strips := tables.get("tristrips", np.zeros(0))):
        corners, sizes = _flattened(strips["vertex_indices"])
        corners = unstrip(np.insert(corners.astype(np.int64), np.cumsum(sizes), -1)).ravel()
        sizes = np.full(len(corners) // 3, 3)
    else:
        return cloud(vertices, rounding=step)
    if sizes.max(initial=0) < 3:
        raise InputError("none of its faces has three corners")
    if corners.dtype.kind == "f" or not 0 <= corners.min() <= corners.max() < len(vertices):
        raise InputError(f"a face refers to a vertex that is not among its {len(vertices)}")
    listed, triangles = rows.dtype.names or (), triangulate(vertices, corners, sizes)
    faces = corners[triangles]
    surface = Surface(vertices, faces, rounding=step)
    polygon = np.repeat(np.arange(len(sizes), dtype=np.int32), np.maximum(sizes - 2, 0))

    names = [line.split(None, 1)[1].strip() for line in comments if line.lower().startswith("texturefile ")]
    uvs = None
    if names and "texcoord" in listed:
        mapped, counts = _flattened(rows["texcoord"])
        uvs = np.zeros((len(corners), 2), np.float32)  # A face with no texture may have no coordinates.
        uvs[np.repeat(counts > 0, sizes) if not counts.all() else np.s_[:]] = mapped.reshape(-1, 2)
        uvs = uvs[triangles]
    elif names and (columns := _columns(points, _UVS)) is not None:
        uvs = columns[faces]
    if uvs is not None:
        materials = tuple(Material(texture=texture_beside(path, name)) for name in names)
        lost = [missing(name) for name, material in zip(names, materials, strict=True) if not material.texture]
        slots = np.maximum(rows["texnumber"][polygon], 0) if "texnumber" in listed else None
        return replace(surface, materials=materials, face_materials=slots, uvs=uvs, colour_fault="; ".join(lost))
    if (colours := _columns(points, _COLOURS)) is not None:
        return replace(surface, colours=_linear(colours)[faces])
    if (colours := _columns(rows, _COLOURS)) is not None:
        return replace(surface, colours=np.repeat(_linear(colours)[polygon, None], 3, axis=1))
    return surface


def _flattened(lists: Array) -> tuple[Array, Array]:
    if lists.dtype == object:
        return np.concatenate(list(lists)), np.fromiter(map(len, lists), np.int64, len(lists))
    return np.array(lists).ravel(), np.full(len(lists), lists.shape[1])


def _columns(rows: Array, spellings: tuple[tuple[str, ...], ...]) -> Array | None:
    names = next((names for names in spellings if set(names) <= set(rows.dtype.names or ())), None)
    return None if names is None else np.stack([rows[name] for name in names], axis=1)


def _linear(colours: Array) -> Array:
    """Stored colours are sRGB: floats up to 1, or whole numbers of 8 or 16 bits."""
    highest = colours.max()
    full = 1 if colours.dtype.kind == "f" and highest <= 1.5 else 255 if highest <= 255 else 65535
    return srgb_to_linear(colours / full).astype(np.float32)


def write_ply(path: Path, vertices: Array, faces: Array, colours: Array, scalars: Mapping[str, Array]) -> None:
    """Binary PLY with (n, 3) uint8 colours and named values per vertex."""
    # Many readers take only float32 positions, so doubles are kept for coordinates that need them.
    far = display_shift(bounds_of(vertices)).any()
    columns = {
        **dict(zip("xyz", vertices.T.astype("<f8" if far else "<f4"), strict=True)),
        **dict(zip(_COLOURS[0], colours.T.astype("u1"), strict=True)),
        **{name: values.astype("<f4") for name, values in scalars.items()},
    }
    points = np.empty(len(vertices), [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        points[name] = column
    triangles = np.empty(len(faces), [("size", "u1"), ("corners", "<i4", 3)])
    triangles["size"], triangles["corners"] = 3, faces
    # plyfile writes list properties one row at a time, which takes seconds for each million faces.
    header = PlyData([PlyElement.describe(points, "vertex")], byte_order="<").header.removesuffix("end_header")
    header += f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    with path.open("wb") as file:
        file.writelines((header.encode(), points.data, triangles.data))
