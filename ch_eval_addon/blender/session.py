"""The one job that runs at a time, watched by a timer so that Blender stays free."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ..errors import EvaluationError, InputError
from ..jobs import Job, module_command
from ..progress import time_left

Finish = Callable[[Any, dict[str, Any]], str]
"""Brings a job's result into a scene, and says what it did. It must hold no Blender data: undo would free that."""

_INTERVAL = 0.2


@dataclass
class Session:
    job: Job | None = None
    finish: Finish | None = None
    scene: str = ""
    message: str = ""  # how the last job ended
    failed: bool = False
    shown: object = None  # the progress that the panel last drew
    findings: list[dict[str, Any]] = field(default_factory=list)  # from the last check of the set-up

    def say(self, message: str, *, failed: bool = False) -> None:
        self.message, self.failed = message, failed

    def progress_text(self) -> str:
        assert self.job is not None
        return time_left(self.job.share, time.monotonic() - self.job.step_started)


current = Session()


@contextmanager
def job_folder() -> Iterator[Path]:
    """A folder for a job that is about to start. It is removed if the job does not."""
    folder = Path(tempfile.mkdtemp(prefix="ch-eval-"))
    try:
        yield folder
    finally:
        if current.job is None or current.job.folder != folder:
            _clear(folder, keep_log=current.failed)


def _clear(folder: Path, *, keep_log: bool) -> None:
    log = folder / "engine.log"
    text = log.read_bytes() if keep_log and log.exists() else None
    shutil.rmtree(folder, ignore_errors=True)
    if text is not None:
        folder.mkdir(exist_ok=True)
        log.write_bytes(text)


def start(scene: Any, python: str, module: str, folder: Path, request: dict[str, Any], finish: Finish) -> None:
    """Without a window this returns when the job is done and loaded, since timers never fire there."""
    program = shutil.which(python)
    if program is None:
        raise InputError(f"The engine's Python, {python}, is not a program; correct the preference or CH_EVAL_PYTHON")
    offline = {} if bpy.app.online_access else {"HF_HUB_OFFLINE": "1"}
    command = module_command(program, module)
    current.job = Job("The engine", command, folder, request, log=folder / "engine.log", environment=offline)
    current.finish, current.scene = finish, scene.name
    current.say("")
    if not bpy.app.background:
        if not bpy.app.timers.is_registered(_watch):
            bpy.app.timers.register(_watch, first_interval=_INTERVAL, persistent=True)
        return
    try:
        current.job.wait(lambda step, share: None if share else print(f"CH Eval: {step}", flush=True))
    except EvaluationError:
        pass  # `conclude` raises it again.
    except BaseException:
        cancel()
        raise
    conclude(scene)


def conclude(scene: Any) -> None:
    """Take in the job that has ended."""
    job, finish = current.job, current.finish
    assert job is not None and finish is not None
    current.job = current.finish = None
    try:
        job.cancel()
        current.say(finish(bpy.data.scenes.get(current.scene) or scene, job.result()))
    except EvaluationError as error:
        message = str(error)
        if "download" in message and not bpy.app.online_access:
            message += (
                ". Blender's online access is off; allow it in Preferences > System > Network, or with --online-mode"
            )
        current.say(message, failed=True)
        raise type(error)(message) from None
    finally:
        _clear(job.folder, keep_log=current.failed)


def cancel() -> None:
    if job := current.job:
        current.job = current.finish = None
        job.cancel()
        _clear(job.folder, keep_log=False)
        current.say("Cancelled. Finished steps are kept for the next run.")


def _watch() -> float | None:
    if current.job is None:
        return None
    context: Any = bpy.context
    windows = context.window_manager.windows
    # An undo step in the middle of a drag would break into the user's own work.
    busy = any(op.bl_idname.startswith("TRANSFORM") for window in windows for op in window.modal_operators)
    if current.job.poll() and not busy and len(windows):
        with bpy.context.temp_override(window=windows[0]):
            try:
                bpy.ops.ch_eval.conclude("EXEC_DEFAULT", True)  # type: ignore[attr-defined]
            except RuntimeError as error:
                current.say(current.message or str(error), failed=True)
    _redraw(windows)
    return _INTERVAL if current.job else None


def _redraw(windows: Any) -> None:
    """Only the sidebar, and only for news: drawing a large scan again and again would slow the job."""
    shown = current.job and (current.job.step, round(current.job.share, 2), current.progress_text())
    if shown and shown == current.shown:
        return
    current.shown = shown
    for area in (area for window in windows for area in window.screen.areas):
        for region in area.regions:
            if (area.type, region.type) in (("VIEW_3D", "UI"), ("PREFERENCES", "WINDOW")):
                region.tag_redraw()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _before_load(path: str = "", *_: Any) -> None:
    """A job outlives a reload of its own file, but has no place in another."""
    if not path or path != bpy.data.filepath:
        cancel()
        current.say("")


def register() -> None:
    bpy.app.handlers.load_pre.append(_before_load)


def unregister() -> None:
    cancel()
    bpy.app.handlers.load_pre.remove(_before_load)
    if bpy.app.timers.is_registered(_watch):
        bpy.app.timers.unregister(_watch)
