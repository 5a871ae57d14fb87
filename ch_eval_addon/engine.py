"""The engine's process, as the add-on starts it: one action for each job."""

import os
from pathlib import Path
from typing import Any

from .environment import require_engine
from .jobs import serve
from .progress import Progress
from .request import Request
from .settings import Settings

Json = dict[str, Any]


def _pipeline(request: Json, folder: Path, progress: Progress) -> Json:
    from .pipeline import execute

    return {"meshes": [str(path) for path in execute(Request.from_json(request["request"]), progress)]}


def _study(request: Json, folder: Path, progress: Progress) -> Json:
    from .api import run_study

    run_study(request["path"], out=request["out"], progress=progress, **request["settings"])
    return {}


def _convert(request: Json, folder: Path, progress: Progress) -> Json:
    """A model file as a bundle, so that Blender shows what the command line would read."""
    from .surface.bundle import write_bundle
    from .surface.formats import read_surface
    from .surface.textures import with_portable_textures

    progress(f"Reading {Path(request['path']).name}", 0.0)
    surface = read_surface(Path(request["path"]), blender=request["blender"])
    write_bundle(folder / "model.npz", with_portable_textures(surface))
    return {"bundle": str(folder / "model.npz")}


def _export(request: Json, folder: Path, progress: Progress) -> Json:
    from .report.export import export_map
    from .results import Results

    progress("Exporting the map", 0.0)
    export_map(Results.load(Path(request["results"])), Path(request["path"]), **request["choices"])
    return {}


def _doctor(request: Json, folder: Path, progress: Progress) -> Json:
    from .doctor import examine

    progress("Checking the set-up", 0.0)
    return {"findings": [vars(finding) for finding in examine(Settings.of(request["settings"]))]}


def _first_run(request: Json, folder: Path, progress: Progress) -> Json:
    """Prove a new environment with a tiny job, which also fetches the weights and compiles the loops."""
    from .api import run
    from .sample import save_amphora

    def report(step: str, share: float) -> None:
        progress(*((step, share) if step.startswith("Downloading") else ("Trying the engine", 0.0)))

    report("", 0.0)
    small: Json = {
        "views": 8,
        "test_views": 1,
        "resolution": "96x96",
        "grid": 32,
        "points": 1000,
        "align": "similarity",
    }
    run(
        save_amphora(folder / "trial"),
        "hull",
        out=folder / "trial",
        progress=report,
        weights=request["weights"],
        **small,
    )
    return {}


_ACTIONS = {
    "pipeline": _pipeline,
    "study": _study,
    "convert": _convert,
    "export": _export,
    "doctor": _doctor,
    "first_run": _first_run,
}


def work(request: Json, folder: Path, progress: Progress) -> Json:
    if request["action"] != "doctor":  # which says so itself
        require_engine()
    return _ACTIONS[request["action"]](request, folder, progress)


if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    serve(work)
