"""glTF and GLB, turned from Y-up to Z-up.

The file is JSON and typed arrays, read here with `json`, NumPy, DracoPy and meshopt. Mesh libraries round the colour
factor to 8 bits and pass over texture transforms, second UV sets, sparse data and missing images, without a word.
"""

import base64
import json
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ...arrays import Array, rounding_step
from ...errors import InputError
from ..beside import find_beside, missing
from ..limits import check_size
from ..model import Material, Surface, Texture, join
from .apart import read_apart

Y_UP_TO_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_NEAREST = 9728
_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_DRACO = "KHR_draco_mesh_compression"
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_UNDERSTOOD = (
    _DRACO,
    *_MESHOPT,
    "KHR_mesh_quantization",
    "KHR_texture_",
    "EXT_texture_",
    "KHR_materials_",
    "KHR_lights_",
)

Json = dict[str, Any]


def read(path: Path) -> Surface:
    document = _Document(path)
    tree = document.tree
    holders = [*tree.get("bufferViews", []), *(each for mesh in tree.get("meshes", []) for each in mesh["primitives"])]
    if any(name in holder.get("extensions", {}) for holder in holders for name in (_DRACO, *_MESHOPT)):
        return read_apart(path, "gltf", document.size - path.stat().st_size)
    return document.surface()


def decode(path: Path) -> Surface:
    return _Document(path).surface()


class _Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        data = memoryview(path.read_bytes())
        self._buffers: dict[int, memoryview] = {}
        self._unpacked: dict[int, memoryview] = {}
        self._images: dict[int, Texture | None] = {}
        self._visited: set[int] = set()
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

    def surface(self) -> Surface:
        tree = self.tree
        if tree.get("scenes"):
            roots = tree["scenes"][tree.get("scene", 0)].get("nodes", [])
        else:
            children = {child for node in tree.get("nodes", []) for child in node.get("children", [])}
            roots = [index for index in range(len(tree.get("nodes", []))) if index not in children]
        placed = [each for root in roots for each in self._placed(root, Y_UP_TO_Z_UP)]
        triangles = points = 0
        for primitive, _, _ in placed:
            positions = primitive["attributes"]["POSITION"]
            corners = tree["accessors"][primitive.get("indices", positions)]["count"]
            triangles += corners // 3 if primitive.get("mode", _TRIANGLES) == _TRIANGLES else corners
            points += tree["accessors"][positions]["count"]
            check_size(triangles=triangles, points=points)
        parts = [self._primitive(primitive, weights).transformed(matrix) for primitive, weights, matrix in placed]
        return replace(join([part for part in parts if not part.is_cloud]), metres_per_unit=1.0)

    def _find(self, uri: str) -> Path | None:
        return find_beside(self.path, unquote(uri)) or find_beside(self.path, uri)

    def _fetch(self, uri: str) -> bytes | None:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        found = self._find(uri)
        return found.read_bytes() if found else None

    def _view(self, index: int) -> memoryview:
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
            data = self._embedded if uri is None else self._fetch(uri)
            if data is None:
                raise InputError(f"its data file {uri} is missing")
            self._buffers[view["buffer"]] = memoryview(data)
        start = view.get("byteOffset", 0)
        part = self._buffers[view["buffer"]][start : start + view["byteLength"]]
        if len(part) != view["byteLength"] or start < 0:
            raise InputError("its data is cut short")
        return part

    def _rows(self, source: Json, component: int, count: int, width: int) -> Array:
        kind = np.dtype(_TYPES[component])
        stride = self.tree["bufferViews"][source["bufferView"]].get("byteStride") or width * kind.itemsize
        data, start, row = self._view(source["bufferView"]), source.get("byteOffset", 0), width * kind.itemsize
        if stride < row or start < 0 or not 0 < count <= (len(data) - start - row) // stride + 1:
            raise InputError(f"its data does not hold the {count:,} values that it declares")
        return np.ndarray((count, width), kind, data, start, (stride, kind.itemsize))

    def _accessor(self, index: int, decoded: Array | None = None) -> Array:
        spec = self.tree["accessors"][index]
        component, width = spec["componentType"], _WIDTHS[spec["type"]]
        if decoded is not None:
            rows = decoded.astype(_TYPES[component], copy=False)  # DracoPy widens short integers.
        elif "bufferView" in spec:
            rows = self._rows(spec, component, spec["count"], width)
        elif spec["count"] > 16 * self.size:  # Rows of zeros stand beside as many that are stored, if compressed.
            raise InputError(f"it declares {spec['count']:,} values and holds none of them")
        else:
            rows = np.zeros((spec["count"], width), _TYPES[component])
        if sparse := spec.get("sparse"):
            where = self._rows(sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1)
            rows = rows.copy()
            rows[where[:, 0]] = self._rows(sparse["values"], component, sparse["count"], width)
        if spec.get("normalized") and rows.dtype.kind in "iu":
            return np.maximum(rows / np.iinfo(rows.dtype).max, -1)
        return rows

    def _placed(self, index: int, parent: Array) -> Iterator[tuple[Json, list[float], Array]]:
        """Each primitive at or below a node, with its morph weights and its matrix."""
        if index in self._visited:
            raise InputError("its nodes do not form a tree")
        self._visited.add(index)
        node = self.tree["nodes"][index]
        matrix = parent @ _node_matrix(node)
        if "mesh" in node:
            mesh = self.tree["meshes"][node["mesh"]]
            if "skin" in node or "EXT_mesh_gpu_instancing" in node.get("extensions", {}):
                raise InputError("it has a skinned or instanced mesh; apply the pose or the instances and export again")
            for primitive in mesh["primitives"]:
                if primitive.get("mode", _TRIANGLES) in (_TRIANGLES, _STRIP, _FAN):
                    yield primitive, node.get("weights", mesh.get("weights", [])), matrix
        for child in node.get("children", []):
            yield from self._placed(child, matrix)

    def _primitive(self, primitive: Json, weights: list[float]) -> Surface:
        decoded: dict[str, Array] = {}
        faces = None
        if draco := primitive.get("extensions", {}).get(_DRACO):
            import DracoPy

            mesh = DracoPy.decode(bytes(self._view(draco["bufferView"])))
            by_id = {entry["unique_id"]: entry["data"] for entry in mesh.attributes}
            decoded = {name: by_id[number] for name, number in draco["attributes"].items()}
            faces = np.asarray(mesh.faces)

        def attribute(name: str) -> Array | None:
            index = primitive["attributes"].get(name)
            return None if index is None else self._accessor(index, decoded.get(name))

        stored = np.asarray(attribute("POSITION"))
        vertices = stored.astype(np.float64)
        for weight, target in zip(weights, primitive.get("targets", []), strict=False):
            if weight and "POSITION" in target:
                vertices += weight * self._accessor(target["POSITION"])
        if faces is None:
            order = self._accessor(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(len(vertices))
            faces = _triangles(order, primitive.get("mode", _TRIANGLES))
        if faces.size and not 0 <= faces.min() <= faces.max() < len(vertices):
            raise InputError(f"a face refers to a vertex that is not among its {len(vertices)}")
        colours = attribute("COLOR_0")
        corners = None if colours is None else colours[:, :3].astype(np.float32)[faces]
        positions, step = self.tree["accessors"][primitive["attributes"]["POSITION"]], rounding_step(stored)
        if (kind := np.dtype(_TYPES[positions["componentType"]])).kind != "f":
            step = 1 / np.iinfo(kind).max if positions.get("normalized") else 1.0
        surface = Surface(vertices, faces.astype(np.int32), colours=corners, rounding=step)
        if "material" not in primitive:
            return surface

        spec = self.tree["materials"][primitive["material"]]
        colour, slot = _base_colour(spec)
        notes = () if spec.get("alphaMode", "OPAQUE") == "OPAQUE" else ("Transparent materials are drawn opaque.",)
        surface = replace(surface, materials=(Material(colour),), notes=notes)
        if slot is None:
            return surface
        mapping = slot.get("extensions", {}).get("KHR_texture_transform", {})
        uvs = attribute(f"TEXCOORD_{mapping.get('texCoord', slot.get('texCoord', 0))}")
        if uvs is None:
            return replace(surface, colour_fault="it has a texture but no texture coordinates")
        material, fault = self._textured(colour, self.tree["textures"][slot["index"]])
        return replace(surface, materials=(material,), uvs=_mapped(uvs, mapping)[faces], colour_fault=fault)

    def _textured(self, colour: tuple[float, float, float], texture: Json) -> tuple[Material, str]:
        index = texture.get("source", texture.get("extensions", {}).get("EXT_texture_webp", {}).get("source"))
        if index is None:
            return Material(colour), "its texture is in a format that is not supported, such as KTX2"
        image = self.tree["images"][index]
        uri = image.get("uri", "data:")
        name = f"image {index} in {self.path.name}" if uri.startswith("data:") else unquote(uri)
        if index not in self._images:
            data = bytes(self._view(image["bufferView"])) if "bufferView" in image else self._fetch(uri)
            self._images[index] = None if data is None else Texture(name, data)
        sampler = self.tree["samplers"][texture["sampler"]] if "sampler" in texture else {}
        wrap = _WRAPS[sampler.get("wrapS", 10497)], _WRAPS[sampler.get("wrapT", 10497)]
        material = Material(colour, self._images[index], wrap, sampler.get("magFilter") == _NEAREST)
        return material, "" if material.texture else missing(name)


def _base_colour(material: Json) -> tuple[tuple[float, float, float], Json | None]:
    """The colour factor and texture slot that hold what the surface looks like. Metalness plays no part."""
    pbr = material.get("pbrMetallicRoughness", {})
    factor, slot = pbr.get("baseColorFactor", [1, 1, 1]), pbr.get("baseColorTexture")
    if glossy := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        factor, slot = glossy.get("diffuseFactor", [1, 1, 1]), glossy.get("diffuseTexture")
    # Shadeless scans are often saved as an emission on a black or blank base.
    glow = material.get("emissiveFactor", [0, 0, 0])
    if any(glow) and (not any(factor[:3]) or (slot is None and "emissiveTexture" in material)):
        factor, slot = glow, material.get("emissiveTexture")
    return (float(factor[0]), float(factor[1]), float(factor[2])), slot


def _mapped(uvs: Array, mapping: Json) -> Array:
    """Apply KHR_texture_transform, and turn glTF's downward v upward."""
    cos, sin = np.cos(mapping.get("rotation", 0)), np.sin(mapping.get("rotation", 0))
    moved = (uvs * mapping.get("scale", [1, 1])) @ [[cos, -sin], [sin, cos]] + mapping.get("offset", [0, 0])
    return (moved * [1, -1] + [0, 1]).astype(np.float32)


def _triangles(order: Array, mode: int) -> Array:
    if mode == _TRIANGLES:
        return order.reshape(-1, 3)
    step = np.arange(len(order) - 2)
    if mode == _FAN:
        return order[np.stack([step * 0, step + 1, step + 2], axis=1)]
    return order[np.stack([step, step + 1 + step % 2, step + 2 - step % 2], axis=1)]


def _node_matrix(node: Json) -> Array:
    if "matrix" in node:
        return np.array(node["matrix"], np.float64).reshape(4, 4).T
    quaternion = np.array(node.get("rotation", [0, 0, 0, 1]), np.float64)
    x, y, z, w = quaternion / np.linalg.norm(quaternion)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * node.get("scale", [1, 1, 1])
    matrix[:3, 3] = node.get("translation", [0, 0, 0])
    return matrix
