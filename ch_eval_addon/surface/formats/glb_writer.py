"""Writing a surface of one material as GLB."""

import io
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from ...arrays import Array, display_shift, transform_points
from ..model import Surface
from .gltf import Y_UP_TO_Z_UP


def glb_bytes(surface: Surface, colours: Array | None = None, **values: Array) -> bytes:
    """With the first material's texture, or else (n, 3) linear `colours`; `values` are further numbers per vertex."""
    # glTF is float32, in metres and Y-up. A shift for far coordinates goes into the node, where it is a double.
    place = np.diag([*[surface.metres_per_unit or 1.0] * 3, 1]) @ Y_UP_TO_Z_UP.T
    shift = display_shift(surface.bounds)
    vertices, faces, texture = (
        transform_points(place, surface.vertices - shift),
        surface.faces,
        surface.materials[0].texture,
    )
    if texture and surface.uvs is not None:
        corners, faces = np.unique(
            np.column_stack([faces.ravel(), surface.uvs.reshape(-1, 2)]), axis=0, return_inverse=True
        )
        material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.open(io.BytesIO(texture.data)))
        look = {"visual": trimesh.visual.TextureVisuals(corners[:, 1:], material)}
        vertices, faces = vertices[corners[:, 0].astype(int)], faces.reshape(-1, 3)
    else:
        look = {} if colours is None else {"vertex_colors": np.rint(255 * colours).astype(np.uint8)}
    attributes = {f"_{name.upper()}": np.array(column, np.float32) for name, column in values.items()}
    scene = trimesh.Scene()
    scene.add_geometry(
        trimesh.Trimesh(vertices, faces, process=False, vertex_attributes=attributes, **look),
        transform=trimesh.transformations.translation_matrix(place[:3, :3] @ shift),
    )

    def matt(tree: dict[str, Any]) -> None:
        material = tree.setdefault("materials", [{}])[0]
        material.setdefault("pbrMetallicRoughness", {})["metallicFactor"] = 0.0
        material["doubleSided"] = True
        tree["meshes"][0]["primitives"][0]["material"] = 0

    return trimesh.exchange.gltf.export_glb(scene, tree_postprocessor=matt)
