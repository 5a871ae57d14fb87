"""E57: all the scans of a file, each moved by its pose, in metres.

pye57's `read_scan` sets aside memory for whatever count the file declares, takes a pose's numbers by their order and
not their names, and passes over scans that end early. So its lower layer, libE57Format, is called directly.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.parsers import expat

import numpy as np

from ...arrays import Array, rounding_step
from ...errors import InputError
from ..limits import check_size
from ..model import Surface, cloud

try:
    from pye57 import libe57
    from pye57.utils import convert_spherical_to_cartesian
    from pyquaternion import Quaternion
except ImportError:
    raise InputError("reading E57 needs the package pye57, which is not installed; or export it as LAZ") from None

_CHUNK, _PAGE = 2**20, 1024
_AXES = {"cartesian": ("X", "Y", "Z"), "spherical": ("Range", "Azimuth", "Elevation")}


def decode(path: Path) -> Surface:
    _check_header(path)
    try:
        file = libe57.ImageFile(str(path), "r")
        scans = list(file.root()["data3D"])
        check_size(points=sum(scan["points"].childCount() for scan in scans))
        parts = [part for scan in scans for part in _chunks(file, scan)]
    except libe57.E57Exception as error:
        raise InputError(f"damaged, or not an E57 file: {str(error).strip().splitlines()[0]}") from None
    points = np.concatenate([np.zeros((0, 3)), *(points for points, _ in parts)])
    notes = (f"Its {len(scans)} scans were joined, each at its pose.",) * (len(scans) > 1)
    return cloud(points, metres_per_unit=1.0, notes=notes, rounding=max((step for _, step in parts), default=0.0))


def _check_header(path: Path) -> None:
    size = path.stat().st_size
    with path.open("rb") as file:
        signature, length, start, count = struct.unpack("<8s8xQQQ", file.read(40))
        if signature != b"ASTM-E57" or max(length, start + count) > size:
            raise InputError("cut short, or not an E57 file")
        file.seek(start - start % _PAGE)
        pages = b"".join(file.read(_PAGE)[:-4] for _ in range(count // (_PAGE - 4) + 2))  # Each ends in a checksum.

    # The library's XML parser would fetch a document type or a schema from any address that the file gives.
    def refuse(*_: object) -> None:
        raise InputError("its XML refers to an outside document, which an E57 file has no need of")

    def check(name: str, attributes: dict[str, str]) -> None:
        if any(key.lower().endswith("schemalocation") for key in attributes):
            refuse()

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler, parser.StartElementHandler = refuse, check
    parser.Parse(pages[start % _PAGE :][:count], True)


def _chunks(file: Any, scan: Any) -> Iterator[tuple[Array, float]]:
    """A scan's valid points in the file's common frame, with the step to which they were rounded."""
    table = scan["points"]
    if not (left := table.childCount()):
        return
    fields = libe57.StructureNode(table.prototype())
    kind = "cartesian" if fields.isDefined("cartesianX") else "spherical"
    names = [kind + name for name in (*_AXES[kind], "InvalidState")]
    columns, buffers = np.zeros((4, min(left, _CHUNK))), libe57.VectorSourceDestBuffer()
    for name, column in zip(names if fields.isDefined(names[3]) else names[:3], columns, strict=False):
        buffers.append(libe57.SourceDestBuffer(file, name, column, len(column), True, True))
    turn = Quaternion(_numbers(scan, "pose/rotation", "wxyz") or [1, 0, 0, 0])
    if not np.isclose(turn.norm, 1, atol=0.01):
        raise InputError("the pose of one of its scans is not a rotation")
    offset, first, reader = _numbers(scan, "pose/translation", "xyz") or 0, fields[names[0]], table.reader(buffers)
    step = first.scale() if isinstance(first, libe57.ScaledIntegerNode) else 0.0
    single = isinstance(first, libe57.FloatNode) and first.precision() == libe57.E57_SINGLE
    while count := reader.read():
        left -= count
        points = columns[:3, :count].T[columns[3, :count] == 0]
        points = points if kind == "cartesian" else convert_spherical_to_cartesian(points)
        step = rounding_step(points.astype(np.float32)) if single else step
        yield points @ turn.rotation_matrix.T + offset, step
    reader.close()
    if left:
        raise InputError(f"one of its scans declares {table.childCount():,} points, and {left:,} of them are missing")


def _numbers(scan: Any, name: str, parts: str) -> list[float]:
    if not scan.isDefined(name):
        return []
    nodes = [scan[f"{name}/{part}"] for part in parts]
    return [node.scaledValue() if isinstance(node, libe57.ScaledIntegerNode) else node.value() for node in nodes]
