"""The import buttons, and the formats that a background Blender reads."""

import json
from pathlib import Path

import bpy
import numpy as np
import pytest
from deliveries import MUTATIONS, mutated
from PIL import Image
from scenes import engine, results, square

ops = bpy.ops.ch_eval
QUARTERS = np.uint8([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 255]]])
EXPORTS = {
    "fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path),
    "usdz": lambda path: bpy.ops.wm.usd_export(filepath=path),
    "usda": lambda path: bpy.ops.wm.usd_export(filepath=path),
    "usdc": lambda path: bpy.ops.wm.usd_export(filepath=path),
    "blend": lambda path: bpy.ops.wm.save_as_mainfile(filepath=path, copy=True, compress=False),
}
USD = '#usda 1.0\n(metersPerUnit = 0.01\nupAxis = "Y")\n'
TRIANGLE = "int[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0, 1, 2]\n"
POINTS = "point3f[] points = [(0, 0, 0), (100, 0, 0), (0, 200, 0)]\n"


@pytest.fixture
def read(addon):
    return lambda path: addon("surface.formats.apart").read_in_blender(Path(path), "")


@pytest.fixture
def exported(addon, state):
    def surface(*objects):
        exporter = addon("blender.mesh_out").Exporter(bpy.context.evaluated_depsgraph_get())
        shift = addon("blender.mesh_out").shift_of(objects)
        return exporter.surface(objects, np.zeros(3) if shift is None else shift, bpy.context.scene.unit_settings)

    return surface


def painted_square(addon, folder, suffix):
    """From (0, 1, 3) to (2, 3, 3), with the picture upright."""
    obj = square("Wall")
    obj.location = 1, 2, 3
    Image.fromarray(QUARTERS).save(folder / "old paint.png")
    made, shader = addon("blender.mesh_in").new_material("Paint")
    picture = made.node_tree.nodes.new("ShaderNodeTexImage")
    picture.image = bpy.data.images.load(str(folder / "old paint.png"))
    made.node_tree.links.new(picture.outputs["Color"], shader.inputs["Base Color"])
    obj.data.materials.append(made)
    EXPORTS[suffix](str(folder / f"façade.{suffix}"))
    return folder / f"façade.{suffix}"


@pytest.mark.parametrize("suffix", ["fbx", "usdz", "blend"])
def test_the_button_imports_a_format_that_needs_blender(addon, state, exported, tmp_path, suffix):
    ops.import_reference(filepath=str(painted_square(addon, tmp_path, suffix)))
    surface = exported(state.reference)
    assert surface.bounds == pytest.approx(np.array([[0, 1, 3], [2, 3, 3]]), abs=1e-5)
    assert surface.uvs == pytest.approx((surface.vertices[surface.faces, :2] - [0, 1]) / 2, abs=1e-5)
    assert (surface.materials[0].colour, surface.metres_per_unit) == ((1, 1, 1), 1)
    assert surface.materials[0].texture.pixels.tolist() == QUARTERS.tolist()


def test_a_blend_file_runs_no_script_and_names_its_missing_texture(addon, state, read, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    script = bpy.data.texts.new("start.py")
    script.write(code)
    script.use_module = True
    square("Driven").driver_add("location", 0).driver.expression = f"{code} and 0"
    square("Hidden", 50).hide_render = True
    bpy.context.scene.unit_settings.scale_length = 0.001
    path = painted_square(addon, tmp_path, "blend")
    (tmp_path / "ran").unlink(missing_ok=True)  # This Blender trusts a driver that was typed into it.
    (tmp_path / "old paint.png").unlink()
    surface = read(path)
    assert not (tmp_path / "ran").exists()
    assert (len(surface.faces), surface.metres_per_unit) == (4, 0.001)
    assert surface.colour_fault.startswith("old paint.png,")


def test_usd_is_turned_upright_and_into_metres(read, tmp_path):
    (tmp_path / "a.usda").write_text(f'{USD}def Points "Scan" {{\n{POINTS}}}')
    surface = read(tmp_path / "a.usda")
    assert surface.is_cloud
    assert surface.vertices == pytest.approx(np.array([[0, 0, 0], [1, 0, 0], [0, 0, 2]]), abs=1e-6)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (f'def Mesh "A" {{\n{TRIANGLE}{POINTS}}}\ndef "B" (references = @tower.usda@) {{}}', "tower.usda"),
        (
            f'def Mesh "A" {{\n{TRIANGLE}{POINTS}double3 xformOp:translate = (0, 0, 464977600.2)\n'
            'uniform token[] xformOpOrder = ["xformOp:translate"]\n}',
            "far from the origin",
        ),
    ],
    ids=["missing part", "survey coordinates"],
)
def test_usd_that_blender_would_get_wrong_is_refused(addon, read, tmp_path, body, cause):
    (tmp_path / "a.usda").write_text(USD + body)
    with pytest.raises(addon("errors").InputError, match=cause):
        read(tmp_path / "a.usda")


@pytest.mark.parametrize("suffix", EXPORTS if MUTATIONS > 1 else ["fbx"])
def test_a_mutated_file_gives_a_model_or_a_refusal(addon, state, read, tmp_path, suffix):
    path = painted_square(addon, tmp_path, suffix)
    sound = path.read_bytes()
    path.write_bytes(sound[: len(sound) // 2])
    with pytest.raises(addon("errors").InputError):
        read(path)
    for seed in range(MUTATIONS - 1):
        path.write_bytes(mutated(sound, np.random.default_rng(seed)))
        try:
            assert read(path).vertices.shape[1] == 3
        except addon("errors").InputError as error:
            assert "Traceback" not in str(error) and "time-out" not in str(error), seed


def test_a_cloud_in_survey_feet_is_scored_as_on_the_command_line(state, tmp_path):
    rows = [f"{500_000 + x / 10},{4_649_776 + y / 10},0" for x in range(11) for y in range(11)]
    (tmp_path / "scan.csv").write_text("\n".join(["X (ft),Y (ft),Z (ft)", *rows]))
    corners = "".join(f"v {500_000 + x} {4_649_776 + y} 0.002\n" for x, y in ((0, 0), (1, 0), (1, 1), (0, 1)))
    (tmp_path / "model.obj").write_text(corners + "f 1 2 3 4\n")
    ops.import_reference(filepath=str(tmp_path / "scan.csv"))
    ops.import_candidate(filepath=str(tmp_path / "model.obj"))
    assert (len(state.reference.data.vertices), len(state.reference.data.polygons)) == (121, 0)
    state.metrics, state.align = "geometry", "none"
    ops.evaluate()
    options = "--metrics", "geometry", "--align", "none", "--points", 2000, "--out", tmp_path / "cli"
    engine("compare", tmp_path / "scan.csv", tmp_path / "model.obj", *options)
    for found in (results(state), json.loads((tmp_path / "cli/results.json").read_text())):
        assert found["reference"]["units"] == "ft"
        assert found["candidates"][0]["geometry"]["cloud_bias"] == pytest.approx(0.002, abs=1e-6)


def test_bare_vertices_are_a_cloud_also_when_nodes_show_them_as_points(state, exported):
    obj = bpy.data.objects.new("Points", bpy.data.meshes.new("Points"))
    obj.data.from_pydata(np.eye(3).tolist(), [], [])
    obj.location.z = 5
    bpy.context.scene.collection.objects.link(obj)
    expected = (np.eye(3) + np.array([0, 0, 5])).tolist()
    assert exported(obj).is_cloud and exported(obj).vertices.tolist() == expected
    tree = obj.modifiers.new("Dots", "NODES").node_group = bpy.data.node_groups.new("Dots", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    first, dots, last = map(tree.nodes.new, ("NodeGroupInput", "GeometryNodeMeshToPoints", "NodeGroupOutput"))
    tree.links.new(first.outputs[0], dots.inputs[0])
    tree.links.new(dots.outputs[0], last.inputs[0])
    assert exported(obj).vertices.tolist() == expected
