"""The virtual environments that the demo and the tests make for themselves, inside the checkout."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TORCH = "torch==2.13.0"  # the release that the published figures were measured with


def run(*command: str | Path, **variables: str) -> None:
    """Ends this program if the command fails."""
    if code := subprocess.run(command, env=os.environ | variables, check=False).returncode:
        raise SystemExit(code)


def environment(name: str, base: str, *packages: str) -> Path:
    """The Python of an environment made from `base`. Packages are installed again only when their lists change."""
    folder = ROOT / name
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    lists = [(ROOT / file).read_text(encoding="utf-8") for file in ("pyproject.toml", "ch_eval_addon/requirements.txt")]
    done = folder / f"ready-{hashlib.sha256(repr((packages, lists, ROOT)).encode()).hexdigest()[:12]}"
    if not done.exists():
        print(f"Setting up {folder}", flush=True)
        run(base, "-m", "venv", folder)
        run(python, "-m", "pip", "install", "--quiet", *packages)
        done.touch()
    return python


def engine(extras: str = "") -> Path:
    if sys.version_info < (3, 11):  # noqa: UP036 - this is whichever Python the user typed
        raise SystemExit("CH Eval needs Python 3.11 or later")
    return environment(".venv", sys.executable, TORCH, "--editable", f"{ROOT}{extras}")
