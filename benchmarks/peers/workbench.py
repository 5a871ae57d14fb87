"""Runs with the bpy wheel: renders FOLDER/scan.npz from FOLDER/cameras.json with Workbench."""

import json
import sys
import time
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from ch_eval_addon.blender.mesh_in import surface_mesh
from ch_eval_addon.surface.bundle import read_bundle

folder = Path(sys.argv[1])
surface, cameras = read_bundle(folder / "scan.npz"), json.loads((folder / "cameras.json").read_text())
bpy.ops.wm.read_factory_settings(use_empty=True)
scene, lens = bpy.context.scene, bpy.data.cameras.new("View")
scene.camera = bpy.data.objects.new("View", lens)
scene.collection.objects.link(scene.camera)
scene.collection.objects.link(bpy.data.objects.new("Scan", surface_mesh("Scan", surface, np.zeros(3))))
lens.clip_start, lens.clip_end = surface.diagonal / 10, surface.diagonal * 20
scene.render.engine, scene.render.film_transparent = "BLENDER_WORKBENCH", True
scene.display.shading.light, scene.display.shading.color_type = "FLAT", "TEXTURE"
scene.view_settings.view_transform, scene.render.dither_intensity = "Standard", 0
scene.render.filepath = str(folder / "workbench.png")


def draw(camera):
    scene.camera.matrix_world = np.array(camera["to_world"]).T.tolist()
    bpy.ops.render.render(write_still=True)


draw(cameras[0])
start = time.perf_counter()
for camera in cameras:
    draw(camera)
(folder / "peer.json").write_text(json.dumps({"seconds": time.perf_counter() - start}))
