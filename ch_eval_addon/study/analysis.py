"""A study's rows with their statistics, and what has to be said about them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ..metrics import SCORES
from .columns import COLUMNS
from .design import Design
from .outcome import Level, shown
from .samples import Row, Sample, samples_of
from .statistics import ALPHA, Effect, Pair, effect, objects_needed, smallest_p

_FACTORS = {
    "images": "Number of images",
    "triangles": "Number of triangles",
    "texture_megapixels": "Texture resolution (MP)",
    "mode": "Mode",
    "method": "Method",
}
_ARROWS = {"higher": " \N{UPWARDS ARROW}", "lower": " \N{DOWNWARDS ARROW}", "zero": ""}


def factor_label(factor: str) -> str:
    return _FACTORS.get(factor, factor)


def level_label(factor: str, level: Level) -> str:
    if factor == "triangles" and isinstance(level, int) and level and not level % 1000:
        return f"{level // 1000}k"
    return shown(level).capitalize() if factor == "mode" else shown(level)


def score_label(sample: Sample, *, arrow: bool = False) -> str:
    column = sample.column
    label = column.score.label.replace("RMS", "L\N{SUPERSCRIPT TWO} (RMS)") + ", visible" * column.visible
    return label + (f" [{sample.pool}]" if sample.pool else "") + _ARROWS[column.score.better] * arrow


@dataclass(frozen=True)
class Tested:
    sample: Sample
    effects: dict[str, Effect | None]  # by factor


class Analysis:
    def __init__(self, design: Design, rows: list[Row], missing: dict[str, Counter[str]]) -> None:
        """`missing` counts, for each chosen score that a scored cell lacks, the reasons."""
        self.design, self.rows, self.missing = design, rows, missing
        self.references = list(dict.fromkeys(cell.reference for cell in design.cells))
        self.factors = {factor: levels for factor, levels in design.factors.items() if len(levels) > 1}
        headlines = (score.key for scores in SCORES.values() for score in scores if score.headline)
        others = [key for key in headlines if not key.startswith("reference_")]
        chosen = dict.fromkeys(COLUMNS[key].comparable for key in design.scores)
        self.tested = [
            Tested(sample, {factor: effect(sample, factor, levels) for factor, levels in self.factors.items()})
            for key in dict.fromkeys([*chosen, *(COLUMNS[key].comparable for key in others)])
            for sample in samples_of(key, design.cells, rows)
        ]
        self.chosen = [tested for tested in self.tested if tested.sample.key in chosen]

    def findings(self) -> Iterator[str]:
        """For each factor, how the scores move from its first level to its last."""
        for factor, levels in self.factors.items():
            verdicts: dict[str, list[str]] = {}
            for tested in self.chosen:
                found, better = tested.effects[factor], tested.sample.column.score.better
                for pair in found.pairs if found and better != "zero" else ():
                    if (pair.first, pair.second) == (levels[0], levels[-1]):
                        name = score_label(tested.sample).replace(",", "")
                        verdicts.setdefault(self._verdict(pair, better), []).append(name)
            if parts := [f"{verdict} in {', '.join(names)}" for verdict, names in sorted(verdicts.items())]:
                ends = (level_label(factor, level) for level in (levels[0], levels[-1]))
                yield f"{factor_label(factor)}, from {' to '.join(ends)}: {'; '.join(parts)}."

    def _verdict(self, pair: Pair, better: str) -> str:
        moves = pair.objects_higher, pair.objects_lower
        gains, losses = moves if better == "higher" else moves[::-1]
        if pair.objects not in moves:
            return "mixed" if gains or losses else "unchanged"
        if pair.objects < len(self.references):
            return f"{'better' if gains else 'worse'} wherever both were scored ({pair.objects} of the objects)"
        return ("better" if gains else "worse") + " for every object" * (pair.objects > 1)

    def notes(self) -> Iterator[str]:
        yield from self._too_few()
        for factor in self.factors:
            failed = Counter(row["levels"][factor] for row in self.rows if row["status"] == "failed")
            if len({failed[level] for level in self.factors[factor]}) > 1:
                where = ", ".join(f"{count} at {level_label(factor, level)}" for level, count in failed.items())
                yield (
                    f"{factor_label(factor)}: cells failed ({where}). A level's mean leaves them out, which may "
                    "flatter it; the paired differences compare like with like."
                )
        if pools := sorted({tested.sample.pool for tested in self.chosen} - {""}):
            yield f"Scores that cannot be pooled are kept apart: {'; '.join(pools)}."
        for key, reasons in self.missing.items():
            label, (reason, _) = COLUMNS[key].score.label, reasons.most_common(1)[0]
            yield f"{label} has no value in {reasons.total()} of the cells, which its statistics leave out ({reason})."
        if any(row.get("scale_fitted") for row in self.rows):
            yield "Some sizes were fitted, so those scores prove shape only; scale_fitted in scores.csv says which."
        if any(row.get("generated") for row in self.rows):
            yield "Some models were generated, not measured."

    def _too_few(self) -> Iterator[str]:
        objects = len({row["reference"] for row in self.rows if row["status"] == "ok"})
        for count in sorted({len(levels) for levels in self.factors.values()}):
            if objects and (least := smallest_p(objects, count)) >= ALPHA:
                yield (
                    f"Too few objects: with {objects}, no difference among {count} levels can be significant across "
                    f"objects, since the smallest possible corrected p is {least:.2g}. That takes "
                    f"{objects_needed(count)} objects. Tests over models speak only of the objects in this study, and "
                    "intervals from so few are too narrow."
                )
