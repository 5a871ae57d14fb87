"""The rules that hold the project together."""

import ast
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import ch_eval_addon
from ch_eval_addon.settings import OPTIONS

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "ch_eval_addon"
LAYERS = ("surface", "views", "alignment", "metrics", "report", "pipeline", "study")  # Each may use those before it.


def imports(path):
    """Whole module names; relative ones are resolved."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            yield from (".".join(filter(None, (*base, node.module, alias.name))) for alias in node.names)


def test_only_the_blender_folder_imports_blender():
    users = {
        path.relative_to(PACKAGE).parts[0]
        for path in PACKAGE.rglob("*.py")
        if any(
            name.split(".")[0] in ("bpy", "mathutils", "gpu", "blf", "operators", "panels") for name in imports(path)
        )
    }
    assert users == {"blender"}


def test_imports_point_from_the_pipeline_down_to_the_surface():
    for index, layer in enumerate(LAYERS):
        above = tuple(f"ch_eval_addon.{name}." for name in (*LAYERS[index + 1 :], "blender", "cli", "api"))
        for path in (PACKAGE / layer).rglob("*.py"):
            assert not [name for name in imports(path) if f"{name}.".startswith(above)], path


def test_help_loads_no_heavy_library():
    code = "import sys, ch_eval_addon.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "argparse" in loaded and not {"numpy", "torch", "numba"} & set(loaded)


def test_the_extension_has_the_packages_version():
    assert tomllib.loads((ROOT / "blender_manifest.toml").read_text())["version"] == ch_eval_addon.__version__


def test_every_setting_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    assert [
        name for name, spec in OPTIONS.items() if (spec.variable or f"--{name.replace('_', '-')}") not in manual
    ] == []


def test_a_built_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(PACKAGE, source / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "-wn", "-o", tmp_path, source], check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "installed")
    small = ["--views=4", "--test-views=1", "--resolution=64x64", "--grid=16", "--points=500", "--metrics=geometry"]
    # The working folder comes first on the path of `-m`, before the checkout.
    subprocess.run([sys.executable, "-m", "ch_eval_addon", "demo", *small], cwd=tmp_path / "installed", check=True)
    assert "Paradata" in (tmp_path / "installed/demo-eval/report.html").read_text(encoding="utf-8")
    shipped = {path.relative_to(source) for path in (source / PACKAGE.name).rglob("*.*")}
    assert [name for name in shipped if not (tmp_path / "installed" / name).exists()] == []
