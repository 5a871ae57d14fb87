import numpy as np
import pytest
import trimesh
from methods.tools import generated

from ch_eval_addon.errors import EvaluationError
from ch_eval_addon.methods.finishing.atlas import unwrap
from ch_eval_addon.methods.finishing.decimation import decimated
from ch_eval_addon.methods.finishing.texturing import textured
from ch_eval_addon.progress import silent
from ch_eval_addon.settings import Settings
from ch_eval_addon.surface.model import Surface, join
from ch_eval_addon.views.cameras import place_rig
from ch_eval_addon.views.dataset import write_image
from ch_eval_addon.views.unlit import Renderer

SURVEY = np.array([500_000.0, 5_000_000.0, 100.0])


def surface_of(mesh, shift=0.0):
    return Surface(mesh.vertices + shift, np.array(mesh.faces, np.int32))


def test_decimation_finds_a_cubes_twelve_triangles_far_from_the_origin(tmp_path):
    cube = trimesh.creation.box([0.01] * 3).subdivide().subdivide().subdivide()
    small = decimated(surface_of(cube, SURVEY), 12, tmp_path)
    mesh = trimesh.Trimesh(small.vertices - SURVEY, small.faces)
    assert len(mesh.faces) == 12 and mesh.is_watertight and mesh.volume == pytest.approx(1e-6, rel=1e-4)


def test_no_two_faces_share_a_texel_on_a_ramp_that_winds_over_itself():
    turn = np.linspace(0, 6 * np.pi, 91)
    ramp = np.concatenate([np.stack([r * np.cos(turn), r * np.sin(turn), 0.02 * turn], axis=1) for r in (0.5, 1)])
    steps = np.arange(90)[:, None]
    faces = np.concatenate([steps + np.array([0, 91, 92]), steps + np.array([0, 92, 1])]).astype(np.int32)
    far = Surface(np.array([[30.0, 0, 0], [31, 0, 0], [30, 1, 0]]), np.array([[0, 1, 2]], np.int32))
    atlas = unwrap(join([Surface(ramp, faces), far]), 512)  # The far face lets one chart take the whole ramp.
    columns, rows = atlas.corners.mean(axis=1).astype(int).T
    assert (atlas.owners[rows, columns] == np.arange(181)).all()


def test_a_texture_too_small_for_its_charts_is_refused():
    with pytest.raises(EvaluationError, match="raise texture-megapixels"):
        unwrap(surface_of(trimesh.creation.icosphere(3)), 16)


def test_each_ball_gets_its_own_colour_without_seams_though_they_hide_each_other(tmp_path):
    balls = [surface_of(trimesh.creation.icosphere(3), SURVEY + np.array([x, 0, 0])) for x in (-1.3, 1.3)]
    bare = join(balls)

    def colour(points):
        x, _, z = np.moveaxis(points - SURVEY, -1, 0)
        return np.stack([0.1 + 0.7 * (x > 0), 0.45 + 0.3 * z, 0.8 - 0.7 * (x > 0)], axis=-1).astype(np.float32)

    truth = Renderer(Surface(bare.vertices, bare.faces, colours=colour(bare.vertices[bare.faces])))
    rig = place_rig(SURVEY, 2.3, Settings(views=27, test_views=3, resolution="160x160"))
    views = [(camera, tmp_path / f"{camera.name}.png") for camera in rig["train"]]
    for camera, path in views:
        write_image(path, truth.render(camera))
    surface, unseen = textured(bare, views, 400, silent)
    assert surface.materials[0].texture.pixels.shape == (400, 400, 3) and unseen < 0.01
    for camera in rig["test"]:
        errors = np.abs(Renderer(surface).render(camera).astype(int) - truth.render(camera))
        assert errors.max() <= 6


def test_the_hull_takes_a_triangle_count_and_a_texture_size(box, tmp_path):
    (path,) = generated(box, tmp_path, method="hull", grid=24, triangles=300, texture_megapixels=0.09)
    mesh = trimesh.load_mesh(path)
    assert len(mesh.faces) == 300 and mesh.visual.material.baseColorTexture.size == (300, 300)
    generated(box, tmp_path, method="hull", grid=24)
    left = {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("candidates/**/mesh.*")}
    assert left == {"candidates/hull/generated/mesh.ply"}
