"""A job is a folder and a process. Blender runs the engine this way, and the engine runs methods and renders.

The parent writes `request.json`. The child appends one JSON object a line to `events.jsonl`:
`{"step": TEXT, "share": 0..1}`, `{"error": TEXT, "exit_code": 1 or 2}` or `{"result": {...}}`.
`{"fallback": {...}}` offers a lesser result, for the parent to use if the child goes on to fail.
What the child prints goes to a log and is never parsed.
"""

import json
import os
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .errors import EvaluationError, InputError
from .progress import Progress, silent

PACKAGE = Path(__file__).resolve().parent
# Set by one Python or Blender for itself, and wrong for another.
_PRIVATE_VARIABLES = ("PYTHONHOME", "PYTHONPATH", "OCIO")
_KILLED = 137


def module_command(python: str, module: str) -> list[str]:
    """Run one of this package's modules in `python`, from this very copy, whatever is installed there."""
    return [python, "-P", str(PACKAGE / "launch.py"), module]


class Job:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        folder: Path,
        request: Mapping[str, Any],
        *,
        log: Path,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """Start `command` with `folder` as its last argument."""
        self.name, self.folder, self.log = name, folder, log
        self.step, self.share = "Starting", 0.0
        self.step_started = time.monotonic()
        self.fallback: dict[str, Any] | None = None
        self._outcome: dict[str, Any] = {}
        self._read = 0
        (folder / "request.json").write_text(json.dumps(request, indent=1), encoding="utf-8")
        (folder / "events.jsonl").write_bytes(b"")
        inherited = {key: value for key, value in os.environ.items() if key not in _PRIVATE_VARIABLES}
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", str(PACKAGE / "guard.py"), *command, str(folder)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**inherited, "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", **(environment or {})},
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def poll(self, progress: Progress = silent) -> bool:
        """Read what the job has reported since the last call. True once it has ended."""
        ended = self._process.poll() is not None
        with (self.folder / "events.jsonl").open("rb") as events:
            events.seek(self._read)
            lines = events.read().split(b"\n")[:-1]
        for line in lines:
            self._read += len(line) + 1
            event = json.loads(line)
            if "fallback" in event:
                self.fallback = event["fallback"]
                continue
            if "step" not in event:
                self._outcome = event
                continue
            if event["step"] != self.step:
                self.step_started = time.monotonic()
            self.step, self.share = event["step"], event["share"]
            progress(self.step, self.share)
        return ended

    def cancel(self) -> None:
        """End the job and every process that it started, and wait until they are gone."""
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._process.wait()

    def wait(self, progress: Progress = silent, timeout: float = 0.0) -> dict[str, Any]:
        """Block until the job ends and give its result. A `timeout` of 0 seconds means none."""
        started = time.monotonic()
        try:
            while not self.poll(progress):
                if timeout and time.monotonic() - started > timeout:
                    raise EvaluationError(f"{self.name} was stopped at its time-out of {timeout:g} s; see {self.log}")
                time.sleep(0.02)
        finally:
            self.cancel()
        return self.result()

    def result(self) -> dict[str, Any]:
        """What the ended job returned, or its failure as an exception."""
        code = self._process.returncode
        if "error" in self._outcome:
            raise (InputError if self._outcome.get("exit_code") == 2 else EvaluationError)(self._outcome["error"])
        if code == 0 and "result" in self._outcome:
            return self._outcome["result"]
        if code == _KILLED:
            raise EvaluationError(f"{self.name} was killed, most likely for lack of memory; see {self.log}")
        lines = self.log.read_text(encoding="utf-8", errors="replace").strip().splitlines() or ["it printed nothing"]
        raise EvaluationError(f"{self.name} ended with code {code} and no result: {lines[-1][:300]}; see {self.log}")


def serve(work: Callable[[dict[str, Any], Path, Progress], dict[str, Any]]) -> None:
    """The child's side: give `work` the request, the folder and a way to report, and record how it ends."""
    folder = Path(sys.argv[-1])
    with (folder / "events.jsonl").open("a", encoding="utf-8", buffering=1) as events:

        def send(**event: Any) -> None:
            events.write(json.dumps(event) + "\n")

        try:
            request = json.loads((folder / "request.json").read_text(encoding="utf-8"))
            send(result=work(request, folder, lambda step, share: send(step=step, share=share)))
        except EvaluationError as error:
            traceback.print_exc()
            send(error=str(error), exit_code=error.exit_code)
            raise SystemExit(error.exit_code) from None
