"""Photogrammetry from 50 views at 1920x1080, beside pycolmap's default SfM alone and a hull with the same finish."""

import json
import os
import threading
import time

import psutil
from common import few, peer, row

import ch_eval_addon
from ch_eval_addon.methods import openmvs
from ch_eval_addon.methods.finishing import MEGAPIXELS, TRIANGLES
from ch_eval_addon.pipeline import execute
from ch_eval_addon.pipeline.models import GENERATION
from ch_eval_addon.progress import silent
from ch_eval_addon.request import Request, Source
from ch_eval_addon.settings import Settings
from ch_eval_addon.surface.bundle import write_bundle

CAPTURE = {"views": 55, "test_views": 5}
FINISH = {"triangles": TRIANGLES, "texture_megapixels": MEGAPIXELS}


def watched(work, *arguments):
    """The result, and as cells the seconds, CPU seconds and peak gigabytes of the processes that it starts."""
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.1):
            try:
                peak.append(sum(child.memory_info().rss for child in psutil.Process().children(recursive=True)))
            except psutil.Error:
                continue

    threading.Thread(target=watch, daemon=True).start()
    start, cpu = time.perf_counter(), sum(os.times()[2:4])
    try:
        result = work(*arguments)
    finally:
        done.set()
    return result, [f"{time.perf_counter() - start:.0f}", f"{sum(os.times()[2:4]) - cpu:.0f}", f"{max(peak) / 1e9:.1f}"]


def has_openmvs():
    try:
        openmvs.check(Settings())
    except ch_eval_addon.EvaluationError as error:
        print(f"Without openmvs: {error}")
        return False
    return True


def quality(reference, meshes, out, settings, diagonal):
    (made,) = ch_eval_addon.compare(reference, meshes, out=out, **settings).candidates
    scores = made.geometry_visible.f_score, made.image.mask_iou, 100 * made.geometry.rms / diagonal
    return [f"{score:.4f}" for score in (*scores, made.image.lpips_masked)]


def run(scans, folder, seed):
    """openmvs gets the first scan, if it is installed. PHOTOGRAMMETRY_SCORES=no leaves out the scores and the hull."""
    names, scored = list(few(scans)), os.environ.get("PHOTOGRAMMETRY_SCORES") != "no"
    with_openmvs = names[: has_openmvs()]
    columns = "F visible", "mask IoU", "RMS %", "LPIPS masked"
    row("", "seconds", "CPU seconds", "peak GB", "registered", *columns * scored)
    for name in names:
        reference, out, settings = folder / f"{name}.npz", folder / name, CAPTURE | {"seed": seed}
        write_bundle(reference, scans[name])
        execute(Request(Source(reference), out, settings, train=True), silent)
        found, costs = watched(peer, "", "pycolmap_sfm.py", out)
        row(name)
        row("  pycolmap, SfM alone", *costs, found["registered"])
        for method in ["photogrammetry", *["hull"] * scored, *["openmvs"] * (name in with_openmvs)]:
            request = Request(Source(reference), out, settings | FINISH | {"method": method}, train=True, generate=True)
            try:
                meshes, costs = watched(execute, request, silent)
            except ch_eval_addon.EvaluationError as error:
                print(f"  {method}: {error}")
                continue
            details = json.loads(meshes[0].with_name(GENERATION).read_bytes())["details"]
            scores = quality(reference, meshes, out, settings, scans[name].diagonal) if scored else []
            row(f"  {method}", *costs, details.get("registered", "-"), *scores)
