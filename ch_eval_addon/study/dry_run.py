"""The work that a study has left to do, and its need of disk space. Nothing is written."""

import shutil
from pathlib import Path

from ..progress import Progress
from ..store import Store, key_of
from .design import Design
from .plan import plan_of, view_size


def _bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.{0 if size >= 1e7 else 1}f} MB"


def describe(design: Design, out: Path, progress: Progress) -> str:
    plan = plan_of(design, progress, dry=True)
    done = plan.finished(Store.read(out))
    steps = plan.steps({cell.name for cell in design.cells} - done.keys())
    batches = [step.cells for step in steps if step.kind == "scores"]
    sizes: dict[str, list[float]] = {}
    for step in (step for step in steps if step.size):
        label = "Sets of reference views" if step.kind == "views" else f"Runs of {step.kind}{' on a GPU' * step.gpu}"
        sizes.setdefault(label, []).append(step.size)
    shapes = {
        key_of(planned.shape, settings.values("reference", "scores"), settings.seed): planned.maps_size
        for batch in batches
        for planned in batch
        if (settings := planned.cell.settings).metrics != "image"
    }
    sizes |= {
        "Shapes to measure": list(shapes.values()),
        "Cells to score": [p.size for batch in batches for p in batch],
    }
    drawn = [[planned.cell.settings for planned in batch if planned.drawn] for batch in batches]
    work = [(label, len(each), _bytes(sum(each)) if any(each) else "") for label, each in sizes.items()]
    work.append(("Test views to render and score", sum(s.test_views for batch in drawn for s in batch), ""))
    passing = max((sum(s.test_views * view_size(s) for s in batch) for batch in drawn), default=0)
    free = shutil.disk_usage(next(folder for folder in (out, *out.parents) if folder.exists())).free
    grid = {"references": {cell.reference for cell in design.cells}, **design.factors}
    return "\n".join([
        f"{design.name}: {len(design.cells):,} cells, of which {len(done):,} are done "
        f"({', '.join(f'{name}: {len(levels)}' for name, levels in grid.items())})",
        "",
        *(f"{label:36}{count:>9,}{size:>11}".rstrip() for label, count, size in work),
        "",
        f"Disk: roughly {_bytes(sum(map(sum, sizes.values())))} in {out}, and {_bytes(passing)} more for each worker "
        f"while it scores; {_bytes(free)} are free.",
        *(f"Will fail: {error}" for error in dict.fromkeys(plan.unreadable.values())),
        *(f"Cannot run here yet: {note}" for note in plan.notes),
    ])  # fmt: skip
