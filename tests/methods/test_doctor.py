import subprocess
import sys

from methods.tools import flags

from ch_eval_addon.cli import main
from ch_eval_addon.doctor import examine
from ch_eval_addon.jobs import PACKAGE
from ch_eval_addon.settings import Settings


def found(**settings):
    return {finding.name: finding for finding in examine(Settings.of(settings))}


def test_a_sound_install_passes_and_nothing_is_downloaded(scripted, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    settings = {name: value for name, value in scripted.items() if name.startswith("trellis_")}
    assert main(["doctor", "--bake", *flags(settings)]) == 0
    said = capsys.readouterr().out
    for line in ("Engine: Python", "imports: Python", "CUDA: Card 0", "23.0 of 24.0 GB free", "baking"):
        assert line in said
    assert "TRELLIS-image-large is not on this computer yet" in said
    assert not (tmp_path / "cache").exists()


def test_each_fault_is_its_own_finding(scripted, tmp_path, monkeypatch):
    monkeypatch.setenv("SCRIPTED_FREE", "5e9")
    (scripted["trellis_root"] / "trellis/pipelines/__init__.py").write_text("import kaolin")
    findings = found(**scripted, weights=tmp_path, command="no-such-program {output}")
    failed = {name: finding.detail for name, finding in findings.items() if not finding.ok}
    expected = {
        "LPIPS weights": "holds none of",
        "TRELLIS imports": "kaolin's own instructions",
        "TRELLIS GPU memory": "5.0 of 24.0 GB free, and TRELLIS asks for 16 GB",
        "TRELLIS.2 imports": "lacks flex_gemm",
        "TRELLIS.2 GPU memory": "asks for 24 GB",
        "Command": "no-such-program, was not found",
    }
    assert failed.keys() == expected.keys()
    assert all(words in failed[name] for name, words in expected.items())


def test_trellis_is_missed_only_by_those_who_would_run_it():
    assert "TRELLIS_ROOT" in found()["TRELLIS"].detail and not found()["TRELLIS"].ok
    assert all(finding.ok for finding in found(method="hull").values())


def test_it_works_without_the_engines_libraries(scripted):
    command = [sys.executable, "-S", "-m", "ch_eval_addon", "doctor", *flags(scripted)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=PACKAGE.parent, check=False)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert "FAILED Engine: The engine is not installed" in done.stdout
    assert "ok     TRELLIS CUDA: Card 0" in done.stdout
