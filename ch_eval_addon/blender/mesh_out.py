"""Blender objects as a Surface, with their modifiers, transforms and materials. The objects are only read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array, rounding_step, transform_points
from ..errors import InputError
from ..surface.model import Material, Surface, Texture, cloud, join
from .shaders import BeyondUnlitError, Shading, material_of, shading_of

SHIFT = "ch_eval_shift"  # on an imported object: what was taken from its coordinates to fit them into float32
UNITLESS = "ch_eval_unitless"  # on an imported object whose file gave no unit
UNIT = "ch_eval_metres_per_unit"  # on an imported object that keeps its file's unit, which is not the scene's
ROUNDING = "ch_eval_rounding"  # on an imported object: the step to which its file had rounded its coordinates


def array_of(collection: Any, name: str, width: int, kind: type = np.float32) -> Array:
    values: Array = np.empty(len(collection) * width, kind)
    collection.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values


def shift_of(objects: Sequence[Any]) -> Array | None:
    return next((np.array(obj[SHIFT][:]) for obj in objects if SHIFT in obj), None)


def _meshes(objects: Sequence[Any], depsgraph: Any) -> Iterator[tuple[Any, Any, Array]]:
    """Each evaluated object, its mesh and its matrix. A mesh is valid only until the next is asked for."""
    for obj in objects:
        if obj.type != "MESH":
            continue
        evaluated = obj.evaluated_get(depsgraph)
        if not evaluated.is_evaluated and (obj.modifiers or obj.parent or obj.matrix_world != obj.matrix_basis):
            raise InputError(
                f'"{obj.name}" is disabled in the viewport, so Blender has not worked out its shape; enable it'
            )
        try:
            yield (
                evaluated,
                evaluated.to_mesh(preserve_all_data_layers=True, depsgraph=depsgraph),
                np.array(evaluated.matrix_world),
            )
        finally:
            evaluated.to_mesh_clear()
    owners = set(objects)
    for instance in depsgraph.object_instances:  # collection instances, geometry nodes, curves and text
        if instance.is_instance and instance.parent.original in owners and instance.object.type == "MESH":
            yield instance.object, instance.object.data, np.array(instance.matrix_world)


def _cloud(objects: Sequence[Any], depsgraph: Any) -> Surface:
    """The points of point cloud objects, and of meshes that have nothing but vertices."""
    owners = set(objects)

    def part(obj: Any, data: Any, matrix: Any) -> Surface:
        stored = array_of(data.attributes["position"].data, "vector", 3)
        step = max(rounding_step(stored), obj.get(ROUNDING, 0.0))
        return cloud(stored.astype(np.float64), rounding=step).transformed(np.array(matrix))

    parts = [part(*each) for each in _meshes(objects, depsgraph) if len(each[1].vertices) and not len(each[1].edges)]
    for each in depsgraph.object_instances:  # also a mesh that geometry nodes show as points
        owner = (each.parent if each.is_instance else each.object).original
        if each.object.type == "POINTCLOUD" and owner in owners and len(each.object.data.points):
            parts.append(part(owner, each.object.data, each.matrix_world))
    return join(parts)


def world_vertices(objects: Sequence[Any], depsgraph: Any) -> Array:
    """The vertices that faces use, or if there are no faces, the points."""
    parts = [np.zeros((0, 3))]
    for _, mesh, matrix in _meshes(objects, depsgraph):
        used = np.zeros(len(mesh.vertices), bool)
        used[array_of(mesh.loops, "vertex_index", 1, np.int32)] = True
        parts.append(transform_points(matrix, array_of(mesh.attributes["position"].data, "vector", 3)[used]))
    return np.vstack(parts) if any(map(len, parts)) else _cloud(objects, depsgraph).vertices


def group_vertices(objects: Sequence[Any], name: str, depsgraph: Any, shift: Array) -> Array:
    """Where the vertices are that have any weight in the vertex groups of this name."""
    parts = [np.zeros((0, 3))]
    for obj, mesh, matrix in _meshes(objects, depsgraph):
        if name in obj.vertex_groups:
            group, matrix[:3, 3] = obj.vertex_groups[name].index, matrix[:3, 3] + shift
            member = [any(each.group == group and each.weight for each in vertex.groups) for vertex in mesh.vertices]
            places = array_of(mesh.attributes["position"].data, "vector", 3).astype(np.float64)
            parts.append(transform_points(matrix, places)[member])
    return np.vstack(parts)


class Exporter:
    def __init__(self, depsgraph: Any) -> None:
        self._depsgraph = depsgraph
        self._textures: dict[Any, Texture | None] = {}
        self.beyond_unlit: list[str] = []  # each material that only Blender can draw, and why

    def surface(self, objects: Sequence[Any], shift: Array, units: Any) -> Surface:
        """`units` are the scene's unit settings."""
        parts = []
        for obj, mesh, matrix in _meshes(objects, self._depsgraph):
            if len(mesh.polygons):
                matrix[:3, 3] += shift
                parts.append(self._part(obj, mesh).transformed(matrix))
        if not parts:
            points = _cloud(objects, self._depsgraph)
            parts.append(replace(points, vertices=points.vertices + shift))
        known = units.system != "NONE" and not any(UNITLESS in obj for obj in objects)
        unit = next(
            (obj[UNIT] for obj in objects if UNIT in obj), float(f"{units.scale_length:.7g}") if known else None
        )
        return replace(join(parts), metres_per_unit=unit)

    def _shading(self, material: Any, mesh: Any) -> Shading:
        if material is None:  # A scan imported from PLY has colours but no material.
            return Shading(attribute="") if mesh.color_attributes else Shading(colour=np.full(3, 0.8))
        try:
            shading = shading_of(material.original)
            if shading.attribute and shading.attribute not in mesh.color_attributes:
                raise BeyondUnlitError(f'its attribute "{shading.attribute}" is not a colour of the mesh')
            return shading
        except BeyondUnlitError as reason:
            self.beyond_unlit.append(f'the material "{material.name}" ({reason})')
            return Shading(colour=np.array(material.diffuse_color[:3]))

    def _part(self, obj: Any, mesh: Any) -> Surface:
        triangles = mesh.loop_triangles
        loops = array_of(triangles, "loops", 3, np.int32)
        faces = array_of(mesh.attributes[".corner_vert"].data, "value", 1, np.int32)[loops]
        slots = [slot.material for slot in obj.material_slots] or [None]
        indices = np.zeros(len(faces), np.int32)
        if "material_index" in mesh.attributes:
            by_polygon = array_of(mesh.attributes["material_index"].data, "value", 1, np.int32)
            indices = by_polygon[array_of(mesh.loop_triangle_polygons, "value", 1, np.int32)].clip(0, len(slots) - 1)
        used = np.flatnonzero(np.bincount(indices))
        materials: list[Material] = []
        uvs = colours = None
        faults = []
        for index in used:
            shading, own = self._shading(slots[index], mesh), indices == index if len(used) > 1 else np.s_[:]
            material, fault = material_of(shading, self._textures)
            materials.append(material)
            if material.texture:
                layers = mesh.uv_layers
                layer = layers.get(shading.uv_map) or next((each for each in layers if each.active_render), None)
                if layer is None:
                    fault = "it has a texture but no UV map"
                else:
                    uvs = np.zeros((len(faces), 3, 2), np.float32) if uvs is None else uvs
                    mapped = array_of(layer.uv, "vector", 2) @ shading.uv_matrix[:2, :2].T + shading.uv_matrix[:2, 3]
                    uvs[own] = mapped.astype(np.float32)[loops[own]]
            if shading.attribute is not None and mesh.color_attributes:
                layers = mesh.color_attributes
                layer = layers.get(shading.attribute) or layers[max(layers.render_color_index, 0)]
                colours = np.ones((len(faces), 3, 3), np.float32) if colours is None else colours
                colours[own] = array_of(layer.data, "color", 4)[:, :3][
                    (faces if layer.domain == "POINT" else loops)[own]
                ]
            faults += [fault] * bool(fault)
        stored = array_of(mesh.attributes["position"].data, "vector", 3)
        renumbered = np.searchsorted(used, indices).astype(np.int32)
        return Surface(
            stored.astype(np.float64), faces, tuple(materials), renumbered, uvs, colours,
            colour_fault="; ".join(faults), rounding=max(rounding_step(stored), obj.get(ROUNDING, 0.0)),
        )  # fmt: skip
