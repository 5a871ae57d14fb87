"""The camera rig in the scene."""

import json
from pathlib import Path

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from scenes import material, monkey, pixels

ops = bpy.ops.ch_eval


def counts():
    return [len(bpy.data.collections[name].objects) for name in ("Training cameras", "Test cameras")]


def test_the_rig_follows_the_settings_and_every_camera_sees_the_whole_object(state):
    state.reference = scan = monkey()
    scan.location, scan.scale = (5, -2, 7), (3, 1, 2)
    ops.place_cameras()
    assert counts() == [8, 2]
    state.views, state.test_views, state.hemisphere, state.lens = 20, 5, True, 30
    assert counts() == [15, 5]
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y = 128, 96
    bpy.context.view_layer.update()
    for camera in state.rig.all_objects:
        assert camera.location.z > 7
        assert camera.data.lens == 30
        seen = np.array([world_to_camera_view(scene, camera, scan.matrix_world @ v.co)[:2] for v in scan.data.vertices])
        assert seen.min() > 0 and seen.max() < 1


def test_moved_added_and_deleted_cameras_are_the_ones_used_even_indoors(state):
    bpy.ops.mesh.primitive_cube_add(size=10)
    state.reference = room = bpy.context.object
    room.data.materials.append(material((1, 0, 0))[0])
    ops.place_cameras()
    bpy.data.objects.remove(bpy.data.objects["train_003"])
    bpy.data.objects["test_000"].location = 1, 2, 3
    own = bpy.data.objects.new("Inside", bpy.data.cameras.new("Inside"))
    own.data.lens = 18
    bpy.data.collections["Training cameras"].objects.link(own)
    ops.render_views()

    views = Path(state.out) / "views"
    train, test = (
        {Path(f["file_path"]).stem: f for f in json.loads((views / f"transforms_{split}.json").read_text())["frames"]}
        for split in ("train", "test")
    )
    assert train.keys() == {"Inside", *(f"train_00{n}" for n in (0, 1, 2, 4, 5, 6, 7))}
    assert train["Inside"]["fl_x"] == pytest.approx(18 / 36 * 128)
    assert np.array(test["test_000"]["transform_matrix"])[:3, 3].tolist() == [1, 2, 3]
    assert (pixels(views / "train/Inside.png") == [255, 0, 0, 255]).all()

    ops.place_cameras()
    assert counts() == [8, 2]
    assert "Inside" in bpy.context.scene.objects
