"""What a reader of the scores has to be told about the reference, the files and the alignment."""

from ..report.tables import number
from ..results import Alignment
from ..units import reading_unit, unit_name
from .context import Context
from .models import Model


def warn_of_reference(context: Context) -> None:
    points = context.part.points
    if context.crop:
        share, what = context.crop.left_out["left_out_share"], "points" if points else "area"
        context.warn(f"The crop leaves out {share:.1%} of the reference's {what}.")
    if points:
        factor, unit = reading_unit(points.spacing, points.cloud.metres_per_unit)
        context.warn(
            f"The reference is a cloud of {len(points.cloud.vertices):,} points, with a spacing of "
            f"{number(points.spacing * factor)} {unit}. It has no views and no surface, so it gives only some scores."
        )
    elif context.settings.metrics != "image":
        _warn_of_signs(context)


def _warn_of_signs(context: Context) -> None:
    facing = context.whole.facing
    if facing.doubt:
        context.warn(f"The sign of a distance cannot be trusted with this reference: {facing.doubt}.")
    elif facing.outward < 0:
        context.warn("The reference is inside out; signs were reversed so that positive is still outside.")
    elif facing.open:
        context.warn("The reference is an open surface, so positive means the side that its normals point to.")


def too_coarse(context: Context, model: Model, alignment: Alignment) -> list[str]:
    """A warning for each of the two files whose own rounding would use up much of the tolerance."""
    reference = context.reference
    steps = {
        reference.source.label: reference.surface.rounding,
        model.source.label: model.surface.rounding * alignment.scale,
    }
    return [
        f"{label} has rounded its coordinates, and cannot resolve less than {step:.3g} "
        f"{unit_name(reference.surface.metres_per_unit)}, which is too coarse for the tolerance, so there is no "
        "verdict. Export it again from its source, nearer to the origin or with more precision."
        for label, step in steps.items()
        if step > context.tolerance / 2
    ]


def about_alignment(alignment: Alignment, *, cropped: bool) -> list[str]:
    warnings = [alignment.message] if alignment.message else []
    if alignment.status == "failed":
        return warnings
    if alignment.scale_fitted:
        warnings.append("The size was fitted, so the scores prove shape only; absolute size is untested.")
    if (overlap := alignment.overlap) and not cropped:
        if overlap["candidate"] < 0.75 * overlap["reference"]:
            warnings.append("The reference covers only part of the candidate, so the rest counts as invented.")
        elif overlap["reference"] < 0.75 * overlap["candidate"]:
            warnings.append("The candidate covers only part of the reference, so the rest counts as missing.")
    return warnings
