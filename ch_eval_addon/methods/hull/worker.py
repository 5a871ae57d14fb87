"""The hull's process: silhouettes in, a coloured mesh out."""

from pathlib import Path
from typing import Any

from ...jobs import serve
from ...progress import Progress
from ...surface.formats.ply import write_ply
from ...views.dataset import read_transforms
from ..finishing.handover import hand_over
from .carve import hull_of
from .colouring import vertex_colours


def work(request: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    cameras = read_transforms(folder / "transforms_train.json")
    views = list(zip(cameras, (folder / name for name in request["images"]), strict=True))
    surface, details = hull_of(views, request["grid"], progress), {"grid": request["grid"]}
    if request["bare"]:
        return {**hand_over(folder, surface, cameras), "details": details}
    colours = vertex_colours(surface, views, progress)
    write_ply(folder / "output" / "mesh.ply", surface.vertices, surface.faces, colours, {})
    return {"mesh": "mesh.ply", "details": details}


if __name__ == "__main__":
    serve(work)
