"""The unlit look against Cycles, and the scene look."""

import json
import math
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from scenes import copy_of, engine, material, monkey, pixels, results, snapshot, square, untouched

ops = bpy.ops.ch_eval


def emitting(objects):
    for made in {slot.material for obj in objects for slot in obj.material_slots}:
        nodes, links = made.node_tree.nodes, made.node_tree.links
        base, glow = nodes["Principled BSDF"].inputs["Base Color"], nodes.new("ShaderNodeEmission")
        glow.inputs["Color"].default_value = base.default_value
        for link in base.links:
            links.new(link.from_socket, glow.inputs["Color"])
        links.new(glow.outputs[0], nodes["Material Output"].inputs["Surface"])
        made.cycles.emission_sampling = "NONE"


def beside_cycles(views, tmp_path):
    """Our first test view, and Cycles' picture of the whole frame."""
    document, scene = json.loads((views / "transforms_test.json").read_text()), bpy.context.scene
    frame, render = document["frames"][0], scene.render
    bpy.ops.object.camera_add()
    scene.camera = bpy.context.object
    scene.camera.matrix_world = np.array(frame["transform_matrix"]).T.tolist()
    scene.camera.data.angle, scene.camera.data.clip_start, scene.camera.data.clip_end = (
        document["camera_angle_x"],
        0.01,
        1e5,
    )
    render.engine, render.resolution_x, render.resolution_y = "CYCLES", document["w"], document["h"]
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = 32, False, False
    scene.view_settings.view_transform, render.dither_intensity, render.film_transparent = "Standard", 0, True
    render.filepath = str(tmp_path / "cycles.png")
    bpy.ops.render.render(write_still=True)
    return pixels(views / frame["file_path"]), pixels(render.filepath)


def against_cycles(views, tmp_path):
    """Mask IoU, and PSNR inside the mask, with the unlit look's pixel filter."""
    bpy.context.scene.cycles.pixel_filter_type, bpy.context.scene.cycles.filter_width = "BOX", 1
    ours, theirs = beside_cycles(views, tmp_path)
    first, second = ours[..., 3] >= 128, theirs[..., 3] >= 128
    error = np.mean((ours[first & second, :3] - theirs[first & second, :3]) ** 2)
    return (first & second).sum() / (first | second).sum(), 10 * math.log10(255**2 / error)


def check_file_against_cycles(scan, resolution, tmp_path):
    engine("render", scan, "--views", 2, "--test-views", 1, "--resolution", resolution, "--out", tmp_path / "out")
    bpy.ops.import_scene.gltf(filepath=str(scan))
    emitting(bpy.context.scene.objects)
    overlap, psnr = against_cycles(tmp_path / "out/views", tmp_path)
    print(f"mask IoU {overlap:.4f}, {psnr:.1f} dB")
    assert overlap >= 0.995
    assert psnr >= 35


def test_the_sample_amphora_agrees_with_cycles(state, tmp_path):
    small = ("--views", 3, "--test-views", 1, "--resolution", "32x32", "--grid", 16, "--points", 100)
    engine("demo", "--metrics", "geometry", "--out", tmp_path / "demo", *small)
    check_file_against_cycles(tmp_path / "demo/amphora.glb", "960x960", tmp_path)


@pytest.mark.skipif(bpy.app.version >= (5, 0), reason="This wheel cannot import Draco meshes")
def test_a_scanned_amphora_agrees_with_cycles(state, data, tmp_path):
    check_file_against_cycles(data / "heritage/neck_amphora/amphora.gltf", "1920x1080", tmp_path)


def test_textures_vertex_colours_and_plain_materials_of_objects_agree_with_cycles(state, tmp_path):
    state.reference = scan = monkey()
    scan.scale.x = -1
    scan.modifiers.new("Smooth", "SUBSURF").render_levels = 1
    tinted, nodes, links, glow = material()
    links.new(nodes.new("ShaderNodeVertexColor").outputs["Color"], glow.inputs["Color"])
    for made in (tinted, material((0.1, 0.6, 0.3))[0]):
        scan.data.materials.append(made)
    layer = scan.data.color_attributes.new("Tint", "BYTE_COLOR", "POINT")
    scan.data.color_attributes.render_color_index = 0
    for vertex, item in zip(scan.data.vertices, layer.data, strict=True):
        item.color = (*np.abs(vertex.co) / 1.5, 1)
    for polygon in scan.data.polygons:
        polygon.material_index = int(polygon.center.x > -0.3) + int(polygon.center.x > 0.3)
    state.test_views, state.views, state.resolution = 1, 2, "600x600"
    ops.render_views()
    overlap, psnr = against_cycles(Path(state.out) / "views", tmp_path)
    assert overlap >= 0.995
    assert psnr >= 35


def test_the_scene_look_uses_the_users_lights_and_draws_each_object_alone(state):
    bpy.ops.mesh.primitive_uv_sphere_add()
    state.reference = ball = bpy.context.object
    copy_of(ball)
    square("Wall").scale = 50, 50, 50
    scene = bpy.context.scene
    bpy.ops.object.light_add(type="SUN")
    bpy.context.object.data.color, scene.view_settings.view_transform = (0, 1, 0), "Standard"
    state.look, state.samples, state.align = "scene", 4, "none"
    before = snapshot()
    ops.run_all(candidate="Copy")
    (found,) = results(state)["candidates"]
    assert found["look"] == "scene"
    assert found["image"]["identical_views"] == 2
    from_above = pixels(Path(state.out) / "views/test/test_001.png")
    assert from_above[..., 1].max() > 100 and from_above[..., [0, 2]].max() == 0
    # A ball that fills the frame's height but for the margin of 5%
    assert (from_above[..., 3] / 255).sum() == pytest.approx(math.pi * (48 / 1.05) ** 2, rel=0.04)
    assert untouched(before)


def test_the_scene_look_has_the_pixels_of_one_whole_render(state, tmp_path):
    bpy.ops.mesh.primitive_monkey_add()
    state.reference = bpy.context.object
    bpy.ops.object.light_add(type="SUN")
    bpy.context.scene.view_settings.view_transform = "Standard"
    state.look, state.test_views, state.views, state.resolution = "scene", 1, 2, "401x333"
    ops.render_views()
    ours, theirs = beside_cycles(Path(state.out) / "views", tmp_path)
    assert (Path(state.out) / "logs/blender.log").read_text().count("Saved") > 2  # strips
    assert theirs[..., :3].max() > 100
    assert np.mean(ours != theirs) < 1e-3  # Each side rounds the lens to float32 in its own way.


def test_fog_and_a_time_limit_in_a_scene_file_change_no_pixel(state, tmp_path):
    (tmp_path / "scan.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n")
    scene = bpy.context.scene
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.use_nodes = True
    tree, small = scene.world.node_tree, ("--views", 2, "--test-views", 1, "--resolution", "64x64")
    for name in ("clear", "foggy"):
        file = tmp_path / f"{name}.blend"
        bpy.ops.wm.save_as_mainfile(filepath=str(file), copy=True)
        options = "--look", "scene", "--scene", file, "--blender", sys.executable
        engine("inspect", tmp_path / "scan.obj", *options, *small, "--out", tmp_path / name)
        fog = tree.nodes.new("ShaderNodeVolumeScatter")
        tree.links.new(fog.outputs[0], tree.get_output_node("ALL").inputs["Volume"])
        scene.cycles.time_limit = 1e-4
    clear, foggy = (pixels(tmp_path / name / "views/test/test_000.png") for name in ("clear", "foggy"))
    assert clear[..., :3].any() and np.array_equal(clear, foggy)


def test_a_procedural_material_is_rendered_by_blender_and_never_drawn_grey(state):
    bpy.ops.mesh.primitive_cube_add()
    state.reference = cube = bpy.context.object
    made, nodes, links, glow = material()
    checks = nodes.new("ShaderNodeTexChecker")
    checks.inputs["Color1"].default_value, checks.inputs["Color2"].default_value = (1, 0, 0, 1), (0, 0, 1, 1)
    links.new(checks.outputs["Color"], glow.inputs["Color"])
    cube.data.materials.append(made)
    state.test_views, state.views, state.samples = 1, 2, 2
    ops.render_views()
    red, _, blue, _ = pixels(Path(state.out) / "views/test/test_000.png").reshape(-1, 4).T
    assert (red > blue + 100).sum() > 300 and (blue > red + 100).sum() > 300


def test_a_metallic_factor_that_gltf_left_out_does_not_darken_a_model(state):
    bpy.ops.mesh.primitive_uv_sphere_add()
    state.reference = ball = bpy.context.object
    for obj, metallic in ((ball, 0), (copy_of(ball), 1)):
        made, nodes, links, _ = material()
        shader = nodes["Principled BSDF"]
        shader.inputs["Metallic"].default_value, shader.inputs["Roughness"].default_value = metallic, 1
        links.new(shader.outputs[0], nodes["Material Output"].inputs["Surface"])
        obj.data = obj.data.copy()
        obj.data.materials.clear()
        obj.data.materials.append(made)
    bpy.ops.object.light_add(type="SUN")
    state.look, state.samples, state.align, state.metrics = "scene", 2, "none", "image"
    ops.run_all(candidate="Copy")
    assert results(state)["candidates"][0]["image"]["identical_views"] == 2
    assert "fully metallic" in results(state)["warnings"][0]
