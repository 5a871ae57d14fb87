"""What the benchmark's parts share."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import trimesh

from ch_eval_addon.settings import Settings
from ch_eval_addon.surface.bundle import write_bundle
from ch_eval_addon.surface.model import Surface
from ch_eval_addon.surface.textures import with_portable_textures
from ch_eval_addon.views.cameras import place_rig, reach_of

# A child's peak memory starts from its parent's, so a small process starts the command and reports on it.
_MEASURED = """
import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024))
sys.exit(code)
"""


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def measured(*command):
    """A program's seconds from start to exit, and the peak gigabytes of its largest process."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", _MEASURED, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return time.perf_counter() - start, float(done.stdout)


def ch_eval(*arguments):
    return measured(sys.executable, "-m", "ch_eval_addon", *arguments)


def peer(variable, script, folder, *arguments):
    """Run a script from peers/ on a folder, in the Python that a variable names, or in this one.

    Gives the JSON that it saved, with its "total" seconds and its "peak" gigabytes.
    """
    python = os.environ[variable] if variable else sys.executable
    total, peak = measured(python, Path(__file__).with_name("peers") / script, folder, *arguments)
    return json.loads((folder / "peer.json").read_text()) | {"total": total, "peak": peak}


def default_cameras(scan, count, resolution="1920x1080"):
    """The first training cameras of a default job, which are spread over the sphere."""
    rig = place_rig(scan.centre, reach_of(scan.vertices, scan.centre), Settings(resolution=resolution))
    return rig["train"][:count]


def in_blender(folder, surface, cameras, renderer):
    """Have Blender draw the views into `folder / "blender"`."""
    write_bundle(folder / "scan.npz", with_portable_textures(surface))
    (folder / "cameras.json").write_text(json.dumps([camera.to_json() for camera in cameras]))
    return peer("BPY_PYTHON", "blender_loop.py", folder, renderer)


def textured(scans):
    return {name: scan for name, scan in scans.items() if any(material.texture for material in scan.materials)}


def few(scans):
    """For the parts that take many minutes a scan: those that SLOW_SCANS names, or the first two textured ones."""
    names = os.environ["SLOW_SCANS"].split(",") if os.environ.get("SLOW_SCANS") else list(textured(scans))[:2]
    if not names or not set(names) <= textured(scans).keys():
        raise SystemExit(f"SLOW_SCANS has to name textured scans, of which there are: {', '.join(textured(scans))}")
    return {name: scans[name] for name in names}


def of_about(scans, triangles, count=2):
    return dict(sorted(scans.items(), key=lambda item: abs(len(item[1].faces) - triangles))[:count])


def quartered(surface):
    vertices, faces = trimesh.remesh.subdivide(surface.vertices, surface.faces)
    return Surface(vertices, faces.astype(np.int32))


def row(name, *cells):
    print(f"{name:26}" + "".join(f"{cell:>13.3g}" if isinstance(cell, float) else f"{cell:>13}" for cell in cells))


def agree(what, gap, limit):
    """A time counts only if the answer is the same."""
    if not gap <= limit:
        raise SystemExit(f"{what} differs from the peer's by {gap:.3g}, which is more than {limit:g}")
    return f"{gap:.0e}"


def agree_with_c2m(mean, deviation, signed):
    """In size, since CloudCompare's sign at an edge may be the other one. Among tiny faces it also misses the nearest,
    and comes out a few percent too far, where Open3D finds what we do."""
    gap = np.hypot(mean, deviation) / np.sqrt(np.mean(signed**2)) - 1
    return agree("The RMS distance", abs(gap), 1e-3 if gap > 0 else 0.05)
