"""The output folder: which files in it are ours, which work is still valid, and how new work gets there.

Work is a set of named entries. Each is keyed by a hash of its inputs, built in a private folder that mirrors the
output folder, and renamed when it is whole. Nothing that the user sees changes before `publish`, so a job that dies
leaves the earlier results as they were, and its rerun finds the entries that it had finished.
"""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock

from .errors import InputError

PRIVATE = ".ch-eval"


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def key_of(*inputs: Any) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:24]


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._private = root / PRIVATE
        self._pending = self._private / "pending"
        self._ledger_file = self._private / "ledger.json"
        self._ledger: dict[str, dict[str, Any]] = {}  # entry -> its key, its files' hashes, its facts
        self._new: dict[str, tuple[Path, dict[str, Any]]] = {}

    @classmethod
    @contextlib.contextmanager
    def open(cls, root: Path) -> Iterator["Store"]:
        store = cls(root)
        try:
            store._pending.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(store._private / "lock").acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"Another job is writing to {root}; wait for it, or choose another folder") from None
        except OSError as error:
            raise InputError(f"The output folder {root} cannot be written: {error.strerror}") from None
        with lock:
            shutil.rmtree(store._private / "scratch", ignore_errors=True)
            (store._private / "scratch").mkdir(exist_ok=True)
            store._load()
            yield store

    @classmethod
    def read(cls, root: Path) -> "Store":
        """Only to look at. It takes no lock and makes no folder."""
        store = cls(root)
        store._load()
        return store

    def _load(self) -> None:
        if not self._ledger_file.exists():
            return
        try:
            self._ledger = json.loads(self._ledger_file.read_bytes())
            names = [Path(name) for record in self._ledger.values() for name in record["files"]]
            if any(name.is_absolute() or ".." in name.parts for name in names):
                raise ValueError("it lists files outside the folder")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{self._ledger_file} is damaged ({error}); choose another output folder") from None

    def _save(self) -> None:
        draft = self._ledger_file.with_suffix(".draft")
        draft.write_text(json.dumps(self._ledger), encoding="utf-8")
        os.replace(draft, self._ledger_file)

    def scratch(self) -> "tempfile.TemporaryDirectory[str]":
        return tempfile.TemporaryDirectory(dir=self._private / "scratch", ignore_cleanup_errors=True)

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse to write where a file is that no job of ours wrote."""
        ours = {name for record in self._ledger.values() for name in record["files"]}
        for name in names:
            path = self.root / name
            blocked = [folder for folder in path.parents if folder.is_file()]
            if blocked or (name not in ours and os.path.lexists(path)):
                raise InputError(
                    f"{(blocked or [path])[0]} was not written by CH Eval and would be overwritten; "
                    "move it, or choose another output folder"
                )

    def log(self, name: str) -> Path:
        """A log file, which is written in place so that it outlives a failure."""
        relative = f"logs/{name}.log"
        self.check_free([relative])
        self._ledger[relative] = {"key": None, "files": {relative: None}, "facts": {}}
        self._save()
        (self.root / "logs").mkdir(exist_ok=True)
        return self.root / relative

    @property
    def entries(self) -> list[str]:
        return list(self._ledger)

    def facts(self, entry: str) -> dict[str, Any]:
        """What the builder of a published entry returned; empty if there is no such entry."""
        return self._ledger.get(entry, {}).get("facts", {})

    def find(self, entry: str, key: str) -> Path | None:
        """The folder, laid out like the output folder, that holds this entry unchanged."""
        record = self._ledger.get(entry)
        if record and record["key"] == key and _intact(self.root, record):
            return self.root
        folder = self._pending / key_of(entry, key)
        with contextlib.suppress(FileNotFoundError, ValueError):
            record = json.loads((folder / PRIVATE).read_bytes())
            if _intact(folder, record):
                self._new[entry] = folder, record
                return folder
        return None

    def build(self, entry: str, key: str, builder: Callable[[Path], dict[str, Any] | None]) -> Path:
        """Like `find`, calling `builder` on an empty folder if the entry is not there yet."""
        if found := self.find(entry, key):
            return found
        folder = self._pending / key_of(entry, key)
        with self.scratch() as scratch:
            draft = Path(scratch) / "entry"
            draft.mkdir()
            facts = builder(draft) or {}
            files = {path.relative_to(draft).as_posix(): file_hash(path) for path in draft.rglob("*") if path.is_file()}
            record = {"key": key, "files": files, "facts": facts}
            (draft / PRIVATE).write_text(json.dumps(record), encoding="utf-8")
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
        self._new[entry] = folder, record
        self.check_free(files)
        return folder

    def drop(self, entry: str) -> None:
        """Have `publish` remove an entry that the new work makes untrue."""
        if entry in self._ledger:
            self._new[entry] = self._pending, {"key": None, "files": {}, "facts": {}}

    def publish(self) -> None:
        """Move the new entries into the output folder, in the order in which they were built."""
        self.check_free(name for _, record in self._new.values() for name in record["files"])
        for entry, (_, record) in self._new.items():
            # Claim the names first, so that a job killed among the renames still knows its own files.
            earlier = self._ledger.get(entry, {}).get("files", {})
            self._ledger[entry] = {"key": None, "files": record["files"] | earlier, "facts": {}}
        self._save()
        for folder, record in self._new.values():
            for name in record["files"]:
                (self.root / name).parent.mkdir(parents=True, exist_ok=True)
                os.replace(folder / name, self.root / name)
        for entry, (_, record) in self._new.items():  # This is slow, so it waits until the new files agree.
            for name, digest in self._ledger[entry]["files"].items():
                if name not in record["files"] and _intact(self.root, {"files": {name: digest}}):
                    (self.root / name).unlink()
            self._ledger[entry] = record
        self._save()
        self._new.clear()
        shutil.rmtree(self._pending, ignore_errors=True)
        self._pending.mkdir(exist_ok=True)


def _intact(folder: Path, record: dict[str, Any]) -> bool:
    return all((folder / name).is_file() and file_hash(folder / name) == sha for name, sha in record["files"].items())
