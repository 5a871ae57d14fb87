"""Legends, histograms and curves. Each function draws on the axes that it is given."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..palette import Map, histogram
from ..results import Candidate
from .tables import Wording, number

Axes = Any
_INK = "#222222"
_BINS = 40


def svg(draw: Callable[[Axes], None], height: float = 2.2) -> bytes:
    """A chart narrow enough that its text is still legible on a phone."""
    figure = Figure(figsize=(4.2, height))
    figure.subplots_adjust(left=0.15, right=0.95, bottom=0.5 / height, top=1 - 0.12 / height)
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    draw(axes)
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def _distance_axis(axes: Axes, spec: Map, limit: float, wording: Wording) -> None:
    ticks = np.linspace(*spec.span(limit), 5) * wording.factor
    axes.set_xlim(ticks[0], ticks[-1])
    axes.set_xticks(ticks, [number(tick) for tick in ticks])
    axes.set_xlabel(f"{spec.ends[0]}  \N{LEFT RIGHT ARROW}  {spec.ends[1]}  ({wording.unit})")


def legend(axes: Axes, spec: Map, limit: float, wording: Wording, tolerance: float = 0.0) -> None:
    low, high = spec.span(limit)
    strip = spec.colours(np.linspace(low, high, 512 if spec.is_length else 2), limit, tolerance)[None]
    factor = wording.factor if spec.is_length else 1
    axes.imshow(strip, aspect="auto", extent=(low * factor, high * factor, 0, 1), interpolation="nearest")
    axes.set_yticks([])
    axes.spines[:].set_visible(True)
    if spec.is_length:
        _distance_axis(axes, spec, limit, wording)
    else:
        axes.set_xticks([0.25, 0.75], spec.ends)


def spread(axes: Axes, spec: Map, quantiles: list[float], limit: float, wording: Wording) -> None:
    edges = np.linspace(*spec.span(limit), _BINS + 1)
    middles = (edges[1:] + edges[:-1]) / 2
    shares, width = 100 * histogram(quantiles, spec.span(limit), _BINS), (edges[1] - edges[0]) * wording.factor
    colours = spec.colours(middles, limit) / 255
    axes.bar(middles * wording.factor, shares, width, color=colours, edgecolor="#777777", linewidth=0.3)
    for side in (-1, 1) if spec.signed else (1,):
        axes.axvline(side * wording.results.tolerance * wording.factor, color=_INK, linestyle="--", linewidth=0.8)
    _distance_axis(axes, spec, limit, wording)
    axes.set_ylabel("% of area")


def f_curve(axes: Axes, curve: dict[str, list[float]], wording: Wording) -> None:
    # Logarithms with plain labels, since a log axis typesets its ticks as formulas, which is slow.
    powers = np.log10(np.array(curve["tolerance"]) * wording.factor)
    for key, label, colour, style in (
        ("precision", "Precision", "#b01c24", "--"),
        ("recall", "Recall", "#501e82", ":"),
        ("f_score", "F-score", _INK, "-"),
    ):
        axes.plot(powers, curve[key], style, color=colour, label=label)
    axes.axvline(np.log10(wording.results.tolerance * wording.factor), color=_INK, linestyle="--", linewidth=0.8)
    ticks = np.arange(np.ceil(powers[0]), powers[-1] + 1e-9)
    axes.set_xticks(ticks, [number(10**tick) for tick in ticks])
    axes.set(xlim=powers[[0, -1]], ylim=(0, 1.02), xlabel=f"Tolerance ({wording.unit})")
    axes.legend(frameon=False, fontsize="small")


def by_view(axes: Axes, candidate: Candidate, key: str, label: str) -> None:
    values = [np.nan if view[key] is None else view[key] for view in candidate.views]
    axes.stairs(values, np.arange(len(values) + 1) - 0.5, fill=True, color="#74acd6")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="Test view", ylabel=label, xlim=(-0.5, len(values) - 0.5))
