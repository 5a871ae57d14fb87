"""The texturing stage: an atlas, and one square texture painted from the views."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...jobs import serve
from ...progress import Progress
from ...surface.formats.glb_writer import glb_bytes
from ...surface.model import Material, Surface
from ...surface.textures import encode
from ...views.cameras import Camera
from ...views.dataset import image_path
from .atlas import texel_values, unwrap, vertex_normals
from .blending import blend
from .handover import take_over

_SMALLEST = 16  # texels


def textured(
    surface: Surface, views: list[tuple[Camera, Path]], side: int, progress: Progress
) -> tuple[Surface, float]:
    """The mesh with a texture, and the share of its texels that no view sees."""
    progress("Unwrapping the mesh", 0.0)
    atlas = unwrap(surface, side)
    to_local = np.diag([*[1 / surface.diagonal] * 3, 1.0])  # Texels are float32.
    to_local[:3, 3] = -surface.centre / surface.diagonal
    local = surface.transformed(to_local)
    points, normals = (
        texel_values(atlas.corners, atlas.owners, surface.faces, values)
        for values in (local.vertices, vertex_normals(local))
    )
    colours, unseen = blend(local, points, normals, [(c.moved(to_local), path) for c, path in views], progress)
    pixels, painted = np.zeros((side, side, 3), np.uint8), atlas.owners >= 0
    pixels[painted] = colours
    # Viewers shrink the texture for distant objects, which mixes in what lies between the charts.
    small = (max(side // 16, 1),) * 2
    sums, shares = (cv2.resize(v, small, interpolation=cv2.INTER_AREA) for v in (pixels, painted * np.uint8(255)))
    means = np.where(shares[..., None] > 16, sums * (255 / np.maximum(shares, 1))[..., None], colours.mean(axis=0))
    filling = cv2.resize(np.minimum(means, 255).astype(np.uint8), (side, side), interpolation=cv2.INTER_NEAREST)
    np.copyto(pixels, filling, where=~painted[..., None])
    uvs = (atlas.corners / side * [1, -1] + [0, 1]).astype(np.float32)
    return Surface(surface.vertices, surface.faces, (Material(texture=encode("texture.png", pixels)),), uvs=uvs), unseen


def work(request: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    bare, cameras = take_over(folder)
    side = max(round(1000 * request["megapixels"] ** 0.5), _SMALLEST)
    surface, unseen = textured(bare, [(c, image_path(folder, "train", c)) for c in cameras], side, progress)
    (folder / "output" / "mesh.glb").write_bytes(glb_bytes(surface))
    return {"mesh": "mesh.glb", "details": {"texture": f"{side}x{side}", "texels_unseen": round(unseen, 4)}}


if __name__ == "__main__":
    serve(work)
