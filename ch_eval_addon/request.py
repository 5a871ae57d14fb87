"""What is asked of the pipeline, in a form that can cross from Blender to the engine."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Source:
    """A model: a file, or Blender objects that the add-on has written to one."""

    path: Path
    name: str = ""  # for tables; the file's stem if empty
    objects: tuple[str, ...] = ()  # the objects' names
    shift: tuple[float, ...] = (0.0, 0.0, 0.0)  # what was added to their coordinates

    @property
    def blend(self) -> Path:
        """The copy of the objects that the add-on writes for the scene look."""
        return self.path.with_suffix(".blend")

    @property
    def label(self) -> str:
        """What errors and results call it."""
        return f'Blender object "{self.name}"' if self.objects else str(self.path)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Source":
        return cls(Path(values["path"]), values["name"], tuple(values["objects"]), tuple(values["shift"]))

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "path": str(self.path)}


@dataclass(frozen=True)
class Request:
    reference: Source
    out: Path
    settings: dict[str, Any]  # only those that the user gave
    train: bool = False  # render the training views
    generate: bool = False  # run the method on them
    score: bool = False
    candidates: tuple[Source, ...] = ()
    rig: dict[str, list[dict[str, Any]]] | None = None  # cameras to use in place of the spiral
    lighting: str = ""  # a copy of the Blender scene's lights, for the scene look
    notes: tuple[str, ...] = ()  # warnings from whoever made the request
    inspect: bool = False  # give the reference the scores that need no other model
    # What the crop setting names in Blender: {"planes": (n, 4) of a box} or {"group": a file of the vertices' places}.
    crop: dict[str, Any] | None = None

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Request":
        candidates = tuple(map(Source.from_json, values["candidates"]))
        typed: dict[str, Any] = {
            "reference": Source.from_json(values["reference"]),
            "out": Path(values["out"]),
            "candidates": candidates,
        }
        return cls(**values | typed)

    def to_json(self) -> dict[str, Any]:
        candidates = [candidate.to_json() for candidate in self.candidates]
        return {**vars(self), "reference": self.reference.to_json(), "out": str(self.out), "candidates": candidates}


def default_out(reference: str) -> str:
    return f"{safe_name(reference)}-eval"


def safe_name(text: str) -> str:
    """`text` as a folder name that every system accepts."""
    name = "".join("_" if char in '<>:"/\\|?*' or not char.isprintable() else char for char in text)
    name = name.encode()[:120].decode(errors="ignore").strip(". ") or "model"
    devices = {"con", "prn", "aux", "nul", *(f"{port}{number}" for port in ("com", "lpt") for number in range(10))}
    return f"_{name}" if name.split(".")[0].lower() in devices else name
