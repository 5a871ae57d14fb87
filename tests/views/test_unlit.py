"""The renderer against arithmetic and a plain ray tracer."""

from dataclasses import replace

import numpy as np
import pytest
from shapes import bust, flipped, mesh, painted, png, pose, sphere, square

from ch_eval_addon.surface.model import Material, Texture, join
from ch_eval_addon.views.cameras import Camera, look_at
from ch_eval_addon.views.unlit import Renderer, depth_map

# One unit at z = 0 is ten pixels, and the origin is at column 32, row 50.
ABOVE = Camera("above", pose(shift=(0, 0, 10)), 100.0, 64, 100)


def tinted(surface, *colour):
    return replace(surface, materials=(Material(colour),))


def test_a_square_covers_exactly_its_pixels_from_either_side():
    expected = np.zeros((100, 64, 4), np.uint8)
    expected[40:50, 32:42] = 255, 188, 0, 255  # sRGB of 0.5 is 0.7354
    for surface in (square(), flipped(square())):
        assert np.array_equal(Renderer(tinted(surface, 1, 0.5, 0)).render(ABOVE), expected)


@pytest.mark.parametrize(("shift", "alpha"), [(0.025, 64), (0.05, 128), (0.075, 191)])
def test_an_edge_pixel_has_its_share_as_alpha_and_the_full_colour(shift, alpha):
    image = Renderer(tinted(square(), 1, 0, 0).transformed(pose(shift=(shift, 0, 0)))).render(ABOVE)
    assert image[45, 42].tolist() == [255, 0, 0, alpha]


def test_colours_mix_in_linear_light_and_the_nearer_face_wins():
    behind = tinted(square(-0.1), 0, 0, 0).transformed(pose(4, shift=(-2, -2, 0)))
    white = square().transformed(pose(shift=(0.05, 0, 0)))
    for parts in ([behind, white], [white, behind]):
        assert Renderer(join(parts)).render(ABOVE)[45, 41:44, 0].tolist() == [255, 188, 0]


def test_a_sphere_has_its_outline_and_no_cracks():
    alpha = Renderer(sphere(3, 5)).render(ABOVE)[..., 3]
    radius = 100 * np.tan(np.arcsin(0.3))
    assert alpha.sum() / 255 == pytest.approx(np.pi * radius**2, rel=2e-3)
    rows, columns = np.mgrid[:100, :64] + 0.5
    assert (alpha[np.hypot(rows - 50, columns - 32) < radius - 1] == 255).all()


def test_a_floor_that_passes_behind_the_camera_reaches_its_horizon():
    floor = mesh([[-1e4, -1, 1e4], [1e4, -1, 1e4], [0, -1, -1e4]], [[0, 1, 2]])
    depth = depth_map(floor, ABOVE)
    assert np.isinf(depth[:50]).all()
    assert depth[50:] == pytest.approx(np.tile(100 / (np.arange(50)[:, None] + 0.5), 64), rel=1e-6)


def test_a_slanted_texture_is_drawn_in_perspective_with_its_top_row_at_the_top():
    halves = Material(texture=Texture("a.png", png([[[255, 0, 0]], [[0, 0, 255]]])), nearest=True)
    ramp = mesh([[-1, -2, 5], [1, -2, 5], [1, 4, -5], [-1, 4, -5]], square().faces)
    uvs = square().vertices[ramp.faces, :2].astype(np.float32)
    column = Renderer(replace(ramp, materials=(halves,), uvs=uvs)).render(ABOVE)[:, 32]
    # The middle of the ramp is at (0, 1, 0), which is row 40; halfway between its ends in the picture is row 57.
    assert column[39:41].tolist() == [[255, 0, 0, 255], [0, 0, 255, 255]]


def test_depths_equal_those_of_a_ray_tracer():
    head, camera = bust(2), Camera("c", look_at(np.array([2.0, -3, 1]), np.zeros(3)), 40.0, 37, 53)
    rows, columns = np.mgrid[:53, :37] + 0.5
    rays = np.stack([columns - 18.5, 26.5 - rows, np.full_like(rows, -40)], axis=-1) / 40 @ camera.to_world[:3, :3].T
    expected = np.full((53, 37), np.inf)
    for a, b, c in head.vertices[head.faces]:
        system = np.stack(np.broadcast_arrays(b - a, c - a, -rays), axis=-1)
        u, v, depth = np.moveaxis(np.linalg.inv(system) @ (camera.position - a), -1, 0)
        expected = np.where((u >= 0) & (v >= 0) & (u + v <= 1), np.minimum(depth, expected), expected)
    assert np.isfinite(expected).sum() > 300
    assert depth_map(head, camera) == pytest.approx(expected, rel=1e-6)


def test_the_picture_is_the_same_far_from_the_origin():
    head, far = painted(bust(2)), pose(shift=(500_000, 4_649_776, 0))
    there = Renderer(head.transformed(far)).render(replace(ABOVE, to_world=far @ ABOVE.to_world))
    assert np.abs(there.astype(int) - Renderer(head).render(ABOVE)).max() <= 1


def test_clay_ignores_colour_and_winding_but_shows_relief():
    plain = Renderer(bust(2), colour=False).render(ABOVE)
    assert np.array_equal(Renderer(flipped(painted(bust(2))), colour=False).render(ABOVE), plain)
    assert np.ptp(plain[plain[..., 3] == 255, 0]) > 50
