"""One job, from its request to its result or a plain error."""

import os
import sys
import traceback
from pathlib import Path

from .failures import explain
from .generate import generate
from .job import Job
from .probe import check, examine

_ACTIONS = {"check": check, "examine": examine, "generate": generate}


def main(folder: str) -> None:
    job = Job(Path(folder))
    sys.path.insert(0, job.request["root"])
    # The environment was never activated, and extensions that compile on first use look for its ninja.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    # Upstream's advice for a single run: the default spends longer on a benchmark than it wins back.
    os.environ.setdefault("SPCONV_ALGO", "native")
    try:
        job.send(result=_ACTIONS[job.request["action"]](job))
    except Exception as error:
        traceback.print_exc()
        failure = explain(error, job.request)
        job.send(error=str(failure), exit_code=failure.exit_code)
        raise SystemExit(failure.exit_code) from None
