"""SIFT features inside a view's mask, and their matches between two views."""

from dataclasses import dataclass

import cv2
import numpy as np
from pykdtree.kdtree import KDTree

from ...arrays import Array

_MOST = 4000  # in the view as it is, and a third as many in each slanted copy
_LONGEST = 1600  # pixels of the object; beyond this SIFT costs much and the poses gain little
_RATIO = 0.85
_SLANT, _DIRECTIONS = 1.8, 4  # A surface turned by 56 degrees is squeezed this much.
_SAME, _CLOSE = 1.5, 3.0  # pixels within which two features are one landmark, and are no rivals


@dataclass(frozen=True)
class Features:
    """Those of the view as it is come first, strongest first, and then those of its slanted copies."""

    pixels: Array  # (n, 2) from the frame's top left corner
    codes: Array  # (n, 128) uint8 RootSIFT
    upright: int  # how many are of the view as it is
    close: Array  # (n, k) the features round each one
    landmarks: Array  # (n,) the first feature on the same spot, which stands for it in a match


def detect(rgba: Array, *, slanted: bool = False) -> Features:
    """`slanted` adds squeezed copies of the view, as in ASIFT (Morel and Yu 2009), which match views far apart."""
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(rgba[..., 3]))
    if min(width, height) < 8:
        return _gathered([(np.zeros((0, 2)), np.zeros((0, 128), np.uint8))], 1.0)
    part = rgba[top : top + height, left : left + width]
    if (shrink := min(_LONGEST / max(width, height), 1.0)) < 1:
        part = cv2.resize(part, (round(width * shrink), max(round(height * shrink), 8)), interpolation=cv2.INTER_AREA)
    grey, solid = cv2.cvtColor(part, cv2.COLOR_RGBA2GRAY), (part[..., 3] == 255).view(np.uint8)
    # The outline moves over the surface from view to view, so it must neither be a feature nor dominate one.
    grey[solid == 0] = cv2.mean(grey, solid)[0]
    mask = cv2.erode(solid, np.ones((5, 5), np.uint8))
    found = [_sift(grey, mask, _MOST)]
    if slanted and mask.any():
        found += [_slanted(grey, mask, np.pi * turn / _DIRECTIONS) for turn in range(_DIRECTIONS)]
    scale, corner = np.array([width / grey.shape[1], height / grey.shape[0]]), np.array([left, top])
    return _gathered([((places + 0.5) * scale + corner, codes) for places, codes in found], 1 / shrink)


def _sift(grey: Array, mask: Array, most: int) -> tuple[Array, Array]:
    """Positions in array indices, and codes."""
    # The low threshold finds the grain of marble. Without the precise upscale, positions are a quarter pixel off.
    sift = cv2.SIFT_create(contrastThreshold=0.008, edgeThreshold=16, sigma=1.3, enable_precise_upscale=True)
    found, histograms = sift.detectAndCompute(grey, mask)
    if not found:
        return np.zeros((0, 2)), np.zeros((0, 128), np.uint8)
    order = sorted(range(len(found)), key=lambda n: (-found[n].response, found[n].pt, found[n].angle))[:most]
    roots = np.sqrt(histograms[order] / np.maximum(histograms[order].sum(axis=1, keepdims=True), 1))
    return np.array([found[n].pt for n in order]), np.minimum(np.rint(512 * roots), 255).astype(np.uint8)


def _slanted(grey: Array, mask: Array, angle: float) -> tuple[Array, Array]:
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    squeeze = turn.T @ np.diag([_SLANT**-0.5, _SLANT**0.5]) @ turn
    outline = cv2.convexHull(cv2.findNonZero(mask)).reshape(-1, 2) @ squeeze.T
    shift, size = 8 - np.floor(outline.min(axis=0)), (np.ptp(outline, axis=0) + 17).astype(int).tolist()
    warp = np.column_stack([squeeze, shift])
    copy = cv2.warpAffine(grey, warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    places, codes = _sift(copy, cv2.warpAffine(mask, warp, size, flags=cv2.INTER_NEAREST), _MOST // 3)
    return (places - shift) @ np.linalg.inv(squeeze).T, codes


def _gathered(found: list[tuple[Array, Array]], pixel: float) -> Features:
    pixels, codes = (np.concatenate(parts) for parts in zip(*found, strict=True))
    own = np.arange(len(pixels), dtype=np.int32)
    if not len(pixels):
        return Features(pixels, codes, 0, own[:, None], own)
    gaps, close = KDTree(pixels).query(pixels, k=12)
    close = np.where(gaps < _CLOSE * pixel, close, own[:, None]).astype(np.int32)
    landmarks = np.where(gaps < _SAME * pixel, close, own[:, None]).min(axis=1)
    return Features(pixels, codes, len(found[0][0]), close, landmarks)


def match(first: Features, second: Features) -> Array:
    """(m, 2) landmarks that are each other's nearest, and clearly nearer than the runner-up."""
    pairs, gaps = _nearest(first, second)
    if len(first.codes) > first.upright:
        back, back_gaps = _nearest(second, first)
        pairs, gaps = np.concatenate([pairs, back[:, ::-1]]), np.concatenate([gaps, back_gaps])
    pairs = pairs[np.argsort(gaps, kind="stable")]
    for side in (0, 1):  # Each landmark keeps its best match.
        pairs = pairs[np.sort(np.unique(pairs[:, side], return_index=True)[1])]
    return pairs.astype(np.uint32)


def _nearest(first: Features, second: Features) -> tuple[Array, Array]:
    if min(first.upright, len(second.codes)) < 2:
        return np.zeros((0, 2), np.int32), np.zeros(0)
    # Products of such small whole numbers are exact, and so the same in any order of addition.
    likeness = first.codes[: first.upright].astype(np.float32) @ second.codes.astype(np.float32).T
    rows, nearest = np.arange(len(likeness)), likeness.argmax(axis=1)
    best = likeness[rows, nearest]
    mutual = best >= likeness.max(axis=0)[nearest]
    likeness[rows, nearest] = likeness[rows[:, None], second.close[nearest]] = 0
    gap, next_gap = (np.maximum(512**2 - values, 1) for values in (best, likeness.max(axis=1)))
    kept = mutual & (gap < _RATIO**2 * next_gap)
    return np.stack([first.landmarks[rows[kept]], second.landmarks[nearest[kept]]], axis=1), gap[kept]
