"""Scores the pairs listed in FOLDER/pairs.json, by torchmetrics or by CH Eval, in a process of its own.

Each entry is a reference and one or more candidates. The network is loaded before the clock starts.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from oracles import over, torchmetrics_scores

from ch_eval_addon.metrics.image import score_view
from ch_eval_addon.settings import Settings
from ch_eval_addon.views.dataset import read_image


def score(reference, *candidates):
    if sys.argv[2] == "ours":
        return score_view(reference, list(candidates), Settings())[0]
    return torchmetrics_scores(over(reference), over(candidates[0]))


folder, found = Path(sys.argv[1]), []
score(*np.random.default_rng(0).integers(0, 256, (2, 256, 256, 4), np.uint8))
for files in json.loads((folder / "pairs.json").read_text()):
    start = time.perf_counter()
    found.append(score(*(read_image(Path(file)) for file in files)) | {"seconds": time.perf_counter() - start})
(folder / "peer.json").write_text(json.dumps({"views": found}))
