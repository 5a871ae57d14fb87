"""Poses that the search has to find, refuse or doubt. The true pose is always the one that the test applied."""

from dataclasses import replace

import distortions
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapes import bust, cube, flipped, pose, relief, shuffled, square

from ch_eval_addon.alignment.policy import Aligner
from ch_eval_addon.alignment.shape import Shape
from ch_eval_addon.sample import vase
from ch_eval_addon.settings import Settings
from ch_eval_addon.surface.formats import read_surface
from ch_eval_addon.surface.index import Index
from ch_eval_addon.surface.model import join

BUST = bust()
ELSEWHERE = pose(0.37, 120, shift=(3, 1, -2))


def align(reference, candidate, generated=False, **options):
    shapes = (Shape(Index(surface), 0) for surface in (reference, candidate))
    return Aligner(*shapes, Settings(**options)).align({}, generated=generated, y_up=False)


def put_back(reference, candidate, applied=ELSEWHERE, **options):
    """The alignment of the moved candidate, and how far it lands from where it was, in diagonals."""
    moved = candidate.transformed(applied)
    found = align(reference, moved, **options)
    return found, distortions.error(reference, moved, np.array(found.matrix), np.linalg.inv(applied))


def where(surface, test):
    return surface.subset(test(*surface.vertices[surface.faces].mean(axis=1).T))


@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_a_copy_in_any_pose_size_and_face_order_comes_back_to_rounding(seed):
    found, error = put_back(BUST, shuffled(BUST, seed), distortions.random_pose(np.random.default_rng(seed)))
    assert (found.status, found.scale_fitted) == ("ok", True)
    assert error < 1e-9


def test_a_bent_coarse_copy_gets_the_same_pose_in_any_unit_and_on_any_number_of_threads(monkeypatch):
    bent, to_mm = distortions.warped(bust(2), 0.015, np.random.default_rng(0)), pose(1000)
    found, error = put_back(BUST, bent)
    assert found.status == "ok"
    assert error < 0.03
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    in_mm = align(BUST.transformed(to_mm), bent.transformed(to_mm @ ELSEWHERE))
    assert pose(0.001) @ in_mm.matrix @ to_mm == pytest.approx(np.array(found.matrix), abs=1e-6)


@pytest.mark.parametrize(
    "candidate",
    [
        distortions.with_plinth(BUST),
        flipped(distortions.with_clutter(BUST, np.random.default_rng(0))),
        where(BUST, lambda x, y, z: x + z > 0),
    ],
    ids=["plinth", "inside out, with an inner shell and stray sheets", "half"],
)
def test_extra_or_missing_surface_does_not_pull_the_fit(candidate):
    found, error = put_back(BUST, candidate)
    assert found.status == "ok"
    assert error < 1e-6


def test_a_mirror_image_is_never_mirrored_back():
    found, _ = put_back(BUST, BUST, ELSEWHERE @ np.diag([-1, 1, 1, 1]))
    turn = np.array(found.matrix)[:3, :3] / found.scale
    assert found.scale > 0
    assert turn @ turn.T == pytest.approx(np.eye(3))
    assert found.residual > 0.002 * BUST.diagonal


def test_a_cube_is_ambiguous_and_its_rivals_are_its_symmetries():
    found, _ = put_back(cube(), cube())
    assert (found.status, found.scale) == ("ambiguous", pytest.approx(1 / 0.37))
    assert found.rivals
    for rival in found.rivals:
        assert min(abs(rival["rotation_degrees"] - turn) for turn in (90, 120, 180)) < 2
        assert f"{rival['rotation_degrees']:.0f}" in found.message


def test_a_wall_in_the_wrong_unit_is_not_taken_for_a_piece_of_the_true_one():
    found, error = put_back(relief(), relief(), pose(0.01))
    assert (found.status, found.scale) == ("ok", pytest.approx(100))
    assert error < 1e-9


def test_a_small_noisy_piece_that_lies_on_the_wall_stays_there():
    wall = relief(100)
    piece = where(wall, lambda x, y, z: (abs(x - 1.6) < 0.08) & (abs(y - 0.85) < 0.08))
    noise = np.random.default_rng(0).normal(0, 5e-4, piece.vertices.shape)
    found = align(wall, replace(piece, vertices=piece.vertices + noise))
    assert found.status == "in_place"
    assert found.overlap["candidate"] > 0.95 > 0.05 > found.overlap["reference"]
    assert abs(found.fitted["size_error"]) < 0.05


def test_a_model_in_place_with_wide_ground_round_it_stays_there():
    ground = square().transformed(pose(20, shift=(-10, -10, -1.6)))
    assert align(BUST, join([BUST, ground])).status == "in_place"


def test_a_generators_output_is_fitted_even_where_it_lies_on_the_reference():
    found, error = put_back(BUST, BUST, pose(1.02), generated=True)
    assert (found.status, found.method, found.scale_fitted) == ("ok", "similarity", True)
    assert error < 1e-9


def test_paint_settles_a_small_turn_of_a_round_vase():
    round_vase = vase(rows=40, columns=48)  # Its facets repeat every 7.5 degrees.
    found, error = put_back(round_vase, round_vase, pose(1, 5, (0, 0, 1)), align="similarity")
    assert found.status == "ok"
    assert error < 1e-6


def test_paint_settles_the_size_and_place_of_a_flat_panel():
    uvs = square().vertices[square().faces, :2].astype(np.float32)
    panel = replace(square(), materials=vase(rows=4, columns=4).materials, uvs=uvs)
    found, error = put_back(panel, panel)
    assert found.status == "ok"
    assert error < 2e-4


def test_rigid_keeps_a_wrong_size_but_converts_stated_units():
    in_mm = replace(BUST.transformed(pose(1000)), metres_per_unit=0.001)
    in_metres = replace(BUST.transformed(pose(1.02, 70, shift=(3, 2, 1))), metres_per_unit=1.0)
    found = align(in_mm, in_metres, align="rigid")
    assert (found.status, found.method, found.scale_fitted) == ("ok", "rigid", False)
    assert found.scale == pytest.approx(1000, rel=1e-12)
    assert found.residual == pytest.approx(0.02 * 1000, rel=0.3)  # The bust's radius is about 1000 mm.


def test_refine_starts_where_the_model_is_and_does_not_search():
    found, error = put_back(BUST, BUST, pose(1.1, 20, shift=(0.2, 0.1, 0.1)), align="refine")
    assert (found.status, found.method) == ("ok", "refine")
    assert error < 1e-9
    assert put_back(BUST, BUST, pose(shift=(20, 0, 0)), align="refine")[0].status == "failed"


@pytest.mark.parametrize("kind", distortions.KINDS)
def test_distorted_copies_of_a_real_scan(data, kind):
    scan = read_surface(data / "heritage/sphinx_capital.glb")
    reference, candidate, true = distortions.case(scan, kind, np.random.default_rng(1))
    found = align(reference, candidate)
    assert found.status == "ok"
    assert distortions.error(scan, candidate, np.array(found.matrix), true) < 0.05


def test_two_independent_scans_of_nefertiti(data):
    bust_scan = read_surface(data / "pairs/nefertiti/al_badri_nelles_lowres.obj")
    cast = read_surface(data / "pairs/nefertiti/smk_plaster_cast.glb")
    found = align(bust_scan, cast)
    assert found.status == "ok"
    # The cast stands on a plinth, so only the bust has all of its surface on the other. Its unit is the millimetre.
    distances = Index(cast.transformed(np.array(found.matrix))).nearest(bust_scan.vertices)[1]
    assert np.median(distances) < 2


def test_two_meshes_of_a_facade_in_one_frame(data):
    fine = read_surface(data / "heritage/sceaux_castle_facade.ply")
    coarse = read_surface(data / "pairs/sceaux_castle/coarse_2024.ply")
    assert align(fine, coarse).status == "in_place"
    found, error = put_back(fine, coarse)
    assert found.status == "ok"
    assert error < 0.002
