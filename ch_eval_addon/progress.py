"""How a stage says what it is doing."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

Progress = Callable[[str, float], None]
"""Called with what is being done, and the share of that step which is finished."""


def silent(step: str, share: float) -> None:
    """Progress that nobody watches."""


def counted(items: Iterable[Item], total: int, step: str, progress: Progress) -> Iterator[Item]:
    progress(step, 0.0)
    for done, item in enumerate(items, start=1):
        yield item
        progress(step, done / total)


def time_left(share: float, seconds: float) -> str:
    """An estimate in words from a step's pace so far; empty while it is too early to tell."""
    if seconds < 1 or not 0.02 < share < 1:
        return ""
    left = seconds * (1 - share) / share
    return f"{left:.0f} s left" if left < 90 else f"{left / 60:.0f} min left"
