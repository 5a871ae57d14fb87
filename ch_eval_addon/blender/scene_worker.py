"""Runs in a background Blender: renders one model, alone, from a list of cameras."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..background import serve_in_blender
from ..errors import InputError
from ..progress import Progress, counted
from ..surface.bundle import read_bundle
from ..views.cameras import FILTER_PX, SENSOR_MM, Camera
from .lighting import append, apply_lighting
from .mesh_in import surface_mesh
from .shaders import unset_metal


def _open_scene(request: dict[str, Any]) -> Any:
    if request["scene"]:
        try:
            bpy.ops.wm.open_mainfile(filepath=request["scene"], load_ui=False, use_scripts=False)
        except RuntimeError as error:
            raise InputError(f"{request['scene']} cannot be opened: {error}") from None
        scene: Any = bpy.context.scene
        for obj in scene.objects:
            if obj.type != "LIGHT":
                obj.animation_data_clear()
                obj.hide_render = True
        scene.timeline_markers.clear()  # They can switch the camera.
        return scene
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.view_settings.view_transform = "Standard"
    if request["lighting"]:
        apply_lighting(Path(request["lighting"]), scene)
    else:  # An overcast sky, the same from every side.
        scene.world = bpy.data.worlds.new("Sky")
        scene.world.color = 1, 1, 1
        for node in scene.world.node_tree.nodes if scene.world.node_tree else ():
            if node.type == "BACKGROUND":
                node.inputs["Color"].default_value = 1, 1, 1, 1
    return scene


def _add_model(scene: Any, request: dict[str, Any], folder: Path) -> None:
    if not request["objects"]:
        mesh = surface_mesh("Model", read_bundle(folder / "model.npz"), np.zeros(3))
        scene.collection.objects.link(bpy.data.objects.new("Model", mesh))
        return
    group = bpy.data.collections.new("Model")
    for obj in append(Path(request["blend"]), request["objects"])[0]:
        obj.hide_render = False
        for modifier in obj.modifiers:  # The shape that is drawn must be the one that was measured.
            modifier.show_render = modifier.show_viewport
            if hasattr(modifier, "render_levels"):
                modifier.render_levels = modifier.levels
        group.objects.link(obj)
    for material in bpy.data.materials:
        material.displacement_method = "BUMP"
        for metal in unset_metal(material):
            metal.default_value = 0.0
    holder: Any = bpy.data.objects.new("Model", None)
    holder.instance_type, holder.instance_collection = "COLLECTION", group
    holder.matrix_world = Matrix(request["matrix"])
    scene.collection.objects.link(holder)


def _clear_air(world: Any) -> None:
    """Fog would be opaque, and so count as part of the model."""
    tree = world and world.node_tree
    for link in list(tree.links) if tree else ():
        if link.to_node.type == "OUTPUT_WORLD" and link.to_socket.name == "Volume":
            tree.links.remove(link)


def _drop_tangents(tree: Any) -> None:
    """Cycles works out a tangent at every hit, even for a shader that is the same in all directions."""
    for node in [node for node in tree.nodes if node.type == "BSDF_PRINCIPLED"] if tree else ():
        if not (node.inputs["Anisotropic"].is_linked or node.inputs["Anisotropic"].default_value):
            tree.links.new(tree.nodes.new("ShaderNodeCombineXYZ").outputs[0], node.inputs["Tangent"])


def _configure(scene: Any, renderer: str, samples: int) -> None:
    render = scene.render
    if renderer == "cycles":
        render.engine, scene.cycles.samples = "CYCLES", samples
        # A denoiser invents detail, and not every build of Blender has one.
        scene.cycles.use_denoising = scene.cycles.use_animated_seed = False
        scene.cycles.time_limit, scene.cycles.use_layer_samples = 0, "IGNORE"  # Either would overrule the samples.
        scene.cycles.use_adaptive_sampling = samples > 64  # With fewer it stops no pixel early, and only costs.
        scene.cycles.filter_width = min(scene.cycles.filter_width, FILTER_PX)  # as far as the strips reach
    else:
        render.engine = "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"
        scene.eevee.taa_render_samples = samples
    render.use_persistent_data = render.film_transparent = render.use_crop_to_border = True
    render.use_border = renderer == "cycles"  # EEVEE's shading of a pixel depends on the rest of the picture.
    render.use_compositing = render.use_sequencer = render.use_stamp = False
    render.use_motion_blur = render.use_multiview = render.use_freestyle = False
    render.resolution_percentage, render.dither_intensity = 100, 0
    render.pixel_aspect_x = render.pixel_aspect_y = 1
    if hasattr(render.image_settings, "media_type"):
        render.image_settings.media_type = "IMAGE"
    # Uncompressed, since the engine writes the PNG, without the date that Blender would put in it.
    render.image_settings.file_format, render.image_settings.color_mode = "TARGA_RAW", "RGBA"


def _render(scene: Any, view: dict[str, Any], folder: Path) -> None:
    camera, lens, render = Camera.from_json(view["camera"]), scene.camera.data, scene.render
    render.resolution_x, render.resolution_y = camera.width, camera.height
    lens.sensor_width, lens.lens = SENSOR_MM, camera.focal_px * SENSOR_MM / max(camera.width, camera.height)
    lens.clip_start, lens.clip_end = view["depths"]
    scene.camera.matrix_world = Matrix(camera.to_world.tolist())
    strips = np.array(view["strips"] if render.use_border else [[0, 0, camera.width, camera.height]], int)
    if len(strips) and scene.cycles.device != "CPU":  # A GPU needs much work at a time.
        strips = np.hstack([strips.min(axis=0)[:2], strips.max(axis=0)[2:]])[None]
    for left, top, right, bottom in strips.tolist():
        # A quarter pixel in, so that float32 cannot round an edge down. Blender counts rows from the bottom.
        render.border_min_x, render.border_max_x = ((x + 0.25) / camera.width for x in (left, right))
        render.border_min_y, render.border_max_y = (1 - (y - 0.25) / camera.height for y in (bottom, top))
        render.filepath = str(folder / f"{left}-{top}.tga")
        bpy.ops.render.render(write_still=True)


def work(request: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    """Each view's parts are left in a folder that is named after its number."""
    scene = _open_scene(request)
    _clear_air(scene.world)
    _add_model(scene, request, folder)
    for material in bpy.data.materials:
        _drop_tangents(material.node_tree)
    _configure(scene, request["renderer"], request["samples"])
    scene.camera = bpy.data.objects.new("View", bpy.data.cameras.new("View"))
    scene.collection.objects.link(scene.camera)
    draft = folder / "draft"
    for number, view in counted(enumerate(request["views"]), len(request["views"]), "Rendering", progress):
        draft.mkdir()
        _render(scene, view, draft)
        draft.rename(folder / str(number))
    return {}


if __name__ == "__main__":
    serve_in_blender(work)
