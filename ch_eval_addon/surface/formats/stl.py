"""STL, binary or text."""

from pathlib import Path

from trimesh.exchange.stl import load_stl

from ...arrays import rounding_step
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
    return join([Surface(s["vertices"], s["faces"], rounding=rounding_step(s["vertices"])) for s in solids])
