#!/usr/bin/env python3
"""Set up and run every test: the engine's, and the add-on's on each bpy wheel whose Python is on this computer."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from environments import ROOT, engine, environment, run

WHEELS = {"4.5": "3.11", "5.2": "3.13"}  # Each release of bpy is built for one Python.
# What bpy links to, and the programs that some tests check our output with.
DEBIAN = "chromium cloudcompare libgl1 libice6 libsm6 libx11-6 libxext6 libxfixes3 libxi6 libxkbcommon0 libxrender1"


def install_debian_packages() -> None:
    if not shutil.which("apt-get"):
        return
    if not subprocess.run(["dpkg", "--status", *DEBIAN.split()], capture_output=True, check=False).returncode:
        return
    if os.geteuid():
        print(f"Some tests need: sudo apt-get install {DEBIAN}")
        return
    run("apt-get", "update", "-qq")
    run("apt-get", "install", "-qq", "--no-install-recommends", *DEBIAN.split(), DEBIAN_FRONTEND="noninteractive")


def find_python(version: str) -> str:
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for program in (sys.executable, shutil.which(f"python{version}"), *pyenv.glob(f"versions/{version}.*/bin/python")):
        if program and f" {version}." in subprocess.run([program, "-V"], capture_output=True, text=True).stdout:
            return str(program)
    return ""


def main() -> int:
    os.chdir(ROOT)
    install_debian_packages()
    python = engine("[dev]")
    run(python, "-c", "from ch_eval_addon.metrics.weights import backbone_file; backbone_file('')")
    suites: dict[str, list[str | Path]] = {"engine": [python, "-m", "pytest", "--ignore", "tests/addon"]}
    for wheel, version in WHEELS.items():
        if base := find_python(version):
            packages = f"bpy=={wheel}.*", "hypothesis", "pillow", "psutil", "pytest"
            suites[f"bpy {wheel}"] = [environment(f".venv-bpy{wheel}", base, *packages), "-m", "pytest", "tests/addon"]
        elif "--all" in sys.argv:
            raise SystemExit(f"The tests on bpy {wheel} need Python {version}")
        else:
            print(f"The tests on bpy {wheel} are skipped: they need Python {version}")
    variables = os.environ | {"CH_EVAL_PYTHON": str(python)}

    def fails(name: str) -> bool:
        print(f"Testing: {name}", flush=True)
        command = [*suites[name], "-q", "-rfEs", "-p", "no:cacheprovider"]
        done = subprocess.run(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        print(f"\n{name}:\n{done.stdout}", flush=True)
        return bool(done.returncode)

    with ThreadPoolExecutor(2) as pool:  # The engine's suite takes about as long as the add-on's two together.
        failed = [name for name, failure in zip(suites, pool.map(fails, suites), strict=True) if failure]
    print(f"Failed: {', '.join(failed)}" if failed else f"Passed: {', '.join(suites)}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
