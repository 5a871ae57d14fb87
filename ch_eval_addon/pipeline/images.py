"""Scoring two folders of ready images."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..metrics.image import score_view
from ..metrics.weights import backbone_file
from ..parallel import thread_map
from ..progress import Progress, counted
from ..report.pictures import Pictures
from ..request import safe_name
from ..settings import BACKDROPS, Settings
from ..store import Store, file_hash, key_of
from ..views.ready import pair_up, read_picture
from .scoring import Scored, pictures_only
from .summary import SUMMARY, summarise

_SAME_BACKDROP = 0.1  # A NeRF's empty space is seldom quite clean.


def _backdrop_of(pair: tuple[Path, Path]) -> Array | None:
    """The colour that one image shows where the other is transparent, if only one of them is."""
    images = [read_picture(path) for path in pair]
    if images[0].shape[:2] != images[1].shape[:2]:
        sizes = ["{1}x{0}".format(*image.shape) for image in images]
        raise InputError(f"{pair[1]} is {sizes[1]} pixels, but {pair[0]} is {sizes[0]}; render both at one size")
    flat, cut_out = sorted(images, key=lambda image: image.shape[2])
    if flat.shape == cut_out.shape or cut_out[..., 3].min() > 0:
        return None
    return np.median(flat[cut_out[..., 3] == 0], axis=0) / 255


def _shared_backdrop(colours: list[Array], folders: tuple[Path, Path]) -> str:
    """On any other backdrop, the scores would measure the difference between the two backdrops."""
    colour = np.median(colours, axis=0)
    for name, level in BACKDROPS.items():
        if np.abs(colour - level).max() < _SAME_BACKDROP:
            return name
    raise InputError(
        f"Of {folders[0]} and {folders[1]}, one is transparent where the other is neither {', '.join(BACKDROPS)}. "
        "Render both alike, or name a backdrop to lay the transparent images on"
    )


def _describe(folder: Path, files: tuple[Path, ...]) -> dict[str, Any]:
    hashes = {path.name: file_hash(path) for path in files}
    return {"path": str(folder), "name": safe_name(folder.name), "files": hashes, "content_sha256": key_of(hashes)}


def score_folders(reference: Path, candidate: Path, out: Path, given: dict[str, Any], progress: Progress) -> None:
    settings, started = Settings.of(given), time.perf_counter()
    pairs, left_over = pair_up(reference, candidate)
    warnings = []
    if left_over:
        names = ", ".join(f"{path.parent.name}/{path.name}" for path in left_over[:5]) + ", ..." * (len(left_over) > 5)
        warnings.append(f"Only {len(pairs)} pairs were scored. {len(left_over)} images have no partner: {names}.")
    checked = counted(thread_map(_backdrop_of, pairs), len(pairs), "Checking the images", progress)
    if (colours := [colour for colour in checked if colour is not None]) and "backdrop" not in given:
        settings = replace(settings, backdrop=_shared_backdrop(colours, (reference, candidate)))
        warnings.append(f"The transparent images were laid on {settings.backdrop}, as their partners are.")
    backbone_file(settings.weights, progress, network=settings.lpips)

    with Store.open(out) as store:
        store.check_free(SUMMARY)
        views = []
        for pair in counted(pairs, len(pairs), "Scoring the images", progress):
            truth, shown = thread_map(read_picture, pair)
            views.append({"name": pair[0].stem, **score_view(truth, [shown], settings)[0]})
        first, second = map(_describe, (reference, candidate), zip(*pairs, strict=True))
        scored = Scored(pictures_only(second["name"], second, views, None, []), Pictures(out, list(pairs)))
        summarise(
            store, [scored], progress, kind="images", reference=first, warnings=warnings,
            settings={name: getattr(settings, name) for name in ("title", "operator", "backdrop", "lpips")},
            seconds={"images": round(time.perf_counter() - started, 3)},
        )  # fmt: skip
        store.publish()
