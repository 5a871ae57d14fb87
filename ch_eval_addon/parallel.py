"""Compiled loops, and threads to spread them over the cores. No result depends on the number of threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk.

    Numba notices a change in the kernel's own file only, so kernels that call each other share a file.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def thread_count() -> int:
    """The cores that this process may use, or `OMP_NUM_THREADS` as in the libraries around it."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    if wanted.isdigit() and int(wanted) > 0:
        return int(wanted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on all cores, in order. An error or an interrupt drops the items that have not begun."""
    pool, waiting = ThreadPoolExecutor(thread_count()), deque[Future[Result]]()
    try:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 4 * thread_count():  # or results would pile up before a slow reader
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_slices(function: Callable[[slice], object], count: int, size: int = 8192) -> None:
    """Call `function` on consecutive slices of `range(count)`."""
    if count <= size:
        function(slice(0, count))
    else:
        list(thread_map(function, (slice(start, start + size) for start in range(0, count, size))))
