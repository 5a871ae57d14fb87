"""A study's `report.html`: one file that needs no network and no script."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean, median_high
from typing import Any

import matplotlib
import numpy as np

from ..maps import map_file, read_mapped
from ..palette import MAPS
from ..progress import Progress, counted
from ..report import charts
from ..report.page import chart, picture, write_page
from ..report.pictures import from_all_sides, painted
from ..report.tables import Wording
from ..report.typeset import Table
from ..results import Results
from .analysis import Analysis, factor_label, level_label, score_label
from .outcome import Level, Study, shown
from .samples import Sample, is_texture
from .statistics import interval

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c6d31", "#7f7f7f")
_MARKERS = {"o": "\N{BLACK CIRCLE}", "s": "\N{BLACK SQUARE}", "^": "\N{BLACK UP-POINTING TRIANGLE}"}
_PIXELS = 220


@dataclass(frozen=True)
class CellMaps:
    folder: Path
    limit: float


def _style(index: int) -> tuple[str, str]:
    return _COLOURS[index % len(_COLOURS)], list(_MARKERS)[index % len(_MARKERS)]


def _trend(axes: Any, sample: Sample, factor: str, levels: list[Level], references: list[str]) -> None:
    """Each object's mean at each level, and the mean of those with its interval."""
    groups = [[sample.at(factor, level, reference) for level in levels] for reference in references]
    lines = np.array([[fmean(group) if group else np.nan for group in line] for line in groups])
    for index, line in enumerate(lines):
        colour, marker = _style(index)
        axes.plot(line, color=colour, marker=marker, markersize=4, linewidth=1)
    # An object that lacks a level would bend the mean there.
    whole = lines[~np.isnan(lines[:, ~np.isnan(lines).all(axis=0)]).any(axis=1)]
    if len(whole) > 1:
        spans = np.array([interval(list(at)) if not np.isnan(at).any() else (np.nan, np.nan) for at in whole.T], float)
        axes.fill_between(range(len(levels)), *spans.T, color="#222222", alpha=0.1, linewidth=0)
        axes.plot(whole.mean(axis=0), color="#222222", linewidth=2.2)
    labels = [
        label if len(label) < 16 else f"{label[:6]}...{label[-6:]}"
        for label in map(partial(level_label, factor), levels)
    ]
    axes.set_xticks(
        range(len(levels)), labels, parse_math=False, fontsize="small" if len("".join(labels)) > 30 else None
    )
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:.4g}")
    axes.figure.subplots_adjust(left=0.18, bottom=0.14)


def _plots(analysis: Analysis) -> dict[str, list[tuple[str, str]]]:
    # Levels are users' text, in any script, so the browser sets them in a font of its own.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        return {
            factor_label(factor): [
                (
                    score_label(sample, arrow=True),
                    chart(partial(_trend, sample=sample, factor=factor, levels=levels, references=analysis.references)),
                )
                for sample in (tested.sample for tested in analysis.chosen)
                if sample.depends_on(factor)
            ]
            for factor, levels in analysis.factors.items()
        }


def _grids(
    analysis: Analysis, maps: Mapping[str, CellMaps], facts: Mapping[str, Results], progress: Progress
) -> list[dict[str, Any]]:
    """For each reference, its models' heatmaps on one scale. Texture sizes share a picture."""
    factors = [factor for factor in analysis.factors if not is_texture(factor)]
    *down, across = factors or [""]
    grids, spec = [], MAPS["invented"]
    for reference in counted(facts, len(facts), "Drawing the heatmaps", progress):
        rows, results = [row for row in analysis.rows if row["reference"] == reference], facts[reference]
        if not (limits := [maps[row["cell"]].limit for row in rows if row["cell"] in maps]):
            continue
        limit, bounds = median_high(limits), np.array(results.reference["bounds"])
        lines: dict[str, dict[Any, dict[str, Any]]] = {}
        for row in sorted(
            rows, key=lambda row: [analysis.factors[factor].index(row["levels"][factor]) for factor in down]
        ):
            label = ", ".join(
                f"{factor_label(factor)}: {level_label(factor, row['levels'][factor])}" for factor in down
            )
            slot = lines.setdefault(label, {}).setdefault(row["levels"].get(across), {"row": row, "image": None})
            if row["cell"] in maps and not slot["image"]:
                surface = painted(read_mapped(map_file(maps[row["cell"]].folder, "invented")), spec, limit)
                slot.update(row=row, image=picture(from_all_sides(surface, bounds, _PIXELS, ["front"])["front"]))
        wording = Wording(results)
        labels: dict[Any, str] = {level: level_label(across, level) for level in analysis.factors.get(across, ())}
        grids.append({
            "reference": reference,
            "across": factor_label(across),
            "levels": labels or {None: ""},
            "lines": lines,
            "legend": chart(partial(charts.legend, spec=spec, limit=limit, wording=wording), 0.85),
            "wording": wording,
        })  # fmt: skip
    return grids


def write_report(
    path: Path, study: Study, analysis: Analysis, tables: Mapping[str, Table], maps: Mapping[str, CellMaps],
    facts: Mapping[str, Results], remarks: Mapping[str, list[str]], progress: Progress,
) -> None:  # fmt: skip
    design = analysis.design
    settings = design.cells[0].settings
    groups = ("reference", "cameras", "views", "scores") if design.cells[0].candidate else ()
    common = {
        name: shown(value)
        for name, value in settings.values(*groups).items()
        if value != "" and all(getattr(cell.settings, name) == value for cell in design.cells)
    }
    write_page(
        path, "study.html", study=study, design=design, tables=tables, facts=facts, remarks=remarks, common=common,
        plots=_plots(analysis), grids=_grids(analysis, maps, facts, progress), shown=shown,
        key=[(name, _style(index)[0], _MARKERS[_style(index)[1]]) for index, name in enumerate(analysis.references)],
    )  # fmt: skip
