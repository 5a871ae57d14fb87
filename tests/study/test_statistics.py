"""The statistics, against arithmetic and against SciPy called directly on `scores.csv`."""

import itertools
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from shapes import bust, painted, pose, square, write_obj

from ch_eval_addon import run_study
from ch_eval_addon.progress import silent
from ch_eval_addon.settings import Settings
from ch_eval_addon.study import summary
from ch_eval_addon.study.cheapest import cheapest
from ch_eval_addon.study.design import Cell, read_design
from ch_eval_addon.study.samples import Observed, Sample, samples_of
from ch_eval_addon.study.statistics import effect, objects_needed, smallest_p

LEVELS, TEXTURES, OBJECTS = (10, 20, 40, 80), (1, 4), range(6)


def lift(number, images):
    """How far a model floats above its square, as a share of the diagonal."""
    return (0.4 + 0.03 * number) / images


@pytest.fixture(scope="module")
def done(tmp_path_factory, write):
    """Six squares of sides from 1 to 243, with four shapes each and two textures for each shape."""
    folder, entries = tmp_path_factory.mktemp("statistics"), []
    for number in OBJECTS:
        reference = painted(square().transformed(pose(3.0**number)))
        write_obj(folder / f"{number}.obj", reference)
        for images, texture in itertools.product(LEVELS, TEXTURES):
            model = reference.transformed(pose(shift=(0, 0, lift(number, images) * reference.diagonal)))
            name = f"{number}-{images}-{texture}.obj"
            write_obj(folder / name, replace(model, colours=model.colours * np.float32(1 - 0.3 / texture)))
            entries.append(f'{{file="{name}", reference="{number}", images={images}, texture_megapixels={texture}}}')
    text = f"references = {[f'{number}.obj' for number in OBJECTS]}\ncandidates = [{', '.join(entries)}]\n"
    file = write(folder, text + 'align = "none"\ntolerance = "1.2%"\n')
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(summary, "write_report", lambda path, *_: path.write_text("report"))
        return file, run_study(file, out=folder / "out", points=100, resolution="16x16")


def test_every_test_equals_scipys_on_the_csv(done, read):
    out = done[1].folder
    rows, pairs = read(out / "scores.csv"), read(out / "statistics/pairs.csv")
    kruskal = {(row["score"], row["factor"]): row for row in read(out / "statistics/kruskal_wallis.csv")}
    normality = {row["score"]: row for row in read(out / "statistics/normality.csv")}
    assert len(rows) == 48 and ("rms_relative", "texture_megapixels") not in kruskal
    tested = 0
    for score, factor in (
        *itertools.product(["psnr_masked"], ["images", "texture_megapixels"]),
        ("rms_relative", "images"),
    ):
        units = [row for row in rows if score == "psnr_masked" or row["texture_megapixels"] == "1"]
        values = np.array([float(row[score]) for row in units])
        groups = {
            level: values[[row[factor] == level for row in units]] for level in dict.fromkeys(r[factor] for r in units)
        }
        expected = stats.kruskal(*groups.values())
        found = kruskal[score, factor]
        assert (int(found["n"]), float(found["h"]), float(found["p"])) == pytest.approx((len(units), *expected))
        normal = stats.norm(values.mean(), values.std(ddof=1))
        tests = stats.normaltest(values), stats.kstest(values, normal.cdf), stats.shapiro(values)
        assert list(map(float, [*normality[score].values()][-3:])) == pytest.approx([t.pvalue for t in tests], rel=1e-4)
        own = [pair for pair in pairs if (pair["score"], pair["factor"]) == (score, factor)]
        assert len(own) == len(groups) * (len(groups) - 1) // 2
        for pair in own:
            first, second = groups[pair["first"]], groups[pair["second"]]
            assert float(pair["difference"]) == pytest.approx(np.mean(second - first))
            if expected.pvalue < 0.05:
                tested += 1
                assert float(pair["p_bonferroni"]) == pytest.approx(
                    min(len(own) * stats.wilcoxon(first, second).pvalue, 1)
                )
            else:
                assert pair["p"] == ""
    assert tested >= 6


def test_lengths_are_pooled_as_shares_of_the_diagonal_and_a_shape_counts_once(done, read):
    table = read(done[1].folder / "tables/table_I.csv")
    for row, images in zip(table, LEVELS, strict=False):
        lifts = [lift(number, images) for number in OBJECTS]
        found = [float(row[f"rms_relative {part}"]) for part in ("mean", "sd", "n")]
        assert found == pytest.approx([np.mean(lifts), np.std(lifts, ddof=1), 6])
    assert [(row["Level"], row["rms_relative mean"], row["psnr_masked n"]) for row in table[4:]] == [
        ("1", "-", "24"),
        ("4", "-", "24"),
    ]
    lines = (done[1].folder / "tables/table_I.md").read_text(encoding="utf-8").splitlines()
    marks = [(cell.startswith("**"), "<u>" in cell) for cell in (line.split("|")[-2].strip() for line in lines[4:8])]
    assert marks == [(False, False), (False, True), (True, False), (True, True)]


def test_six_objects_reach_0_031_and_no_more_views_lower_it(done, read, tmp_path, no_report):
    file, study = done
    pairs = [row for row in read(study.folder / "statistics/pairs.csv") if row["score"] == "rms_relative"]
    assert {(row["p_objects"], row["p_objects_bonferroni"], row["rank_biserial"]) for row in pairs} == {
        (str(2 / 2**6), str(6 * 2 / 2**6), "-1.0")
    }
    assert any("smallest possible corrected p is 0.19. That takes 8 objects" in note for note in study.notes)
    folders = {cell.name: shutil.copytree(study.folder_of(cell.name), tmp_path / cell.name) for cell in study.cells}
    for folder in folders.values():
        document = json.loads((folder / "results.json").read_bytes())
        document["candidates"][0]["views"] *= 10
        (folder / "results.json").write_text(json.dumps(document))
    summary.write_summary(tmp_path, read_design(file, {}), folders, {}, silent)
    assert len(read(tmp_path / "views.csv")) == 10 * len(read(study.folder / "views.csv")) == 480
    for name in ("pairs", "kruskal_wallis", "normality"):
        assert read(tmp_path / f"statistics/{name}.csv") == read(study.folder / f"statistics/{name}.csv")


def test_the_cheapest_settings_are_the_first_within_the_tolerance(done):
    # At 40 images the lifts run from 1% to 1.375%, and the first three are under 1.2%.
    expected = {None: 80} | {str(number): 40 if number < 3 else 80 for number in OBJECTS}
    assert done[1].cheapest == [
        {"reference": name, "levels": {"images": images, "texture_megapixels": 1}} for name, images in expected.items()
    ]


@given(st.lists(st.booleans(), min_size=18, max_size=18))
def test_the_cheapest_settings_pass_with_every_seed_and_nothing_below_them_does(passes):
    grid = list(itertools.product((1, 2, 3), (10, 20, 30), (0, 1)))
    names = ("images", "triangles", "seed")
    cells = [Cell(str(at), "a", None, dict(zip(names, at, strict=True)), Settings()) for at in grid]
    met = dict(zip(map(str, grid), passes, strict=True))
    good = {at[:2] for at in grid if met[str((*at[:2], 0))] and met[str((*at[:2], 1))]}
    found = cheapest(SimpleNamespace(cells=cells, factors=names), met)
    assert {tuple(each["levels"].values()) for each in found} == {
        (a, b) for a, b in good if sum(c <= a and d <= b for c, d in good) == 1
    }


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=5, unique=True), st.integers(2, 6))
def test_more_models_of_the_same_objects_narrow_no_interval(gaps, copies):
    def pair(copies):
        cells = [
            Observed(str(number), f"{level}{copy}", {"level": level, "copy": copy}, copy + level * gap)
            for number, gap in enumerate(gaps)
            for level in (0, 1)
            for copy in range(copies)
        ]
        (found,) = effect(Sample("psnr", "", cells), "level", [0, 1]).pairs
        return found.difference, found.low, found.high, found.p_objects

    assert pair(copies) == pair(1)
    assert min(gaps) <= pair(1)[1] < np.mean(gaps) < pair(1)[2] <= max(gaps)


@pytest.mark.parametrize("levels", [2, 3, 4])
def test_the_number_of_objects_that_a_result_needs(levels):
    needed, family = objects_needed(levels), levels * (levels - 1) / 2
    for objects in (needed - 1, needed):
        assert smallest_p(objects, levels) == family * stats.wilcoxon(np.arange(objects) + 1).pvalue
    assert smallest_p(needed, levels) < 0.05 <= smallest_p(needed - 1, levels)


def test_a_bare_tolerance_in_different_units_is_not_pooled():
    def pools(tolerance, *units):
        cells = [Cell("", str(number), None, {}, Settings(tolerance=tolerance)) for number in range(len(units))]
        rows = [{"f_score": 1.0, "shape_id": "", "units": unit} for unit in units]
        return [len(sample.cells) for sample in samples_of("f_score", cells, rows)]

    assert pools("0.1", "m", "mm", "m") == [2, 1]
    assert pools("0.1", "model units", "model units") == [1, 1]
    assert pools("1%", "m", "mm", "model units") == [3] == pools("2mm", "m", "mm", "m")


def test_clay_is_not_pooled_with_colour_and_a_copy_breaks_nothing(tmp_path, write, read, no_report):
    entries = []
    for name, paint in (("painted", painted), ("plain", lambda surface: surface)):
        write_obj(tmp_path / f"{name}.obj", paint(bust(1)))
        for size in (1.0, 1.05, 1.1):
            write_obj(tmp_path / f"{name}{size}.obj", paint(bust(1).transformed(pose(size))))
            entries.append(f'{{file = "{name}{size}.obj", reference = "{name}.obj", size = {size}}}')
    text = f'references = ["painted.obj", "plain.obj"]\ncandidates = [{", ".join(entries)}]\nalign = "none"'
    study = run_study(write(tmp_path, text), out=tmp_path / "out")
    tests = {(row["score"], row["pool"]): row["n"] for row in read(study.folder / "statistics/kruskal_wallis.csv")}
    assert [tests["ssim_masked", "unlit"], tests["ssim_masked", "clay"], tests["rms_relative", ""]] == ["3", "3", "6"]
    assert tests["psnr_masked", "clay"] == "2" and ("ssim_masked", "") not in tests
    assert "PSNR, masked has no value in 2 of the cells, which its statistics leave out (identical)." in study.notes
