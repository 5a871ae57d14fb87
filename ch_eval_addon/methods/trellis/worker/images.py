"""The views, checked before the model is loaded.

Upstream finds the object by its alpha. Given none it downloads a background remover and guesses; given next to no
object it stops with a NumPy error or, worse, goes on with a black picture.
"""

from pathlib import Path
from typing import Any

from .job import Job, SetupError

_SOLID = 204  # Upstream crops to the pixels whose alpha is above this.
_SMALLEST = 8  # pixels along the object's longer side


def read(path: Path) -> Any:
    from PIL import Image

    with Image.open(path) as image:
        return image.convert("RGBA")


def _inspect(path: Path) -> tuple[str, bool]:
    """Why the view cannot be used, if so, and whether the frame cuts the object."""
    alpha = read(path).getchannel("A")
    if alpha.getextrema()[0] == 255:
        return "has no transparent background", True
    box = alpha.point(lambda value: 255 * (value > _SOLID)).getbbox()
    if box is None or max(box[2] - box[0], box[3] - box[1]) < _SMALLEST:
        return "shows next to nothing of the object", False
    return "", box[0] == 0 or box[1] == 0 or box[2] == alpha.width or box[3] == alpha.height


def _some(items: list[str]) -> str:
    return ", ".join(items[:3]) + (f" and {len(items) - 3} more" if len(items) > 3 else "")


def usable(job: Job) -> dict[Path, bool]:
    """The views that upstream can crop, in order, each with whether the frame cuts the object."""
    paths = [job.folder / name for name in job.request["images"]]
    good, faults = {}, []
    for done, path in enumerate(paths):
        job.progress("Checking the views", done / len(paths))
        fault, cut = _inspect(path)
        if fault:
            faults.append(f"{path.stem} {fault}")
        else:
            good[path] = cut
    if not good:
        raise SetupError(f"{job.label} has no view to work from: {_some(faults)}; choose another view or radius")
    if faults:
        job.warnings.append(f"Some views were left out: {_some(faults)}.")
    return good


def warn_if_cut(job: Job, names: list[str]) -> None:
    if names:
        job.warnings.append(f"The frame cuts the object in {_some(names)}; {job.label} takes that for its outline.")
