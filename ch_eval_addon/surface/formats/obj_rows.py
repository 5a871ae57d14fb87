"""The rows of an OBJ file as arrays, read a block at a time so that a file of gigabytes needs little memory."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...parallel import kernel
from ..limits import check_size

_BLOCK = 2**23
_SKIPPED, _VERTEX, _UV, _FACE, _OTHER = range(5)


@dataclass
class Rows:
    """Lists of arrays have one for each block."""

    vertices: list[Array] = field(default_factory=list)
    colours: dict[int, Array] = field(default_factory=dict)  # by the number of the first vertex; NaN where none
    uvs: list[Array] = field(default_factory=list)
    corners: list[Array] = field(default_factory=list)  # (k, 2) vertex and texture numbers from 1; 0 for none
    sizes: list[Array] = field(default_factory=list)  # of each polygon
    switches: list[tuple[int, str]] = field(default_factory=lambda: [(0, "")])  # each material and its first polygon
    libraries: list[str] = field(default_factory=list)
    polypaint: list[str] = field(default_factory=list)


def statements(text: bytes) -> Iterator[tuple[str, str]]:
    """The keyword and the rest of each line."""
    for line in text.removeprefix(codecs.BOM_UTF8).splitlines():
        keyword, _, rest = line.decode(errors="surrogateescape").replace("\t", " ").strip().partition(" ")
        yield keyword, rest.lstrip()


def read_rows(path: Path) -> Rows:
    rows, triangles = Rows(), 0
    for block in _blocks(path):
        text = np.frombuffer(block, np.uint8)
        starts, ends, kinds = _lines(text)
        before = [sum(map(len, blocks)) for blocks in (rows.vertices, rows.uvs, rows.sizes)]
        if lines := _gathered(text, starts, ends, kinds == _VERTEX).tobytes():
            _add_vertices(rows, lines, before[0])
        if lines := _gathered(text, starts, ends, kinds == _UV).tobytes():
            rows.uvs.append(_numbers(lines, (1, 2)).astype(np.float32))
        corners, sizes = _polygons(text, starts, ends, kinds, before[0], before[1])
        if len(sizes):
            if sizes.min() < 3:
                number = before[2] + int(sizes.argmin()) + 1
                raise InputError(f"face {number} is not three or more whole numbers; the file may be cut short")
            rows.corners.append(corners)
            rows.sizes.append(sizes)
            triangles += len(corners) - 2 * len(sizes)
        check_size(triangles=triangles, points=before[0])
        others = kinds == _OTHER
        places = before[2] + np.cumsum(kinds == _FACE)[others]
        for place, (keyword, rest) in zip(
            places, statements(_gathered(text, starts, ends, others).tobytes()), strict=True
        ):
            if keyword == "usemtl":
                rows.switches.append((int(place), rest))
            elif keyword in ("mtllib", "#MRGB"):
                (rows.libraries if keyword == "mtllib" else rows.polypaint).append(rest)
    return rows


def _blocks(path: Path) -> Iterator[bytes]:
    """Whole statements, each of which ends in one line feed."""
    with path.open(encoding="latin-1") as file:  # Every byte stays as it is, but for the three kinds of line end.
        while block := file.read(_BLOCK) + file.readline(_BLOCK):
            while block.endswith("\\\n") and (more := file.readline(_BLOCK)):
                block += more
            data = block.encode("latin-1").removeprefix(codecs.BOM_UTF8)
            yield (re.sub(rb"(?m)^(#.*)\\$", rb"\1", data).replace(b"\\\n", b" ") if b"\\" in data else data) + b"\n"


def _add_vertices(rows: Rows, lines: bytes, before: int) -> None:
    if b"#" in lines:
        lines = re.sub(rb"#.*", b"", lines)
    first, last = lines[: lines.index(b"\n")], lines[lines.rfind(b"\n", 0, -1) + 1 :]
    if max(len(first.split()), len(last.split())) < 7:
        rows.vertices.append(_numbers(lines, (1, 2, 3)))
        return
    numbers = _numbers(lines.replace(b"\n", b" nan nan nan\n"), (1, 2, 3, 4, 5, 6))
    rows.vertices.append(numbers[:, :3].copy())
    rows.colours[before] = numbers[:, 3:].astype(np.float32)


def _numbers(lines: bytes, columns: tuple[int, ...]) -> Array:
    try:
        return np.loadtxt(io.BytesIO(lines), usecols=columns, ndmin=2, encoding="latin-1")
    except ValueError as error:
        cause = str(error).partition(" at row")[0]
        raise InputError(f"a vertex is cut short or is not made of numbers with decimal points: {cause}") from None


@kernel
def _lines(text: Array) -> tuple[Array, Array, Array]:
    """Where each line's keyword begins, where its line feed is, and its kind."""
    count = 0
    for byte in text:
        count += byte == 10
    starts, ends, kinds = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.uint8)
    at = 0
    for line in range(count):
        while text[at] <= 32 and text[at] != 10:
            at += 1
        start, word = at, 0
        while text[at] > 32:
            word = min(word, 1 << 16) << 8 | text[at]
            at += 1
        while text[at] != 10:
            at += 1
        starts[line], ends[line] = start, at
        if word == 0 or word == 0x766E or word == 0x23:  # nothing, vn or #
            kinds[line] = _SKIPPED
        else:  # v, vt or f
            kinds[line] = _VERTEX if word == 0x76 else _UV if word == 0x7674 else _FACE if word == 0x66 else _OTHER
        at += 1
    return starts, ends, kinds


@kernel
def _gathered(text: Array, starts: Array, ends: Array, wanted: Array) -> Array:
    out, size = np.empty(len(text), np.uint8), 0
    for line in range(len(starts)):
        if wanted[line]:
            for at in range(starts[line], ends[line] + 1):
                out[size] = text[at]
                size += 1
    return out[:size]


@kernel
def _polygons(text: Array, starts: Array, ends: Array, kinds: Array, vertices: int, uvs: int) -> tuple[Array, Array]:
    """The corners and sizes of the faces, after as many `vertices` and `uvs`. A malformed face has the size 0."""
    corners, sizes = np.empty((len(text) // 2 + 1, 2), np.int32), np.empty(len(starts), np.int32)
    corner = face = 0
    for line in range(len(starts)):
        vertices += kinds[line] == _VERTEX
        uvs += kinds[line] == _UV
        if kinds[line] != _FACE:
            continue
        first, part, number, sign, begun, sound = corner, 0, 0, 1, False, True
        corners[corner, 1] = 0
        for at in range(starts[line] + 1, ends[line] + 1):
            byte = text[at]
            if 48 <= byte <= 57:
                number, begun = min(10 * number + byte - 48, 2**31 - 1), True
            elif byte == 45 and number == 0:  # A minus counts back from the latest vertex.
                sign = -1
            elif begun and (byte <= 32 or byte == 47 or byte == 35):  # a space, / or #
                if part < 2:
                    corners[corner, part] = number if sign > 0 else (uvs if part else vertices) + 1 - number
                part, number, sign = part + 1, 0, 1
                if byte != 47:
                    corner, part, begun = corner + 1, 0, False
                    corners[corner, 1] = 0
            elif byte > 32 and byte != 35:
                sound = False
            if byte == 35:
                break
        sizes[face] = corner - first if sound else 0
        face += 1
    return corners[:corner].copy(), sizes[:face].copy()
