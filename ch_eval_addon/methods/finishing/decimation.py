"""The decimation stage: quadric edge collapse (Garland and Heckbert 1997) to a number of triangles."""

from pathlib import Path
from typing import Any

from ...errors import EvaluationError, InputError
from ...jobs import serve
from ...progress import Progress
from ...surface.model import Surface
from ..colmap import pycolmap
from .handover import hand_over, read_bare, take_over, write_bare


def decimated(surface: Surface, triangles: int, folder: Path) -> Surface:
    if len(surface.faces) <= triangles:
        return surface
    # COLMAP works in float32, and its thresholds for a degenerate face or quadric are absolute.
    centre, unit = surface.centre, surface.diagonal / 1000
    source, target = folder / "whole.ply", folder / "decimated.ply"
    write_bare(source, Surface((surface.vertices - centre) / unit, surface.faces))
    ratio = (triangles + 0.5) / len(surface.faces)
    pycolmap.simplify_mesh(source, target, pycolmap.MeshSimplificationOptions(target_face_ratio=ratio, num_threads=1))
    try:
        result = read_bare(target)
    except InputError:
        raise EvaluationError(f"Nothing is left of the mesh at {triangles} triangles; ask for more") from None
    return Surface(result.vertices * unit + centre, result.faces)


def work(request: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    progress("Decimating the mesh", 0.0)
    whole, cameras = take_over(folder)
    wanted = request["triangles"]
    surface = decimated(whole, wanted, folder)
    count = len(surface.faces)
    stuck = f"The mesh has {count} triangles; it could not be reduced to {wanted} without folding."
    return hand_over(folder, surface, cameras) | {
        "details": {"triangles_reconstructed": len(whole.faces), "triangles": count},
        "warnings": [stuck] * (count > wanted),
    }


if __name__ == "__main__":
    serve(work)
