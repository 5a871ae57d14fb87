"""Choosing a card, and taking turns on it."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from ..progress import Progress


def device(index: int) -> str:
    """CUDA's name for a card. Where a scheduler has handed out some cards, `index` counts within those."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return str(index)
    cards = visible.split(",")
    if index >= len(cards):
        raise InputError(f"gpu is {index}, but CUDA_VISIBLE_DEVICES is {visible!r}, and its cards count from 0")
    return cards[index].strip()


def only(card: str) -> dict[str, str]:
    """The variables under which a process sees this card alone."""
    # Left to itself, CUDA puts the fastest card first, and the numbers would differ from nvidia-smi's.
    order = {} if "CUDA_VISIBLE_DEVICES" in os.environ else {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    return {"CUDA_VISIBLE_DEVICES": card, **order}


@contextlib.contextmanager
def turn(card: str | None, progress: Progress) -> Iterator[None]:
    """Wait until no other job of this user has the card. The system frees the lock however its holder dies."""
    if card is None:
        yield
        return
    import filelock

    name = hashlib.sha256(os.fsencode(f"{os.path.expanduser('~')} {card}")).hexdigest()[:16]
    lock = filelock.FileLock(Path(tempfile.gettempdir(), f"ch-eval-gpu-{name}.lock"))
    patience = 0.0
    while not lock.is_locked:
        try:
            lock.acquire(timeout=patience)
        except filelock.Timeout:
            progress(f"Waiting for another job to finish on GPU {card}", 0.0)
            patience = 1.0
    try:
        yield
    finally:
        lock.release()
