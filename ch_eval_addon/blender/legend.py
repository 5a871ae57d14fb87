"""The legend with its histogram: laid out once, then drawn over the viewport and built as objects for renders."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..arrays import Array, srgb_to_linear
from ..palette import Map, histogram
from ..report.tables import number
from .mesh_in import new_mesh, set_colours

WIDTH, HEIGHT, TEXT = 300.0, 132.0, 12.0
_BINS, _EDGE = 48, 22.0
_PLATE = (40, 40, 40)


@dataclass(frozen=True)
class Legend:
    corners: Array  # (n, 4, 2) rectangles, the plate first
    colours: Array  # (n, 3) sRGB from 0 to 1
    texts: list[tuple[float, float, str]]  # each centred on x, standing on y


def lay_out(title: str, spec: Map, limit: float, bands: float, facts: dict[str, Any], quantiles: list[float]) -> Legend:
    low, high = spec.span(limit)
    edges = np.linspace(0, 1, (_BINS if spec.is_length else 2) + 1)
    values = low + (high - low) * ((edges[1:] + edges[:-1]) / 2 if spec.is_length else np.array([0, 1]))
    shares = histogram(quantiles, (low, high), len(values))
    xs, colours = _EDGE + (WIDTH - 2 * _EDGE) * edges, spec.colours(values, limit, bands).tolist()
    boxes, fills = [(0.0, 0.0, WIDTH, HEIGHT)], [_PLATE]
    for left, right, share, colour in zip(xs, xs[1:], shares / shares.max(), colours, strict=False):
        boxes += [(left, 42, right, 54), (left + 0.5, 58, right - 0.5, 58 + 48 * share)]
        fills += [colour, colour]
    texts = [(WIDTH / 2, HEIGHT - 18, f"{title[:30]}: {spec.label.lower()}")]
    if spec.is_length:
        for along in np.linspace(0, 1, 5):
            texts.append((xs[0] + along * (xs[-1] - xs[0]), 26, number((low + along * (high - low)) * facts["factor"])))
        texts += [(_EDGE + 18, 8, spec.ends[0]), (WIDTH / 2, 8, facts["unit"]), (WIDTH - _EDGE - 18, 8, spec.ends[1])]
        for mark in (-facts["tolerance"], facts["tolerance"]):
            if low < mark < high:
                x = xs[0] + (mark - low) / (high - low) * (xs[-1] - xs[0])
                boxes.append((x - 0.5, 55, x + 0.5, 106))
                fills.append((255, 214, 80))
    else:
        texts += [
            (WIDTH * at, 20, f"{end} {share:.0%}")
            for at, end, share in zip((0.28, 0.72), spec.ends, shares, strict=True)
        ]
    return Legend(np.array(boxes)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]], np.array(fills) / 255, texts)


def draw_overlay(legend: Legend, left: float, bottom: float, scale: float) -> None:
    import blf
    import gpu
    from gpu_extras.batch import batch_for_shader

    points = (legend.corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 2) * scale + [left, bottom]).astype(np.float32)
    colours = np.repeat(np.column_stack([legend.colours, np.ones(len(legend.colours))]), 6, axis=0).astype(np.float32)
    shader: Any = gpu.shader.from_builtin("FLAT_COLOR")
    batch_for_shader(shader, "TRIS", {"pos": points, "color": colours}).draw(shader)  # type: ignore[dict-item]
    blf.size(0, TEXT * scale)
    blf.color(0, 1, 1, 1, 1)
    for x, y, text in legend.texts:
        blf.position(0, left + x * scale - blf.dimensions(0, text)[0] / 2, bottom + y * scale, 0)
        blf.draw(0, text)


def build_objects(legend: Legend, coloured: Any, white: Any) -> list[Any]:
    """The plate, centred on its own origin and facing +Z, and the texts as its children."""
    flat = legend.corners - [WIDTH / 2, HEIGHT / 2]
    lift = np.broadcast_to(np.minimum(np.arange(len(flat)), 1.0)[:, None, None], (len(flat), 4, 1))
    mesh = new_mesh(
        "Legend", np.concatenate([flat, lift], axis=2).reshape(-1, 3), np.arange(4 * len(flat)).reshape(-1, 4)
    )
    set_colours(mesh, np.repeat(srgb_to_linear(legend.colours), 4, axis=0))
    mesh.materials.append(coloured)
    objects: list[Any] = [bpy.data.objects.new("Legend", mesh)]
    for x, y, text in legend.texts:
        curve: Any = bpy.data.curves.new("Legend text", "FONT")
        curve.body, curve.size, curve.align_x = text, 1.3 * TEXT, "CENTER"
        curve.materials.append(white)
        objects.append(bpy.data.objects.new("Legend text", curve))
        objects[-1].parent, objects[-1].location = objects[0], (x - WIDTH / 2, y - HEIGHT / 2, 1.5)
    return objects
