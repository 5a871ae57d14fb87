"""Writing one candidate's maps, and choosing their colour scale."""

from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..maps import Mapped, map_file, subdivided, write_mapped
from ..metrics.deviations import Deviations
from ..metrics.geometry import quantiles
from ..palette import MAPS, round_up
from ..surface.index import Spots
from .context import Context


def _mapped(name: str, vertices: Array, faces: Array, values: Array, **more: Array) -> Mapped:
    return Mapped(vertices, faces, {MAPS[name].attribute: values, **more})


def surface_maps(context: Context, deviations: Deviations, seen: Array | None, folder: Path) -> dict[str, Any]:
    forth, back, reference = deviations.to_reference, deviations.to_candidate, context.part.surface
    candidate, outward = forth.spots.surface, deviations.outward
    more = {} if seen is None else {MAPS["evidence"].attribute: seen}
    vertices, faces = subdivided(reference, 0.02 * reference.diagonal)
    added = back.target.nearest(vertices[len(reference.vertices) :])[1]
    maps = {
        "invented": _mapped("invented", candidate.vertices, candidate.faces, outward * forth.vertex_distances, **more),
        "missing": _mapped("missing", vertices, faces, np.concatenate([np.abs(back.vertex_distances), added])),
    }
    facts = _write_maps(context, maps, outward * forth.distances, np.abs(back.distances), folder)
    return facts | {"names": [*maps, *(["evidence"] if more else [])]}


def cloud_maps(
    context: Context, spots: Spots, corners: Spots, outward: float, missing: Array, folder: Path
) -> dict[str, Any]:
    """`spots` and `corners` are the candidate's samples and vertices, and `missing` is for each point of the cloud."""
    whole, part, candidate = context.whole.points, context.part.points, spots.surface
    assert whole and part
    at_vertices = whole.heights(candidate.vertices, outward * corners.normals)
    maps = {
        "invented": _mapped("invented", candidate.vertices, candidate.faces, at_vertices),
        "missing": _mapped("missing", part.facets.vertices, part.facets.faces, missing[part.chosen].repeat(3)),
    }
    return _write_maps(context, maps, whole.heights(spots.points, outward * spots.normals), missing, folder)


def _write_maps(
    context: Context, maps: dict[str, Mapped], signed: Array, missing: Array, folder: Path
) -> dict[str, Any]:
    middle, most = np.maximum(*(np.quantile(sizes, [0.5, 0.9]) for sizes in (np.abs(signed), missing))).tolist()
    # A plinth or a hollow goes off the scale, rather than leaving the rest of the map blank.
    spread = min(most, max(8 * middle, context.tolerance))
    limit = round_up(max(spread, 1e-4 * context.part.surface.diagonal))
    for name, mapped in maps.items():
        write_mapped(map_file(folder, name), mapped, MAPS[name], limit)
    return {
        "limit": limit,
        "names": list(maps),
        "quantiles": {"invented": quantiles(signed), "missing": quantiles(missing)},
    }
