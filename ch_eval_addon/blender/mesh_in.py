"""Arrays and Surfaces as new Blender data."""

from typing import Any

import bpy
import numpy as np

from ..arrays import Array
from ..surface.model import Material, Surface, Texture

_EXTENSIONS = {"repeat": "REPEAT", "clamp": "EXTEND", "mirror": "MIRROR"}
COLOUR = "Colour"


def new_mesh(name: str, vertices: Array, faces: Array) -> Any:
    mesh: Any = bpy.data.meshes.new(name)
    mesh.vertices.add(len(vertices))
    mesh.loops.add(faces.size)
    mesh.polygons.add(len(faces))
    mesh.attributes["position"].data.foreach_set("vector", vertices.astype(np.float32).ravel())
    if len(faces):
        mesh.attributes[".corner_vert"].data.foreach_set("value", faces.astype(np.int32).ravel())
        mesh.polygons.foreach_set("loop_start", np.arange(0, faces.size, faces.shape[1], dtype=np.int32))
    mesh.update(calc_edges=True)
    return mesh


def set_colours(mesh: Any, colours: Array, domain: str = "POINT") -> None:
    """(n, 3) linear colours, as the attribute that the viewport and renders show."""
    layer = mesh.color_attributes.get(COLOUR) or mesh.color_attributes.new(COLOUR, "FLOAT_COLOR", domain)
    rgba = np.ones((len(colours), 4), np.float32)
    rgba[:, :3] = colours
    layer.data.foreach_set("color", rgba.ravel())
    mesh.color_attributes.active_color_name = mesh.color_attributes.default_color_name = COLOUR
    mesh.update_tag()


def new_material(name: str) -> tuple[Any, Any]:
    """A matt, non-metallic material and its shader node."""
    material: Any = bpy.data.materials.new(name)
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Roughness"].default_value = 1.0
    return material, shader


def _image(texture: Texture) -> Any:
    image: Any = bpy.data.images.new(texture.name, 1, 1)
    image.pack(data=texture.data, data_len=len(texture.data))
    image.source = "FILE"
    return image


def _material(name: str, source: Material, surface: Surface, images: dict[Texture, Any]) -> Any:
    material, shader = new_material(name)
    tree, factors = material.node_tree, []
    if source.texture or surface.colour_fault:
        node = tree.nodes.new("ShaderNodeTexImage")
        node.location = -700, 300
        if source.texture:
            node.image, node.extension = images[source.texture], _EXTENSIONS[source.wrap[0]]
            node.interpolation = "Closest" if source.nearest else "Linear"
        else:
            node.label = surface.colour_fault  # An empty node, waiting for the image, keeps the fault known.
        factors.append(node.outputs["Color"])
    if surface.colours is not None:
        node = tree.nodes.new("ShaderNodeVertexColor")
        node.layer_name, node.location = COLOUR, (-700, 0)
        factors.append(node.outputs["Color"])
    material.diffuse_color = shader.inputs["Base Color"].default_value = (*source.colour, 1)
    if factors and source.colour != (1, 1, 1):
        node = tree.nodes.new("ShaderNodeRGB")
        node.outputs[0].default_value, node.location = (*source.colour, 1), (-700, -150)
        factors.append(node.outputs[0])
    while len(factors) > 1:
        mix = tree.nodes.new("ShaderNodeMix")
        mix.data_type, mix.blend_type, mix.location = "RGBA", "MULTIPLY", (200 - 200 * len(factors), 300)
        share, *sockets = (each for each in mix.inputs if each.enabled)
        share.default_value = 1.0
        for socket in sockets:
            tree.links.new(factors.pop(), socket)
        factors.append(next(each for each in mix.outputs if each.enabled))
    if factors:
        tree.links.new(factors[0], shader.inputs["Base Color"])
    return material


def surface_mesh(name: str, surface: Surface, shift: Array) -> Any:
    """The surface less `shift`, with its own colours. Its textures have to be PNG or JPEG."""
    mesh = new_mesh(name, surface.vertices - shift, surface.faces)
    if surface.is_cloud:
        return mesh
    images = {texture: _image(texture) for texture in {m.texture for m in surface.materials} if texture}
    for material in surface.materials:
        mesh.materials.append(_material(name, material, surface, images))
    if surface.face_materials is not None:
        mesh.attributes.new("material_index", "INT", "FACE").data.foreach_set("value", surface.face_materials)
    if surface.uvs is not None:
        mesh.uv_layers.new(name="UVMap").uv.foreach_set("vector", np.ascontiguousarray(surface.uvs).ravel())
    if surface.colours is not None:
        set_colours(mesh, surface.colours.reshape(-1, 3), "CORNER")
    return mesh


def new_collection(name: str, parent: Any) -> Any:
    collection = bpy.data.collections.new(name)
    parent.children.link(collection)
    return collection


def in_scene(collection: Any, scene: Any) -> bool:
    """A collection that the user deleted lives on for as long as a setting points at it."""
    return collection is not None and collection in scene.collection.children_recursive


def remove_objects(objects: list[Any]) -> None:
    """Our own objects, with the data, materials and images that nothing else uses."""
    data = {obj.data for obj in objects if obj.data}
    materials = {material for block in data for material in getattr(block, "materials", ()) if material}
    images = {n.image for m in materials if m.node_tree for n in m.node_tree.nodes if getattr(n, "image", None)}
    bpy.data.batch_remove(objects)
    for blocks in (data, materials, images):
        bpy.data.batch_remove([block for block in blocks if not block.users])
