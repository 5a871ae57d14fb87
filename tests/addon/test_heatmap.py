"""The maps in the scene: their colours, their switches, and that they last."""

import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest
from scenes import pixels, square, values

ops = bpy.ops.ch_eval


@pytest.fixture
def tilted(state):
    """A candidate whose west edge lies 0.1 under the reference and whose east edge lies 0.1 over it."""
    state.reference, model = square("Floor"), square("Model")
    for vertex in model.data.vertices:
        vertex.co.z = 0.1 * vertex.co.x
    state.metrics, state.align, state.tolerance, state.input_views = "geometry", "none", "0.06", "all"
    ops.run_all(candidate="Model")
    return bpy.data.objects["Model heatmap"]


def sides(obj):
    east = np.array([vertex.co.x > 0 for vertex in obj.data.vertices])
    return values(obj, "Colour")[~east][0], values(obj, "Colour")[east][0]


def visible():
    return [obj.name for obj in bpy.context.scene.ch_eval.maps.objects if obj.visible_get()]


def test_the_maps_switch_recolour_export_and_survive_a_save(state, tilted, tmp_path):
    assert sorted(values(tilted, "signed_distance")) == pytest.approx([-0.1, -0.1, 0.1, 0.1])
    inside, outside = sides(tilted)
    assert inside.argmax() == 2 and outside.argmax() == 0

    for name, shown in (
        ("missing", "missing"),
        ("texture", "aligned"),
        ("evidence", "heatmap"),
        ("invented", "heatmap"),
    ):
        state.map = name
        assert visible() == [f"Model {shown}"]

    for ending, start in ((".ply", b"ply"), (".glb", b"glTF"), (".png", b"\x89PNG")):
        ops.export_map(filepath=str(tmp_path / f"map{ending}"))
        assert (tmp_path / f"map{ending}").read_bytes().startswith(start)
    bpy.ops.wm.ply_import(filepath=str(tmp_path / "map.ply"))
    assert sorted(values(bpy.context.object, "signed_distance")) == pytest.approx([-0.1, -0.1, 0.1, 0.1])
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "map.glb"))
    assert bpy.context.object.dimensions[:] == pytest.approx((2, 2, 0.2))

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    shutil.move(state.out, tmp_path / "moved")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "saved.blend"))
    state = bpy.context.scene.ch_eval
    assert (state.tolerance, state.reference.name) == ("0.06", "Floor")
    state.limit = 100_000  # millimetres, so that 0.1 m is next to nothing
    assert min(map(min, sides(bpy.data.objects["Model heatmap"]))) > 0.8

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    ops.open_results(directory=str(tmp_path / "moved"))
    assert visible() == ["Model heatmap"]


def test_a_render_shows_the_map_and_its_legend_without_any_light(state, tilted, tmp_path):
    scene = bpy.context.scene
    for name in ("Floor", "Model"):
        bpy.data.objects[name].hide_render = True
    bpy.ops.object.camera_add(location=(0, 0, 9))
    scene.camera = bpy.context.object
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 2, False
    scene.render.resolution_x, scene.render.resolution_y, scene.render.film_transparent = 200, 150, True
    scene.render.filepath = str(tmp_path / "render.png")
    for legend in (True, False):
        state.legend = legend
        bpy.ops.render.render(write_still=True)
        image = pixels(scene.render.filepath)
        assert image[75, 73, :3].argmax() == 2 and image[75, 126, :3].argmax() == 0
        assert image[130:140, 10:50, 3].mean() == (255 if legend else 0)


def test_a_folder_without_results_is_refused(state, tmp_path):
    with pytest.raises(RuntimeError, match=r"results\.json cannot be read"):
        ops.open_results(directory=str(tmp_path))
    assert not Path(state.results_folder).is_absolute()
