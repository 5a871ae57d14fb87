import numpy as np
import pytest
import trimesh
from methods.tools import generated

from ch_eval_addon.errors import EvaluationError, InputError
from ch_eval_addon.methods.hull.carve import Silhouette, carve
from ch_eval_addon.views.cameras import Camera, look_at


def view_of_a_ball(direction, target=(0, 0, 0), distance=500.0):
    """The silhouette of a unit ball from afar, drawn by arithmetic: a disc of 50 pixels' radius."""
    target = np.array(target, float)
    camera = Camera("view", look_at(target + distance * np.array(direction), target), 50 * distance, 128, 128)
    radii = np.hypot(*(np.indices((128, 128)) - 63.5))
    return Silhouette(camera, np.rint(255 * np.clip(50.5 - radii, 0, 1)).astype(np.uint8))


@pytest.mark.parametrize(("axes", "volume"), [(2, 16 / 3), (3, 8 * (2 - np.sqrt(2)))])
def test_views_along_the_axes_give_steinmetz_solids(axes, volume):
    hull = carve([view_of_a_ball(axis) for axis in np.eye(3)[:axes]], 64)
    mesh = trimesh.Trimesh(hull.vertices, hull.faces)
    assert mesh.is_watertight and mesh.volume == pytest.approx(volume, rel=0.01)


def test_silhouettes_of_different_things_are_refused():
    with pytest.raises(EvaluationError, match="no point in common"):
        carve([view_of_a_ball([1, 0, 0]), view_of_a_ball([0, 1, 0], target=(0, 0, 9))], 32)


def test_a_balls_hull_is_the_ball_in_place_and_in_its_colours(tmp_path):
    centre, red, blue = np.array([10, -20, 5]), [200, 30, 30], [30, 30, 200]
    ball = trimesh.creation.icosphere(4, radius=2)
    ball.visual.vertex_colors = np.where(ball.vertices[:, 2:] > 0, red, blue).astype("u1")
    ball.apply_translation(centre).export(tmp_path / "ball.ply")
    (path,) = generated(tmp_path / "ball.ply", tmp_path / "out", method="hull", views=26, grid=48)
    hull = trimesh.load(path)
    offsets, colours = hull.vertices - centre, hull.visual.vertex_colors[:, :3]
    np.testing.assert_allclose(np.linalg.norm(offsets, axis=1), 2, rtol=0.025)
    for side, colour in ((offsets[:, 2] > 0.4, red), (offsets[:, 2] < -0.4, blue)):
        assert np.abs(colours[side] - colour).max() <= 2


def test_one_view_is_too_few(box, tmp_path):
    with pytest.raises(InputError, match="at least two"):
        generated(box, tmp_path, method="hull", images=1)
