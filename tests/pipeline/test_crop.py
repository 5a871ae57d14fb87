"""A crop limits the comparison, and says how much it left out."""

from dataclasses import replace

import numpy as np
import pytest
from distortions import box
from hypothesis import given
from hypothesis import strategies as st
from shapes import bust, cube, painted, pose, sphere, square, write_obj

from ch_eval_addon import InputError, Results, render
from ch_eval_addon.pipeline import execute
from ch_eval_addon.progress import silent
from ch_eval_addon.request import Request, Source
from ch_eval_addon.surface.cropping import clipped, extent
from ch_eval_addon.surface.index import Index
from ch_eval_addon.surface.model import join

ABOVE = "-inf,-inf,{},inf,inf,inf"


@given(st.integers(0, 1000))
def test_the_two_sides_of_a_plane_make_up_the_whole_and_keep_their_paint(seed):
    random, head = np.random.default_rng(seed), bust(1)
    plane = random.normal(size=4) * [1, 1, 1, 0.1]
    paint = random.normal(size=(3, 3))  # linear in position, so that the right colour is known everywhere
    head = replace(head, colours=(head.vertices @ paint).astype(np.float32)[head.faces])
    parts = [clipped(head, lambda points, side=side: side * (points @ plane[:3] + plane[3])) for side in (1, -1)]
    assert sum(map(extent, parts)) == pytest.approx(extent(head))
    assert (parts[0].vertices @ plane[:3] + plane[3]).max() == pytest.approx(0, abs=1e-12)
    assert parts[0].colours == pytest.approx(parts[0].vertices[parts[0].faces] @ paint, abs=1e-5)
    assert Index(parts[0]).edges.conflicting == 0


def test_a_box_cuts_through_faces_and_leaves_a_plinth_out(compare):
    with_plinth = join([cube(), box(np.array([-1, -1, -0.5]), np.array([2, 2, -0.1]))])
    results = compare(cube(), with_plinth, crop=ABOVE.format(0.25), metrics="all")
    (found,) = results.candidates
    assert (found.geometry.f_score, found.geometry.hausdorff) == pytest.approx((1, 0))
    assert results.reference["crop"]["left_out_share"] == pytest.approx(2 / 6)
    assert found.crop["left_out_share"] == pytest.approx(1 - 4 / (6 + 18 + 4.8))
    assert results.tolerance == pytest.approx(0.01 * np.sqrt(2 + 0.75**2))
    assert "33.3% of the reference" in " ".join(results.warnings)
    assert found.image.mask_iou == 1
    assert compare(cube(), with_plinth).candidates[0].geometry.precision == pytest.approx(6 / 28.8, abs=0.01)


def test_what_is_left_out_still_hides_what_is_behind_it(compare):
    (found,) = compare(sphere(), join([sphere(), sphere(0.9)]), crop=ABOVE.format(0), tolerance=0.05).candidates
    assert found.geometry.precision == pytest.approx(1 / 1.81, abs=0.01)
    assert found.geometry_visible.f_score == 1


@pytest.mark.parametrize("ground_too", [False, True])
def test_a_model_is_aligned_whether_or_not_it_has_the_ground(compare, ground_too):
    head = bust(2)
    site = join([head, square(-1.5).transformed(np.diag([7, 6, 1, 1]) + pose(shift=(-2, -3, 0)) - np.eye(4))])
    model = (site if ground_too else head).transformed(pose(0.1, 100, shift=(5, 0, 0)))
    (found,) = compare(site, model, crop=ABOVE.format(-1.45), align="auto").candidates
    assert (found.alignment.scale, found.geometry.f_score) == pytest.approx((10, 1), rel=1e-4)


def on_ground(head, side):
    return join([head, square().transformed(pose(shift=(-side / 2, -side / 2, -1.5)) @ np.diag([side, side, 1, 1]))])


@pytest.mark.parametrize("side", [4, 12])
def test_a_copy_in_place_keeps_its_size_however_much_ground_it_has(compare, side):
    (found,) = compare(
        on_ground(bust(2), 7), on_ground(bust(2), side), crop=ABOVE.format(-1.45), align="auto"
    ).candidates
    assert (found.alignment.status, found.geometry.f_score) == ("in_place", 1)


def test_a_turned_model_is_not_in_place_just_because_the_site_is_large(compare):
    turned = bust(2).transformed(pose(degrees=90, axis=np.array([0, 0, 1])))
    (found,) = compare(on_ground(bust(2), 40), turned, crop=ABOVE.format(-1.45), align="auto").candidates
    assert (found.alignment.status, found.geometry.f_score) == ("ok", 1)


def test_ground_that_just_survives_the_cut_is_still_measured_to_the_ground(compare):
    site = on_ground(bust(2), 7)
    (found,) = compare(site, site.transformed(pose(shift=(0, 0, 0.004))), crop=ABOVE.format(-1.498)).candidates
    assert (found.geometry.f_score, found.geometry.hausdorff) == pytest.approx((1, 0.004))


def test_a_group_of_vertices_cuts_a_coarser_candidate_along_its_border(tmp_path, small, no_report):
    halves = [square().transformed(pose(shift=(x, 0, 0))) for x in (0, 1)]
    model = square(0.01).transformed(np.diag([2, 1, 1, 1]))
    files = write_obj(tmp_path / "scan.obj", join(halves)), write_obj(tmp_path / "model.obj", model)
    np.save(tmp_path / "group.npy", halves[0].vertices)
    settings = small | {"crop": "Left", "metrics": "geometry", "align": "none"}
    request = Request(Source(files[0]), tmp_path / "out", settings, score=True, candidates=(Source(files[1]),))
    execute(replace(request, crop={"group": str(tmp_path / "group.npy")}), silent)
    results = Results.load(tmp_path / "out")
    assert results.reference["crop"]["left_out_share"] == pytest.approx(0.5)
    assert results.candidates[0].crop["left_out_share"] == pytest.approx(0.5, abs=0.002)
    assert results.candidates[0].geometry.rms == pytest.approx(0.01, rel=1e-3)


def test_a_changed_crop_is_measured_again_and_the_rendered_views_stay(compare, tmp_path, small):
    scan = write_obj(tmp_path / "scan.obj", painted(cube()))
    views = render(scan, out=tmp_path / "out", **small)
    before = {path: path.read_bytes() for path in views.rglob("*.*")}
    taller = painted(cube()).transformed(np.diag([1, 1, 1.1, 1]))
    found = [compare(scan, taller, crop=f"-1 -1 -1 2 2 {top}", metrics="all").candidates[0] for top in (2, 0.5)]
    assert [each.geometry.hausdorff for each in found] == pytest.approx([0.1, 0])
    assert found[0].image.mask_iou < 0.99 < found[1].image.mask_iou
    assert {path: path.read_bytes() for path in views.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("crop", "complaint"),
    [
        (ABOVE.format(0.5), "candidate.obj lies wholly outside the crop"),
        (ABOVE.format(5), "reference.obj lies wholly outside the crop .* spans 0 to 1, 0 to 1, 0 to 1"),
        ("0,5 0 0 1 1 1", "write the lowest x"),
        ("0 1 0 1 0 1", "must be below"),
        ("nan 0 0 1 1 1", "must be below"),
    ],
)
def test_a_crop_that_leaves_nothing_or_is_no_box_is_refused(compare, tmp_path, crop, complaint):
    with pytest.raises(InputError, match=complaint):
        compare(cube(), square(), crop=crop)
    assert not (tmp_path / "out/results.json").exists()
