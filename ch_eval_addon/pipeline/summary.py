"""The last stage: the results, the table and the report."""

import functools
import importlib.metadata
import platform
import time
import uuid
from datetime import datetime
from pathlib import Path
from typing import Any

from .. import __version__
from ..progress import Progress
from ..results import Candidate, Results
from ..store import Store
from .context import DEFINITIONS, Context
from .scoring import Scored

SUMMARY = ("results.json", "scores.csv", "report.html")
_LIBRARIES = ("numpy", "numba", "opencv-python-headless", "torch", "torchmetrics")


@functools.cache
def _versions() -> dict[str, str]:
    own = {"ch-eval": __version__, "definitions": str(DEFINITIONS), "python": platform.python_version()}
    return own | {name: found.version for name in _LIBRARIES for found in importlib.metadata.distributions(name=name)}


def facts_of(context: Context) -> dict[str, Any]:
    """The fields of `Results` that a job's context knows."""
    settings = context.settings
    if context.request.score:
        # A method's settings say nothing of a ready model.
        groups = () if context.request.generate else ("reference", "cameras", "views", "scores")
        own = {"kind": "models", "settings": settings.values(*groups) | {"seed": settings.seed}}
    else:
        values = settings.values("reference", "cameras", "views") | {"backdrop": settings.backdrop}
        own = {"kind": "inspection", "settings": values}
    return own | {
        "tolerance": context.tolerance if context.request.score else 0.0,
        "reference": context.describe_reference(),
        "cameras": context.describe_rig(),
        "warnings": context.warnings,
        "seconds": context.seconds,
    }


def results_of(folder: Path, candidates: list[Candidate], **facts: Any) -> Results:
    created = datetime.now().astimezone().isoformat(timespec="seconds")
    return Results(folder=folder, created=created, candidates=candidates, versions=_versions(), **facts)


def summarise(store: Store, scored: list[Scored], progress: Progress, **facts: Any) -> None:
    """`facts` are the other fields of `Results`."""
    progress("Writing the report", 0.0)
    started = time.perf_counter()
    from ..report.page import write_report
    from ..report.tables import scores_csv

    results = results_of(store.root, [entry.candidate for entry in scored], **facts)

    def write(folder: Path) -> None:
        write_report(folder / "report.html", results, [entry.pictures for entry in scored])
        results.seconds["report"] = round(time.perf_counter() - started, 3)
        (folder / "scores.csv").write_text(scores_csv(results), encoding="utf-8", newline="")
        (folder / "results.json").write_text(results.to_json(), encoding="utf-8")

    store.build("summary", uuid.uuid4().hex, write)
