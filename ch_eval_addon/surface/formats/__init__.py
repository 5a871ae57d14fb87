"""Reading a model file of any supported format into a checked, welded Surface."""

import importlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..model import Surface
from ..textures import check_textures
from ..topology import tidy

READERS = {".glb": "gltf", ".gltf": "gltf", ".obj": "obj", ".ply": "ply", ".stl": "stl"}
BUNDLE = ".npz"


def read_surface(path: Path, label: str = "") -> Surface:
    """`label` is what errors call the model, if that is not its path."""
    label = label or str(path)
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{label}: {'this is a folder, not a model file' if path.is_dir() else 'no such file'}")
    if suffix not in READERS and suffix != BUNDLE:
        raise InputError(f"{label}: this format is not supported; use one of {', '.join(READERS)}")
    if path.stat().st_size == 0:
        raise InputError(f"{label}: the file is empty")
    if suffix == BUNDLE:
        from ..bundle import read_bundle as read
    else:
        read = importlib.import_module(f".{READERS[suffix]}", __name__).read
    try:
        return tidy(_checked(read(path)))
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    except OSError as error:
        raise InputError(f"{label}: {error.strerror or error}") from None
    except Exception as error:  # Parsers meet a damaged file with any kind of exception.
        kind = suffix[1:].upper()
        raise InputError(f"{label}: damaged, or not a {kind} file ({type(error).__name__}: {error})") from None


def _checked(surface: Surface) -> Surface:
    """Compiled loops trust these arrays without checking an index."""
    vertices, faces = surface.vertices, surface.faces
    if len(faces) == 0:
        raise InputError("the mesh is empty: it has " + ("points but no faces" if len(vertices) else "no faces"))
    if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,):
        raise InputError("its vertices do not have three coordinates")
    if not np.isfinite(vertices).all():
        first = int(np.argmin(np.isfinite(vertices).all(axis=1)))
        raise InputError(f"a vertex has a coordinate that is NaN or infinite: {vertices[first].tolist()}")
    if np.abs(vertices).max() > 1e15:
        raise InputError("a vertex lies more than 1e15 units from the origin")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise InputError(f"a face refers to a vertex that is not among its {len(vertices)}")
    slots = surface.face_materials
    if slots is not None and not (
        len(slots) == len(faces) and 0 <= slots.min() <= slots.max() < len(surface.materials)
    ):
        raise InputError("a face refers to a material that does not exist")
    for rows, width in ((surface.uvs, 2), (surface.colours, 3)):
        if rows is not None and rows.shape != (len(faces), 3, width):
            raise InputError("its colours or texture coordinates do not match its faces")
    check_textures(surface)
    return replace(
        surface,
        vertices=np.ascontiguousarray(vertices, np.float64),
        faces=np.ascontiguousarray(faces, np.int32),
        face_materials=None if slots is None else slots.astype(np.int32),
        uvs=None if surface.uvs is None else np.nan_to_num(surface.uvs.astype(np.float32), copy=False),
        colours=None if surface.colours is None else np.nan_to_num(surface.colours.astype(np.float32), copy=False),
    )
