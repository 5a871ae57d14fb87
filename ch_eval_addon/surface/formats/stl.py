"""STL, binary or text."""

import io
from pathlib import Path

from trimesh.exchange.stl import load_stl_ascii, load_stl_binary

from ...arrays import rounding_step
from ...errors import InputError
from ..limits import check_size
from ..model import Surface, join


def read(path: Path) -> Surface:
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(84)
        file.seek(max(size - 1024, 0))
        count, ended = (
            int.from_bytes(head[80:], "little"),
            b"endsolid" in file.read().lower().rpartition(b"endfacet")[2],
        )
        if size == 84 + 50 * count:
            check_size(triangles=count)
        elif not ended:
            raise InputError("cut short, or not an STL file: it lacks the triangles or the end that it declares")
        file.seek(0)
        # trimesh would guess at the encoding of a solid's name, which is of no use here.
        text = io.StringIO(file.read().decode("ascii", "ignore")) if size != 84 + 50 * count else None
        loaded = load_stl_ascii(text) if text else load_stl_binary(file)
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return join([Surface(s["vertices"], s["faces"], rounding=rounding_step(s["vertices"])) for s in solids])
