"""Runs with the bpy wheel: times the add-on's own work inside Blender, on FOLDER/scan.npz and FOLDER/out."""

import importlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT, folder, ADDON = Path(__file__).resolve().parents[2], Path(sys.argv[1]), "bl_ext.user_default.ch_eval"
os.environ["BLENDER_USER_RESOURCES"] = str(folder / "profile")
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "tests" / "addon")]
bpy, seconds = importlib.import_module("bpy"), {}


def clock(name, work, *arguments, **options):
    start = time.perf_counter()
    result = work(*arguments, **options)
    seconds[name] = time.perf_counter() - start
    return result


def own(name):
    return importlib.import_module(f"{ADDON}.ch_eval_addon.{name}")


archive = subprocess.check_output([sys.executable, ROOT / "scripts" / "build_zip.py", folder], text=True).strip()
bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=False)
clock("Enable the add-on", bpy.ops.preferences.addon_enable, module=ADDON)
surface = own("surface.bundle").read_bundle(folder / "scan.npz")
size = f"{len(surface.faces) / 1e6:.1f}M"
mesh = clock(f"{size} triangles in", own("blender.mesh_in").surface_mesh, "Scan", surface, surface.centre)
scan = bpy.data.objects.new("Scan", mesh)
bpy.context.scene.collection.objects.link(scan)
exporter = own("blender.mesh_out").Exporter(bpy.context.evaluated_depsgraph_get())
clock(f"{size} triangles out", exporter.surface, [scan], surface.centre, bpy.context.scene.unit_settings)
clock("Open the results", bpy.ops.ch_eval.open_results, directory=str(folder / "out"))
clock("Move the range slider", setattr, bpy.context.scene.ch_eval, "slider", 0.3)
draw = importlib.import_module("test_panel").draw  # on a stand-in for the window, which also checks each call
draw()
clock("Redraw the panel", draw)
(folder / "peer.json").write_text(json.dumps({"seconds": seconds}))
sys.stdout.flush()
os._exit(0)  # The wheel can hang as it shuts down.
