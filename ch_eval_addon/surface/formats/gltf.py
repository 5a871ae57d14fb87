"""The scene of a glTF or GLB file, turned from Y-up to Z-up.

Mesh libraries round the colour factor to 8 bits and pass over texture transforms, second UV sets, sparse data and
missing images, without a word.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from ...arrays import Array, rounding_step
from ...errors import InputError
from ..beside import missing
from ..limits import check_size
from ..model import Material, Surface, Texture, join
from .apart import read_apart
from .gltf_file import DRACO, TYPES, GltfFile, Json

Y_UP_TO_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
_WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_NEAREST = 9728
_TRIANGLES, _STRIP, _FAN = 4, 5, 6


def read(path: Path) -> Surface:
    file = GltfFile(path)
    return read_apart(path, "gltf", file.size - path.stat().st_size) if file.is_compressed else _Scene(file).surface()


def decode(path: Path) -> Surface:
    return _Scene(GltfFile(path)).surface()


class _Scene:
    def __init__(self, file: GltfFile) -> None:
        self.file, self.tree = file, file.tree
        self._images: dict[int, Texture | None] = {}
        self._visited: set[int] = set()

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
        if draco := primitive.get("extensions", {}).get(DRACO):
            import DracoPy

            mesh = DracoPy.decode(bytes(self.file.view(draco["bufferView"])))
            by_id = {entry["unique_id"]: entry["data"] for entry in mesh.attributes}
            decoded = {name: by_id[number] for name, number in draco["attributes"].items()}
            faces = np.asarray(mesh.faces)

        def attribute(name: str) -> Array | None:
            index = primitive["attributes"].get(name)
            return None if index is None else self.file.accessor(index, decoded.get(name))

        stored = np.asarray(attribute("POSITION"))
        vertices = stored.astype(np.float64)
        for weight, target in zip(weights, primitive.get("targets", []), strict=False):
            if weight and "POSITION" in target:
                vertices += weight * self.file.accessor(target["POSITION"])
        if faces is None:
            order = (
                self.file.accessor(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(len(vertices))
            )
            faces = _triangles(order, primitive.get("mode", _TRIANGLES))
        if faces.size and not 0 <= faces.min() <= faces.max() < len(vertices):
            raise InputError(f"a face refers to a vertex that is not among its {len(vertices)}")
        colours = attribute("COLOR_0")
        corners = None if colours is None else colours[:, :3].astype(np.float32)[faces]
        positions, step = self.tree["accessors"][primitive["attributes"]["POSITION"]], rounding_step(stored)
        if (kind := np.dtype(TYPES[positions["componentType"]])).kind != "f":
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
        name = f"image {index} in {self.file.path.name}" if uri.startswith("data:") else unquote(uri)
        if index not in self._images:
            data = bytes(self.file.view(image["bufferView"])) if "bufferView" in image else self.file.fetch(uri)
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
