"""SIFT features inside a view's mask, and their matches between two views."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...arrays import Array

_MOST = 4000
_LONGEST = 1600  # pixels of the object; beyond this SIFT costs much and the poses gain little
_RATIO = 0.85


@dataclass(frozen=True)
class Features:
    pixels: Array  # (n, 2) from the frame's top left corner, strongest first
    codes: Array  # (n, 128) uint8 RootSIFT

    def descriptors(self) -> Array:
        """(n, 128) float32 whole numbers, whose products are exact and so the same in any order of addition."""
        return self.codes.astype(np.float32)


def detect(rgba: Array) -> Features:
    none = Features(np.zeros((0, 2)), np.zeros((0, 128), np.uint8))
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(rgba[..., 3]))
    if min(width, height) < 8:
        return none
    part = rgba[top : top + height, left : left + width]
    if (shrink := _LONGEST / max(width, height)) < 1:
        part = cv2.resize(part, (round(width * shrink), max(round(height * shrink), 8)), interpolation=cv2.INTER_AREA)
    grey, solid = cv2.cvtColor(part, cv2.COLOR_RGBA2GRAY), (part[..., 3] == 255).view(np.uint8)
    # The outline moves over the surface from view to view, so it must neither be a feature nor dominate one.
    grey[solid == 0] = cv2.mean(grey, solid)[0]
    mask = cv2.erode(solid, np.ones((5, 5), np.uint8))
    # The low threshold finds the grain of marble. Without the precise upscale, positions are a quarter pixel off.
    sift = cv2.SIFT_create(contrastThreshold=0.008, enable_precise_upscale=True)
    found = sorted(sift.detect(grey, mask), key=lambda point: (-point.response, point.pt, point.angle))[:_MOST]
    if not found:
        return none
    found, histograms = sift.compute(grey, found)
    pixels = (np.array([point.pt for point in found]) + 0.5) * [width / grey.shape[1], height / grey.shape[0]]
    roots = np.sqrt(histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1))
    return Features(pixels + np.array([left, top]), np.minimum(np.rint(512 * roots), 255).astype(np.uint8))


def match(first: Features, second: Features) -> Array:
    """(m, 2) indices of features that are each other's nearest, and clearly nearer than the runner-up."""
    if min(len(first.codes), len(second.codes)) < 2:
        return np.zeros((0, 2), np.uint32)
    likeness = first.descriptors() @ second.descriptors().T
    rows, nearest = np.arange(len(likeness)), likeness.argmax(axis=1)
    best = likeness[rows, nearest]
    mutual = best >= likeness.max(axis=0)[nearest]
    likeness[rows, nearest] = 0
    gap, next_gap = (np.maximum(512**2 - values, 1) for values in (best, likeness.max(axis=1)))
    kept = mutual & (gap < _RATIO**2 * next_gap)
    return np.stack([rows[kept], nearest[kept]], axis=1).astype(np.uint32)
