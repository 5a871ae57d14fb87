"""Pieces that several panels draw."""

import textwrap
from typing import Any

from ..ch_eval_addon.blender import session


def paragraph(layout: Any, context: Any, text: str, icon: str = "NONE") -> None:
    """Labels do not wrap, so the text is cut to the region's width."""
    scale = context.preferences.system.ui_scale or 1.0
    width = context.region.width / scale if context.region else 300
    column = layout.column(align=True)
    column.scale_y = 0.8
    for index, line in enumerate(textwrap.wrap(text, max(int((width - (60 if icon == "NONE" else 82)) / 5.9), 12))):
        column.label(text=line, icon="BLANK1" if index and icon != "NONE" else icon, translate=False)


def status(layout: Any, context: Any) -> None:
    """The running job's progress, or how the last one ended."""
    current = session.current
    if job := current.job:
        box = layout.box()
        paragraph(box, context, job.step)
        row = box.row(align=True)
        row.progress(factor=job.share, text=current.progress_text() or (f"{job.share:.0%}" if job.share else "Working"))
        row.operator("ch_eval.cancel", text="", icon="CANCEL")
    elif current.message:
        paragraph(layout.box(), context, current.message, "ERROR" if current.failed else "INFO")


def settings(layout: Any, state: Any, *names: str) -> None:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    for name in names:
        column.prop(state, name)


def folded(layout: Any, key: str, title: str) -> Any:
    """A section that starts closed; None while it is."""
    header, body = layout.panel(f"ch_eval_{key}", default_closed=True)
    header.label(text=title)
    return body
