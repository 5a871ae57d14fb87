"""Whole studies: shared work, reruns, failures, and names as people choose them."""

import json
import random
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import pytest
from shapes import bust, painted, pose, square, write_obj

import ch_eval_addon
from ch_eval_addon import InputError, cli, run_study
from ch_eval_addon.api import describe_study
from ch_eval_addon.pipeline import generation, measuring, rendering
from ch_eval_addon.report import page
from ch_eval_addon.study import schedule

READY = 'metrics = "geometry"\nalign = "none"\n'


@pytest.fixture
def counts(monkeypatch):
    """How often each costly thing is done."""
    counts = Counter()

    def count(module, name, label):
        def counted(*arguments, **options):
            counts[label(*arguments)] += 1
            return original(*arguments, **options)

        original = getattr(module, name)
        monkeypatch.setattr(module, name, counted)

    count(generation, "run_stage", lambda task, stage, *_: stage.name)
    count(measuring, "_measure", lambda *_: "geometry")
    count(rendering, "_draw", lambda context, model, *_: "reference" if model is context.reference else "candidate")
    return counts


def test_shared_work_is_done_once_and_a_cell_equals_a_run(tmp_path, write, counts, no_report, monkeypatch):
    pytest.importorskip("pycolmap")
    scan = write_obj(tmp_path / "head.obj", painted(bust(2)))
    text = 'references = ["head.obj"]\nmethod = "hull"\ngrid = 16\ntriangles = 200\n'
    file = write(tmp_path, text + "[vary]\ntexture_megapixels = [0.01, 0.02]")
    study = run_study(file, out=tmp_path / "out")
    assert counts == {
        "reference": 2,
        "reconstruction": 1,
        "decimation": 1,
        "texturing": 2,
        "geometry": 1,
        "candidate": 2,
    }

    monkeypatch.setattr(page, "write_report", lambda path, *_: path.write_text("report"))
    cell = study.results(study.cells[1].name)
    settings = {key: value for key, value in cell.settings.items() if key != "method"}
    alone = ch_eval_addon.run(scan, "hull", out=tmp_path / "alone", **settings)
    (ours,), (theirs,) = cell.candidates, alone.candidates
    for part in ("alignment", "geometry", "geometry_visible", "evidence", "generation", "warnings", "maps"):
        assert getattr(ours, part) == getattr(theirs, part)
    numbers = [{key: value for key, value in c.image.items() if isinstance(value, float)} for c in (ours, theirs)]
    assert numbers[0] == pytest.approx(numbers[1], abs=1e-6) and "lpips" in numbers[0]
    assert cell.reference == alone.reference and Path(ours.source["path"]).is_file()
    for name in ("heatmap.ply", "missing.ply", "generated/mesh.glb"):
        assert len({(results.folder / "candidates/hull" / name).read_bytes() for results in (cell, alone)}) == 1


def test_a_failure_is_recorded_and_a_rerun_does_only_what_is_missing(tmp_path, generated, read, no_report, monkeypatch):
    (file, command), out = generated, tmp_path / "out"
    (tmp_path / "fail-3").touch()
    study = run_study(file, out=out, command=command)
    rows = read(out / "scores.csv")
    assert [row["status"] for row in rows] == ["ok", "failed", "ok"] * 2
    assert "told to fail" in rows[1]["error"] and rows[1]["rms"] == ""
    assert study.headline == "4 of 6 cells were scored; 2 failed" and any("2 at 3" in note for note in study.notes)
    assert "6 cells, of which 4 are done" in describe_study(file, out=out, command=command)

    (tmp_path / "fail-3").unlink()
    (tmp_path / "runs").unlink()
    assert not run_study(file, out=out, command=command).failures
    assert (tmp_path / "runs").read_text().split() == ["here", "3"] * 2

    written = {path: path.stat().st_mtime_ns for path in (out / "scores.csv", out / "report.html")}
    monkeypatch.setattr(schedule, "perform", None)
    run_study(file, out=out, command=command)
    assert written == {path: path.stat().st_mtime_ns for path in written}


def test_a_study_killed_at_any_moment_resumes_to_the_same_table(tmp_path, generated, no_report):
    file, command = generated
    run_study(file, out=tmp_path / "whole", command=command)
    arguments = [sys.executable, "-m", "ch_eval_addon", "study", file, "--command", command, "--out", tmp_path / "out"]
    chance = random.Random(0)
    for step in (2, 7):
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
            next(line for line in process.stderr if int(re.match(r"Step (\d+)|", line)[1] or 0) >= step)
            time.sleep(chance.uniform(0, 0.5))
            process.kill()
        assert not (tmp_path / "out/scores.csv").exists()
    run_study(file, out=tmp_path / "out", command=command)
    assert (tmp_path / "out/scores.csv").read_bytes() == (tmp_path / "whole/scores.csv").read_bytes()


def test_empty_input_counts_as_a_failure_and_never_as_a_distance(tmp_path, write, read, capsys, no_report):
    write_obj(tmp_path / "scan.obj", bust(1))
    write_obj(tmp_path / "good.obj", bust(1).transformed(pose(1.01)))
    write_obj(tmp_path / "outside.obj", bust(1).transformed(pose(shift=(50, 0, 0))))
    (tmp_path / "faceless.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\n")
    (tmp_path / "nan.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 nan 0\nf 1 2 3\n")
    text = 'references = ["scan.obj"]\ncandidates = ["faceless.obj", "nan.obj", "outside.obj", "good.obj"]\n'
    file = write(tmp_path, READY + text + 'crop = "-3,-3,-3,3,3,3"')
    assert cli.main(["study", str(file), "--out", str(tmp_path / "out")]) == 1
    assert "1 of 4 cells were scored; 3 failed" in capsys.readouterr().err
    *bad, good = read(tmp_path / "out/scores.csv")
    for row, cause in zip(bad, ("no faces", "NaN", "outside the crop"), strict=True):
        assert row["status"] == "failed" and cause in row["error"] and row["chamfer"] == row["f_score"] == ""
    assert good["status"] == "ok" and 0 < float(good["chamfer"]) < 0.03


def test_a_changed_file_is_scored_again_and_the_users_files_are_safe(tmp_path, write, read, no_report):
    write_obj(tmp_path / "scan.obj", bust(1))
    file, out = write(tmp_path, READY + 'references = ["scan.obj"]\ncandidates = ["model.obj"]'), tmp_path / "out"
    distances = []
    for name, size in (("model", 1.02), ("model", 1.04), ("scan", 1.04)):
        write_obj(tmp_path / f"{name}.obj", bust(1).transformed(pose(size)))
        run_study(file, out=out)
        distances.append(float(read(out / "scores.csv")[0]["chamfer"]))
    assert distances == pytest.approx([distances[0], 2 * distances[0], 0], rel=0.05, abs=1e-9)
    (tmp_path / "model.obj").write_text("")
    assert run_study(file, out=out).failures and not list((out / "cells").rglob("*.json"))
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(InputError, match="not written by CH Eval"):
        run_study(file, out=tmp_path)
    assert (tmp_path / "scores.csv").read_text() == "mine"


def test_a_tolerance_can_be_a_factor_and_its_f_scores_stay_apart(tmp_path, write, read):
    write_obj(tmp_path / "scan.obj", square())
    write_obj(tmp_path / "model.obj", square(0.02))
    text = 'references = ["scan.obj"]\ncandidates = ["model.obj"]\nscores = ["f_score"]\n'
    study = run_study(write(tmp_path, READY + text + '[vary]\ntolerance = ["1%", "2%"]'), out=tmp_path / "out")
    rows = read(study.folder / "scores.csv")
    assert [(row["tolerance"], row["f_score"]) for row in rows] == [("1%", "0.0"), ("2%", "1.0")]
    assert [float(row["tolerance_used"]) for row in rows] == pytest.approx([0.01 * 2**0.5, 0.02 * 2**0.5])
    assert [cell.meets for cell in study.cells] == [False, True]
    assert any("within 1%; within 2%" in note for note in study.notes)


def test_a_file_as_windows_saves_it_gives_the_clean_files_result(tmp_path, write, no_report):
    write_obj(tmp_path / "scans/head.obj", bust(1))
    write_obj(tmp_path / "scans/model.obj", bust(1).transformed(pose(1.02)))
    clean = write(tmp_path, READY + "references = ['scans/head.obj']\ncandidates = ['scans/model.obj']\n")
    shutil.copytree(tmp_path / "scans", tmp_path / "musée/numérisés")
    saved = tmp_path / "musée/étude.toml"
    saved.write_text(clean.read_text().replace("scans/", "numérisés\\"), encoding="utf-8-sig", newline="\r\n")
    tables = {(run_study(file, out=file.parent / "out").folder / "scores.csv").read_bytes() for file in (clean, saved)}
    assert len(tables) == 1


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = Counter(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_everywhere(tmp_path, write, read):
    name, factor = '=1+1 "神像" ../..\\x', "@<blink>|$a_b$"
    levels = ["=CMD() \\input{x} 50% & [a](b) $\\bad{$", "Ωa/b", "ωA?B"]
    write_obj(tmp_path / "scan.obj", bust(1))
    entries = []
    for number, level in enumerate(levels):
        write_obj(tmp_path / f"{number}.obj", bust(1).transformed(pose(1.01 + number / 100)))
        entries.append(f"{{file = '{number}.obj', '{factor}' = '{level}'}}")
    text = f"name = '<script>'\nreferences = [{{file = 'scan.obj', name = '{name}'}}]\nscores = ['rms']\n"
    before = set(tmp_path.iterdir())
    study = run_study(write(tmp_path, f"{READY}{text}candidates = [{', '.join(entries)}]"), out=tmp_path / "out")

    out = study.folder
    assert set(tmp_path.iterdir()) - before == {out, tmp_path / "study.toml"}
    assert len({folder.name.casefold() for folder in (out / "cells").iterdir()}) == 3
    assert [cell["levels"] for cell in json.loads((out / "study.json").read_bytes())["cells"]] == [
        {factor: level} for level in levels
    ]
    assert [(row["reference"], row[f"'{factor}"]) for row in read(out / "scores.csv")] == [
        (f"'{name}", level) for level in (f"'{levels[0]}", *levels[1:])
    ]
    for path in out.rglob("*.csv"):
        assert not [text for row in read(path) for text in (*row, *row.values()) if text.startswith(("=", "@"))]
    markdown = (out / "tables/table_I.md").read_text(encoding="utf-8")
    assert r"| \@\<blink\>\|\$a\_b\$ | =CMD() \\input{x} 50% \& \[a\](b) \$\\bad{\$ |" in markdown
    latex = (out / "tables/table_I.tex").read_text(encoding="utf-8")
    assert r"=CMD() \textbackslash{}input\{x\} 50\% \& {[}a{]}(b) \$\textbackslash{}bad\{\$ &" in latex
    report = Page((out / "report.html").read_text(encoding="utf-8"))
    assert not {"script", "blink"} & set(report.tags) and all(word in report.text for word in (name, factor, *levels))
    assert report.tags["img"] == 1 + 3 + 1  # the plot, the heatmaps and their legend
