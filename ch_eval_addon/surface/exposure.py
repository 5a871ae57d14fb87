"""Which parts of a surface face the outside world, and so which of its sides is out."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, farthest_first, spiral, unit
from .index import Index, Spots

# Lines of sight over one side of a face, the most direct first.
_FAN = spiral(32, lowest=0.0)
_FAN = _FAN[farthest_first(_FAN, len(_FAN), first=len(_FAN) - 1)]
_AROUND = spiral(12)


def exposed(index: Index, spots: Spots, side: float, rays: int = len(_FAN)) -> Array:
    """Whether any of `rays` lines of sight leaves each spot's front (`side` 1) or back (-1) for the outside."""
    along = unit(spots.corners[:, 1] - spots.corners[:, 0])
    # Frames fixed to the faces give the same answer in every pose.
    frames = np.stack([along, np.cross(spots.normals, along), side * spots.normals], axis=1)
    hidden = np.arange(len(spots))
    for group in np.split(_FAN[:rays], [cut for cut in (1, 2, 4, 8, 16, 24) if cut < rays]):
        lines = np.einsum("gk,nkd->ngd", group, frames[hidden]).reshape(-1, 3)
        free = index.clear(np.repeat(spots.points[hidden], len(group), axis=0), lines)
        hidden = hidden[~free.reshape(-1, len(group)).any(axis=1)]
    seen = np.ones(len(spots), bool)
    seen[hidden] = False
    return seen


def visible(index: Index, spots: Spots, outward: float) -> Array:
    """Whether either side of each spot can be seen from outside. `outward` is the side to try first."""
    seen = exposed(index, spots, outward)
    seen[~seen] = exposed(index, spots[~seen], -outward)
    return seen


@dataclass(frozen=True)
class Orientation:
    outward: float  # -1 where the mesh is inside out
    open: bool  # a sheet, whose sign can only follow its normals
    doubt: str  # why no sign can be trusted; empty if it can


def orientation(index: Index) -> Orientation:
    spots = index.sample(2000, np.random.default_rng(0))
    front, back = (index.clear(spots.points, side * spots.normals) for side in (1, -1))
    # Rays leak through a scan's small holes, so inside out means that far more get away from the backs.
    outward = -1.0 if back.sum() > 5 * front.sum() else 1.0
    if outward < 0:
        front, back = back, front
    backward = spots[back & ~front]
    wrong = np.count_nonzero(~exposed(index, backward, outward)) / len(spots)
    doubt = ""
    if index.edges.conflicting > 0.03:
        doubt = f"its faces disagree on which side is out at {index.edges.conflicting:.0%} of their edges"
    elif wrong > 0.02:
        doubt = f"about {wrong:.0%} of its surface faces inwards while the rest faces outwards"
    return Orientation(outward, bool(index.edges.open > 0 and back.mean() > 0.02), doubt)


def unfolded(facing: Orientation, index: Index, points: Array, spots: Spots, signed: Array) -> Array:
    """What `Index.signed` gave for `points`, but outside wherever a closed mesh encloses a point from no direction.

    Where a scan has folded through itself, as along a thin rim, it shows its back to the open air. Such a lip may be
    tiny, but its edges are the nearest surface for much of the space round it.
    """
    if facing.open or facing.doubt:
        return signed
    asked = np.flatnonzero((facing.outward * signed < 0) & (spots.weights == 0).any(axis=1))
    for ray in _AROUND:  # One may slip through a hole, or past the edge of a patch of ground.
        asked = asked[facing.outward * index.windings(points[asked], np.tile(ray, (len(asked), 1))) <= 0]
    signed = signed.copy()
    signed[asked] *= -1
    return signed
