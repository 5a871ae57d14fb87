"""Finding the user's programs, and noticing when they have changed."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError

_READ_UP_TO = 16 * 2**20


def find_program(name: str, role: str) -> str:
    """An absolute path. Links are not followed, since a virtual environment's Python is one."""
    if found := shutil.which(name):
        return os.path.abspath(found)
    cause = "is a folder" if os.path.isdir(name) else "is not executable" if os.path.exists(name) else "was not found"
    raise InputError(f"{role}, {name}, {cause}")


def fingerprint(files: Iterable[Path]) -> str:
    """Changes with any of the files. Large ones, such as weights, count by their size and time."""
    digest = hashlib.sha256()
    for path in sorted(filter(os.path.isfile, files)):
        status = path.stat()
        small = status.st_size <= _READ_UP_TO and os.access(path, os.R_OK)
        digest.update(os.fsencode(f"{path.name} {status.st_size} "))
        digest.update(path.read_bytes() if small else str(status.st_mtime_ns).encode())
    return digest.hexdigest()[:16]
