"""From objects or files to scores, through the operators."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import bpy
import numpy as np
import pytest
from scenes import copy_of, engine, material, monkey, pixels, results, snapshot, square, untouched, values

ops = bpy.ops.ch_eval


def test_the_zip_is_pure_python_and_passes_blenders_validator(archive):
    assert {Path(name).suffix for name in zipfile.ZipFile(archive).namelist()} <= {
        "", ".py", ".toml", ".md", ".txt", ".html", ".typed", ".npz"
    }  # fmt: skip
    validator = Path(bpy.utils.resource_path("LOCAL"), "scripts/addons_core/bl_pkg/cli/blender_ext.py")
    done = subprocess.run([sys.executable, validator, "validate", archive], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_blender_loads_none_of_the_engines_libraries(state):
    assert not {"torch", "numba", "cv2", "scipy", "trimesh"} & sys.modules.keys()


def test_a_file_gets_the_same_scores_here_as_on_the_command_line(state, tmp_path):
    monkey().data.materials[0] = material((0.8, 0.2, 0.1))[0]
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "scan.obj"))
    ops.run_all(reference=str(tmp_path / "scan.obj"), method="hull", out=state.out)
    small = ("--views", 10, "--test-views", 2, "--resolution", "128x96", "--grid", 32, "--points", 2000)
    engine("run", tmp_path / "scan.obj", "--method", "hull", "--out", tmp_path / "cli", *small)
    (here,), (there,) = (
        results(state)["candidates"],
        json.loads((tmp_path / "cli/results.json").read_text())["candidates"],
    )
    assert here["geometry"] == there["geometry"]
    assert here["image"] == there["image"]
    assert 0 < here["image"]["lpips"] < 1
    layer = bpy.data.objects["hull heatmap"].data.attributes["signed_distance"]
    assert (layer.domain, layer.data_type) == ("POINT", "FLOAT")
    assert values(bpy.data.objects["hull heatmap"], "signed_distance").mean() == pytest.approx(
        here["geometry"]["signed_mean"], rel=1e-4
    )


def test_step_by_step_leaves_the_users_scene_and_render_settings_alone(state):
    state.reference, state.metrics, state.resolution = monkey(), "geometry", "96x128"
    render = bpy.context.scene.render
    render.filepath, render.resolution_percentage = "//poster.png", 50
    before = snapshot()
    ops.place_cameras()
    ops.render_views()
    views = Path(state.out) / "views"
    frames = json.loads((views / "transforms_train.json").read_text())["frames"]
    assert [pixels(views / frame["file_path"]).shape for frame in frames] == [(128, 96, 4)] * 8
    for frame in frames:
        camera = bpy.data.objects[Path(frame["file_path"]).stem]
        np.testing.assert_allclose(camera.matrix_world, frame["transform_matrix"], atol=1e-5)
    ops.generate()
    ops.evaluate()
    ops.show_heatmap()
    assert [c["alignment"]["method"] for c in results(state)["candidates"]] == ["camera_frame"]
    assert untouched(before)


def test_transforms_modifiers_and_scene_units_count(state):
    bpy.context.scene.unit_settings.scale_length = 0.001
    state.reference, state.metrics, state.align, state.tolerance = square("Floor"), "geometry", "none", "1mm"
    lid, holder = square("Lid", 0.25), bpy.data.objects.new("Holder", None)
    bpy.context.scene.collection.objects.link(holder)
    lid.parent, holder.location.z = holder, 0.125
    push = lid.modifiers.new("Push", "DISPLACE")
    push.direction, push.mid_level, push.strength = "Z", 0, 0.25
    ops.run_all(candidate="Holder")
    found = results(state)
    assert found["reference"]["units"] == "mm"
    assert found["candidates"][0]["geometry"]["bias"] == pytest.approx(0.625)
    assert found["candidates"][0]["verdict"] == "pass"


def test_a_collection_is_one_reference_without_the_candidate_that_lies_in_it(state):
    group = bpy.data.collections.new("Site")
    bpy.context.scene.collection.children.link(group)
    parts = square("West"), square("East"), square("Model", 0.5)
    parts[1].location.x = 2
    for part in parts:
        group.objects.link(part)
    state.metrics, state.align = "geometry", "none"
    ops.run_all(reference="Site", candidate="Model")
    assert results(state)["reference"]["area"] == pytest.approx(8)


def test_a_turned_copy_is_aligned_and_looks_the_same(state):
    state.reference = monkey()
    twin = copy_of(state.reference)
    twin.rotation_euler, twin.scale, twin.location = (1, 2, 0.5), (3, 3, 3), (9, 0, 4)
    ops.run_all(candidate="Copy")
    (found,) = results(state)["candidates"]
    assert (found["alignment"]["status"], found["look"]) == ("ok", "unlit")
    assert found["alignment"]["scale"] == pytest.approx(1 / 3, rel=1e-5)
    assert found["image"]["lpips"] < 1e-4


def test_survey_coordinates_keep_their_millimetres_through_the_import_buttons(state, tmp_path):
    for name, north in (("wall", 4649776), ("model", 4649776.002)):
        corners = "".join(f"v {500000 + x} {north} {z}\n" for x, z in ((0, 0), (0, 1), (1, 1), (1, 0)))
        (tmp_path / f"{name}.obj").write_text(corners + "f 1 2 3 4\n")
    ops.import_reference(filepath=str(tmp_path / "wall.obj"))
    ops.import_candidate(filepath=str(tmp_path / "model.obj"))
    state.metrics, state.align = "geometry", "none"
    ops.run_all()
    assert results(state)["candidates"][0]["geometry"]["bias"] == pytest.approx(0.002, abs=1e-7)
    assert results(state)["reference"]["units"] == "model units"


def _with_nan():
    obj = square("Model")
    obj.data.vertices[0].co.x = float("nan")
    return "Model"


def _empty():
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Model", bpy.data.meshes.new("Model")))
    return "Model"


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        (lambda: "nowhere.glb", "nowhere.glb: there is no such file"),
        (lambda: __file__, "format is not supported"),
        (lambda: "Scan", "both the reference and a candidate"),
        (_empty, '"Model".*empty'),
        (_with_nan, '"Model".*NaN'),
    ],
)
def test_bad_input_is_an_error_report_that_changes_nothing(state, candidate, cause):
    state.reference, name = square("Scan"), candidate()
    before = snapshot()
    with pytest.raises(RuntimeError, match=cause):
        ops.run_all(candidate=name)
    assert snapshot() == before
    assert not Path(state.out).exists()


@pytest.mark.parametrize(
    ("python", "cause"), [("", "Press Set up"), ("/no/python", "is not a program"), (sys.executable, "it lacks numba")]
)
def test_a_missing_engine_is_named(state, monkeypatch, python, cause):
    monkeypatch.setenv("CH_EVAL_PYTHON", python)
    state.reference = square("Scan")
    with pytest.raises(RuntimeError, match=cause):
        ops.run_all()


def test_disabled_buttons_say_why(state):
    for button, reason in (
        (ops.place_cameras, "Choose the reference"),
        (ops.evaluate, "Choose the reference"),
        (ops.show_heatmap, "no results"),
        (ops.cancel, "No job"),
        (ops.setup, "online access"),
    ):
        with pytest.raises(RuntimeError, match=reason):
            button()


def test_no_program_can_be_named_by_a_blend_file(state, addon):
    local = {name for name, spec in addon("settings").OPTIONS.items() if spec.local}
    assert {"blender", "command", "trellis_python", "trellis_root"} <= local
    assert not local & set(state.bl_rna.properties.keys())


def test_a_lone_model_can_be_inspected(state):
    state.reference, state.resolution = monkey(), "300x300"
    ops.inspect()
    found = json.loads(Path(state.results_folder, "results.json").read_text())
    assert found["kind"] == "inspection" and isinstance(found["candidates"][0]["image"]["brisque_masked"], float)


def test_a_fit_starts_where_the_user_placed_the_model_beside_a_shifted_scan(state, tmp_path):
    monkey()
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "model.obj"), forward_axis="Y", up_axis="Z", export_materials=False)
    lines = [line.split() for line in (tmp_path / "model.obj").read_text().splitlines()]
    far = [["v", str(float(w[1]) + 500000), *w[2:]] if w[0] == "v" else w for w in lines]
    (tmp_path / "scan.obj").write_text("\n".join(map(" ".join, far)))
    ops.import_reference(filepath=str(tmp_path / "scan.obj"))
    ops.import_candidate(filepath=str(tmp_path / "model.obj"))
    bpy.data.objects["model"].location, bpy.data.objects["model"].rotation_euler.z = (0.1, 0, 0), 0.1
    state.metrics, state.align = "geometry", "refine"
    ops.evaluate()
    (found,) = results(state)["candidates"]
    assert found["alignment"]["status"] == "ok" and found["geometry"]["rms"] < 1e-5


def test_a_vertex_group_or_a_turned_box_limits_the_comparison(state):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=4, y_subdivisions=4)
    state.reference, state.metrics, state.align = bpy.context.object, "geometry", "none"
    left = [vertex.index for vertex in state.reference.data.vertices if vertex.co.x < -0.4]
    state.reference.vertex_groups.new(name="Left").add(left, 1, "REPLACE")
    square("Lid", 0.01)
    bpy.ops.object.empty_add(type="CUBE", radius=0.5, rotation=(0, 0, 0.7))
    for crop, share in (("Left", 3 / 4), ("Empty", 3 / 4), ("0 -2 -2 2 2 2", 1 / 2)):
        state.crop = crop
        ops.run_all(candidate="Lid")
        found = results(state)
        assert found["reference"]["crop"]["left_out_share"] == pytest.approx(share, abs=1e-6)
        assert found["candidates"][0]["crop"]["left_out_share"] == pytest.approx(share, abs=0.003)
        assert found["candidates"][0]["geometry"]["rms"] == pytest.approx(0.01, rel=1e-3)
    state.crop = "Right"
    with pytest.raises(RuntimeError, match="neither a vertex group"):
        ops.run_all(candidate="Lid")
