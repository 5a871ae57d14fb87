"""Copies of a scan as a generator might return it, with the pose that puts each back."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ch_eval_addon.arrays import linear_to_srgb, srgb_to_linear, transform_points
from ch_eval_addon.surface.index import Index
from ch_eval_addon.surface.model import Surface, join
from ch_eval_addon.surface.paint import Paint
from ch_eval_addon.surface.topology import tidy


def random_pose(random):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.random(rng=random).as_matrix() * 10 ** random.uniform(-2, 2)
    matrix[:3, 3] = random.normal(0, 3, 3)
    return matrix


def coarse(surface, cells, random):
    """Vertices merged on a grid, with vertex colours in another tint, contrast and gamma."""
    cell = np.floor((surface.vertices - surface.bounds[0]) / surface.diagonal * cells + random.random(3)).astype(int)
    merged = np.unique(cell @ [1, 1000, 1000_000], return_inverse=True)[1]

    def means(rows):
        return np.stack([np.bincount(merged, column) for column in rows.T], axis=1) / np.bincount(merged)[:, None]

    faces = merged[surface.faces].astype(np.int32)
    colours = None
    if surface.has_colour:
        spots = Index(surface).vertex_spots()
        shown = linear_to_srgb(means(Paint.of(surface).at(spots.faces, spots.weights)))
        shown = shown ** random.uniform(0.7, 1.4) * random.uniform(0.6, 1.1, 3) + random.uniform(0, 0.12, 3)
        colours = srgb_to_linear(np.clip(shown + random.normal(0, 0.03, shown.shape), 0, 1)).astype(np.float32)[faces]
    return tidy(Surface(means(surface.vertices), faces, colours=colours))


def warped(surface, amount, random):
    """Bent by waves that move it `amount` of its diagonal, root mean square, and stretched by up to 4% an axis."""
    points = (surface.vertices - surface.centre) / surface.diagonal
    waves = sum(np.sin(points @ random.normal(0, 4, (3, 3)) + random.uniform(0, 7, 3)) for _ in range(3))
    waves -= waves.mean(axis=0)
    points = points * random.uniform(0.96, 1.04, 3) + waves * amount / np.sqrt((waves**2).sum(axis=1).mean())
    return replace(surface, vertices=points * surface.diagonal + surface.centre)


def half(surface, random):
    heights = surface.vertices[surface.faces[:, 0]] @ random.normal(size=3)
    spots = Index(surface).sample(2000, random)
    return surface.subset(heights < np.median(heights[spots.faces]))


def box(low, high):
    corners = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)])
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]], np.int32)
    return Surface(low + corners * (np.asarray(high, float) - low), np.vstack([quads[:, :3], quads[:, [0, 2, 3]]]))


def with_plinth(surface):
    low, high = surface.bounds
    tall = np.argmax(high - low)
    top, bottom = high.copy(), low.copy()
    top[tall], bottom[tall] = low[tall], low[tall] - 0.2 * (high - low)[tall]
    return join([surface, box(bottom, top)])


def with_clutter(surface, random):
    """With an inner shell, and two stray sheets beside it."""
    shell = replace(surface, vertices=surface.centre + 0.8 * (surface.vertices - surface.centre))
    sheets = []
    for _ in range(2):
        pose = random_pose(random)
        turn = pose[:3, :3] / np.cbrt(np.linalg.det(pose[:3, :3]))
        square = np.array([[-1, -1, 5], [1, -1, 5], [1, 1, 5], [-1, 1, 5]]) * 0.1 * surface.diagonal
        sheets.append(Surface(surface.centre + square @ turn.T, np.array([[0, 1, 2], [0, 2, 3]], np.int32)))
    return join([surface, shell, *sheets])


KINDS = ("bent", "noise", "plinth", "clutter", "half candidate", "half reference")


def case(scan, kind, random):
    """The reference, the posed candidate, and the true matrix from the candidate to the reference."""
    candidate = warped(coarse(scan, random.integers(60, 120), random), random.uniform(0.005, 0.02), random)
    if kind == "plinth":
        candidate = with_plinth(candidate)
    elif kind == "noise":
        candidate = replace(scan, vertices=scan.vertices + random.normal(0, 0.003 * scan.diagonal, scan.vertices.shape))
    elif kind == "clutter":
        candidate = with_clutter(candidate, random)
    elif kind == "half candidate":
        candidate = half(candidate, random)
    pose = random_pose(random)
    return half(scan, random) if kind == "half reference" else scan, candidate.transformed(pose), np.linalg.inv(pose)


def error(scan, candidate, found, true):
    """Mean distance between where two matrices put the candidate, as a share of the scan's diagonal."""
    gaps = transform_points(found - true, candidate.vertices)
    return float(np.linalg.norm(gaps, axis=1).mean() / scan.diagonal)
