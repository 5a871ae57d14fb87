"""The hull's process: silhouettes in, a coloured mesh out."""

from pathlib import Path
from typing import Any

from ...jobs import serve
from ...parallel import thread_map
from ...progress import Progress, counted
from ...surface.formats.ply import write_ply
from ...views.dataset import read_image, read_transforms
from ..colouring import vertex_colours
from .carve import Silhouette, carve


def work(request: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    cameras = read_transforms(folder / "transforms_train.json")
    views = list(zip(cameras, (folder / name for name in request["images"]), strict=True))
    traced = thread_map(lambda view: Silhouette(view[0], read_image(view[1])[..., 3]), views)
    silhouettes = list(counted(traced, len(views), "Tracing the silhouettes", progress))
    progress("Carving the hull", 0.0)
    surface = carve(silhouettes, request["grid"])
    del silhouettes
    colours = vertex_colours(surface, views, progress)
    write_ply(folder / "output" / "mesh.ply", surface.vertices, surface.faces, colours, {})
    return {"mesh": "mesh.ply", "details": {"grid": request["grid"]}}


if __name__ == "__main__":
    serve(work)
