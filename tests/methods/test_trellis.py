"""The TRELLIS worker in a real process, with stand-ins for upstream. `test_upstream` runs it on the real code."""

import ast
import json
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from methods.tools import SMALL, flags, generated
from PIL import Image

from ch_eval_addon.cli import main
from ch_eval_addon.errors import EvaluationError, InputError
from ch_eval_addon.jobs import PACKAGE
from ch_eval_addon.methods import gpu, trellis
from ch_eval_addon.methods.runner import run_stage
from ch_eval_addon.methods.task import views_for
from ch_eval_addon.pipeline.models import load
from ch_eval_addon.request import Source
from ch_eval_addon.settings import OPTIONS, Settings
from ch_eval_addon.surface.formats import read_surface
from ch_eval_addon.views.cameras import place_rig

TETRAHEDRON = [[0, 0, 0], [0.2, 0, 0.0], [0, 0.3, 0], [0, 0, 0.5]]


def record(mesh):
    return json.loads(mesh.with_name("generation.json").read_bytes())


def calls(out, name, call):
    lines = (out / "logs" / f"{name}.log").read_text().splitlines()
    return [found for line in lines if line.startswith("CALL") and (found := json.loads(line[5:]))["call"] == call]


def training_views(**settings):
    return place_rig(np.zeros(3), 1.0, Settings.of(settings))["train"]


def assert_is_the_tetrahedron(path):
    vertices = read_surface(path).vertices
    np.testing.assert_allclose(sorted(vertices.tolist()), sorted(TETRAHEDRON), atol=1e-6)


def test_without_an_install_a_run_stops_before_it_renders(box, tmp_path, capsys):
    assert main(["run", str(box), "--out", str(tmp_path / "out")]) == 2
    message = capsys.readouterr().err
    assert "TRELLIS_PYTHON" in message and "TRELLIS_ROOT" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"trellis_python": "/no/python"}, r"\(TRELLIS_PYTHON\), /no/python, was not found"),
        ({"trellis_python": "/"}, "is a folder"),
        ({"trellis_root": "/"}, r"\(TRELLIS_ROOT\), /, is not its clone"),
        ({"trellis_model": "/no/model"}, "neither a folder nor a name"),
        ({"trellis_model": "/"}, "/pipeline.json is missing or damaged"),
        ({"method": "trellis2", "mode": "multi"}, "takes one view only"),
        ({"method": "hull", "mode": "single"}, "at least two"),
    ],
)
def test_a_wrong_set_up_is_named_before_anything_is_written(scripted, box, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        generated(box, tmp_path / "out", **scripted | change)
    assert not (tmp_path / "out").exists()


def test_a_partial_install_is_named(scripted, tmp_path):
    (tmp_path / "pipeline.json").write_text('{"args": {"models": {"flow": "ckpts/flow"}}}')
    with pytest.raises(InputError, match=r"lacks ckpts/flow\.json"):
        trellis.check(Settings.of(scripted | {"trellis_model": tmp_path}))
    (scripted["trellis_root"] / "trellis/representations/mesh/flexicubes").mkdir(parents=True)
    with pytest.raises(InputError, match=r"git submodule update --init --recursive in its folder$"):
        trellis.check(Settings.of(scripted))


def test_both_modes_with_the_papers_defaults(scripted, box, tmp_path):
    out = tmp_path / "out"
    assert main(["run", str(box), *flags(SMALL | scripted | {"mode": "both", "align": "none", "out": out})]) == 0
    results = json.loads((out / "results.json").read_bytes())
    single, multi = (candidate["generation"] for candidate in results["candidates"])
    # Python's generator gives 0.844 for seed 0, and there are six training views.
    assert (single["name"], single["views"]) == ("trellis-single", ["train_005"])
    assert (multi["name"], len(multi["views"]), multi["warnings"]) == ("trellis-multi", 6, [])
    assert multi["details"]["model"] == "microsoft/TRELLIS-image-large"
    assert multi["details"]["latent_sampler"] == {"steps": 50, "cfg_strength": 3, "rescale_t": 3}
    (call,) = calls(out, "trellis-multi", "run")
    assert call["samplers"] == 2 * [{"steps": 50, "cfg_strength": 3}]
    assert (call["mode"], call["formats"], call["images"]) == ("stochastic", ["mesh"], 6)
    assert [call["images"] for call in calls(out, "trellis-multi", "encode_image")] == [4, 2]

    mesh = out / "candidates" / "trellis-multi" / "generated" / "raw.ply"
    assert_is_the_tetrahedron(mesh)
    assert trimesh.load(mesh).visual.vertex_colors[:, :3].tolist() == 4 * [[255, 102, 51]]
    for published in ("results.json", "report.html", mesh.with_name("generation.json")):
        assert "the clone" not in (out / published).read_text()
    assert "grid" not in results["settings"]


@pytest.mark.parametrize(
    ("settings", "views", "steps"),
    [({}, 4, 4), ({"use_all_views": True}, 6, 6), ({"fusion": "multidiffusion"}, 6, 4), ({"images": 3}, 3, 4)],
)
def test_the_views_recorded_are_those_that_were_read(scripted, box, tmp_path, settings, views, steps):
    heard = []
    (mesh,) = generated(box, tmp_path / "out", lambda *event: heard.append(event), steps=4, **scripted, **settings)
    made = record(mesh)
    assert made["views"] == [camera["name"] for camera in made["cameras"]] == [f"train_00{n}" for n in range(views)]
    assert calls(tmp_path / "out", "trellis-multi", "run")[0]["images"] == views
    assert ["first 4 of the 6" in warning for warning in made["warnings"]] == ([] if settings else [True])
    for stage in ("structure", "shape and colour"):
        shares = [share for step, share in heard if step == f"TRELLIS: sampling the {stage}"]
        assert shares == [done / steps for done in range(steps + 1)]


def test_the_first_fifty_of_a_hundred_views_leave_no_wide_gap():
    directions = np.array([camera.to_world[:3, 2] for camera in training_views()[:50]])
    everywhere = trimesh.creation.icosphere(3).vertices
    # Fifty caps that together have the sphere's area have a radius of 16 degrees; half a sphere leaves 90.
    assert np.degrees(np.arccos((everywhere @ directions.T).max(axis=1).min())) < 32


def test_choosing_views():
    views = training_views()

    def chosen(mode="single", **settings):
        return [camera.name for camera in views_for(mode, views, Settings.of(settings))]

    assert chosen(view="7") == chosen(view="train_007") == chosen(view="train_007.png") == ["train_007"]
    assert len({chosen(seed=seed)[0] for seed in range(20)}) > 10
    with pytest.raises(InputError, match="none of the training views, train_000 to train_099"):
        chosen(view="test_000")
    with pytest.raises(InputError, match="only 100 training views"):
        chosen("multi", images=101)


def test_views_are_checked_before_the_model_is_loaded(scripted, tmp_path):
    boxes = {"whole": (8, 8, 24, 24), "opaque": (0, 0, 32, 32), "speck": (8, 8, 9, 9), "cut": (0, 8, 24, 24)}
    images = {}
    for number, (name, place) in enumerate(boxes.items()):
        image = Image.new("RGBA", (32, 32), (0, 0, 0, 204))
        image.paste("red", place)
        image.save(images.setdefault(f"train_00{number}", tmp_path / f"{name}.png"))

    def run(name, **settings):
        (task,) = trellis.plan(Settings.of(scripted | settings), training_views()[:4])
        (tmp_path / name).mkdir()
        where = {"folder": tmp_path / name, "log": tmp_path / "log"}
        return run_stage(task, task.stages[0], images, None, **where, timeout=0, progress=lambda *_: None)

    result = run("multi")
    assert result["views"] == ["train_000", "train_003"]
    left_out, cut = result["warnings"]
    assert "train_001 has no transparent background, train_002 shows next to nothing" in left_out
    assert "cuts the object in train_003;" in cut
    with pytest.raises(InputError, match="no view to work from: train_002 shows next to nothing"):
        run("single", mode="single", view="2")
    assert "from_pretrained" not in (tmp_path / "log").read_text()


def test_a_baked_mesh_is_scored_upright_and_not_metallic(scripted, box, tmp_path):
    (mesh,) = generated(box, tmp_path / "out", bake=True, **scripted)
    assert (mesh.name, record(mesh)["details"]["scored_mesh"]) == ("baked.glb", "baked")
    assert_is_the_tetrahedron(mesh)
    assert trimesh.load(mesh, force="mesh").visual.material.metallicFactor == 0
    assert load(Source(mesh.with_name("raw.ply"))).generation is None


@pytest.mark.parametrize(("fault", "cause"), [("rasteriser", "setup.sh --mipgaussian"), ("crash", "was killed")])
def test_a_failed_bake_keeps_the_raw_mesh_and_is_tried_again(scripted, box, tmp_path, monkeypatch, fault, cause):
    monkeypatch.setenv("SCRIPTED_FAULT", fault)
    (mesh,) = generated(box, tmp_path / "out", bake=True, **scripted)
    assert (mesh.name, record(mesh)["details"]["scored_mesh"]) == ("raw.ply", "raw")
    (warning,) = record(mesh)["warnings"]
    assert warning.startswith("The raw mesh was scored, because baking failed") and cause in warning
    monkeypatch.delenv("SCRIPTED_FAULT")
    assert generated(box, tmp_path / "out", bake=True, **scripted)[0].name == "baked.glb"


@pytest.mark.parametrize(
    ("fault", "settings", "code", "message"),
    [
        ("memory", {}, 1, "The GPU ran out of memory"),
        ("empty", {}, 1, "TRELLIS made an empty mesh"),
        ("", {"gpu": 7}, 2, "finds no NVIDIA GPU numbered '7'"),
    ],
)
def test_a_failure_is_one_line_and_a_log(scripted, box, tmp_path, monkeypatch, capsys, fault, settings, code, message):
    monkeypatch.setenv("SCRIPTED_FAULT", fault)
    out = tmp_path / "out"
    assert main(["run", str(box), *flags(SMALL | scripted | settings | {"out": out})]) == code
    said, log = capsys.readouterr().err, out / "logs" / "trellis-multi.log"
    assert message in said.splitlines()[-1] and said.endswith(f"; see {log}\n")
    assert "Traceback" not in said and "Repository" not in said and "Traceback" in log.read_text()
    assert not (out / "results.json").exists()


def test_trellis2(scripted, box, tmp_path):
    heard, out = [], tmp_path / "out"
    settings = scripted | {"method": "trellis2", "trellis2_pipeline": "1536_cascade", "seed": 5, "gpu": 1, "bake": True}
    (mesh,) = generated(box, out, lambda step, _: heard.append(step), **settings)
    assert calls(out, "trellis2-single", "run") == [{"call": "run", "seed": 5, "pipeline_type": "1536_cascade"}]
    assert calls(out, "trellis2-single", "to_glb")[0]["remesh"] is False
    stages = [step.removeprefix("TRELLIS.2: sampling the ") for step in dict.fromkeys(heard) if "sampling" in step]
    assert stages == ["structure", "shape", "shape, pass 2", "texture"]
    made = record(mesh)
    assert (len(made["views"]), made["details"]["gpu"], made["details"]["model"]) == (
        1,
        "Card 1",
        "microsoft/TRELLIS.2-4B",
    )
    assert trimesh.load(mesh.with_name("raw.ply")).visual.vertex_colors[0, :3].tolist() == [255, 102, 51]


def test_work_is_reused_until_the_code_or_the_model_changes(scripted, box, tmp_path, monkeypatch):
    cache = tmp_path / "cache" / "models--microsoft--TRELLIS-image-large"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache.parent))

    def download(revision):
        (cache / "snapshots" / revision).mkdir(parents=True, exist_ok=True)
        (cache / "snapshots" / revision / "pipeline.json").write_text('{"args": {"models": {}}}')
        (cache / "refs").mkdir(exist_ok=True)
        (cache / "refs" / "main").write_text(revision)

    def ran(meanwhile=lambda: None, **settings):
        heard = []

        def listen(step, share):
            if step.startswith("Loading TRELLIS"):
                heard.append(meanwhile())

        generated(box, tmp_path / "out", listen, **scripted, **settings)
        return bool(heard)

    assert ran(lambda: download("a" * 40))
    assert not ran(gpu=1)
    download("b" * 40)
    assert ran()
    (scripted["trellis_root"] / "trellis" / "patch.py").touch()
    assert ran()
    folder = cache / "snapshots" / ("b" * 40)
    assert ran(trellis_model=folder)
    (folder / "flow.safetensors").write_bytes(b"tuned")
    assert ran(trellis_model=folder)


def test_a_card_is_counted_within_those_that_a_scheduler_handed_out(monkeypatch):
    assert gpu.device(1) == "1"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4, 6")
    assert gpu.only(gpu.device(1)) == {"CUDA_VISIBLE_DEVICES": "6"}
    with pytest.raises(InputError, match="gpu is 2"):
        gpu.device(2)


def test_a_job_waits_for_its_card_but_not_for_another(scripted, box, tmp_path):
    holder, heard = gpu.turn("0", print), []
    holder.__enter__()

    def listen(step, share):
        if step.startswith("Waiting"):
            assert not (tmp_path / "same" / "logs" / "trellis-multi.log").exists()
            heard.append(step)
            holder.__exit__(None, None, None)

    generated(box, tmp_path / "other", listen, gpu=1, **scripted)
    assert not heard
    generated(box, tmp_path / "same", listen, **scripted)
    assert heard == ["Waiting for another job to finish on GPU 0"]


def test_cancelling_frees_the_card(scripted, box, tmp_path):
    def cancel(step, share):
        if "sampling" in step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        generated(box, tmp_path / "out", cancel, **scripted)
    with gpu.turn("0", lambda step, share: pytest.fail(step)):
        assert not (tmp_path / "out" / "candidates").exists()


def test_a_time_out_is_a_failure(scripted, box, tmp_path):
    (scripted["trellis_root"] / "flash_attn.py").write_text("import time; time.sleep(120)")
    with pytest.raises(EvaluationError, match="trellis-multi was stopped at its time-out"):
        generated(box, tmp_path / "out", timeout=0.3, **scripted)


def test_whatever_names_a_program_or_a_model_is_local():
    names = ["command", "gpu", *(name for name in OPTIONS if name.endswith(("_python", "_root", "_model")))]
    assert len(names) == 8 and all(OPTIONS[name].local for name in names)


def test_the_worker_is_python_3_10_and_imports_nothing_of_the_engine():
    folder = Path(PACKAGE, "methods", "trellis")
    for path in (folder / "start.py", *folder.glob("worker/*.py")):
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 10))):
            if isinstance(node, ast.ImportFrom) and node.level:
                assert node.level == 1, path
            elif isinstance(node, ast.Import | ast.ImportFrom):
                name = getattr(node, "module", node.names[0].name).partition(".")[0]
                assert name in {*sys.stdlib_module_names, "torch", "numpy", "PIL", "huggingface_hub"}, path
