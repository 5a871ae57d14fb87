"""The worker against TRELLIS's own code, where TRELLIS_ROOT names a clone of it."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from methods.tiny_trellis import call, prepare
from methods.tools import SMALL, flags, generated, save_box

from ch_eval_addon.doctor import examine
from ch_eval_addon.errors import EvaluationError
from ch_eval_addon.settings import Settings


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return prepare(tmp_path_factory.mktemp("trellis"))


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return save_box(tmp_path_factory.mktemp("cube") / "cube.ply")


@pytest.fixture(scope="module")
def both(tiny, cube, tmp_path_factory):
    """Six training views and five steps: more views than one chunk of the encoder's, and more than are read."""
    out = tmp_path_factory.mktemp("both")
    settings = flags(SMALL | tiny | {"mode": "both", "steps": 5, "view": 3, "out": out})
    subprocess.run([sys.executable, "-m", "ch_eval_addon", "run", cube, *settings], check=True)
    return out


def raw(out, mode):
    return trimesh.load(out / "candidates" / f"trellis-{mode}" / "generated" / "raw.ply", process=False)


def test_both_modes_are_scored_side_by_side(both):
    single, multi = json.loads((both / "results.json").read_bytes())["candidates"]
    assert (single["name"], single["generation"]["views"]) == ("trellis-single", ["train_003"])
    assert (multi["name"], multi["generation"]["views"]) == ("trellis-multi", [f"train_00{n}" for n in range(5)])
    for candidate in (single, multi):
        # The models fill six of eight voxels each way, and the surface lies within a 32nd outside them.
        assert 1 / (0.75 + 2 / 32) < candidate["alignment"]["scale"] < 1 / 0.75
        assert candidate["geometry"]["chamfer"] < 0.05
        details = candidate["generation"]["details"]
        assert details["scored_mesh"] == "raw"
        sampler = {"steps": 5, "cfg_strength": 3, "cfg_interval": [0.5, 1.0], "rescale_t": 3.0}
        assert details["structure_sampler"] == details["latent_sampler"] == sampler
    assert not np.array_equal(raw(both, "single").vertices, raw(both, "multi").vertices)


@pytest.mark.parametrize(("mode", "views"), [("single", [3]), ("multi", range(6))])
def test_the_mesh_is_the_one_that_upstream_makes_alone(tiny, both, tmp_path, mode, views):
    images = [both / "views" / "train" / f"train_00{number}.png" for number in views]
    call(tiny, "upstream_alone.py", tmp_path / "alone.npz", 5, *images)
    expected, mesh = np.load(tmp_path / "alone.npz"), raw(both, mode)
    np.testing.assert_array_equal(mesh.faces, expected["faces"])
    np.testing.assert_allclose(mesh.vertices, expected["vertices"], atol=1e-6)
    np.testing.assert_allclose(mesh.visual.vertex_colors[:, :3], 255 * expected["colours"], atol=0.501)
    assert mesh.volume > 0


def test_multidiffusion_reads_every_view_and_a_failed_bake_keeps_the_raw_mesh(tiny, cube, tmp_path):
    heard = []
    settings = tiny | {"fusion": "multidiffusion", "steps": 2, "bake": True}
    (mesh,) = generated(cube, tmp_path, lambda *event: heard.append(event), **settings)
    record = json.loads(mesh.with_name("generation.json").read_bytes())
    assert (mesh.name, len(record["views"])) == ("raw.ply", 6)
    assert "baking failed" in record["warnings"][0]
    assert "postprocessing_utils" in (tmp_path / "logs" / "trellis-multi.log").read_text()
    for stage in ("structure", "shape and colour"):
        assert [share for step, share in heard if step == f"TRELLIS: sampling the {stage}"] == [0, 0.5, 1]


def test_a_damaged_model_is_not_blamed_on_hugging_face(tiny, cube, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    model = shutil.copytree(tiny["trellis_model"], tmp_path / "model")
    (model / "ckpts" / "slat_flow_model.safetensors").write_bytes(b"cut short")
    with pytest.raises(EvaluationError, match="is damaged or incomplete; download it again"):
        generated(cube, tmp_path / "out", **tiny | {"trellis_model": model})
    assert "huggingface_hub" in (tmp_path / "out" / "logs" / "trellis-multi.log").read_text()


def test_the_doctor_passes_the_clone(tiny):
    findings = {finding.name: finding for finding in examine(Settings.of(tiny))}
    assert all(finding.ok for finding in findings.values()), findings
    assert findings["TRELLIS imports"].detail.endswith("attention by xformers")
