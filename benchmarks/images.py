"""All our image scores beside torchmetrics' PSNR, SSIM and LPIPS, from PNG files. Seconds for each pair."""

import json

import numpy as np
from common import agree, default_cameras, peer, row, textured
from distortions import warped

from ch_eval_addon.views.dataset import write_image
from ch_eval_addon.views.unlit import Renderer

AGREEMENT = {"psnr": 1e-3, "ssim": 1e-4, "lpips": 1e-4}
FURTHER = 3


def scored(folder, side, pairs):
    (folder / "pairs.json").write_text(json.dumps([list(map(str, files)) for files in pairs]))
    return peer("", "image_scores.py", folder, side)


def gaps(ours, theirs):
    return [agree(key, abs(ours[key] - theirs[key]), limit) for key, limit in AGREEMENT.items()]


def drawn(scans, folder, resolution, random):
    """For each scan, its picture from a random camera, and those of some warped copies."""
    files = [[folder / f"{number}-{copy}.png" for copy in range(2 + FURTHER)] for number in range(len(scans))]
    for scan, own in zip(scans.values(), files, strict=True):
        camera = default_cameras(scan, 100, resolution)[random.integers(100)]
        for copy, file in enumerate(own):
            write_image(
                file, Renderer(warped(scan, 0.01, random) if copy else scan, colour=scan.has_colour).render(camera)
            )
    return files


def run(scans, folder, seed):
    random = np.random.default_rng(seed)
    for resolution in ("1920x1080", "640x360"):
        files = drawn(scans, folder, resolution, random)
        runs = [scored(folder, side, [own[:2] for own in files]) for side in ("ours", "torchmetrics")]
        runs.append(scored(folder, "ours", files))
        first, theirs, together = np.array([[view["seconds"] for view in run["views"]] for run in runs])
        further = (together - first) / FURTHER
        row(
            resolution,
            "torchmetrics",
            "ours, first",
            "ratio",
            "each further",
            "ratio",
            *(f"{k} gap" for k in AGREEMENT),
        )
        for n, name in enumerate(scans):
            times = theirs[n], first[n], theirs[n] / first[n], further[n], theirs[n] / further[n]
            row(name, *times, *gaps(runs[2]["views"][n], runs[1]["views"][n]))
        row(
            "all", theirs.mean(), first.mean(), theirs.sum() / first.sum(), further.mean(), theirs.sum() / further.sum()
        )
        row("peak GB", runs[1]["peak"], runs[0]["peak"], "", runs[2]["peak"])
    # torchmetrics' memory grows with the pixels, so it would need four times its figure for 1920x1080.
    row("3840x2160", "ours", "GB")
    files = drawn(textured(scans) or scans, folder, "3840x2160", random)
    found = scored(folder, "ours", [own[:2] for own in files])
    row("all", np.mean([view["seconds"] for view in found["views"]]), found["peak"])
