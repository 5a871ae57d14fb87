"""The last stage of a study: its tables and its report, from the cells' folders, read one at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..metrics import SCORES
from ..progress import Progress
from ..report.tables import score_row
from ..report.typeset import WRITERS, Table, csv_lines, csv_records
from ..results import Candidate, Results, Scores
from . import layouts
from .analysis import Analysis
from .cheapest import cheapest, has_goal, meets
from .columns import COLUMNS, Column
from .design import Cell, Design
from .outcome import Ended, Study
from .page import CellMaps, write_report
from .samples import Row, is_texture
from .statistics import normality


def _part(candidate: Candidate, column: Column) -> Scores:
    return getattr(candidate, column.family + "_visible" * column.visible)


def _row(results: Results) -> Row:
    (candidate,) = results.candidates
    row = {
        "model_id": candidate.source["content_sha256"][:12],
        "shape_id": candidate.source["shape_sha256"][:12],
        "diagonal": results.reference["diagonal"],
        **score_row(results, candidate),
    }
    for name, column in COLUMNS.items():
        if name.endswith("_relative"):
            row[name] = _part(candidate, column).get("relative", {}).get(column.score.key)
    return row


def _beside(column: str, design: Design) -> str:
    """A factor keeps its name, so a column that says what came of the look or the tolerance gives way."""
    return f"{column}_used" if column in design.factors else column


def _flat(row: Row, design: Design) -> dict[str, Any]:
    rest = {_beside(column, design): value for column, value in row.items() if column != "levels"}
    return {"cell": row["cell"], "reference": row["reference"], **row["levels"], **rest}


def _one_shape_for_all_textures(cells: list[Cell], rows: list[Row]) -> None:
    """Another program's exports of one mesh may differ in order or rounding, and are still not new shapes."""
    first: dict[Any, str] = {}
    for cell, row in zip(cells, rows, strict=True):
        if cell.candidate and "shape_id" in row:
            others = tuple(level for factor, level in cell.levels.items() if not is_texture(factor))
            row["shape_id"] = first.setdefault((cell.reference, others), row["shape_id"])


def write_summary(
    draft: Path, design: Design, folders: Mapping[str, Path], errors: Mapping[str, str], progress: Progress
) -> None:
    rows, ended, maps = [], [], {}
    warnings: dict[str, list[str]] = defaultdict(list)
    missing: dict[str, Counter[str]] = defaultdict(Counter)
    facts: dict[str, Results] = {}  # one cell's of each reference
    keys = [score.key for score in SCORES["image"]]
    with (draft / "views.csv").open("w", encoding="utf-8", newline="") as views:
        views.write(csv_lines([["cell", "reference", *design.factors, _beside("look", design), "test_view", *keys]]))
        for cell in design.cells:
            place = {"cell": cell.name, "reference": cell.reference, "levels": cell.levels}
            row, error, met = {}, errors.get(cell.name, ""), False
            if not error:
                results = Results.load(folders[cell.name])
                (candidate,), row = results.candidates, _row(results)
                error = candidate.alignment.message if results.failures else ""
                met = not error and meets(design, cell, row, results)
                facts.setdefault(cell.reference, results)
                if candidate.maps:
                    maps[cell.name] = CellMaps(results.folder_of(candidate.name), candidate.maps["limit"])
                for warning in (*results.warnings, *(() if error else candidate.warnings)):
                    warnings[warning].append(cell.name)
                for key in design.scores:
                    reason = _part(candidate, COLUMNS[key]).reasons.get(COLUMNS[key].score.key)
                    if reason and reason != "not asked for" and not error:
                        missing[key][reason] += 1
                head = [cell.name, cell.reference, *cell.levels.values(), candidate.look]
                views.write(csv_lines([*head, view["name"], *map(view.get, keys)] for view in candidate.views))
            rows.append(place | {"status": "failed" if error else "ok", "error": error} | row)
            ended.append(Ended(cell.name, cell.reference, cell.levels, error, met if has_goal(design, cell) else None))
    _one_shape_for_all_textures(design.cells, rows)

    analysis = Analysis(design, rows, missing)
    best = cheapest(design, {cell.name: cell.meets for cell in ended})
    study = Study(draft, design.name, design.factors, ended, list(analysis.findings()), best, list(analysis.notes()))
    tables = _tables(analysis, study)
    files = {
        f"tables/{name}{ending}": write(table) for name, table in tables.items() for ending, write in WRITERS.items()
    }
    files |= {f"statistics/{name}.csv": csv_records(records) for name, records in _records(analysis) if records}
    blank = {} if facts else dict.fromkeys(COLUMNS)  # Where every cell failed, no row has these columns.
    files |= {"scores.csv": csv_records([_flat(row | blank, design) for row in rows]), Study.FILE: study.to_json()}
    for name, text in files.items():
        (draft / name).parent.mkdir(exist_ok=True)
        (draft / name).write_text(text, encoding="utf-8", errors="replace", newline="")
    write_report(draft / "report.html", study, analysis, tables, maps, facts, warnings, progress)


def _tables(analysis: Analysis, study: Study) -> dict[str, Table]:
    tables = {"table_2": layouts.by_object(analysis)}
    if analysis.factors and analysis.chosen:
        tables |= {
            "table_I": layouts.means(analysis),
            "table_II": layouts.kruskal_wallis(analysis),
            "table_III": layouts.wilcoxon(analysis),
            "effects": layouts.effects(analysis),
            "normality": layouts.normality_tests(analysis),
        }
    if any(cell.meets is not None for cell in study.cells):
        tables["cheapest"] = layouts.cheapest_settings(analysis, study.cheapest)
    return tables


def _records(analysis: Analysis) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Every test with all its digits, for the headline scores as well as the chosen ones."""
    named = [({"score": each.sample.key, "pool": each.sample.pool}, each) for each in analysis.tested]
    effects = [
        (name | {"factor": factor}, found) for name, each in named for factor, found in each.effects.items() if found
    ]
    yield "normality", [name | vars(normality(each.sample)) for name, each in named]
    yield "kruskal_wallis", [name | {k: v for k, v in vars(found).items() if k != "pairs"} for name, found in effects]
    yield "pairs", [name | vars(pair) for name, found in effects for pair in found.pairs]
