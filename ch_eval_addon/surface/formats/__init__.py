"""Reading a model file of any supported format into a checked, welded Surface. Blender can import this module."""

import contextlib
import importlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..bundle import read_bundle
from ..limits import check_size
from ..model import Surface

READERS = {
    **{".glb": "gltf", ".gltf": "gltf", ".obj": "obj", ".ply": "ply", ".stl": "stl"},
    **dict.fromkeys((".fbx", ".usd", ".usda", ".usdc", ".usdz", ".blend"), "blender"),
    **{".las": "las", ".laz": "las", ".e57": "e57"},
    **dict.fromkeys((".xyz", ".xyzn", ".xyzrgb", ".pts", ".asc", ".csv", ".tsv", ".txt"), "xyz"),
}
BUNDLE = ".npz"


def read_surface(path: Path, label: str = "", *, blender: str = "") -> Surface:
    """A mesh or a point cloud. `label` is what errors call it, if that is not its path; `blender` is that setting."""
    from ..textures import check_textures
    from ..topology import tidy

    try:
        with refusing(path):
            surface = _checked(_read(path, blender))
            check_textures(surface)
            return tidy(surface)
    except InputError as error:
        raise InputError(f"{label or path}: {error}") from None


def read_mesh(path: Path, label: str = "") -> Surface:
    """As `read_surface`, where a point cloud will not do."""
    return as_mesh(read_surface(path, label), label or str(path), "so the mesh is empty")


def as_mesh(surface: Surface, label: str, why: str) -> Surface:
    if surface.is_cloud:
        raise InputError(f"{label}: it has points but no faces, and {why}")
    return surface


@contextlib.contextmanager
def refusing(path: Path) -> Iterator[None]:
    """Turn whatever a parser makes of a damaged file into an InputError."""
    try:
        with np.errstate(all="ignore"):  # What overflows is refused afterwards, as not finite.
            yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except OSError as error:
        raise InputError(str(error.strerror or error)) from None
    except MemoryError:
        raise InputError("there is not enough memory for the size that it declares") from None
    except BaseException as error:  # A panic in Rust is not an Exception.
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise InputError(f"damaged, or not a {path.suffix[1:].upper()} file ({cause})") from None


def _read(path: Path, blender: str) -> Surface:
    from .apart import read_apart, read_in_blender

    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError("this is a folder, not a model file" if path.is_dir() else "no such file")
    if suffix not in READERS and suffix != BUNDLE:
        raise InputError(f"this format is not supported; use one of {', '.join(READERS)}")
    if path.stat().st_size == 0:
        raise InputError("the file is empty")
    if suffix == BUNDLE:
        return read_bundle(path)
    if READERS[suffix] == "blender":
        return read_in_blender(path, blender)
    if READERS[suffix] in ("las", "e57"):
        return read_apart(path, READERS[suffix])
    return importlib.import_module(f".{READERS[suffix]}", __name__).read(path)


def _checked(surface: Surface) -> Surface:
    """Compiled loops trust these arrays without checking an index."""
    vertices, faces = surface.vertices, surface.faces
    check_size(triangles=len(faces), points=len(vertices))
    if len(vertices) == 0:
        raise InputError("it is empty: it has no faces and no points")
    if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,):
        raise InputError("its vertices do not have three coordinates")
    if surface.is_cloud and (lost := np.isnan(vertices).any(axis=1)).any():  # a scanner's mark for no return
        note = f"{lost.sum()} points without coordinates were dropped."
        return _checked(replace(surface.subset(np.flatnonzero(~lost)), notes=(*surface.notes, note)))
    if not np.isfinite(vertices).all():
        first = int(np.argmin(np.isfinite(vertices).all(axis=1)))
        raise InputError(f"a vertex has a coordinate that is NaN or infinite: {vertices[first].tolist()}")
    if max(vertices.max(), -vertices.min()) > 1e15:
        raise InputError("a vertex lies more than 1e15 units from the origin")
    if faces.size and (faces.min() < 0 or faces.max() >= len(vertices)):
        raise InputError(f"a face refers to a vertex that is not among its {len(vertices)}")
    slots = surface.face_materials
    if slots is not None and not (
        slots.shape == (len(faces),) and 0 <= slots.min() <= slots.max() < len(surface.materials)
    ):
        raise InputError("a face refers to a material that does not exist")
    if not np.isfinite(np.array([material.colour for material in surface.materials], np.float32)).all():
        raise InputError("the colour of one of its materials is NaN or infinite")
    corners: dict[str, Any] = {}
    for name, width in (("uvs", 2), ("colours", 3)):
        if (rows := getattr(surface, name)) is not None:
            if rows.shape != (len(faces), 3, width):
                raise InputError("its colours or texture coordinates do not match its faces")
            rows = np.require(rows, np.float32, ["C", "W"])
            corners[name] = rows if np.isfinite(rows).all() else np.nan_to_num(rows, posinf=0, neginf=0)
    return replace(
        surface,
        vertices=np.require(vertices, np.float64, ["C", "W"]),
        faces=np.require(faces, np.int32, ["C", "W"]),
        face_materials=None if slots is None else np.require(slots, np.int32, ["C", "W"]),
        **corners,
    )
