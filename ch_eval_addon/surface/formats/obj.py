"""Wavefront OBJ with its materials, textures and vertex colours.

Its rows of numbers are read by NumPy. trimesh's reader resolves relative indices against the wrong vertex count,
fans concave polygons and drops a missing texture, each without a word.
"""

import io
import re
from pathlib import Path

import numpy as np

from ...arrays import Array, srgb_to_linear
from ...errors import InputError
from ..model import Material, Surface, Texture
from ..textures import find_beside, missing, texture_beside
from .polygons import triangulate

_MAP_OPTION = re.compile(r"-(\w+)((?:\s+(?:on|off|[-+]?[\d.]+(?:e[-+]?\d+)?)(?=\s))*)\s+")


def read(path: Path) -> Surface:
    rows: dict[str, list[str]] = {"v": [], "vt": [], "f": [], "mtllib": [], "#MRGB": []}
    switches = [(0, "")]  # the face at which each material begins
    relative: dict[int, tuple[int, int]] = {}  # the counts of v and vt at each face that has negative indices
    for keyword, rest in _statements(path):
        if keyword in rows:
            if keyword == "f" and "-" in rest:
                relative[len(rows["f"])] = len(rows["v"]), len(rows["vt"])
            rows[keyword].append(rest)
        elif keyword == "usemtl":
            switches.append((len(rows["f"]), rest))
    if not rows["v"] or not rows["f"]:
        raise InputError("it has no faces, and may be cut short")

    vertices = _numbers(rows["v"], (0, 1, 2))
    indices, sizes = _corners(rows["f"])
    for face, start in zip(relative, (np.cumsum(sizes) - sizes)[list(relative)], strict=True):
        own = indices[start : start + sizes[face]]
        own += (own < 0) * (np.array(relative[face]) + 1)
    corners = indices[:, 0] - 1
    if corners.min() < 0 or corners.max() >= len(vertices):
        raise InputError(f"a face refers to a vertex that is not among its {len(vertices)}")
    triangles = triangulate(vertices, corners, sizes)
    faces = corners[triangles]

    starts = [start for start, _ in switches]
    used = np.repeat(np.arange(len(switches)), np.diff([*starts, len(sizes)]))
    present, slots = np.unique(np.repeat(used, np.maximum(sizes - 2, 0)), return_inverse=True)
    library = _Library(path, rows["mtllib"])
    materials = [library.material(switches[index][1]) for index in present]
    textured = np.array([material.texture is not None for material in materials], bool)[slots]
    uvs = None
    if textured.any():
        mapped = indices[:, 1][triangles]
        if not mapped[textured].any():
            library.faults.append("it has a texture but no texture coordinates")
        uvs = np.vstack([[0, 0], _numbers(rows["vt"], (0, 1))]).astype(np.float32)[mapped]
        for slot, index in enumerate(present):
            if (mapping := library.mappings.get(switches[index][1])) is not None:
                uvs[slots == slot] = uvs[slots == slot] * mapping[0] + mapping[1]

    colours = _vertex_colours(rows)
    if colours is None or textured.any():
        return Surface(vertices, faces, tuple(materials), slots, uvs, colour_fault="; ".join(library.faults))
    # Painted vertices are the whole colour; the material that exporters write beside them is a placeholder.
    return Surface(vertices, faces, colours=srgb_to_linear(colours).astype(np.float32)[faces])


def _statements(path: Path) -> "map[tuple[str, str]]":
    def split(line: str) -> tuple[str, str]:
        keyword, _, rest = line.strip().partition(" ")
        return keyword, rest.lstrip()

    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    return map(split, text.replace("\\\n", " ").replace("\t", " ").split("\n"))


def _numbers(lines: list[str], columns: tuple[int, ...]) -> Array:
    if not lines:
        return np.zeros((0, len(columns)))
    try:
        return np.loadtxt(lines, usecols=columns, ndmin=2)
    except ValueError as error:
        raise InputError(f"a vertex is cut short or is not made of numbers with decimal points: {error}") from None


def _corners(lines: list[str]) -> tuple[Array, Array]:
    """(k, 2) vertex and texture numbers of all corners, 0 where there is none, and each polygon's size."""
    text = "\n".join(lines)
    if "#" in text:
        text = re.sub(r"#.*", "", text)
    sizes = np.array([len(line.split()) for line in text.split("\n")])
    if sizes.min() < 3:
        raise InputError(f"face {int(sizes.argmin()) + 1} has fewer than three corners; the file may be cut short")
    # A field of 0 added to every corner gives each of "v", "v/t", "v//n" and "v/t/n" at least two.
    corners = "/0\n".join(text.replace("//", "/0/").split()) + "/0"
    return np.loadtxt(io.StringIO(corners), np.int64, delimiter="/", usecols=(0, 1), ndmin=2), sizes


def _vertex_colours(rows: dict[str, list[str]]) -> Array | None:
    if rows["#MRGB"]:  # ZBrush's polypaint: a mask byte and three colour bytes per vertex, in hexadecimal
        return np.frombuffer(bytes.fromhex("".join(rows["#MRGB"])), np.uint8).reshape(-1, 4)[:, 1:] / 255
    if all(len(line.partition("#")[0].split()) < 6 for line in (rows["v"][0], rows["v"][-1])):
        return None
    colours = _numbers([line.partition("#")[0] + " 1 1 1" for line in rows["v"]], (3, 4, 5))
    return colours / 255 if colours.max() > 1.5 else colours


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
                for keyword, rest in _statements(path):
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
