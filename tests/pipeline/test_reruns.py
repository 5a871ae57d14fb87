"""A second job in the same folder reuses what is still true, and nothing else."""

from dataclasses import replace

import numpy as np
import pytest
from shapes import bust, cube, painted, png, pose, square, write_obj

import ch_eval_addon
from ch_eval_addon import InputError, render
from ch_eval_addon.pipeline import context
from ch_eval_addon.store import Store
from ch_eval_addon.surface.model import Material, Texture

HEAD = painted(bust(2))
PAIR = HEAD, HEAD.transformed(pose(1.03, 5))
WORK = {"Measuring candidate", "Rendering the test views", "Rendering candidate", "Scoring the views"}


def work_of(compare, *models, **settings):
    steps = set()
    results = compare(*models, progress=lambda step, _: steps.add(step), **{"metrics": "all"} | settings)
    return results, steps & WORK


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".ch-eval" not in path.parts)
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_only_the_work_that_a_change_touches_is_done_again(compare, tmp_path, monkeypatch):
    first, work = work_of(compare, *PAIR)
    assert work == WORK
    again, work = work_of(compare, *PAIR, required_share=50)
    assert (again.candidates, work) == (first.candidates, set())
    settings = {}
    for change, expected in (
        ({"tolerance": 0.01}, {"Measuring candidate"}),
        ({"points": 500}, {"Measuring candidate"}),
        ({"seed": 1}, {"Measuring candidate"}),
        ({"backdrop": "black"}, {"Scoring the views"}),
        ({"lens": 35}, WORK - {"Measuring candidate"}),
    ):
        settings |= change
        assert work_of(compare, *PAIR, **settings)[1] == expected, change
    (tmp_path / "out/views/test/test_001.png").write_bytes(b"spoilt")
    assert work_of(compare, *PAIR, **settings)[1] == {"Rendering the test views"}
    monkeypatch.setattr(context, "DEFINITIONS", context.DEFINITIONS + 1)
    assert work_of(compare, *PAIR, **settings)[1] == WORK


def test_another_number_of_threads_gives_the_same_numbers(compare, tmp_path, monkeypatch):
    found = []
    for threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(compare(*PAIR, out=tmp_path / threads, metrics="all", points=9000).candidates)
    assert found[0] == found[1]


def test_a_changed_file_or_texture_is_noticed(compare, tmp_path):
    assert [compare(square(), square(z)).candidates[0].geometry.bias for z in (1, 2)] == pytest.approx([1, 2])
    assert compare(square(5), square(2)).candidates[0].geometry.bias == pytest.approx(-3)
    grey = Material(texture=Texture("grey.png", png([[[100, 100, 100]]])))
    panel = replace(square(), materials=(grey,), uvs=np.zeros((2, 3, 2), np.float32))
    files = write_obj(tmp_path / "a.obj", panel), write_obj(tmp_path / "b.obj", panel)
    assert compare(*files, metrics="image").candidates[0].image.identical_views == 2
    (tmp_path / "b.png").write_bytes(png([[[151, 151, 151]]]))
    # An error of 0.2 is 14 dB, and edge pixels hold less of it.
    assert 13.9 < compare(*files, metrics="image").candidates[0].image.psnr_masked < 14.9


def test_a_cancelled_job_changes_nothing_and_its_rerun_goes_on(compare, tmp_path):
    compare(*PAIR, tolerance=0.5)
    before = contents(tmp_path / "out")

    def cancel(step, _):
        if step == "Scoring the views":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(*PAIR, metrics="all", progress=cancel)
    assert contents(tmp_path / "out") == before
    resumed, work = work_of(compare, *PAIR)
    assert work == {"Scoring the views"}
    assert resumed.candidates == compare(*PAIR, metrics="all", out=tmp_path / "fresh").candidates


@pytest.mark.parametrize("name", ["results.json", "candidates/candidate/heatmap.ply", "candidates"])
def test_a_file_of_the_users_is_never_overwritten(compare, tmp_path, name):
    mine = tmp_path / "out" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    before = contents(tmp_path / "out")
    with pytest.raises(InputError, match="not written by CH Eval"):
        compare(cube(), cube())
    assert contents(tmp_path / "out") == before


def test_a_second_job_in_a_busy_folder_is_refused(compare, tmp_path):
    with Store.open(tmp_path / "out"), pytest.raises(InputError, match="Another job"):
        compare(cube(), cube())
    assert compare(cube(), cube()).candidates[0].geometry.f_score == 1


def test_compare_reuses_and_keeps_what_render_left(compare, tmp_path):
    scan, model = (write_obj(tmp_path / f"{name}.obj", s) for name, s in zip(("scan", "candidate"), PAIR, strict=True))
    views = render(scan, out=tmp_path / "out", views=7, test_views=3, resolution="48x32")
    left = contents(views)
    assert len(left) == 7 + 2

    results, work = work_of(ch_eval_addon.compare, scan, model, out=tmp_path / "out", align="none", points=500)
    assert work == WORK - {"Rendering the test views"}
    assert (len(results.candidates[0].views), results.settings["resolution"], results.warnings) == (3, "48x32", [])
    assert contents(views) == left

    results = compare(scan, model, metrics="all")
    assert len(results.candidates[0].views) == 2
    assert any("other camera settings" in warning for warning in results.warnings)
    assert contents(views) == left


def test_views_of_an_earlier_reference_or_rig_go_and_the_users_files_stay(compare, tmp_path):
    scan = write_obj(tmp_path / "scan.obj", HEAD)
    views = render(scan, out=tmp_path / "out", views=9, test_views=3, resolution="32x32")
    (views / "train/notes.txt").write_text("mine")
    render(scan, out=tmp_path / "out", views=3, test_views=1, resolution="32x32")
    assert sorted(path.name for path in views.glob("*/*")) == [
        "notes.txt",
        "test_000.png",
        "train_000.png",
        "train_001.png",
    ]
    compare(cube(), cube(), metrics="all")
    assert sorted(path.name for path in views.glob("*/*")) == ["notes.txt", "test_000.png", "test_001.png"]
    compare(square(), square())
    assert [path.name for path in contents(views)] == ["notes.txt"]
