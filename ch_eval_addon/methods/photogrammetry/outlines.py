"""A check of two cameras against each other that needs no texture, and so is not fooled by repeated ornament.

The two planes through both cameras that graze the object touch its outline in both views (Cipolla et al. 1995).
"""

import cv2
import numpy as np

from ...arrays import Array, unit
from ...views.cameras import Camera


def outline(alpha: Array) -> Array:
    """(n, 2) corners of the silhouette's convex hull, from the frame's centre. Empty if the frame cuts it."""
    solid = (alpha >= 128).view(np.uint8)
    if not solid.any() or solid[[0, -1]].any() or solid[:, [0, -1]].any():
        return np.zeros((0, 2))
    contours = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.convexHull(np.concatenate(contours)).reshape(-1, 2) + 0.5 - np.array(alpha.shape[::-1]) / 2


def disagreement(first: tuple[Camera, Array], second: tuple[Camera, Array]) -> float:
    """How far two outlines are from touching the same planes, as a share of the object.

    Infinite if there are no such planes, and NaN if a frame cuts the object.
    """
    if not (len(first[1]) and len(second[1])):
        return np.nan
    baseline = unit(second[0].position - first[0].position)
    rays = [np.column_stack([pixels, np.full(len(pixels), c.focal_px)]) @ c.axes for c, pixels in (first, second)]
    side = unit(np.cross(baseline, rays[0].mean(axis=0)))
    spans = []
    for ray in rays:
        angles = np.arctan2(ray @ side, ray @ np.cross(side, baseline))
        if np.ptp(angles) > np.pi / 2:  # The line between the cameras runs through the object, or near it.
            return np.inf
        spans.append([angles.min(), angles.max()])
    return float(np.abs(np.subtract(*spans)).max() / max(np.ptp(spans), 1e-9))
