"""Scores in words and tables, the same in the terminal, the panel and the report. Blender can import this."""

import textwrap
from dataclasses import dataclass
from typing import Any

from ..metrics import SCORES, Score
from ..results import Candidate, Results, Scores
from ..units import reading_unit
from .typeset import csv_records

ARROWS = {"higher": "higher is better", "lower": "lower is better", "zero": "nearer 0 is better"}


def number(value: float) -> str:
    """Three significant digits, with no exponent in the range of everyday lengths."""
    return f"{value:.0f}" if 999.5 <= abs(value) < 1e7 else f"{value + 0.0:.3g}"


@dataclass(frozen=True)
class Row:
    label: str
    cells: list[str]  # one for each candidate
    hint: str = ""


class Wording:
    """Puts the numbers of one evaluation in the unit in which they read best."""

    def __init__(self, results: Results) -> None:
        self.results = results
        reference = results.reference  # A folder of images has neither size nor unit.
        self.factor, self.unit = reading_unit(0.01 * reference.get("diagonal", 0), reference.get("metres_per_unit"))

    def length(self, value: float) -> str:
        return f"{number(value * self.factor)} {self.unit}"

    def label(self, score: Score) -> str:
        short = "units" if self.unit == "model units" else self.unit
        unit = {"length": short, "area": f"{short}\N{SUPERSCRIPT TWO}", "dB": "dB"}.get(score.unit)
        return f"{score.label} ({unit})" if unit else score.label

    def cell(self, score: Score, scores: dict[str, Any]) -> str:
        value = scores.get(score.key)
        if value is None:
            return "identical" if scores["reasons"].get(score.key) == "identical" else "-"
        if score.unit in ("length", "area"):
            return number(value * self.factor ** (1 if score.unit == "length" else 2))
        return f"{value:.2f}" if score.unit in ("dB", "points") else f"{value:.4f}"

    def rows(self, part: str, *, everything: bool = False) -> list[Row]:
        """`part` is "geometry", "geometry_visible" or "image". Scores that no candidate has are left out."""
        columns: list[Scores] = [getattr(candidate, part) for candidate in self.results.candidates]
        # Against a point cloud, these take the place of the two-way scores.
        one_way = ("rms_to_candidate", "hausdorff_to_candidate") if self.results.reference.get("spacing") else ()
        rows = [
            Row(
                self.label(s),
                [self.cell(s, scores) for scores in columns],
                f"{s.definition} {ARROWS[s.better].capitalize()}.",
            )
            for s in SCORES[part.partition("_")[0]]
            if s.headline or everything or self.results.kind != "models" or s.key in one_way
        ]
        return [row for row in rows if set(row.cells) != {"-"}]

    def table(self) -> list[Row]:
        """The short table."""
        candidates = self.results.candidates
        if self.results.kind != "models":
            return self.rows("image")
        extras = {
            "Alignment": [candidate.alignment.status.replace("_", " ") for candidate in candidates],
            "Verdict": [candidate.verdict or "-" for candidate in candidates],
        }
        shares = {
            "F-score, visible surface": [_share(c.geometry_visible.f_score, "{:.4f}") for c in candidates],
            "Hidden surface": [_share(c.geometry_visible.get("hidden_share")) for c in candidates],
            "Seen by no input view": [_share(c.evidence.unseen_share) for c in candidates],
            "Look": [candidate.look or "-" for candidate in candidates],
        }
        rows = [*(Row(*item) for item in extras.items()), *self.rows("geometry"), *(Row(*i) for i in shares.items())]
        return [row for row in rows if set(row.cells) != {"-"}] + self.rows("image")

    def verdict(self, candidate: Candidate) -> str:
        geometry, settings = candidate.geometry, self.results.settings
        if self.results.kind == "images":
            return f"{len(candidate.views)} of its images were scored against those of the same names."
        if self.results.kind == "inspection":
            return "With no reference, these scores say how sharp and natural it looks, not how true it is."
        if candidate.alignment.status == "failed":
            return "Not scored: it could not be aligned with the reference."
        if geometry.recall is None:
            return "Only its pictures were scored."
        tolerance = self.length(self.results.tolerance)
        if geometry.precision is None:
            return f"{geometry.recall:.1%} of the reference's points lie within {tolerance} of it."
        finding = (
            f"{geometry.precision:.1%} of its surface lies within {tolerance} of the "
            f"reference, and it comes that near to {geometry.recall:.1%} of the reference."
        )
        if not candidate.verdict:
            return finding
        scope = " on shape only" if candidate.alignment.scale_fitted and candidate.verdict == "pass" else ""
        return f"{candidate.verdict.capitalize()}{scope}: {finding} Both must reach {settings['required_share']:g}%."

    def placement(self, candidate: Candidate) -> str:
        alignment = candidate.alignment
        if fitted := alignment.fitted:
            text = (
                f"Scored as placed. Against its best fit it is {abs(fitted['size_error']):.2%} too "
                f"{'large' if fitted['size_error'] >= 0 else 'small'}, off by {self.length(fitted['offset_length'])} "
                f"and turned by {fitted['rotation_degrees']:.2f} degrees."
            )
            if after := fitted.get("geometry"):
                text += f" Fitted, its F-score would be {after['f_score']:.4f} and its RMS {self.length(after['rms'])}."
            return text
        if cameras := alignment.cameras:
            return (
                f"Placed by {cameras['matched']} cameras, of which {len(cameras['outliers'])} were rejected; the "
                f"others miss by {self.length(cameras['residual'])}. Scale {alignment.scale:.6g}."
            )
        return {
            "none": "Not aligned.",
            "camera_frame": "Made in the cameras' own coordinates, so it needed no fit.",
            "matrix": f"Placed by the given matrix, at scale {alignment.scale:.6g}.",
            "rigid": "Turned and moved onto the reference, at its own size.",
        }.get(alignment.method, f"Turned, moved and scaled by {alignment.scale:.6g} onto the reference.")

    def remarks(self, candidate: Candidate) -> list[str]:
        """Everything that a reader of this candidate's scores has to know."""
        remarks = [self.verdict(candidate)]
        if candidate.generated:
            remarks.append("This mesh was generated, not measured.")
        if candidate.alignment.status != "failed" and self.results.kind == "models":
            remarks.append(self.placement(candidate))
        if 0 < candidate.image.get("identical_views", 0) < len(candidate.views):
            remarks.append(f"PSNR leaves out the {candidate.image.identical_views} views that are identical.")
        return remarks + _gaps(candidate) + candidate.warnings


def _gaps(candidate: Candidate) -> list[str]:
    """The candidate's NIQE and BRISQUE, where some or all views have none."""
    gaps, total = [], len(candidate.views)
    for score in (s for s in SCORES["image"] if s.unit == "points" and not s.key.startswith("reference_")):
        reasons = [view["reasons"][score.key] for view in candidate.views if view[score.key] is None]
        if reasons and score.headline:
            where = "" if len(reasons) == total else f" in {len(reasons)} of {total} views, which its mean leaves out"
            gaps.append(f"{score.label} is missing{where} ({reasons[0]}).")
    return gaps


def _share(value: float | None, pattern: str = "{:.1%}") -> str:
    return "-" if value is None else pattern.format(value)


def terminal_summary(results: Results) -> str:
    wording = Wording(results)
    rows = [Row("", [candidate.name for candidate in results.candidates]), *wording.table()]
    widths = [max(len(row.cells[column]) for row in rows) + 2 for column in range(len(results.candidates))]
    first = max(len(row.label) for row in rows)
    size = "" if results.kind == "images" else f", {wording.length(results.reference['diagonal'])} across"
    lines = [f"{'Model' if results.kind == 'inspection' else 'Reference'}: {results.reference['path']}{size}", ""]
    lines += [row.label.ljust(first) + "".join(map(str.rjust, row.cells, widths)) for row in rows]
    notes = [f"{candidate.name}: {' '.join(wording.remarks(candidate))}" for candidate in results.candidates]
    for note in (*notes, *results.warnings):
        lines += ["", textwrap.fill(note, 110, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)]
    return "\n".join([*lines, "", f"Report: {results.folder / 'report.html'}"])


def score_row(results: Results, candidate: Candidate) -> dict[str, Any]:
    return {
        "name": candidate.name,
        "alignment": candidate.alignment.status,
        "scale": candidate.alignment.scale,
        "scale_fitted": candidate.alignment.scale_fitted,
        "generated": candidate.generated,
        "units": results.reference.get("units"),
        "tolerance": results.tolerance or None,
        "verdict": candidate.verdict,
        "look": candidate.look,
        **{score.key: candidate.geometry[score.key] for score in SCORES["geometry"]},
        **{f"{score.key}_visible": candidate.geometry_visible[score.key] for score in SCORES["geometry"]},
        "hidden_share": candidate.geometry_visible.get("hidden_share"),
        "left_out_share": candidate.crop and candidate.crop["left_out_share"],
        "unseen_share": candidate.evidence.unseen_share,
        **{score.key: candidate.image[score.key] for score in SCORES["image"]},
        "identical_views": candidate.image.get("identical_views"),
    }


def scores_csv(results: Results) -> str:
    return csv_records([score_row(results, candidate) for candidate in results.candidates])
