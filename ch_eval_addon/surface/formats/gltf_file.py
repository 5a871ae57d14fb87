"""The JSON and the typed arrays of a glTF or GLB file, wherever its data is kept."""

import base64
import json
import struct
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ..beside import find_beside

TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
DRACO = "KHR_draco_mesh_compression"
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_UNDERSTOOD = (
    DRACO,
    *_MESHOPT,
    "KHR_mesh_quantization",
    "KHR_texture_",
    "EXT_texture_",
    "KHR_materials_",
    "KHR_lights_",
)

Json = dict[str, Any]


class GltfFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        data = memoryview(path.read_bytes())
        self._buffers: dict[int, memoryview] = {}
        self._unpacked: dict[int, memoryview] = {}
        if bytes(data[:4]) == b"glTF":
            total, length = struct.unpack_from("<II", data, 8)
            if total > len(data):
                raise InputError(f"the file is cut short: it has {len(data)} of its {total} bytes")
            self._embedded, data = data[28 + length :], data[20 : 20 + length]
        self.tree: Json = json.loads(bytes(data))
        if not str(self.tree["asset"]["version"]).startswith("2"):
            raise InputError("only version 2 of glTF is supported")
        for name in self.tree.get("extensionsRequired", []):
            if not name.startswith(_UNDERSTOOD):
                raise InputError(f"it needs the glTF extension {name}, which is not supported; export it without")

    @cached_property
    def size(self) -> int:
        """The bytes in the file and in its data files."""
        uris = {buffer.get("uri", "data:") for buffer in self.tree.get("buffers", [])}
        files = {self._find(uri) for uri in uris if not uri.startswith("data:")}
        return sum(file.stat().st_size for file in (self.path, *files) if file)

    @property
    def is_compressed(self) -> bool:
        primitives = (each for mesh in self.tree.get("meshes", []) for each in mesh["primitives"])
        holders = [*self.tree.get("bufferViews", []), *primitives]
        return any(name in holder.get("extensions", {}) for holder in holders for name in (DRACO, *_MESHOPT))

    def _find(self, uri: str) -> Path | None:
        return find_beside(self.path, unquote(uri)) or find_beside(self.path, uri)

    def fetch(self, uri: str) -> bytes | None:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        found = self._find(uri)
        return found.read_bytes() if found else None

    def view(self, index: int) -> memoryview:
        view = self.tree["bufferViews"][index]
        packed = next(filter(None, map(view.get("extensions", {}).get, _MESHOPT)), None)
        if packed and index not in self._unpacked:
            import meshopt

            layout = packed["count"], packed["byteStride"], packed["mode"], packed.get("filter")
            self._unpacked[index] = meshopt.decode_gltf_buffer(bytes(self._bytes(packed)), *layout).data.cast("B")
        return self._unpacked[index] if packed else self._bytes(view)

    def _bytes(self, view: Json) -> memoryview:
        if view["buffer"] not in self._buffers:
            uri = self.tree["buffers"][view["buffer"]].get("uri")
            data = self._embedded if uri is None else self.fetch(uri)
            if data is None:
                raise InputError(f"its data file {uri} is missing")
            self._buffers[view["buffer"]] = memoryview(data)
        start = view.get("byteOffset", 0)
        part = self._buffers[view["buffer"]][start : start + view["byteLength"]]
        if len(part) != view["byteLength"] or start < 0:
            raise InputError("its data is cut short")
        return part

    def _rows(self, source: Json, component: int, count: int, width: int) -> Array:
        kind = np.dtype(TYPES[component])
        stride = self.tree["bufferViews"][source["bufferView"]].get("byteStride") or width * kind.itemsize
        data, start, row = self.view(source["bufferView"]), source.get("byteOffset", 0), width * kind.itemsize
        if stride < row or start < 0 or not 0 < count <= (len(data) - start - row) // stride + 1:
            raise InputError(f"its data does not hold the {count:,} values that it declares")
        return np.ndarray((count, width), kind, data, start, (stride, kind.itemsize))

    def accessor(self, index: int, decoded: Array | None = None) -> Array:
        spec = self.tree["accessors"][index]
        component, width = spec["componentType"], _WIDTHS[spec["type"]]
        if decoded is not None:
            rows = decoded.astype(TYPES[component], copy=False)  # DracoPy widens short integers.
        elif "bufferView" in spec:
            rows = self._rows(spec, component, spec["count"], width)
        elif spec["count"] > 16 * self.size:  # Rows of zeros stand beside as many that are stored, if compressed.
            raise InputError(f"it declares {spec['count']:,} values and holds none of them")
        else:
            rows = np.zeros((spec["count"], width), TYPES[component])
        if sparse := spec.get("sparse"):
            where = self._rows(sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1)
            rows = rows.copy()
            rows[where[:, 0]] = self._rows(sparse["values"], component, sparse["count"], width)
        if spec.get("normalized") and rows.dtype.kind in "iu":
            return np.maximum(rows / np.iinfo(rows.dtype).max, -1)
        return rows
