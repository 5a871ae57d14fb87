"""All our image scores of a 1920x1080 pair beside torchmetrics' PSNR, SSIM and LPIPS. Seconds for each pair."""

import numpy as np
from common import default_cameras, row, timed
from distortions import warped
from oracles import over, torchmetrics_scores

from ch_eval_addon.metrics.image import score_view
from ch_eval_addon.settings import Settings
from ch_eval_addon.views.unlit import Renderer

KEYS = ("psnr", "ssim", "lpips")


def run(scans, folder, seed):
    row("scan", "ours", "torchmetrics", "ratio", *(f"{key.upper()} gap" for key in KEYS))
    random, settings, totals = np.random.default_rng(seed), Settings(), np.zeros(2)
    small = random.integers(0, 256, (2, 64, 64, 4), np.uint8)
    score_view(small[0], [small[1]], settings)  # Each side loads its network untimed.
    torchmetrics_scores(over(small[0]), over(small[1]))
    for name, scan in scans.items():
        camera = default_cameras(scan, 100)[random.integers(100)]
        truth, shown = (Renderer(s, colour=s.has_colour).render(camera) for s in (scan, warped(scan, 0.01, random)))
        ours, (found,) = timed(score_view, truth, [shown], settings)
        theirs, wanted = timed(torchmetrics_scores, over(truth), over(shown))
        gaps = (f"{abs(found[key] - wanted[key]):.0e}" for key in KEYS)
        row(name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x", *gaps)
        totals += ours, theirs
    row("all", *(f"{seconds / len(scans):.2f}" for seconds in totals), f"{totals[1] / totals[0]:.1f}x")
