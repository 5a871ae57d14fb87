"""Finding the files that a model names. A name is only ever a path on this computer, never an address."""

import contextlib
import unicodedata
from pathlib import Path, PureWindowsPath

from .model import Texture


def find_beside(model: Path, name: str) -> Path | None:
    """The file that `model` calls `name`, allowing for backslashes, letter case and a folder that has moved."""
    written = PureWindowsPath(name.strip().strip('"'))
    with contextlib.suppress(OSError):  # a name that is too long, or a folder that may not be read
        # Windows would go to the network for a path that begins with a server's name.
        if written.root and not written.drive.startswith("\\") and Path(written.as_posix()).is_file():
            return Path(written.as_posix())
    parts = written.parts[1:] if written.anchor else written.parts
    return next(filter(None, (_within(model.parent, parts[start:]) for start in range(len(parts)))), None)


def _within(path: Path, parts: tuple[str, ...]) -> Path | None:
    try:
        for part in parts:
            if not (path / part).exists():
                part = next((e.name for e in sorted(path.iterdir()) if _plain(e.name) == _plain(part)), part)
            path /= part
        return path if path.is_file() else None
    except OSError:
        return None


def _plain(name: str) -> str:
    """macOS keeps an accent apart from its letter, where other systems join the two."""
    return unicodedata.normalize("NFC", name).casefold()


def texture_beside(model: Path, name: str) -> Texture | None:
    path = find_beside(model, name)
    return Texture(path.name, path.read_bytes()) if path else None


def missing(name: str) -> str:
    """The `colour_fault` of a model whose texture or material file is not there."""
    return f"{name}, which it names for its colour, is missing"
