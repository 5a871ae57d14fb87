import pytest
from shapes import write_obj

import ch_eval_addon
from ch_eval_addon.report import page
from ch_eval_addon.surface.model import Surface

SMALL = {"views": 5, "test_views": 2, "resolution": "64x64", "points": 4000}


@pytest.fixture
def small():
    """Settings for a job that takes a moment."""
    return dict(SMALL)


@pytest.fixture
def no_report(monkeypatch):
    """Drawing the report takes longer than all the rest of a small job."""
    monkeypatch.setattr(page, "write_report", lambda path, *_: path.write_text("report"))


@pytest.fixture
def compare(tmp_path, no_report):
    """The public `compare` on files or surfaces, into `tmp_path / "out"`: geometry only and unaligned, unless told."""

    def call(reference, *candidates, **settings):
        names = ["reference", "candidate", *(f"candidate{number}" for number in range(2, len(candidates) + 1))]
        files = [
            write_obj(tmp_path / f"{name}.obj", model) if isinstance(model, Surface) else model
            for name, model in zip(names, (reference, *candidates), strict=True)
        ]
        usual = {"out": tmp_path / "out", "metrics": "geometry", "align": "none"}
        return ch_eval_addon.compare(*files, **SMALL | usual | settings)

    return call
