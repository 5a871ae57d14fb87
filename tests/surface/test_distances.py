"""Nearest points, signs, samples and lines of sight, against arithmetic and trimesh."""

import itertools

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from shapes import bust, cube, flipped, mesh, pose, shuffled, sphere, square

from ch_eval_addon.surface.exposure import orientation, visible
from ch_eval_addon.surface.index import Index
from ch_eval_addon.surface.model import join
from ch_eval_addon.surface.topology import tidy

seeds = st.integers(0, 2**32 - 1)


def brute_force(surface, points):
    triangles = surface.vertices[surface.faces]
    nearest = (trimesh.triangles.closest_point(triangles, np.tile(point, (len(triangles), 1))) for point in points)
    return np.array([np.linalg.norm(own - point, axis=1).min() for own, point in zip(nearest, points, strict=True)])


def winding_number(surface, points):
    """1 inside a closed mesh and 0 outside, from the solid angles of its faces."""
    a, b, c = np.moveaxis(surface.vertices[surface.faces] - points[:, None, None], 2, 0)
    a, b, c = (corner / np.linalg.norm(corner, axis=-1, keepdims=True) for corner in (a, b, c))
    angles = np.arctan2((a * np.cross(b, c)).sum(-1), 1 + (a * b + b * c + c * a).sum(-1))
    return np.rint(angles.sum(axis=1) / (2 * np.pi))


def signed(surface, *points):
    return Index(surface).signed(np.array(points, float))[1]


@given(seeds)
def test_distances_to_a_soup_of_triangles_equal_brute_force(seed):
    random = np.random.default_rng(seed)
    corners = random.normal(size=(80, 1, 3)) + random.normal(size=(80, 3, 3)) * 10 ** random.uniform(-1, 0, (80, 1, 1))
    soup, points = mesh(corners.reshape(-1, 3), np.arange(240).reshape(-1, 3)), random.normal(0, 2, (25, 3))
    spots, distances = Index(soup).nearest(points)
    assert distances == pytest.approx(brute_force(soup, points), abs=1e-10)
    assert np.linalg.norm(spots.points - points, axis=1) == pytest.approx(distances, abs=1e-10)


@given(seeds)
def test_the_sign_round_a_spiky_body_is_that_of_the_winding_number(seed):
    random, ball = np.random.default_rng(seed), sphere(1, 1)
    spiky = mesh(ball.vertices * random.uniform(0.2, 2, (len(ball.vertices), 1)), ball.faces)
    points = np.vstack([spiky.vertices] * 4) + random.normal(0, 0.15, (4 * len(ball.vertices), 3))
    assert np.array_equal(signed(spiky, *points) < 0, winding_number(spiky, points) == 1)


@given(seeds)
def test_no_single_face_decides_the_sign_at_a_sharp_edge(seed):
    assert signed(shuffled(cube(), seed), (2, 0.5, 1)) == pytest.approx([1])
    sine, cosine = np.sin(np.radians(10)), np.cos(np.radians(10))
    ends = [[x, y, z] for z in (0, 1) for x, y in ((0, 0), (-cosine, sine), (-cosine, -sine))]
    wedge = mesh(ends, [[0, 2, 1], [3, 4, 5], [0, 1, 4], [0, 4, 3], [1, 2, 5], [1, 5, 4], [2, 0, 3], [2, 3, 5]])
    beside = [(0.1 * sine, side * 0.1 * cosine, 0.5) for side in (1, -1)]
    assert signed(shuffled(wedge, seed), *beside) == pytest.approx([0.1, 0.1])


def test_the_sign_holds_across_seams_where_vertices_are_stored_twice():
    apart = mesh(cube().vertices[cube().faces].reshape(-1, 3), np.arange(36).reshape(-1, 3))
    welded = tidy(apart)
    assert len(welded.vertices) == 8
    assert "28 vertices" in welded.notes[0]
    assert signed(welded, (2, 0.5, 1), (2, 2, 2), (0.5, 0.5, 0.9)) == pytest.approx([1, 3**0.5, -0.1])


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_thin_triangle_in_every_order(order):
    corners = [(-0.0021, -0.3769, 0.7146), (-0.0161, -0.3771, 0.7146), (-0.0021, -0.3771, 0.7147)]
    assert abs(signed(mesh(corners, [order]), (-0.3623, -0.534, 0.7727))) == pytest.approx([0.384510], abs=1e-6)


def test_a_face_without_area_changes_neither_distance_nor_sign():
    # The square's lower edge is cut at its middle on one side only, and a flat face closes the gap.
    sealed = mesh([*square().vertices, [0.5, 0, 0]], [[0, 4, 2], [4, 1, 2], [0, 2, 3], [0, 1, 4]])
    assert signed(sealed, (0.5, -0.3, 0.4), (0.25, -0.3, -0.4)) == pytest.approx([0.5, -0.5])


def test_distances_keep_their_digits_far_from_the_origin():
    far = np.array([500_000, 4_649_776, 0.0])
    assert signed(cube().transformed(pose(shift=far)), far + np.array([0.5, 1.002, 0.5])) == pytest.approx(0.002, 1e-6)


@pytest.mark.parametrize("even", [True, False])
def test_samples_follow_area_and_not_the_number_of_faces(even):
    small_but_dense, large = sphere(0.1).transformed(pose(shift=(5, 0, 0))), square()
    points = Index(join([small_but_dense, large])).sample(20_000, np.random.default_rng(0), even=even).points
    on_square = points[:, 0] <= 1
    assert on_square.mean() == pytest.approx(1 / (1 + 4 * np.pi * 0.01), abs=0.007)
    assert points[on_square, :2].mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.007)
    assert points[on_square, :2].var(axis=0) == pytest.approx([1 / 12, 1 / 12], abs=0.002)


def test_a_line_of_sight_ends_where_it_is_told_to():
    index, up = Index(join([square(), square(2)])), np.array([[0, 0, 1.0]])
    start = np.array([[0.3, 0.6, 0]])
    assert [index.clear(start, way, end)[0] for way, end in ((up, 1.9), (up, 2.1), (-up, np.inf))] == [1, 0, 1]


def test_an_inner_shell_is_hidden_however_the_faces_are_wound():
    for shells in (join([sphere(), sphere(0.9)]), flipped(join([sphere(), sphere(0.9)]))):
        index = Index(shells)
        spots = index.sample(500, np.random.default_rng(0))
        assert np.array_equal(visible(index, spots, 1.0), np.linalg.norm(spots.points, axis=1) > 0.95)


@pytest.mark.parametrize(
    ("surface", "outward", "is_open", "doubted"),
    [
        (bust(), 1, False, False),
        (flipped(bust()), -1, False, False),
        (square(), 1, True, False),
        (flipped(square()), 1, True, False),
        (tidy(join([cube(), flipped(cube())])), 1, False, True),
        (join([cube(), flipped(cube()).transformed(pose(shift=(3, 3, 3)))]), 1, False, True),
    ],
    ids=["closed", "inside out", "sheet", "sheet facing down", "doubled", "one piece inside out"],
)
def test_which_side_is_out(surface, outward, is_open, doubted):
    found = orientation(Index(surface))
    assert (found.outward, found.open, bool(found.doubt)) == (outward, is_open, doubted)
