"""`report.html`: one file that needs no network and no script."""

import base64
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from ..arrays import Array, display_shift
from ..maps import map_file, read_mapped
from ..metrics import SCORES, Score
from ..metrics.weights import NETWORKS
from ..palette import MAPS
from ..results import Candidate, Results
from ..settings import BACKDROPS
from . import charts
from .pictures import Pictures, from_all_sides, painted, side_by_side
from .tables import ARROWS, Wording

# Views are ranked by the first of these that a candidate has, and the first two are charted.
_LEADING = ("lpips_masked", "psnr_masked", "lpips", "psnr", "brisque_masked", "niqe_masked", "brisque", "niqe")


def _leading(candidate: Candidate) -> list[Score]:
    scores = {score.key: score for score in SCORES["image"]}
    return [scores[key] for key in _LEADING if candidate.image[key] is not None][:2]


def picture(rgb: Array) -> str:
    data = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88])[1].data
    return "data:image/jpeg;base64," + base64.b64encode(data).decode()


def chart(draw: Callable[[Any], None], height: float = 2.2) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(charts.svg(draw, height)).decode()


def _maps(candidate: Candidate, pictures: Pictures, limit: float, wording: Wording) -> list[dict[str, Any]]:
    maps, bounds = [], np.array(wording.results.reference.get("bounds"))
    for name in candidate.maps["names"] if candidate.maps else ():
        assert candidate.maps is not None
        spec, quantiles = MAPS[name], candidate.maps["quantiles"].get(name)
        sides = from_all_sides(painted(read_mapped(map_file(pictures.maps, name)), spec, limit), bounds, 400)
        scale: dict[str, Any] = {"spec": spec, "limit": limit, "wording": wording}
        maps.append({
            "spec": spec,
            "sides": {side: picture(image) for side, image in sides.items()},
            "legend": chart(partial(charts.legend, **scale), 0.85),
            "histogram": quantiles and chart(partial(charts.spread, quantiles=quantiles, **scale)),
        })  # fmt: skip
    return maps


def _views(candidate: Candidate, pictures: Pictures, backdrop: float) -> list[dict[str, Any]]:
    if not (leading := _leading(candidate)):
        return []
    score, views = leading[0], enumerate(candidate.views)
    ranked = sorted(((v[score.key], i) for i, v in views if v[score.key] is not None), reverse=score.better == "higher")
    places = {"Best": 0, "Median": len(ranked) // 2, "Worst": -1}
    return [
        {
            "rank": rank,
            "by": score,
            "scores": candidate.views[ranked[place][1]],
            "images": list(map(picture, side_by_side(pictures.views[ranked[place][1]], backdrop, 560))),
        }
        for rank, place in places.items()
    ]


def write_report(path: Path, results: Results, pictures: list[Pictures]) -> None:
    wording, limit = Wording(results), results.limit
    sections = [
        {
            "candidate": candidate,
            "maps": _maps(candidate, own, limit, wording),
            "curve": candidate.curve and chart(partial(charts.f_curve, curve=candidate.curve, wording=wording)),
            "views": _views(candidate, own, BACKDROPS[results.settings["backdrop"]]),
            "by_view": [
                chart(partial(charts.by_view, candidate=candidate, key=score.key, label=wording.label(score)))
                for score in _leading(candidate)
            ],
        }
        for candidate, own in zip(results.candidates, pictures, strict=True)
    ]
    write_page(
        path,
        "page.html",
        results=results,
        wording=wording,
        sections=sections,
        scores=SCORES,
        arrows=ARROWS,
        networks=NETWORKS,
        shift=results.cameras and display_shift(np.array(results.reference["bounds"])).tolist(),
    )


def write_page(path: Path, template: str, **values: Any) -> None:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    path.write_text(environment.get_template(template).render(values), encoding="utf-8", errors="replace")
