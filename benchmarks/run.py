"""CH Eval beside its peers, on the same inputs in one run: python benchmarks/run.py SCANS [PART...]

The peers' Pythons are named in BPY_PYTHON, OPEN3D_PYTHON and PYTORCH3D_PYTHON. CloudCompare is found on the PATH.
"""

import argparse
import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does
sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))  # The tests' oracles are peers too.
PARTS = {  # and the peers' Pythons that each needs
    "job": ("BPY_PYTHON", "PYTORCH3D_PYTHON"),
    "rendering": ("BPY_PYTHON",),
    "scene": ("BPY_PYTHON",),
    "images": (),
    "distance": ("OPEN3D_PYTHON",),
    "geometry": ("PYTORCH3D_PYTHON",),
    "aligning": ("OPEN3D_PYTHON",),
    "photogrammetry": (),
    "reading": (),
    "large": (),
    "waits": ("BPY_PYTHON",),
}
MESHES = ("gltf", "obj", "ply", "stl")


def main():
    from ch_eval_addon.parallel import thread_count
    from ch_eval_addon.surface.formats import READERS, read_surface

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scans", type=Path, help="A folder of scans")
    parser.add_argument("parts", nargs="*", metavar="part", help=f"Any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    parts = arguments.parts or list(PARTS)
    for part in parts:
        if part not in PARTS:
            parser.error(f"there is no part {part!r}")
        for variable in PARTS[part]:
            if not os.environ.get(variable):
                parser.error(f"{part} needs its peer's Python in {variable}")
    files = sorted(path for path in arguments.scans.rglob("*") if READERS.get(path.suffix.lower()) in MESHES)
    if not files:
        parser.error(f"{arguments.scans} holds no scan")
    scans = {path.stem: read_surface(path) for path in files}
    sys.stdout.reconfigure(line_buffering=True)
    print(f"{platform.platform()}, {thread_count()} cores")
    for part in parts:
        module = importlib.import_module(part)
        print(f"\n{module.__doc__}")
        with tempfile.TemporaryDirectory() as folder:
            module.run(scans, Path(folder), arguments.seed)


if __name__ == "__main__":
    main()
