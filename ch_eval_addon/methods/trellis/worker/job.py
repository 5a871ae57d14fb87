"""This side of the protocol in the engine's `jobs` module."""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class PlainError(Exception):
    """A failure that is already put in words for the user."""

    exit_code = 1


class SetupError(PlainError):
    exit_code = 2


class Job:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.request: Json = json.loads((folder / "request.json").read_text(encoding="utf-8"))
        self.package: str = self.request["release"]["name"]
        self.label: str = self.request["release"]["label"]
        self.warnings: list[str] = []

    def send(self, **event: Any) -> None:
        with (self.folder / "events.jsonl").open("a", encoding="utf-8") as events:
            events.write(json.dumps(event) + "\n")

    def progress(self, step: str, share: float = 0.0) -> None:
        self.send(step=step, share=share)
