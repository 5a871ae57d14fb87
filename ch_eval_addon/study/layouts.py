"""A study's tables: the first paper's Table 2, the second paper's Tables I to III, and those that they lack."""

import itertools
import math
from statistics import fmean, stdev
from typing import Any

from ..report.tables import number
from ..report.typeset import Entry, Head, Table
from ..units import METRES, reading_unit
from .analysis import Analysis, Tested, factor_label, level_label, score_label
from .columns import PAPER_SCORES
from .samples import Row, Sample
from .statistics import ALPHA, normality

_NONE = Entry("-")
_UP, _DOWN = " \N{UPWARDS ARROW}", " \N{DOWNWARDS ARROW}"
_LENGTHS = "Lengths are shares of the reference's diagonal."
_TABLE_2 = {
    ("2D Evaluation", f"PSNR{_UP}"): ("psnr",),
    ("2D Evaluation", f"SSIM{_UP}"): ("ssim",),
    ("2D Evaluation", f"LPIPS{_DOWN}"): ("lpips",),
    ("3D Evaluation", f"CD{_DOWN}"): ("chamfer",),
    ("3D Evaluation", f"F-score{_UP}"): ("f_score",),
    ("3D Evaluation", f"Accuracy{_DOWN}"): ("signed_mean", "signed_std"),
}


def by_object(analysis: Analysis) -> Table:
    """Nothing is averaged: one factor runs across, and every other has rows of its own."""
    factors = analysis.factors
    across = "mode" if "mode" in factors else next(iter(factors), "")
    levels, others = factors.get(across, [""]), [factor for factor in factors if factor != across]
    heads = [
        Head((*lines, level_label(across, level)), f"{lines[1][:-2]} {level_label(across, level)}".strip(), parts)
        for lines, keys in _TABLE_2.items()
        for parts in [("mean", "sd") if len(keys) > 1 else ("",)]
        for level in levels
    ]
    clay = any(row.get("look") == "clay" for row in analysis.rows)
    columns = f" Columns: {factor_label(across).lower()}." if across not in ("", "mode") else ""
    table = Table(
        "Visual quality (PSNR in dB, SSIM and LPIPS, on the whole frame) and structural fidelity of each scene. CD is "
        f"the sum of the two mean distances, and Accuracy the mean (SD) of the vertices' signed distances.{columns}",
        ["Scene", *map(factor_label, others)],
        [*heads, Head(("Unit",)), *[Head(("Look",))] * clay],
    )
    groups: dict[tuple[Any, ...], dict[Any, Row]] = {}
    for row in analysis.rows:
        groups.setdefault((row["reference"], *map(row["levels"].get, others)), {})[row["levels"].get(across, "")] = row
    for (reference, *rest), rows in groups.items():
        known: Row = next((row for row in rows.values() if row.get("units")), {"units": "", "diagonal": 0})
        metres = METRES.get(known["units"])
        unit = reading_unit(0.01 * known["diagonal"], metres)[1] if metres else known["units"]
        entries = [_measured(rows.get(level), keys, unit) for keys in _TABLE_2.values() for level in levels]
        looks = " / ".join(rows.get(level, {}).get("look") or "-" for level in levels)
        table.rows.append(
            ([reference, *map(level_label, others, rest)], [*entries, Entry(unit), *[Entry(looks)] * clay])
        )
    return table


def _measured(row: Row | None, keys: tuple[str, ...], unit: str) -> Entry:
    if row is None or row["status"] == "failed":
        return Entry("failed") if row else _NONE
    values = tuple(row[key] for key in keys)
    if None in values:
        return Entry("identical") if keys == ("psnr",) and row["identical_views"] else _NONE
    if keys[0] not in ("chamfer", "signed_mean"):
        return Entry(f"{values[0]:.{2 if keys == ('psnr',) else 3}f}", values)
    factor = METRES[row["units"]] / METRES[unit] if {unit, row["units"]} <= METRES.keys() else 1
    values = tuple(value * factor for value in values)
    return Entry(number(values[0]) + "".join(f" ({number(value)})" for value in values[1:]), values)


def _decimals(sample: Sample) -> int:
    """Three, as in the paper, or as many as give a small length three digits."""
    typical = fmean(map(abs, sample.values()))
    return max(3, 2 - math.floor(math.log10(typical))) if sample.column.has_size and typical > 1e-12 else 3


def _heads(tested: list[Tested], **details: Any) -> list[Head]:
    return [
        Head(
            ("Metric", score_label(each.sample, arrow=bool(details))),
            each.sample.key + (f" [{each.sample.pool}]" if each.sample.pool else ""),
            **details,
        )
        for each in tested
    ]


def means(analysis: Analysis) -> Table:
    table = Table(
        "Mean \N{PLUS-MINUS SIGN} SD over the models at each level. The best is bold and underlined, the second bold, "
        "the third underlined and the worst plain. An arrow points the better way, and a dash marks a score that the "
        f"factor cannot change. {_LENGTHS}",
        ["Parameter", "Level"],
        _heads(analysis.chosen, parts=("mean", "sd", "n")),
    )
    for factor, levels in analysis.factors.items():
        columns = [_ranked(tested.sample, factor, levels) for tested in analysis.chosen]
        for index, level in enumerate(levels):
            table.rows.append(([factor_label(factor), level_label(factor, level)], [each[index] for each in columns]))
    return table


def _ranked(sample: Sample, factor: str, levels: list[Any]) -> list[Entry]:
    if not sample.depends_on(factor):
        return [_NONE] * len(levels)
    groups, digits = [sample.at(factor, level) for level in levels], _decimals(sample)
    better = sample.column.score.better

    def worse(mean: float) -> float:
        return {"higher": -mean, "lower": mean, "zero": abs(mean)}[better]

    order = sorted({worse(fmean(group)) for group in groups if group})[:-1]

    def entry(group: list[float]) -> Entry:
        mean, sd = fmean(group), stdev(group) if len(group) > 1 else None
        text = " \N{PLUS-MINUS SIGN} ".join(f"{value:.{digits}f}" for value in (mean, sd) if value is not None)
        return Entry(text, (mean, sd, len(group)), order.index(worse(mean)) + 1 if worse(mean) in order else 0)

    return [entry(group) if group else _NONE for group in groups]


def _p(value: float | None) -> Entry:
    if value is None:
        return _NONE
    return Entry(("< 0.0001" if value < 1e-4 else f"{value:.4f}") + "*" * (value < ALPHA), (value,))


def _in_test_order(analysis: Analysis) -> list[Tested]:
    """The paper's tables of tests have BRISQUE before NIQE."""
    chosen, keys = list(analysis.chosen), [tested.sample.key for tested in analysis.chosen]
    if keys[:5] == PAPER_SCORES[:5]:
        chosen[3:5] = chosen[4], chosen[3]
    return chosen


def kruskal_wallis(analysis: Analysis) -> Table:
    chosen = _in_test_order(analysis)
    return Table(
        f"P-values of the Kruskal-Wallis test over models. An asterisk marks p < {ALPHA}, and a dash a test that "
        "does not apply. Models of one object are not independent, so these speak only of the study's objects.",
        ["Parameter"],
        _heads(chosen),
        [
            ([factor_label(factor)], [_p(found.p if (found := each.effects[factor]) else None) for each in chosen])
            for factor in analysis.factors
        ],
    )


def _by_pair(analysis: Analysis, caption: str, heads: dict[str, Any], entry: Any) -> Table:
    chosen = _in_test_order(analysis)
    table = Table(caption, ["Parameter", "Comparison"], _heads(chosen, **heads))
    for factor, levels in analysis.factors.items():
        for ends in itertools.combinations(levels, 2):
            entries = []
            for tested in chosen:
                pairs = found.pairs if (found := tested.effects[factor]) else []
                pair = next((pair for pair in pairs if (pair.first, pair.second) == ends), None)
                entries.append(entry(tested.sample, pair) if pair else _NONE)
            table.rows.append(([factor_label(factor), " vs ".join(level_label(factor, end) for end in ends)], entries))
    return table


def wilcoxon(analysis: Analysis) -> Table:
    return _by_pair(
        analysis,
        f"P-values of the paired Wilcoxon tests over models, with Bonferroni's correction. An asterisk marks "
        f"p < {ALPHA}, N/A a score in which Kruskal-Wallis found no difference, and a dash a test that does not apply.",
        {},
        lambda _, pair: Entry("N/A") if pair.p is None else _p(pair.p_bonferroni),
    )


def effects(analysis: Analysis) -> Table:
    def entry(sample: Sample, pair: Any) -> Entry:
        span = "" if pair.low is None else f" [{number(pair.low)}, {number(pair.high)}]"
        text = (
            f"{'+' * (pair.difference > 0)}{number(pair.difference)}{'*' * (pair.p_objects_bonferroni < ALPHA)}{span}"
        )
        return Entry(text, (pair.difference, pair.low, pair.high, pair.p_objects_bonferroni))

    return _by_pair(
        analysis,
        "The second level less the first, all else being equal: the mean over objects, with its 95% interval from "
        f"resampling the objects. An asterisk marks a corrected p < {ALPHA} in Wilcoxon's test over objects. "
        + _LENGTHS,
        {"parts": ("difference", "low", "high", "p")},
        entry,
    )


def normality_tests(analysis: Analysis) -> Table:
    found = [normality(tested.sample) for tested in analysis.chosen]
    tests = {"D'Agostino-Pearson": "dagostino_pearson", "Kolmogorov-Smirnov": "kolmogorov_smirnov"}
    return Table(
        "P-values of the tests of normality over models. An asterisk marks a score that is not normally distributed, "
        "and a dash one with too few different values.",
        ["Test"],
        _heads(analysis.chosen),
        [
            ([label], [_p(getattr(each, name)) for each in found])
            for label, name in (tests | {"Shapiro-Wilk": "shapiro_wilk"}).items()
        ],
    )


def cheapest_settings(analysis: Analysis, found: list[dict[str, Any]]) -> Table:
    factors = [factor for factor in analysis.design.factors if factor != "seed"]
    table = Table(
        "The cheapest settings that meet the goal. Where an object has several rows, each saves on one factor what it "
        "spends on another.",
        ["Object"],
        [Head((factor_label(factor),)) for factor in factors] or [Head(("Result",))],
    )
    for reference in [None] * (len(analysis.references) > 1) + analysis.references:
        choices = [each["levels"] for each in found if each["reference"] == reference]
        rows = [[Entry(level_label(*item)) for item in levels.items()] or [Entry("met")] for levels in choices]
        table.rows.extend(([reference or "All objects"], row) for row in rows or [[Entry("none")] * len(table.heads)])
    return table
