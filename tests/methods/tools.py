"""What the methods' tests share."""

import shlex
import sys
from pathlib import Path

STAND_INS = Path(__file__).with_name("stand_ins")
SMALL = {"views": 8, "test_views": 2, "resolution": "96x96", "metrics": "geometry", "points": 2000}


def python_with(path, *folders, python=sys.executable):
    """A program that is `python` with these folders to import from, since a job drops PYTHONPATH."""
    variable = shlex.quote(":".join(map(str, folders)))
    path.write_text(f'#!/bin/sh\nPYTHONPATH={variable} exec {shlex.quote(str(python))} "$@"\n')
    path.chmod(0o755)
    return str(path)


def save_box(path, extents=(1.0, 1.0, 1.0)):
    """A box with a different colour at each corner."""
    import trimesh  # The add-on's tests use this module too, and have none.

    box = trimesh.creation.box(extents)
    box.visual.vertex_colors = (40 + 200 * (box.vertices > 0)).astype("u1")
    box.export(path)
    return path


def dented_radius(directions):
    """A unit ball with a crater 0.3 deep round +X, which no silhouette shows."""
    return 1 - 0.3 * (1 - (1 - directions[:, 0].clip(0.8)) / 0.2) ** 2


def mottled(path, mesh):
    """Save a mesh with a random grey at each vertex."""
    import numpy as np

    mesh.visual.vertex_colors = np.random.default_rng(0).integers(30, 226, (len(mesh.vertices), 1), "u1").repeat(3, 1)
    mesh.export(path)
    return path


def save_dented_ball(path, centre=(0, 0, 0)):
    import trimesh

    ball = trimesh.creation.icosphere(5)
    ball.vertices = ball.vertices * dented_radius(ball.vertices)[:, None] + centre
    return mottled(path, ball)


def flags(settings):
    """Settings as command-line arguments."""
    return [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}") for name, value in settings.items()]


def generated(reference, out, progress=lambda step, share: None, **settings):
    """Run a method without scoring it, and give its meshes."""
    from ch_eval_addon.pipeline import execute
    from ch_eval_addon.request import Request, Source

    return execute(Request(Source(reference), out, SMALL | settings, train=True, generate=True), progress)
