"""The models of a job: read, named, and with what is known of where they came from."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..request import Request, Source, safe_name
from ..settings import Settings
from ..store import file_hash
from ..surface.formats import as_mesh, read_surface
from ..surface.model import Surface
from ..units import METRES

GENERATION = "generation.json"


@dataclass(frozen=True)
class Model:
    name: str
    source: Source
    surface: Surface
    sha256: str | None  # of the file; None for Blender objects
    generation: dict[str, Any] | None = None

    def describe(self) -> dict[str, Any]:
        return {
            "path": self.source.label,
            "sha256": self.sha256,
            "content_sha256": self.surface.fingerprint,
            "vertices": len(self.surface.vertices),
            "triangles": len(self.surface.faces),
            "notes": list(self.surface.notes),
        }


def load(source: Source, blender: str = "") -> Model:
    surface = read_surface(source.path, source.label, blender=blender)
    sha256 = None if source.objects else file_hash(source.path)
    generation = _generation_of(source.path, sha256)
    name = source.name or (generation["name"] if generation else source.path.stem)
    return Model(safe_name(name), source, surface, sha256, generation)


def _generation_of(path: Path, sha256: str | None) -> dict[str, Any] | None:
    """A method's record beside its mesh still holds when that mesh is scored again later."""
    try:
        record = json.loads(path.with_name(GENERATION).read_bytes())
        return record if sha256 in record["files"].values() else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def load_reference(source: Source, settings: Settings) -> Model:
    model = load(source, settings.blender)
    if settings.units == "auto":
        return model
    return replace(model, surface=replace(model.surface, metres_per_unit=METRES[settings.units]))


def load_candidates(request: Request, settings: Settings) -> list[Model]:
    for source in request.candidates:
        if source.path.is_file() and source.path.samefile(request.reference.path):
            raise InputError(f"{source.label} is both the reference and a candidate; choose another model, or a copy")
    return named_apart([load_candidate(source, settings) for source in request.candidates])


def load_candidate(source: Source, settings: Settings) -> Model:
    model = load(source, settings.blender)
    as_mesh(model.surface, source.label, "a candidate has to be a mesh")
    return model


def named_apart(models: list[Model]) -> list[Model]:
    """Names are folders too, so models that share one get their own folder's name, and then a number."""
    names = [model.name.casefold() for model in models]
    result: dict[str, Model] = {}
    for model in models:
        stem = model.name
        if names.count(stem.casefold()) > 1 and not (model.source.objects or model.generation):
            rivals = {other.source.path.parent for other in models if other.name.casefold() == stem.casefold()}
            extra = model.source.path.parent.name if len(rivals) > 1 else model.source.path.suffix[1:]
            stem = safe_name(f"{stem}-{extra}")
        name = next(n for n in (stem, *(f"{stem}-{i + 2}" for i in range(len(models)))) if n.casefold() not in result)
        result[name.casefold()] = replace(model, name=name)
    return list(result.values())
