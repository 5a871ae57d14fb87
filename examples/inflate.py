"""A generator for the `command` method that needs no GPU: it blows one view's silhouette up like a balloon.

    ch-eval run scan.glb --method command --command "python examples/inflate.py {image} {output}"

To wrap a real model, replace `generate`. This one needs only packages that come with CH Eval.
"""

import sys

import numpy as np
import trimesh
from PIL import Image
from scipy import ndimage
from skimage.measure import marching_cubes

CELLS = 96


def generate(image: Image.Image) -> trimesh.Trimesh:
    """Any size and pose will do, since CH Eval fits both."""
    image = image.crop(image.getchannel("A").getbbox())
    image.thumbnail((CELLS, CELLS))
    pixels = np.pad(np.asarray(image), ((2, 2), (2, 2), (0, 0)))
    inside = pixels[..., 3] > 127
    inset = ndimage.distance_transform_edt(inside)
    # A disc becomes a ball.
    thickness = np.where(inside, np.sqrt(inset * (2 * inset.max() - inset)), -1)
    depths = np.arange(-int(inset.max()) - 2, int(inset.max()) + 3) + 0.5
    vertices, faces, _, _ = marching_cubes(np.abs(depths) - thickness[..., None], 0.0)

    nearest = ndimage.distance_transform_edt(~inside, return_distances=False, return_indices=True)
    rows, columns = np.rint(vertices[:, :2]).astype(int).T
    colours = pixels[tuple(nearest)][rows, columns, :3] / 255
    linear = np.where(colours < 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)  # as glTF stores them
    upright = vertices[:, [1, 0, 2]] * [1, -1, 1] / CELLS
    return trimesh.Trimesh(upright, faces, vertex_colors=np.rint(255 * linear).astype(np.uint8))


if __name__ == "__main__":
    view, output = sys.argv[1:]
    generate(Image.open(view).convert("RGBA")).export(output)
