import csv
import json
import sys

import pytest
from shapes import bust, painted, pose, write_obj

from ch_eval_addon.study import summary

SMALL = 'resolution = "48x48"\nviews = 6\ntest_views = 1\npoints = 500\n'

# A generator whose octahedron grows with the number of images that it is given. It notes each of its runs.
GENERATOR = """
import os, pathlib, sys, time
notes, output, *images = sys.argv[1:]
notes, worker = pathlib.Path(notes), os.environ.get("WORKER", "here")
with (notes / "runs").open("a") as runs:
    print(worker, len(images), file=runs)
if (notes / f"fail-{len(images)}").exists():
    sys.exit("It was told to fail")
if (notes / "trap").exists():
    (notes / f"inside-{worker}").touch()
    while worker == "doomed" or not (notes / "inside-doomed").exists():
        time.sleep(0.05)
size = 0.7 + 0.1 * len(images)
corners = [[sign * size * (axis == k) for k in range(3)] for axis in range(3) for sign in (1, -1)]
faces = [(1, 3, 5), (3, 2, 5), (2, 4, 5), (4, 1, 5), (3, 1, 6), (2, 3, 6), (4, 2, 6), (1, 4, 6)]
lines = ["v %s %s %s" % tuple(corner) for corner in corners] + ["f %d %d %d" % face for face in faces]
pathlib.Path(output).write_text("\\n".join(lines))
"""


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr(summary, "write_report", lambda path, *_: path.write_text("report"))


@pytest.fixture(scope="session")
def write():
    """Saves a study file of small settings."""

    def call(folder, text, name="study.toml"):
        (folder / name).write_text(SMALL + text, encoding="utf-8")
        return folder / name

    return call


@pytest.fixture(scope="session")
def read():
    def call(path):
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return call


@pytest.fixture
def generated(tmp_path, write):
    """A study of two objects and three levels, and the command that it needs."""
    write_obj(tmp_path / "head.obj", painted(bust(1)))
    write_obj(tmp_path / "giant.obj", painted(bust(1).transformed(pose(1.2))))
    (tmp_path / "generate.py").write_text(GENERATOR)
    file = write(
        tmp_path,
        'references = ["head.obj", "giant.obj"]\nmethod = "command"\nmesh_format = "obj"\nmetrics = "geometry"\n'
        'align = "none"\nscores = ["rms"]\n[vary]\nimages = [2, 3, 5]',
    )
    return file, json.dumps(
        [sys.executable, "-S", str(tmp_path / "generate.py"), str(tmp_path), "{output}", "{images}"]
    )
