"""The tables of a PLY file, as structured arrays.

Where every row of a table is as long as its first, NumPy reads it at once. plyfile goes row by row, and refuses
accents in a header and the surplus values that MeshLab writes, so it is kept for files with mixed polygons.
"""

import codecs
import io
import itertools
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from plyfile import PlyData, PlyProperty

from ...arrays import Array
from ...errors import InputError
from ..limits import check_size


@dataclass
class _Table:
    name: str
    rows: int
    columns: list[list[str]] = field(default_factory=list)  # [type, name] or ["list", its size's type, type, name]


def read_tables(path: Path) -> tuple[dict[str, Array], list[str]]:
    """The tables by name, and the header's comments."""
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    end = re.search(rb"^end_header[ \t]*\r?\n", data[: 2**20], re.MULTILINE)
    if not data.startswith(b"ply") or not end:
        raise InputError("cut short, or not a PLY file")
    lines = [line.strip() for line in data[: end.end()].decode(errors="surrogateescape").split("\n")]
    comments = [line[len("comment") :].strip() for line in lines if line.startswith("comment")]
    header = "\n".join(line for line in lines if line and not line.startswith(("comment", "obj_info"))) + "\n"
    if "format ascii" in header:
        # Text often has more digits than the float32 that its header declares, and far coordinates need them.
        header = re.sub(r"property\s+float(?:32)?\s+([xyz])\n", r"property double \1\n", header)
    tables, text = _declared(header), "format ascii" in header
    if sum(table.rows * len(table.columns) for table in tables) * (1 + text) > len(data) - end.end() + 1:
        raise InputError("the file is cut short: it is too small for the rows that its header declares")
    body = io.BytesIO(data)
    body.seek(end.end())
    with warnings.catch_warnings(action="ignore"):  # NumPy's, about a table with no rows left
        try:
            found = _regular(tables, data, body, text, ">" if "binary_big_endian" in header else "<")
            surplus = bool(body.read(4096).strip(b" \t\r\n\0\x1a"))
        except ValueError:
            body = io.BytesIO(header.encode() + data[end.end() :])
            source = io.TextIOWrapper(body, "ascii") if text else body
            found = {table.name: table.data for table in PlyData.read(source, mmap=False)}
            surplus = bool(source.read(4096).strip())
    if surplus:
        raise InputError("it holds more than its header declares")
    return found, comments


def _declared(header: str) -> list[_Table]:
    tables: list[_Table] = []
    for keyword, *words in map(str.split, header.splitlines()):
        if keyword == "element":
            tables.append(_Table(words[0], int(words[1])))
        elif keyword == "property":
            tables[-1].columns.append(words)
    for table in tables:
        check_size(**{"triangles" if table.name == "face" else "points": table.rows})
        if table.rows and not table.columns:
            raise InputError(f"its header gives no properties for the element {table.name}")
    return tables


def _regular(tables: list[_Table], data: bytes, body: io.BytesIO, text: bool, order: str) -> dict[str, Array]:
    """`body` is a place in `data`. Raises ValueError unless the lists of each column are all of one size."""
    found = {}
    for table in filter(lambda table: table.rows, tables):
        start = body.tell()
        layout, width = _layout(table, body, text, order)
        body.seek(start)
        if text:
            rows = np.loadtxt(itertools.islice(body, table.rows), layout, usecols=range(width), ndmin=1)
        else:
            rows = np.frombuffer(data, layout, table.rows, start)
            body.seek(start + rows.nbytes)
        lists = [column[-1] for column in table.columns if column[0] == "list"]
        if len(rows) != table.rows or any((rows[f"{name} size"] != rows[name].shape[1]).any() for name in lists):
            raise ValueError("its rows differ in length")
        found[table.name] = rows
    return found


def _layout(table: _Table, body: io.BytesIO, text: bool, order: str) -> tuple[np.dtype[Any], int]:
    """The type of a table's first row, which `body` is at, and the number of values in it."""
    start, words = body.tell(), body.readline().split() if text else []
    if text and len(words) < len(table.columns):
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
        if not len(first) or (text and int(first[0]) > len(words)):
            raise ValueError("it is cut short")
        fields += [(f"{name} size", counter), (name, kind, (int(first[0]),))]
        width += 1 + int(first[0])
    return np.dtype(fields), width
