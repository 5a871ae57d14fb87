"""A surface through a cloud, by screened Poisson reconstruction (Kazhdan and Hoppe 2013)."""

from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyElement
from pykdtree.kdtree import KDTree

from ...arrays import Array, bounds_of, dot_rows, unit
from ...errors import EvaluationError, InputError
from ...surface.formats import read_mesh
from ...surface.index import Index
from ...surface.model import Surface
from ...surface.topology import pieces
from ...views.cameras import Camera
from ..colmap import pycolmap
from .fusion import Cloud

_ROOM = 1.1  # the side of the octree, over that of the points' box
_NEAR = 3  # spacings within which a point of the cloud supports the surface
_OUTLINES = 100  # views whose lines of sight are tested; the first ones cover the sphere


def mesh_through(cloud: Cloud, cameras: list[Camera], folder: Path) -> Surface:
    source, target = folder / "cloud.ply", folder / "poisson.ply"
    box = bounds_of(cloud.points)
    depth = max(int(np.ceil(np.log2(max(_ROOM * np.ptp(box, axis=0).max() / cloud.spacing, 1)))), 5)
    # The octree is fitted to the points' box. Two corners without a normal, which add nothing to the surface, widen
    # that until a cell is one spacing; finer cells would multiply the triangles and show nothing more.
    corners = box.mean(axis=0) + np.array([[-0.5], [0.5]]) * 2**depth * cloud.spacing / _ROOM
    table = np.block([[cloud.points, cloud.normals], [corners, np.zeros((2, 3))]])
    rows = np.rec.fromarrays(table.T, dtype=[(name, "<f4") for name in ("x", "y", "z", "nx", "ny", "nz")])
    PlyData([PlyElement.describe(rows, "vertex")]).write(source)
    # COLMAP's own trimming can leave nothing, and with several threads the result differs from run to run.
    options = pycolmap.PoissonMeshingOptions(depth=depth, point_weight=4.0, trim=0.0, color=False, num_threads=1)
    pycolmap.poisson_meshing(source, target, options)
    try:
        made = read_mesh(target, "The Poisson surface")
    except InputError as error:
        raise EvaluationError(f"{error}. Too few points were matched; use more views or a higher resolution") from None
    return _trimmed(Surface(made.vertices, made.faces), cloud, cameras[:_OUTLINES])


def _trimmed(surface: Surface, cloud: Cloud, cameras: list[Camera]) -> Surface:
    """Poisson closes every gap. What it spans where no camera could look is invention, and so are loose bubbles."""
    faces = surface.faces
    supported = KDTree(cloud.points).query(surface.vertices)[0] < _NEAR * cloud.spacing
    kept = supported.copy()
    kept[~supported] = _in_view(surface, np.flatnonzero(~supported), cameras)
    # Far from the points the faces are large, and one of those would reach deep into the unseen.
    small = np.ptp(surface.vertices[faces], axis=1).max(axis=1) < _NEAR * cloud.spacing
    keep = np.where(small, kept[faces].any(axis=1), kept[faces].all(axis=1))
    labels = pieces(faces[keep], len(surface.vertices))
    support = np.bincount(labels, supported[faces[keep]].all(axis=1), minlength=1)
    keep[keep] = support[labels] > 0.002 * support.sum()
    if not keep.any():
        raise EvaluationError("No surface lies on the matched points; use more views or a higher resolution")
    return surface.subset(keep)


def _in_view(surface: Surface, vertices: Array, cameras: list[Camera]) -> Array:
    index = Index(surface)
    spots = index.vertex_spots()[vertices]
    seen = np.zeros(len(vertices), bool)
    for camera in cameras:
        rays = camera.position - spots.points
        asked = np.flatnonzero(~seen & (dot_rows(spots.normals, unit(rays)) > 0.1) & camera.in_frame(spots.points))
        seen[asked] = index.clear(spots.points[asked], rays[asked], end=1.0)
    return seen


def within(surface: Surface, hull: Surface, slack: float) -> Surface:
    """The surface with whatever swells more than `slack` out of the visual hull pressed back."""
    spots, distances = Index(hull).signed(surface.vertices)
    excess = np.maximum(distances - slack, 0)[:, None]
    return Surface(surface.vertices + excess * unit(spots.points - surface.vertices), surface.faces)
