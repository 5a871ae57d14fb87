"""The last stage: the results, the table and the report."""

import importlib.metadata
import platform
import time
import uuid
from datetime import datetime
from pathlib import Path
from typing import Any

from .. import __version__
from ..progress import Progress
from ..results import Results
from ..store import Store
from .context import DEFINITIONS
from .scoring import Scored

SUMMARY = ("results.json", "scores.csv", "report.html")
_LIBRARIES = ("numpy", "numba", "opencv-python-headless", "torch", "torchmetrics")


def _versions() -> dict[str, str]:
    own = {"ch-eval": __version__, "definitions": str(DEFINITIONS), "python": platform.python_version()}
    return own | {name: found.version for name in _LIBRARIES for found in importlib.metadata.distributions(name=name)}


def summarise(store: Store, scored: list[Scored], progress: Progress, **facts: Any) -> None:
    """`facts` are the other fields of `Results`."""
    progress("Writing the report", 0.0)
    started = time.perf_counter()
    from ..report.page import write_report
    from ..report.tables import scores_csv

    results = Results(
        folder=store.root,
        created=datetime.now().astimezone().isoformat(timespec="seconds"),
        candidates=[entry.candidate for entry in scored],
        versions=_versions(),
        **facts,
    )

    def write(folder: Path) -> None:
        write_report(folder / "report.html", results, [entry.pictures for entry in scored])
        results.seconds["report"] = round(time.perf_counter() - started, 3)
        (folder / "scores.csv").write_text(scores_csv(results), encoding="utf-8", newline="")
        (folder / "results.json").write_text(results.to_json(), encoding="utf-8")

    store.build("summary", uuid.uuid4().hex, write)
