"""The tests of the second paper, by SciPy, with effect sizes and with the same questions put object by object."""

import itertools
import warnings
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy import stats

from .outcome import Level
from .samples import Sample

ALPHA = 0.05
_RESAMPLES = 9999


@dataclass(frozen=True)
class Normality:
    """P-values; None where there are too few values for a test, or where all are equal."""

    n: int
    dagostino_pearson: float | None
    kolmogorov_smirnov: float | None  # against the normal with the sample's own mean and SD
    shapiro_wilk: float | None


@dataclass(frozen=True)
class Pair:
    first: Level
    second: Level
    n: int  # pairs of models
    objects: int
    difference: float  # second less first: the mean of the objects' means
    low: float | None  # its 95% interval, from resampling the objects
    high: float | None
    rank_biserial: float  # from -1, where the second is always lower, to 1
    objects_higher: int
    objects_lower: int
    p: float | None  # Wilcoxon over pairs of models; None unless Kruskal-Wallis was significant
    p_bonferroni: float | None
    p_objects: float  # Wilcoxon over the objects' mean differences
    p_objects_bonferroni: float


@dataclass(frozen=True)
class Effect:
    """Of one factor on one score."""

    n: int
    h: float
    p: float
    epsilon_squared: float  # the share of the ranks' variance that the factor explains
    pairs: list[Pair]


def normality(sample: Sample) -> Normality:
    values = np.array(sample.values())
    if len(values) < 3 or not np.ptp(values):
        return Normality(len(values), None, None, None)
    standard = (values - values.mean()) / values.std(ddof=1)  # Tiny lengths would trip the tests' checks of range.
    with warnings.catch_warnings(action="ignore"):  # About sample sizes, and `n` is given beside the results.
        return Normality(
            len(values),
            float(stats.normaltest(standard).pvalue) if len(values) >= 8 else None,
            float(stats.kstest(standard, "norm").pvalue),
            float(stats.shapiro(standard).pvalue),
        )


def effect(sample: Sample, factor: str, levels: list[Level]) -> Effect | None:
    """None where the factor cannot act on this score, or where the sample has fewer than two of its levels."""
    groups = {level: values for level in levels if (values := sample.at(factor, level))}
    if len(groups) < 2 or not sample.depends_on(factor):
        return None
    pooled = list(itertools.chain(*groups.values()))
    h, p = map(float, stats.kruskal(*groups.values())) if np.ptp(pooled) else (0.0, 1.0)
    compared = list(itertools.combinations(groups, 2))
    pairs = [
        _pair(first, second, differences, len(compared), tested=p < ALPHA)
        for first, second in compared
        if (differences := sample.differences(factor, first, second))
    ]
    return Effect(len(pooled), h, p, h / (len(pooled) - 1), pairs)


def _wilcoxon(differences: list[float]) -> float:
    return float(stats.wilcoxon(differences).pvalue) if len(differences) > 1 and any(differences) else 1.0


def _pair(first: Level, second: Level, by_object: dict[str, list[float]], family: int, *, tested: bool) -> Pair:
    gaps, means = list(itertools.chain(*by_object.values())), list(map(fmean, by_object.values()))
    moved = np.array([gap for gap in gaps if gap])
    ranks = stats.rankdata(np.abs(moved))
    p, p_objects = _wilcoxon(gaps) if tested else None, _wilcoxon(means)
    return Pair(
        first, second, len(gaps), len(means), fmean(means), *interval(means),
        float(ranks @ np.sign(moved) / ranks.sum()) if len(moved) else 0.0,
        sum(mean > 0 for mean in means), sum(mean < 0 for mean in means),
        p, None if p is None else min(p * family, 1.0), p_objects, min(p_objects * family, 1.0),
    )  # fmt: skip


def interval(by_object: list[float]) -> tuple[float | None, float | None]:
    """The percentile bootstrap of their mean."""
    if len(by_object) < 2:
        return None, None
    found = stats.bootstrap((by_object,), np.mean, n_resamples=_RESAMPLES, method="percentile", rng=0)
    return float(found.confidence_interval.low), float(found.confidence_interval.high)


def smallest_p(objects: int, levels: int) -> float:
    """What the corrected two-sided Wilcoxon test gives when every object moves the same way."""
    return min(2.0 ** (1 - objects) * levels * (levels - 1) / 2, 1.0)


def objects_needed(levels: int) -> int:
    return next(objects for objects in itertools.count(2) if smallest_p(objects, levels) < ALPHA)
