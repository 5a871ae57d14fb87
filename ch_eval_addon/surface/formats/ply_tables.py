"""The tables of a PLY file, as structured arrays.

Where every row of a table is as long as its first, NumPy reads it at once. plyfile goes row by row, and refuses
accents in a header and the surplus values that MeshLab writes, so it is kept for files with mixed polygons.
"""

import io
import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from plyfile import PlyData, PlyProperty

from ...arrays import Array
from ...errors import InputError


@dataclass
class _Table:
    name: str
    rows: int
    columns: list[list[str]] = field(default_factory=list)  # [type, name] or ["list", its size's type, type, name]


def read_tables(path: Path) -> tuple[dict[str, Array], list[str]]:
    """The tables by name, and the header's comments."""
    data = path.read_bytes()
    end = re.search(rb"^end_header[ \t]*\r?\n", data, re.MULTILINE)
    if not data.startswith(b"ply") or not end:
        raise InputError("cut short, or not a PLY file")
    lines = [line.strip() for line in data[: end.end()].decode(errors="surrogateescape").split("\n")]
    comments = [line[len("comment") :].strip() for line in lines if line.startswith("comment")]
    header = "\n".join(line for line in lines if line and not line.startswith(("comment", "obj_info"))) + "\n"
    if "format ascii" in header:
        # Text often has more digits than the float32 that its header declares, and far coordinates need them.
        header = re.sub(r"property\s+float(?:32)?\s+([xyz])\n", r"property double \1\n", header)
    body = io.BytesIO(data)
    body.seek(end.end())
    try:
        return _regular(header, body), comments
    except ValueError:
        ply = PlyData.read(io.BytesIO(header.encode() + data[end.end() :]), mmap=False)
        return {table.name: table.data for table in ply}, comments


def _regular(header: str, body: io.BytesIO) -> dict[str, Array]:
    """Raises ValueError unless the lists of each column are all of one size."""
    tables: list[_Table] = []
    for keyword, *words in map(str.split, header.splitlines()):
        if keyword == "element":
            tables.append(_Table(words[0], int(words[1])))
        elif keyword == "property":
            tables[-1].columns.append(words)
    text, order, found = "format ascii" in header, ">" if "binary_big_endian" in header else "<", {}
    for table in filter(lambda table: table.rows, tables):
        start = body.tell()
        layout, width = _layout(table, body, text, order)
        body.seek(start)
        if text:
            rows = np.loadtxt(itertools.islice(body, table.rows), layout, usecols=range(width), ndmin=1)
        else:
            rows = np.frombuffer(body.read(table.rows * layout.itemsize), layout)
        lists = [column[-1] for column in table.columns if column[0] == "list"]
        if len(rows) != table.rows or any((rows[f"{name} size"] != rows[name].shape[1]).any() for name in lists):
            raise ValueError("its rows differ in length")
        found[table.name] = rows
    return found


def _layout(table: _Table, body: io.BytesIO, text: bool, order: str) -> tuple[np.dtype[Any], int]:
    """The type of a table's first row, which `body` is at, and the number of values in it."""
    start, words = body.tell(), body.readline().split() if text else []
    if text and not words:
        raise ValueError("it is cut short")
    fields: list[Any] = []
    width = 0
    for *kinds, name in table.columns:
        if kinds[0] != "list":
            fields.append((name, PlyProperty(name, kinds[0]).dtype(order)))
            width += 1
            continue
        counter, kind = (np.dtype(PlyProperty(name, kind).dtype(order)) for kind in kinds[1:])
        body.seek(start + np.dtype(fields).itemsize)
        first = words[width : width + 1] if text else np.frombuffer(body.read(counter.itemsize), counter)
        if not len(first):
            raise ValueError("it is cut short")
        fields += [(f"{name} size", counter), (name, kind, (int(first[0]),))]
        width += 1 + int(first[0])
    return np.dtype(fields), width
