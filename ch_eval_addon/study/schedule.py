"""Seeing a study's steps through, in this process or on a Dask cluster. Each is given back as it ends."""

import contextlib
import itertools
import logging
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import EvaluationError, InputError
from ..progress import Progress
from .plan import Step
from .work import Done, forget_reference, perform

Finished = Iterator[tuple[Step, Done]]
_GONE = "The scheduler has gone; run the study again to go on from here"


def _kept(done: Done) -> Done:
    """What later steps need of it. A cell's results are not held on to."""
    return Done(done.error, done.folder)


def run_here(steps: list[Step], out: Path, progress: Progress) -> Finished:
    ended: dict[str, Done] = {}
    try:
        for number, step in enumerate(steps, start=1):

            def report(what: str, share: float, number: int = number) -> None:
                progress(f"Step {number} of {len(steps)}: {what}", share)

            done = perform(step, [ended[key] for key in step.needs], out, progress=report)
            ended[step.key] = _kept(done)
            yield step, done
    finally:
        forget_reference()


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask; install it with pip install "dask[distributed]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"There is no Dask scheduler at {address}: {error}") from None
    with client:
        try:
            yield client
        finally:
            if client.status != "running":  # Closing would print the traceback of its attempts to reconnect.
                logging.getLogger("distributed.client").setLevel(logging.CRITICAL)


def run_on(client: Any, steps: list[Step], out: Path, progress: Progress) -> Finished:
    """A step is sent only when those that it needs have come back, so a lost worker costs just the one that it had."""
    from distributed import KilledWorker

    ended: dict[str, Done] = {}
    running: dict[Any, Step] = {}
    waiting, run = dict(enumerate(steps)), uuid.uuid4().hex[:8]
    while waiting or running:
        for order in [order for order, step in waiting.items() if all(key in ended for key in step.needs)]:
            step = waiting.pop(order)
            future = client.submit(
                perform, step, [ended[key] for key in step.needs], out, __version__, checked=False,
                key=f"{step.kind}-{step.key}{run}", priority=-order, fifo_timeout="1000 days",
                resources={"GPU": 1} if step.gpu else None,
            )  # fmt: skip
            running[future] = step
        for future in _next_ended(client, running, progress, len(ended) / len(steps)):
            step = running.pop(future)
            try:
                done = future.result()
            except KilledWorker:
                done = Done("Every worker that tried this died, most likely for lack of memory")
            except CancelledError:
                raise EvaluationError(_GONE) from None
            except (EvaluationError, OSError):
                raise
            except Exception as error:  # `perform` raises nothing else, so the step never began.
                raise InputError(
                    f"The cluster could not load a step ({type(error).__name__}: {str(error).partition('.')[0]}). Its "
                    f"scheduler and workers need CH Eval {__version__} and the same Python and Dask as this computer"
                ) from None
            ended[step.key] = _kept(done)
            yield step, done


def _next_ended(client: Any, running: dict[Any, Step], progress: Progress, share: float) -> list[Any]:
    turns = itertools.count()
    while not (futures := [future for future in running if future.done()]):
        if client.status != "running":
            raise EvaluationError(_GONE)
        if next(turns) % 100 == 0:
            progress(_doing(client, list(running.values())), share)
        time.sleep(0.02)
    return futures


def _doing(client: Any, running: list[Step]) -> str:
    workers = client.scheduler_info(n_workers=-1).get("workers", {}).values()
    if not workers:
        return "Waiting for a worker"
    if all(step.gpu for step in running) and not any(worker["resources"].get("GPU") for worker in workers):
        return "Waiting for a worker that was started with --resources GPU=1"
    return "Working on the cluster"
