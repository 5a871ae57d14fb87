"""Reading a Blender material's stored colour: a constant, times an image, times a colour attribute."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix

from ..arrays import Array, linear_to_srgb
from ..surface.beside import missing
from ..surface.model import Material, Texture

_WRAPS = {"REPEAT": "repeat", "EXTEND": "clamp", "MIRROR": "mirror"}
_COLOUR_INPUT = {"BSDF_DIFFUSE": "Color", "EMISSION": "Color", "BACKGROUND": "Color", "BSDF_PRINCIPLED": "Base Color"}


class BeyondUnlitError(Exception):
    """The colour is worked out by nodes that only Blender can run."""


@dataclass
class Shading:
    colour: Array = field(default_factory=lambda: np.ones(3))
    image: Any = None  # the image node
    uv_map: str = ""  # empty for the one that renders use
    uv_matrix: Array = field(default_factory=lambda: np.eye(4))
    attribute: str | None = None  # a colour attribute; empty for the one that renders use


def _source(socket: Any) -> Any:
    """The output socket that feeds an input, past any reroutes; None if it takes its own value."""
    links = [link for link in socket.links if link.is_valid and not link.is_muted]
    if not links:
        return None
    node = links[0].from_node
    if node.mute:
        raise BeyondUnlitError(f'its node "{node.name}" is muted')
    return _source(node.inputs[0]) if node.type == "REROUTE" else links[0].from_socket


def _constant(socket: Any) -> Any:
    if source := _source(socket):
        raise BeyondUnlitError(f'it uses the node "{source.node.name}"')
    return socket.default_value


def shading_of(material: Any) -> Shading:
    shading = Shading()
    if not material.node_tree or (bpy.app.version < (5, 0) and not material.use_nodes):
        shading.colour = np.array(material.diffuse_color[:3])
    elif (output := material.node_tree.get_output_node("CYCLES")) and _source(output.inputs["Surface"]):
        _read_shader(output.inputs["Surface"], shading)
    else:
        raise BeyondUnlitError("nothing is joined to its output")
    return shading


def _read_shader(socket: Any, shading: Shading) -> None:
    source = _source(socket)
    if source is None:
        raise BeyondUnlitError("one of its shaders is not joined")
    node = source.node
    if source.type != "SHADER":
        _read_colour(socket, shading)
    elif node.type == "MIX_SHADER" and (switch := _source(node.inputs[0])) and switch.name == "Is Camera Ray":
        _read_shader(node.inputs[2], shading)  # how the glTF importer builds an unlit material
    elif node.type in _COLOUR_INPUT:
        colour = node.inputs[_COLOUR_INPUT[node.type]]
        if node.type == "BSDF_PRINCIPLED" and not _source(colour) and node.inputs["Emission Strength"].default_value:
            glow = node.inputs["Emission Color"]
            colour = glow if _source(glow) or not any(colour.default_value[:3]) else colour
        _read_colour(colour, shading)
    else:
        raise BeyondUnlitError(f'it uses the node "{node.name}"')


def _read_colour(socket: Any, shading: Shading) -> None:
    source = _source(socket)
    node = source and source.node
    if source is None or node.type == "RGB":
        shading.colour = shading.colour * np.array((source or socket).default_value[:3])
    elif node.type == "TEX_IMAGE" and source.name == "Color" and shading.image is None:
        if node.projection != "FLAT" or (node.image and node.image.source not in ("FILE", "GENERATED")):
            raise BeyondUnlitError(f'its image node "{node.name}" is tiled, moving or projected')
        shading.image = node
        _read_uvs(node.inputs["Vector"], shading)
    elif node.type in ("VERTEX_COLOR", "ATTRIBUTE") and source.name == "Color" and shading.attribute is None:
        shading.attribute = node.layer_name if node.type == "VERTEX_COLOR" else node.attribute_name
    elif node.type in ("MIX", "MIX_RGB") and source.type == "RGBA" and node.blend_type == "MULTIPLY":
        factor, *colours = (each for each in node.inputs if each.enabled)
        if _constant(factor) != 1:
            raise BeyondUnlitError(f'its node "{node.name}" blends only in part')
        for colour in colours:
            _read_colour(colour, shading)
    else:
        raise BeyondUnlitError(f'it uses the node "{node.name}"')


def _read_uvs(socket: Any, shading: Shading) -> None:
    source = _source(socket)
    if source is None or (source.node.type == "TEX_COORD" and source.name == "UV"):
        return
    node = source.node
    if node.type == "UVMAP":
        shading.uv_map = node.uv_map
    elif node.type == "MAPPING" and node.vector_type == "POINT" and _source(node.inputs["Vector"]):
        location, rotation, scale = (_constant(node.inputs[name]) for name in ("Location", "Rotation", "Scale"))
        shading.uv_matrix = shading.uv_matrix @ np.array(Matrix.LocRotScale(location, Euler(rotation), scale))
        _read_uvs(node.inputs["Vector"], shading)
    else:
        raise BeyondUnlitError(f'its image is placed by the node "{node.name}"')


def material_of(shading: Shading, textures: dict[Any, Texture | None]) -> tuple[Material, str]:
    """The material, and why its colour is wrong if it is. `textures` holds the images that were already read."""
    red, green, blue = shading.colour.tolist()
    node = shading.image
    if node is None:
        return Material((red, green, blue)), ""
    if node.image is None:
        return Material((red, green, blue)), node.label or "one of its image nodes has no image"
    if node.image not in textures:
        textures[node.image] = _texture(node.image)
    wrap, texture = _WRAPS.get(node.extension, "clamp"), textures[node.image]
    fault = "" if texture else missing(node.image.filepath or node.image.name)
    return Material((red, green, blue), texture, (wrap, wrap), node.interpolation == "Closest"), fault


def _texture(image: Any) -> Texture | None:
    space = image.colorspace_settings
    linear = space.is_data or space.name.startswith("Linear")
    if image.source == "FILE" and not image.is_dirty and (linear or space.name == "sRGB"):
        # The file's own bytes: far smaller than its pixels as floats, and Blender need not even load it.
        path = Path(bpy.path.abspath(image.filepath, library=image.library))
        data = image.packed_file.data if image.packed_file else path.read_bytes() if path.is_file() else b""
        if data.startswith((b"\x89PNG", b"\xff\xd8")):
            return Texture(image.name, bytes(data), linear)
    width, height = image.size
    if not width:
        return None
    pixels = np.empty(width * height * image.channels, np.float32)
    image.pixels.foreach_get(pixels)
    rgb = pixels.reshape(height, width, -1)[::-1][..., [0, 1, 2] if image.channels >= 3 else [0, 0, 0]]
    levels = np.rint(255 * np.clip(linear_to_srgb(rgb) if image.is_float or linear else rgb, 0, 1)).astype(np.uint8)
    return Texture(image.name, f"P6 {width} {height} 255\n".encode() + levels.tobytes())


def unset_metal(material: Any) -> list[Any]:
    """The Metallic inputs that are 1 on a fully rough material: glTF's default for a value that was left out."""
    nodes = [node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED"] if material.node_tree else []
    pairs = [(node.inputs["Metallic"], node.inputs["Roughness"]) for node in nodes]
    return [
        metal
        for metal, rough in pairs
        if not metal.is_linked and not rough.is_linked and metal.default_value == 1 and rough.default_value >= 0.9
    ]
