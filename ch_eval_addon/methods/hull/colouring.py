"""Colouring a mesh from the views that see it."""

from pathlib import Path

import numpy as np
from pykdtree.kdtree import KDTree

from ...arrays import Array, dot_rows, linear_to_srgb, srgb_to_linear, unit
from ...parallel import thread_map
from ...progress import Progress, counted
from ...surface.index import Index
from ...surface.model import Surface
from ...views.cameras import Camera
from ...views.dataset import read_image

_LINEAR = srgb_to_linear(np.arange(256) / 255).astype(np.float32)
_SHARPNESS = 16  # Views that face a point squarely outweigh the rest, since errors of shape smear the oblique ones.


def vertex_colours(surface: Surface, views: list[tuple[Camera, Path]], progress: Progress) -> Array:
    """(n, 3) uint8 sRGB. A vertex that no view sees takes the colour of the nearest one that some view does."""
    index = Index(surface)
    spots = index.vertex_spots()
    points, normals = spots.points, spots.normals
    positions = np.array([camera.position for camera, _ in views])
    best = np.max([dot_rows(normals, unit(position - points)) for position in positions], axis=0)

    def look(view: tuple[Camera, Path]) -> tuple[Array, Array, Array]:
        camera, path = view
        rays = camera.position - points
        facing = dot_rows(normals, unit(rays))
        chosen = np.flatnonzero(facing > np.maximum(best - 0.3, 0.05))
        chosen = chosen[camera.in_frame(points[chosen])]
        chosen = chosen[index.clear(points[chosen], rays[chosen], end=1.0)]
        columns, rows = camera.project(points[chosen])[0].astype(int).T
        pixels = read_image(path)[rows, columns]
        return chosen, _LINEAR[pixels[:, :3]], facing[chosen] ** _SHARPNESS * pixels[:, 3]

    total, weight = np.zeros((len(points), 3)), np.zeros(len(points))
    for chosen, colours, weights in counted(thread_map(look, views), len(views), "Colouring the mesh", progress):
        total[chosen] += colours * weights[:, None]
        weight[chosen] += weights
    seen = weight > 0
    if not seen.any():
        return np.full((len(points), 3), 128, np.uint8)
    colours = np.rint(255 * linear_to_srgb(total[seen] / weight[seen, None])).astype(np.uint8)
    source = np.cumsum(seen) - 1
    if not seen.all():
        source[~seen] = KDTree(points[seen]).query(points[~seen])[1]
    return colours[source]
