"""Study files, good and bad."""

import re
import shutil
from pathlib import Path

import pytest
from shapes import bust, painted, write_obj

from ch_eval_addon import InputError, run_study
from ch_eval_addon.api import describe_study
from ch_eval_addon.settings import OPTIONS
from ch_eval_addon.study.design import read_design

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
HULL = 'references = ["a.obj"]\nmethod = "hull"\n'
READY = 'references = ["a.obj"]\n[[candidates]]\nfile = "b.obj"\nimages = 5\n[[candidates]]\nfile = "c.obj"\n'


@pytest.fixture
def folder(tmp_path):
    for name in "abc":
        write_obj(tmp_path / f"{name}.obj", painted(bust(1)))
    return tmp_path


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HULL + "tolerence = 1", "no key 'tolerence'; did you mean 'tolerance'"),
        ('refrences = ["a.obj"]', "did you mean 'references'"),
        (HULL + "[vary]\ntriangels = [50]", r"'triangels' in \[vary\]; did you mean 'triangles'"),
        (HULL + '[vary]\nimages = ["2", "3"]', "images must be a whole number"),
        (HULL + "[vary]\nimages = 3", "must be a list of levels"),
        (HULL + "[vary]\nimages = [2, 2]", "one level twice"),
        (HULL + "[vary]\nimages = [2, 6]", "images is 6, but there are only 5 training views"),
        (HULL + "[vary]\nimages = [1, 2]", "at least two training views"),
        (HULL + "[vary]\ntriangles = [-1]", "triangles must lie between"),
        (HULL + '[vary]\nmode = ["single", "multi"]', "mode is 'single'"),
        (HULL + "[vary]\nsteps = [1, 2]", "steps is varied, but means nothing to hull"),
        (HULL + "[vary]\nviews = [8, 9]", "views is varied, so it cannot be set elsewhere"),
        (HULL + f"[vary]\nseed = {[*range(200)]}\ngrid = {[*range(16, 200)]}", "36,800 cells"),
        ('references = ["a.obj"]\n[vary]\nmethod = ["hull", "photogrametry"]', "did you mean 'photogrammetry'"),
        (HULL + 'scores = ["hausdorf"]', "did you mean 'hausdorff'"),
        (HULL + "[targets]\nf_score = 95", "from 0 to 1"),
        (HULL + '[targets]\nrms = "2mm"', "does not say what its units are"),
        (HULL + 'tolerance = "2mm"', "does not say what its units are"),
        (HULL + "test-views = 2", "test_views is given twice"),
        ('references = "a.obj"', "must be a list"),
        ('references = ["a.obj", "./a.obj"]', "twice"),
        ('references = ["nowhere.obj"]', "nowhere.obj, and there is no such file"),
        ('references = ["scans\\a.obj"]', "Write paths with /"),
        ('references = ["scans\\test.obj"]', "Write paths with /"),
        (READY + "imagse = 6", "did you mean 'images'"),
        (READY + "images = 5", "levels of another candidate"),
        (READY + 'images = "many"', "images is 5 for b.obj, but 'many' for c.obj"),
        (READY + 'images = 6\nreferance = "a"', "did you mean 'reference'"),
        (READY + 'images = 6\nunits = "mm"', "belongs with that reference"),
        (READY + "images = 6\nrms = 1", "rms is a column"),
        (READY.replace("c.obj", "a.obj") + "images = 6", "both the reference and a candidate"),
        ('method = "hull"\n' + READY + "images = 6", "ready candidates take the method's place"),
    ],
)
def test_a_mistake_is_named_before_any_work(folder, write, text, words):
    with pytest.raises(InputError, match=f"study.toml.*{words}"):
        run_study(write(folder, text), out=folder / "out")
    assert not (folder / "out").exists()


@pytest.mark.parametrize("name", [name for name, spec in OPTIONS.items() if spec.local])
def test_a_study_file_cannot_name_a_program_anywhere(folder, write, name):
    for text in (
        f'{HULL}{name} = "a.obj"',
        f'{HULL}[vary]\n{name.replace("_", "-")} = ["a.obj"]',
        f'references = [{{file = "a.obj", {name} = "a.obj"}}]',
        f'{READY}images = 6\n{name} = "a.obj"',
    ):
        with pytest.raises(InputError, match="belongs to the computer"):
            read_design(write(folder, text), {})


def test_text_that_is_not_utf_8_is_refused_by_name(folder):
    (folder / "study.toml").write_text(HULL, encoding="utf-16")
    with pytest.raises(InputError, match="not UTF-8"):
        read_design(folder / "study.toml", {})


def test_cells_are_the_whole_grid_and_the_command_line_overrules_the_file(folder, write):
    text = 'references = ["a.obj", {file = "b.obj", name = "Bust", units = "mm"}]\nmethod = "command"\nmode = "both"\n'
    design = read_design(write(folder, text + "[vary]\nseed = [3, 1]"), {"points": 777})
    assert [(c.reference, c.settings.units, c.settings.mode, c.settings.seed) for c in design.cells] == [
        (name, units, mode, seed)
        for name, units in (("a", "auto"), ("Bust", "mm"))
        for mode in ("single", "multi")
        for seed in (3, 1)
    ]
    assert {cell.settings.points for cell in design.cells} == {777}


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("images_triangles_texture", {"reconstruction": 12, "decimation": 48, "texturing": 192, "measure": 48}),
        ("single_or_multi_view", {"views": 3, "reconstruction": 6, "Cells to score": 6}),
        ("few_views", {"views": 3, "reconstruction": 54}),
    ],
)
def test_a_dry_run_of_each_example_counts_shared_work_once(tmp_path, monkeypatch, name, counts):
    monkeypatch.delenv("TRELLIS_ROOT", raising=False)
    file = Path(shutil.copy(EXAMPLES / f"{name}.toml", tmp_path))
    file.write_text(file.read_text().replace(".glb", ".obj"))
    for scan in ("amphora", "sphinx", "venus"):
        write_obj(tmp_path / "scans" / f"{scan}.obj", painted(bust(1)))
    text = describe_study(file, out=tmp_path / "out")
    assert {label: int(re.search(rf"{label} +(\d+)", text)[1]) for label in counts} == counts
    assert re.search(r"Disk: roughly [\d,.]+ [MG]B", text) and not (tmp_path / "out").exists()
