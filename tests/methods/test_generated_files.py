"""Real outputs of TRELLIS and TRELLIS.2, against trimesh's reading of the same files."""

import numpy as np
import pytest
import trimesh

from ch_eval_addon.surface.formats import read_surface
from ch_eval_addon.views.cameras import Camera, look_at
from ch_eval_addon.views.unlit import Renderer

TEXTURED = ["trellis_bicycle", "trellis_lamp", "trellis_letter_t", "trellis_volcano"]


def both_readings(data, name):
    path = data / "generated" / f"{name}.glb"
    return read_surface(path), trimesh.load_scene(path, process=False).to_mesh()


def upright(points):
    """glTF's up, +Y, is our +Z, and its front, +Z, is our -Y."""
    return points[:, [0, 2, 1]] * [1, -1, 1]


@pytest.mark.parametrize("name", [*TEXTURED, "trellis2_plant"])
def test_it_stands_upright(data, name):
    ours, theirs = both_readings(data, name)
    mesh = trimesh.Trimesh(ours.vertices, ours.faces)
    np.testing.assert_allclose(mesh.centroid, upright(theirs.centroid[None])[0], atol=1e-5)
    np.testing.assert_allclose(ours.bounds, np.sort(upright(theirs.bounds), axis=0), atol=1e-5)
    assert ours.has_colour == (name in TEXTURED)


@pytest.mark.parametrize("name", TEXTURED)
def test_it_shows_its_texture_undarkened_by_the_unset_metallic_factor(data, name):
    ours, theirs = both_readings(data, name)
    material = theirs.visual.material
    assert material.metallicFactor is None
    faces = np.argsort(theirs.area_faces)[-200::10]
    uvs = theirs.visual.uv[theirs.faces[faces]].mean(axis=1)
    stored = trimesh.visual.color.uv_to_color(uvs, material.baseColorTexture)[:, :3] / 255
    # The factor multiplies linear light, and a power of 2.2 is within a level or two of sRGB.
    expected = 255 * stored * (material.baseColorFactor[:3] / 255) ** (1 / 2.2)

    renderer, seen = Renderer(ours), []
    for point, normal in zip(upright(theirs.triangles_center[faces]), upright(theirs.face_normals[faces]), strict=True):
        close_up = Camera("close-up", look_at(point + 1e-3 * normal, point), 1000.0, 16, 16)
        seen.append(renderer.render(close_up)[8, 8, :3])
    assert np.median(np.abs(np.array(seen) - expected)) < 4
