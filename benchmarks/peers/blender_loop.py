"""Runs with the bpy wheel: renders FOLDER/scan.npz from FOLDER/cameras.json, with flat Workbench or with Cycles."""

import json
import sys
import time
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from ch_eval_addon.blender.mesh_in import surface_mesh
from ch_eval_addon.surface.bundle import read_bundle

folder, renderer = Path(sys.argv[1]), sys.argv[2]
surface, cameras = read_bundle(folder / "scan.npz"), json.loads((folder / "cameras.json").read_text())
bpy.ops.wm.read_factory_settings(use_empty=True)
scene, lens = bpy.context.scene, bpy.data.cameras.new("View")
scene.camera = bpy.data.objects.new("View", lens)
scene.collection.objects.link(scene.camera)
scene.collection.objects.link(bpy.data.objects.new("Scan", surface_mesh("Scan", surface, np.zeros(3))))
lens.clip_start, lens.clip_end = surface.diagonal / 10, surface.diagonal * 20
scene.render.resolution_x, scene.render.resolution_y = cameras[0]["width"], cameras[0]["height"]
scene.view_settings.view_transform, scene.render.dither_intensity, scene.render.film_transparent = "Standard", 0, True
if renderer == "workbench":
    scene.render.engine = "BLENDER_WORKBENCH"
    scene.display.shading.light, scene.display.shading.color_type = "FLAT", "TEXTURE"
else:
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 32, False
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = 1, 1, 1, 1

seconds = []
for camera in cameras:
    start = time.perf_counter()
    scene.camera.matrix_world = np.array(camera["to_world"]).T.tolist()
    scene.render.filepath = str(folder / "blender" / f"{camera['name']}.png")
    bpy.ops.render.render(write_still=True)
    seconds.append(time.perf_counter() - start)
(folder / "peer.json").write_text(json.dumps({"seconds": seconds}))
