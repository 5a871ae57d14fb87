"""The demo's object: a painted amphora with two handles and a band of relief, 42 cm tall, made from formulas."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import PchipInterpolator

from .arrays import Array, unit
from .store import Store, file_hash
from .surface.formats.glb_writer import glb_bytes
from .surface.model import Material, Surface, join
from .surface.textures import encode
from .surface.topology import tidy

# Radius and height in cm, from the middle of the foot, up the outside, over the lip and down into the neck.
_PROFILE = np.array([
    (0, 0.6), (4.5, 0.5), (6.4, 0), (6.8, 0.8), (5.2, 2), (4.0, 3.2), (5.2, 5.5), (9.2, 11), (12.6, 18), (13.6, 24),
    (12.4, 28.5), (8.4, 31.6), (5.6, 33), (5.0, 36), (5.6, 39), (7.6, 40.6), (7.8, 42), (6.6, 41.8), (4.6, 39.4),
    (4.0, 36), (3.4, 33), (0, 32),
])  # fmt: skip
_CLAY, _GLAZE, _CREAM = (205, 112, 58), (34, 27, 25), (236, 218, 180)
_SIZE = 2048


def _grid(points: Array, uvs: Array, material: Material) -> Surface:
    """Faces over (rows, columns, 3) points."""
    index = np.arange(points.shape[0] * points.shape[1], dtype=np.int32).reshape(points.shape[:2])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    corners = uvs.reshape(-1, 2).astype(np.float32)[faces]
    return Surface(points.reshape(-1, 3) / 100, faces, (material,), uvs=corners, metres_per_unit=1.0)


def _painting() -> Array:
    image = np.full((_SIZE, _SIZE, 3), _CLAY, np.uint8)

    def stroke(points: Array, width: int, colour: tuple[int, int, int] = _GLAZE) -> None:
        pixels = np.rint(16 * _SIZE * (np.asarray(points) * [1, -1] + [0, 1])).astype(np.int32)
        if width:
            cv2.polylines(image, [pixels], False, colour, width, cv2.LINE_AA, 4)
        else:
            cv2.fillPoly(image, [pixels], colour, cv2.LINE_AA, 4)

    for low, high in ((0, 0.16), (0.235, 0.24), (0.283, 0.29), (0.485, 0.49), (0.60, 0.612), (0.70, 1)):
        stroke(np.array([(0, low), (1, low), (1, high), (0, high)]), 0)
    for u in np.arange(24) / 24:  # rays above the foot, and a meander
        stroke(np.array([(u, 0.16), (u + 1 / 48, 0.23), (u + 1 / 24, 0.16)]), 0)
        key = np.array([(0, 0), (0, 4), (4, 4), (4, 1.3), (2, 1.3), (2, 2.7), (2, 1.3), (4, 1.3), (4, 0), (5.3, 0)])
        stroke(key[[0, 1, 2, 3, 4, 5]] * [1 / 128, 0.007] + [u + 0.004, 0.248], 6)
        stroke(key[[0, 9]] * [1 / 128, 0.007] + [u, 0.248], 6)
    sweep = np.linspace(0, 2 * np.pi, 40)
    leaf = np.stack([np.sin(sweep) * (1 - np.cos(sweep)) * 0.07, (1 - np.cos(sweep)) / 2], axis=1)
    # Palmettes of unequal size, so that the two sides of the vase differ.
    for u, v, size, leaves in (
        (0.75, 0.335, 0.135, 11),
        (0.25, 0.35, 0.09, 7),
        (0.5, 0.33, 0.06, 5),
        (0.75, 0.625, 0.06, 7),
    ):
        for angle in np.linspace(-1.25, 1.25, leaves):
            turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            stroke(leaf @ turn * size * (1 - 0.22 * abs(angle)) + [u, v], 0)
        stroke(np.stack([np.cos(sweep), np.sin(sweep)], axis=1) * size * 0.1 + [u, v], 0, _CREAM)
    coil = np.linspace(0, 5 * np.pi, 120)
    for u, v, side in (
        (0.61, 0.44, 1),
        (0.89, 0.44, -1),
        (0.63, 0.325, -1),
        (0.87, 0.325, 1),
        (0.13, 0.4, 1),
        (0.37, 0.4, -1),
    ):
        stroke(np.stack([side * np.cos(coil), np.sin(coil)], axis=1) * coil[:, None] * 0.0018 + [u, v], 7)
    wear = cv2.resize(np.random.default_rng(0).normal(0, 3, (128, 128)), (_SIZE, _SIZE), interpolation=cv2.INTER_CUBIC)
    return np.clip(image + wear[..., None], 0, 255).astype(np.uint8)


def vase(*, relief: bool = False, rows: int = 200, columns: int = 192) -> Surface:
    """The painted body alone, which without relief is exactly round."""
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(_PROFILE, axis=0).T))])
    v, u = np.meshgrid(np.linspace(0, 1, rows + 1), np.linspace(0, 1, columns + 1), indexing="ij")
    radius, height = np.moveaxis(PchipInterpolator(along / along[-1], _PROFILE)(v), -1, 0)
    radius[[0, -1]] = 0
    turn = 2 * np.pi * (u % 1)
    if relief:  # tongues on the shoulder
        swell = 0.5 * np.abs(np.sin(12 * turn)) * np.sqrt(np.clip(1 - ((v - 0.545) / 0.05) ** 2, 0, 1))
        radius, height = radius + 0.6 * swell, height + 0.8 * swell
    points = np.stack([radius * np.cos(turn), radius * np.sin(turn), height], axis=-1)
    return tidy(_grid(points, np.stack([u, v], axis=-1), Material(texture=encode("amphora.png", _painting()))))


def amphora() -> Surface:
    body = vase(relief=True)
    path = PchipInterpolator(np.linspace(0, 1, 5), [(4.7, 37.4), (8.6, 38.6), (11.8, 37.2), (12.2, 33), (11.0, 29)])
    steps, ring = np.linspace(0, 1, 41), 2 * np.pi * (np.arange(25) % 24) / 24
    across = unit(path.derivative()(steps)) @ [[0, 1], [-1, 0]]
    radius, height = np.moveaxis(path(steps)[:, None] + 0.7 * np.cos(ring)[:, None] * across[:, None], -1, 0)
    depth = np.broadcast_to(1.1 * np.sin(ring), radius.shape)
    glazed = np.full((*radius.shape, 2), 0.9)
    handles = [_grid(np.stack([s * radius, -s * depth, height], axis=-1), glazed, body.materials[0]) for s in (1, -1)]
    return replace(tidy(join([body, *handles])), notes=())


def save_amphora(out: Path) -> Path:
    """Put the sample in an output folder, as a GLB."""

    def build(folder: Path) -> None:
        (folder / "amphora.glb").write_bytes(glb_bytes(amphora()))

    with Store.open(out) as store:
        store.build("sample", file_hash(Path(__file__)), build)
        store.publish()
    return out / "amphora.glb"
