"""STL, binary or text."""

from pathlib import Path

import numpy as np
from trimesh.exchange.stl import load_stl

from ...errors import InputError
from ..model import Surface, join


def read(path: Path) -> Surface:
    with path.open("rb") as file:
        text = file.read(512).lstrip(b"\xef\xbb\xbf \r\n\t")
        file.seek(0)
        loaded = load_stl(file)
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    if not solids and not (text.lower().startswith(b"solid") and b"endsolid" in text.lower()):
        if path.stat().st_size != 84:  # A binary file with no triangles.
            raise InputError("cut short, or not an STL file")
    return join([Surface(np.asarray(solid["vertices"], np.float64), np.asarray(solid["faces"])) for solid in solids])
