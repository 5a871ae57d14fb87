"""What an evaluation found, as typed values and as `results.json`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self

from .errors import InputError

FORMAT = 1
Status = Literal["ok", "in_place", "ambiguous", "failed", "off"]


class Scores(dict[str, Any]):
    """Values by name, as `scores["psnr"]` or `scores.psnr`. A missing score is None, and `reasons` says why."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class _Record:
    @classmethod
    def known(cls, values: Mapping[str, Any]) -> Self:
        """Built from the keys that this release knows."""
        return cls(**{f.name: values[f.name] for f in fields(cls) if f.name in values})  # type: ignore[arg-type]


@dataclass(frozen=True)
class Alignment(_Record):
    status: Status
    method: str  # "none", "camera_frame", "as_placed", "similarity", "rigid", "refine", "matrix" or "cameras"
    matrix: list[list[float]]  # candidate to reference coordinates
    scale: float
    scale_fitted: bool  # the size was chosen to fit, so the scores prove shape only
    message: str = ""
    residual: float | None = None  # median distance to the reference after the fit
    overlap: dict[str, float] | None = None  # the share of "candidate" and of "reference" near the other
    rivals: list[dict[str, Any]] = field(default_factory=list)  # poses that fit as well
    fitted: dict[str, Any] | None = None  # for a model scored as placed: what the best fit would change
    cameras: dict[str, Any] | None = None  # for a fit by cameras: the matches, outliers and residual


@dataclass(frozen=True)
class Candidate(_Record):
    name: str
    source: dict[str, Any]
    generation: dict[str, Any] | None  # how a method made it; None for a ready file
    alignment: Alignment
    geometry: Scores
    geometry_visible: Scores
    image: Scores
    views: list[Scores]
    look: str | None  # "unlit", "clay" or "scene"; scores of different looks cannot be compared
    evidence: Scores
    verdict: str | None  # "pass" or "fail", and only for a tolerance that the user set
    curve: dict[str, list[float]] | None
    maps: dict[str, Any] | None
    warnings: list[str]
    crop: dict[str, Any] | None = None  # how much of it a crop left out

    @property
    def generated(self) -> bool:
        return bool(self.generation and self.generation["generative"])


@dataclass(frozen=True)
class Results(_Record):
    folder: Path
    kind: Literal["models", "images", "inspection"]  # What was scored. An inspected model is its own reference.
    created: str
    reference: dict[str, Any]
    settings: dict[str, Any]
    candidates: list[Candidate]
    warnings: list[str]
    versions: dict[str, str]
    seconds: dict[str, float]
    cameras: dict[str, Any] | None = None
    tolerance: float = 0.0  # in reference units; 0 unless models were compared

    @property
    def failures(self) -> list[str]:
        return [f"{c.name}: {c.alignment.message}" for c in self.candidates if c.alignment.status == "failed"]

    @property
    def limit(self) -> float:
        """Where the colour scale ends, the same for all candidates."""
        return max((candidate.maps["limit"] for candidate in self.candidates if candidate.maps), default=self.tolerance)

    def to_json(self) -> str:
        values = {key: value for key, value in vars(self).items() if key != "folder"}
        return json.dumps({"format": FORMAT, **values}, indent=1, allow_nan=False, default=vars)

    @classmethod
    def load(cls, folder: Path) -> "Results":
        """Open a finished output folder."""
        path = folder / "results.json"
        try:
            document = json.loads(path.read_bytes())
            if document["format"] != FORMAT:
                raise InputError(f"{path} is in format {document['format']}, which needs a newer CH Eval")
            return cls.known(document | {"folder": folder, "candidates": list(map(_candidate, document["candidates"]))})
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from None
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged, or not from CH Eval ({error})") from None


def _candidate(values: dict[str, Any]) -> Candidate:
    if Path(values["name"]).name != values["name"]:
        raise ValueError("a candidate's name is a path")
    typed = {key: Scores(values[key]) for key in ("geometry", "geometry_visible", "image", "evidence")}
    views = [Scores(view) for view in values["views"]]
    return Candidate.known(values | typed | {"alignment": Alignment.known(values["alignment"]), "views": views})
