"""From cells to steps. Work that several cells share is one step, which all of them wait for."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..errors import InputError
from ..methods import METHODS
from ..methods.finishing import MEGAPIXELS, TRIANGLES
from ..methods.programs import fingerprint
from ..methods.task import Task, views_for
from ..pipeline.context import DEFINITIONS, Context
from ..pipeline.models import Model, load_candidate
from ..pipeline.rendering import check_views
from ..pipeline.scoring import check_scoring
from ..progress import Progress, counted, silent
from ..request import Request, Source
from ..settings import OPTIONS, Settings
from ..store import Store, key_of
from ..views.cameras import Camera, place_rig
from .design import Cell, Design
from .outcome import in_words

# Settings that name files whose content counts.
_READ = [name for name, spec in OPTIONS.items() if spec.path and (not spec.local or name == "weights")]
# For the estimate of disk space, from studies of real scans: bytes for a triangle, for a texel, and for a pixel of the
# square that the object fills; and the triangles of a mesh that is not made yet.
_TRIANGLE, _TEXEL, _PIXEL, _UNMADE = 25, 1.2, 0.6, 300_000


@dataclass(frozen=True)
class Step:
    kind: str  # "views", "scores" or the name of a method's stage
    key: str
    cells: tuple["Planned", ...]  # those that it scores; else the first that needs it
    needs: tuple[str, ...] = ()  # for "scores", one key for each cell
    stages: int = 0  # how many of the method's stages are done after it
    splits: tuple[str, ...] = ()  # the views that it renders
    gpu: bool = False
    size: float = 0.0  # bytes that it leaves on disk, roughly


@dataclass(frozen=True)
class Planned:
    cell: Cell
    key: str  # changes with anything that the cell's results depend on
    reference: str  # the fingerprint of its shape and colour
    shape: str  # the same for cells that differ in texture only
    size: float  # bytes of the aligned model, roughly
    maps_size: float
    gpu: bool
    drawn: bool  # whether it gets image scores


@dataclass
class Plan:
    cells: list[Planned] = field(default_factory=list)
    chains: dict[str, list[Step]] = field(default_factory=dict)  # by cell: the steps before its scores
    unreadable: dict[str, str] = field(default_factory=dict)  # by cell: what is wrong with its ready model
    notes: list[str] = field(default_factory=list)

    def finished(self, store: Store) -> dict[str, Path]:
        """The cells that need no work, each with the folder, laid out like the output folder, that holds it."""
        found = {planned.cell.name: store.find(f"cells/{planned.cell.name}", planned.key) for planned in self.cells}
        return {name: folder for name, folder in found.items() if folder and name not in self.unreadable}

    def steps(self, wanted: set[str]) -> list[Step]:
        """The work for the cells of these names, each step after those that it needs."""
        steps: dict[str, Step] = {}
        for batch in _batches(self.cells):
            cells = tuple(planned for planned in batch if planned.cell.name in wanted - self.unreadable.keys())
            chains = [self.chains[planned.cell.name] for planned in cells]
            for step in itertools.chain(*chains):
                steps.setdefault(step.key, step)
            if cells:
                key = key_of([planned.cell.name for planned in cells])
                steps[key] = Step("scores", key, cells, tuple(chain[-1].key for chain in chains))
        return list(steps.values())


def _batches(cells: list[Planned]) -> Iterable[list[Planned]]:
    """Cells that are scored together share the reference's work in each view. Memory limits how many can be."""
    groups: dict[str, list[Planned]] = {}
    for planned in cells:
        settings = planned.cell.settings
        same = key_of(planned.cell.reference, settings.values("reference", "cameras", "views", "scores"), settings.seed)
        groups.setdefault(same, []).append(planned)
    for group in groups.values():
        most = min(max(int(36e6 / np.prod(group[0].cell.settings.size)), 1), 12)
        batch: list[Planned] = []
        for planned in group:
            if batch and (len(batch) == most or sum(p.size for p in (*batch, planned)) > 5e8):
                yield batch
                batch = []
            batch.append(planned)
        yield batch


def request_for(cell: Cell, out: Path) -> Request:
    made = cell.candidate is None
    return Request(Source(cell.file), out, {}, train=made, generate=made, score=True)


def plan_of(design: Design, progress: Progress, *, dry: bool = False) -> Plan:
    """Reads every model, one at a time, and refuses whatever would fail for a reason that the user can see now."""
    plan, context = Plan(), None
    files = functools.cache(lambda text: fingerprint([Path(text), *Path(text).rglob("*")]))
    rigs: dict[str, list[Camera]] = {}
    for cell in counted(design.cells, len(design.cells), "Reading the models", progress):
        settings = cell.settings
        if (rig := key_of(settings.values("cameras"))) not in rigs:
            # Which views a method takes depends on their number and names, and not on the object.
            rigs[rig] = place_rig(np.zeros(3), 1.0, settings)["train"]
        try:
            context = _checked(cell, context, design)
            task = None if cell.candidate else _task(settings, rigs[rig], plan.notes if dry else None)
        except InputError as error:
            where = ", ".join(filter(None, [cell.reference, in_words(cell.levels)]))
            raise InputError(f"{design.file}: for {where}: {error}") from None
        named = [files(path) for name in _READ if (path := getattr(settings, name))]
        _add(plan, cell, context.reference, task, named)
    return plan


def _checked(cell: Cell, earlier: Context | None, design: Design) -> Context:
    """The cell's context, with as much of the one before it as still holds."""
    settings = cell.settings
    if earlier and (earlier.reference.source.path, earlier.settings.units) != (cell.file, settings.units):
        earlier = None
    context = earlier if earlier and earlier.settings.crop == settings.crop else None
    context = context or Context(request_for(cell, Path()), settings, silent, earlier.reference if earlier else None)
    context.settings = settings
    check_views(context)
    check_scoring(context)
    for limit in design.targets.values():
        if isinstance(limit, str):
            context.length(limit)
    return context


def _add(plan: Plan, cell: Cell, reference: Model, task: Task | None, files: list[str]) -> None:
    settings, surface = cell.settings, reference.surface
    drawn = settings.metrics != "geometry" and not surface.is_cloud
    links = _links(cell, surface.fingerprint, task, drawn=drawn)
    made_from: Any = links[-1].key
    triangles, textures = _triangles(settings, task), _texture_size(settings, task)
    if cell.candidate:
        try:
            model = load_candidate(Source(cell.candidate), settings)
            made_from = model.describe(), model.generation, model.surface.metres_per_unit
            triangles = len(model.surface.faces)
            textures = sum(len(material.texture.data) for material in model.surface.materials if material.texture)
        except InputError as error:
            plan.unreadable[cell.name] = str(error)
    key = key_of(
        (DEFINITIONS, __version__), (cell.reference, reference.describe(), surface.metres_per_unit), made_from,
        (settings.values(), files, settings.look == "scene" and settings.blender),
    )  # fmt: skip
    planned = Planned(
        cell, key, surface.fingerprint,
        shape=next(step.key for step in reversed(links) if step.kind != "texturing") if task else str(cell.candidate),
        size=2 * _TRIANGLE * triangles + textures, maps_size=_TRIANGLE * (triangles + len(surface.faces)),
        gpu=any(step.gpu for step in links), drawn=drawn,
    )  # fmt: skip
    plan.cells.append(planned)
    plan.chains[cell.name] = [replace(step, cells=(planned,)) for step in links]


def _task(settings: Settings, cameras: list[Camera], notes: list[str] | None) -> Task:
    """With `notes`, a method that is not set up on this computer is noted there, and its work is still listed."""
    method = METHODS[settings.method]
    try:
        (task,) = method.load().plan(settings, cameras)
    except InputError as error:
        if notes is None or not any(OPTIONS[name].local for name in method.settings):
            raise
        views = views_for("single" if settings.mode == "single" else "multi", cameras, settings)
        notes += [str(error)] * (str(error) not in notes)
        return Task(settings.method, (), views, settings.values("method"))
    if task.gpu is None:  # The others take seconds to check, and may have to be asked on another computer.
        method.load().check(settings)
    return task


def _triangles(settings: Settings, task: Task | None) -> int:
    return (settings.triangles or TRIANGLES) if task and task.then else _UNMADE


def _texture_size(settings: Settings, task: Task | None) -> float:
    return _TEXEL * 1e6 * (settings.texture_megapixels or MEGAPIXELS) if task and task.then else 0


def view_size(settings: Settings) -> float:
    return _PIXEL * min(settings.size) ** 2


def _links(cell: Cell, reference: str, task: Task | None, *, drawn: bool) -> list[Step]:
    settings = cell.settings
    counts = {"train": (settings.views - settings.test_views) * bool(task), "test": settings.test_views * drawn}
    # Cropped test views are rendered where they are first needed.
    splits = tuple(split for split, count in counts.items() if count and not (split == "test" and settings.crop))
    key = key_of(str(cell.file), reference, settings.values("cameras", "views"), splits)
    steps = [Step("views", key, (), splits=splits, size=sum(counts.values()) * view_size(settings))]
    for count, stage in enumerate(task.stages if task else (), start=1):
        assert task is not None
        views = [camera.name for camera in task.views]
        key = key_of(steps[-1].key, task.name, task.identity, task.revision(), views, stage.command, stage.options)
        size: float = _TRIANGLE * (_triangles(settings, task) if count > 1 else _UNMADE)
        size += _texture_size(settings, task) if stage.name == "texturing" else 0
        steps.append(
            Step(stage.name, key, (), (steps[-1].key,), count, gpu=count == 1 and task.gpu is not None, size=size)
        )
    return steps
