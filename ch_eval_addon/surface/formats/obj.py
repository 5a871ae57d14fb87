"""Wavefront OBJ with its materials, textures and vertex colours.

trimesh's reader resolves relative indices against the wrong vertex count, fans concave polygons and drops a missing
texture, each without a word.
"""

import re
from pathlib import Path

import numpy as np

from ...arrays import Array, srgb_to_linear
from ...errors import InputError
from ..beside import find_beside, missing, texture_beside
from ..model import Material, Surface, Texture
from .obj_rows import Rows, read_rows, statements
from .polygons import triangulate

_MAP_OPTION = re.compile(r"-(\w+)((?:\s+(?:on|off|[-+]?[\d.]+(?:e[-+]?\d+)?)(?=\s))*)\s+")


def read(path: Path) -> Surface:
    rows = read_rows(path)
    if not rows.sizes or not rows.vertices:
        raise InputError("the mesh is empty: it has no faces, and may be cut short")
    vertices, indices, sizes = map(_joined, (rows.vertices, rows.corners, rows.sizes))
    switches = rows.switches
    corners = indices[:, 0] - 1
    if corners.min() < 0 or corners.max() >= len(vertices):
        raise InputError(f"a face refers to a vertex that is not among its {len(vertices)}")
    _check_ending(path, corners, len(vertices))
    triangles = triangulate(vertices, corners, sizes)
    faces = corners[triangles]

    starts = np.append(0, np.cumsum(sizes - 2))[[start for start, _ in switches] + [len(sizes)]]
    present = np.flatnonzero(np.diff(starts))
    names = {name: slot for slot, name in enumerate(dict.fromkeys(switches[index][1] for index in present))}
    slots = np.repeat(np.array([names[switches[index][1]] for index in present], np.int32), np.diff(starts)[present])
    library = _Library(path, rows.libraries)
    materials = [library.material(name) for name in names]
    textured = np.array([material.texture is not None for material in materials], bool)[slots]
    uvs = None
    if textured.any():
        mapped = indices[:, 1][triangles]
        if not mapped[textured].any():
            library.faults.append("it has a texture but no texture coordinates")
        table = _joined([np.zeros((1, 2), np.float32), *rows.uvs])
        if not 0 <= mapped.min() <= mapped.max() < len(table):
            raise InputError(f"a face refers to texture coordinates that are not among its {len(table) - 1}")
        uvs = table[mapped]
        for name, slot in names.items():
            if (mapping := library.mappings.get(name)) is not None:
                uvs[slots == slot] = uvs[slots == slot] * mapping[0] + mapping[1]

    colours = None if textured.any() else _vertex_colours(rows, len(vertices))
    if colours is None:
        return Surface(vertices, faces, tuple(materials), slots, uvs, colour_fault="; ".join(library.faults))
    # Painted vertices are the whole colour; the material that exporters write beside them is a placeholder.
    return Surface(vertices, faces, colours=srgb_to_linear(colours).astype(np.float32)[faces])


def _check_ending(path: Path, corners: Array, count: int) -> None:
    """OBJ declares no size. But a large file that was cut stops within a line, and leaves vertices unused."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 256, 0))
        last = re.split(rb"[\r\n]", file.read())[-1]
    if count >= 500 and last.startswith((b"f", b"v")):
        unused = count - np.count_nonzero(np.bincount(corners))
        if unused > count / 100:
            raise InputError(
                f"it seems to be cut short: it stops within a line, and {unused:,} of its vertices are in no face. "
                "If it is whole, end it with a line break"
            )


def _joined(blocks: list[Array]) -> Array:
    """Empties `blocks`, to free their memory."""
    whole = np.concatenate(blocks)
    blocks.clear()
    return whole


def _vertex_colours(rows: Rows, count: int) -> Array | None:
    if rows.polypaint:  # ZBrush's: a mask byte and three colour bytes per vertex, in hexadecimal
        return np.frombuffer(bytes.fromhex("".join(rows.polypaint)), np.uint8).reshape(-1, 4)[:, 1:] / 255
    if not rows.colours:
        return None
    colours = np.full((count, 3), np.nan, np.float32)
    for start, block in rows.colours.items():
        colours[start : start + len(block)] = block
    return np.nan_to_num(colours / np.float32(255 if (colours > 1.5).any() else 1), nan=1)


class _Library:
    """The MTL files of one OBJ."""

    def __init__(self, model: Path, names: list[str]) -> None:
        self.faults: list[str] = []
        self.mappings: dict[str, Array] = {}  # material -> scale and offset of its texture coordinates
        self._entries: dict[str, tuple[Path, dict[str, str]]] = {}
        self._textures: dict[str, Texture | None] = {}
        self._lost: list[str] = []
        for line in names:
            # One name with spaces in it, or several names.
            whole = find_beside(model, line)
            found = [whole] if whole else [find_beside(model, name) for name in line.split()]
            if not all(found):
                self._lost.append(line)
            for path in filter(None, found):
                entry: dict[str, str] = {}
                for keyword, rest in statements(path.read_bytes()):
                    if keyword == "newmtl":
                        entry = {}
                        self._entries[rest] = path, entry
                    entry[keyword.lower()] = rest

    def material(self, name: str) -> Material:
        if not name and len(self._entries) == 1:
            name = next(iter(self._entries))
        if name not in self._entries:
            self.faults += [missing(lost) for lost in self._lost if name and missing(lost) not in self.faults]
            return Material((0.8, 0.8, 0.8))
        path, entry = self._entries[name]
        if not entry.get("map_kd"):
            red, green, blue = (entry.get("kd", "0.8").partition("#")[0].split() * 3)[:3]
            return Material((float(red), float(green), float(blue)))
        image, options = entry["map_kd"], {}
        while match := _MAP_OPTION.match(image):
            options[match[1]], image = match[2].split(), image[match.end() :]
        if "s" in options or "o" in options:
            given = [*options.get("s", []), 1, 1][:2], [*options.get("o", []), 0, 0][:2]
            self.mappings[name] = np.array(given, np.float32)
        if image not in self._textures:
            self._textures[image] = texture_beside(path, image)
            if self._textures[image] is None:
                self.faults.append(missing(image))
        wrap = "clamp" if options.get("clamp") == ["on"] else "repeat"
        # As in Blender, a texture takes the place of Kd rather than multiplying it.
        return Material(texture=self._textures[image], wrap=(wrap, wrap))
