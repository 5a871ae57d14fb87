"""The engine's own Python environment: finding it, and building it. Uses the standard library only."""

import hashlib
import importlib.util
import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from .errors import EvaluationError, InputError
from .jobs import PACKAGE, module_command, serve
from .progress import Progress

VARIABLE = "CH_EVAL_PYTHON"
REQUIREMENTS = PACKAGE / "requirements.txt"
# PyPI's torch for Linux brings CUDA with it.
DOWNLOAD = "about 3.5 GB" if sys.platform == "linux" else "about 0.5 GB"
_ESSENTIAL = ("numba", "cv2", "scipy", "pykdtree", "torch", "torchmetrics")
_OTHER_PYTHON = 'Name another Python, from 3.11 on, under "Set up with" in the add-on\'s preferences, and try again'


def lacking() -> list[str]:
    """The engine's libraries that this Python does not have."""
    return [name for name in _ESSENTIAL if importlib.util.find_spec(name) is None]


def require_engine() -> None:
    if names := lacking():
        raise InputError(
            f"The engine is not installed in {sys.executable}: it lacks {', '.join(names)}. Press Set up in the "
            f"add-on, or install CH Eval with pip and name that Python in {VARIABLE}"
        )


def _python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def _marker(folder: Path) -> Path:
    """Written last, and named after the requirements, so that a broken or outdated set-up does not count."""
    return folder / f"ready-{hashlib.sha256(REQUIREMENTS.read_bytes()).hexdigest()[:12]}"


def find_engine(preferred: str, private: Path) -> str:
    """The Python to run the engine with; empty if there is none yet."""
    if named := preferred or os.environ.get(VARIABLE, ""):
        return os.path.expanduser(named)
    if _marker(private).exists() and _python_in(private).exists():
        return str(_python_in(private))
    return "" if lacking() else sys.executable


def _run(command: list[str], step: str, progress: Progress) -> tuple[int, str]:
    progress(step, 0.0)
    lines = []
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as child:
        assert child.stdout is not None
        for line in child.stdout:
            if received := re.match(r"Progress (\d+) of ([1-9]\d*)", line):
                progress(step, int(received[1]) / int(received[2]))
                continue
            print(line, end="")
            lines.append(line.strip())
            if fetching := re.match(r"\s*Downloading (?:\S*/)?([\w.]+?)-\d\S*\.whl (\(.*\))", line):
                step = f"Downloading {fetching[1]} {fetching[2]}"
            elif line.startswith("Installing collected"):
                step = "Installing the engine; this takes a few minutes"
            progress(step, 0.0)
    return child.returncode, "\n".join(filter(None, lines))


def _pip_failure(output: str) -> str:
    if "No space left" in output:
        return "The disk is full. Make room and press Set up again"
    if re.search(r"ConnectionError|ConnectTimeout|ReadTimeout|ProxyError|SSLError|Connection broken", output):
        return "The package index could not be reached. Check the internet connection and press Set up again"
    if wanted := re.search(r"No matching distribution found for ([\w.-]+)", output):
        return (
            f"There is no build of {wanted[1]} for Python {platform.python_version()} on this system. {_OTHER_PYTHON}"
        )
    return f"The engine could not be installed: {output.splitlines()[-1]}. {_OTHER_PYTHON}"


def build(request: dict[str, Any], job: Path, progress: Progress) -> dict[str, Any]:
    """Make the private environment with the Python that runs this."""
    folder = Path(request["folder"])
    python = str(_python_in(folder))
    # Always from nothing: an install that was cut off can look whole. pip's cache keeps what was downloaded.
    code, output = _run([sys.executable, "-m", "venv", "--clear", str(folder)], "Making the environment", progress)
    if code:
        cause = "it has no venv and pip modules" if "ensurepip" in output else output.splitlines()[-1]
        raise InputError(f"{sys.executable} cannot make an environment: {cause}. {_OTHER_PYTHON}")
    install = [python, "-m", "pip", "install", "--no-input", "--only-binary", ":all:", "-r", str(REQUIREMENTS)]
    has_bar = subprocess.run([*install[:4], "--progress-bar", "raw", "--help"], capture_output=True, check=False)
    code, output = _run(
        install + ["--progress-bar", "raw"] * (not has_bar.returncode), "Finding the packages", progress
    )
    if code:
        raise EvaluationError(_pip_failure(output))
    # The engine reports into this job's own events.
    if subprocess.run([*module_command(python, "engine"), str(job)], check=False).returncode:
        raise SystemExit(1)
    _marker(folder).touch()
    return {}


if __name__ == "__main__":
    serve(build)
