"""One map of a finished evaluation as a PLY, a GLB or a figure with its legend."""

import os
from pathlib import Path

import numpy as np

from ..arrays import srgb_to_linear
from ..errors import InputError
from ..maps import Mapped, map_file, read_mapped, write_mapped
from ..palette import MAPS, Map
from ..results import Candidate, Results
from ..surface.model import Surface
from .tables import Wording

FIGURES = (".png", ".pdf", ".svg")


def export_map(
    results: Results,
    path: Path,
    *,
    candidate: str = "",
    name: str = "invented",
    limit: float = 0.0,
    bands: bool = False,
) -> None:
    """`path`'s ending picks the format. A `limit` of 0 takes the report's."""
    chosen = next((c for c in results.candidates if candidate in ("", c.name)), None)
    if chosen is None:
        raise InputError(f"There is no candidate {candidate!r}, only {', '.join(c.name for c in results.candidates)}")
    if not chosen.maps or name not in chosen.maps["names"]:
        raise InputError(f"{chosen.name} has no {name} map")
    suffix = path.suffix.lower()
    if suffix not in (".ply", ".glb", *FIGURES):
        raise InputError(f"{path}: a map can be saved as .ply, .glb, {', '.join(FIGURES)}")
    spec, mapped = MAPS[name], read_mapped(map_file(results.folder_of(chosen.name), name))
    limit, tolerance = limit or results.limit, results.tolerance if bands else 0.0
    draft = path.with_name(f".{path.stem}.{os.getpid()}{suffix}")
    try:
        if suffix == ".ply":
            write_mapped(draft, mapped, spec, limit, tolerance)
        elif suffix == ".glb":
            draft.write_bytes(_glb(results, mapped, spec, limit, tolerance))
        else:
            _figure(draft, results, chosen, mapped, spec, limit, tolerance)
        os.replace(draft, path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)


def _glb(results: Results, mapped: Mapped, spec: Map, limit: float, tolerance: float) -> bytes:
    from ..surface.formats.glb_writer import glb_bytes

    colours = srgb_to_linear(spec.colours(mapped.values[spec.attribute], limit, tolerance) / 255)
    surface = Surface(mapped.vertices, mapped.faces, metres_per_unit=results.reference["metres_per_unit"])
    return glb_bytes(surface, colours, **mapped.values)


def _figure(
    path: Path, results: Results, candidate: Candidate, mapped: Mapped, spec: Map, limit: float, tolerance: float
) -> None:
    from matplotlib.figure import Figure

    from .charts import legend
    from .pictures import from_all_sides, painted

    figure = Figure(figsize=(9, 7.6), dpi=200)
    grid = figure.add_gridspec(3, 3, height_ratios=(12, 12, 1), left=0.02, right=0.98, top=0.9, bottom=0.08, wspace=0)
    sides = from_all_sides(painted(mapped, spec, limit, tolerance), np.array(results.reference["bounds"]), 640)
    for index, (side, image) in enumerate(sides.items()):
        axes = figure.add_subplot(grid[divmod(index, 3)])
        axes.imshow(image)
        axes.set_title(side, fontsize="medium", pad=0)
        axes.set_axis_off()
    legend(figure.add_subplot(grid[2, 1]), spec, limit, Wording(results), tolerance)
    caveats = ["generated"] * candidate.generated + ["size fitted"] * candidate.alignment.scale_fitted
    name = candidate.name + (f" ({', '.join(caveats)})" if caveats else "")
    figure.suptitle(f"{name}\n{spec.description}", parse_math=False)
    figure.savefig(path)
