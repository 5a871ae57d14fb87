"""What an evaluation found, as typed values and as `results.json`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from .document import Document, Record
from .units import Length

Status = Literal["ok", "in_place", "ambiguous", "failed", "off"]


class Scores(dict[str, Any]):
    """Values by name, as `scores["psnr"]` or `scores.psnr`. A missing score is None, and `reasons` says why."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


@dataclass(frozen=True)
class Alignment(Record):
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
class Candidate(Record):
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
class Results(Document):
    FILE = "results.json"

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

    def length(self, text: str) -> float:
        """A length as it is typed, in the reference's units."""
        return Length.parse(text).resolve(**{key: self.reference[key] for key in ("diagonal", "metres_per_unit")})

    def folder_of(self, candidate: str) -> Path:
        return self.folder / "candidates" / candidate

    @classmethod
    def _from_json(cls, values: dict[str, Any]) -> Self:
        return cls.known(values | {"candidates": list(map(_candidate, values["candidates"]))})


def _candidate(values: dict[str, Any]) -> Candidate:
    if Path(values["name"]).name != values["name"]:
        raise ValueError("a candidate's name is a path")
    typed = {key: Scores(values[key]) for key in ("geometry", "geometry_visible", "image", "evidence")}
    views = [Scores(view) for view in values["views"]]
    return Candidate.known(values | typed | {"alignment": Alignment.known(values["alignment"]), "views": views})
