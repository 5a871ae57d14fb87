"""LPIPS on AlexNet, and its download."""

import functools
import hashlib
import http.server
import os
import threading
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from oracles import over
from PIL import Image
from safetensors.torch import save_file
from torch import nn
from torchmetrics.functional.image import lpips

from ch_eval_addon.errors import InputError
from ch_eval_addon.metrics import weights
from ch_eval_addon.metrics.image import score_view
from ch_eval_addon.settings import Settings


@pytest.mark.parametrize("size", [(31, 31), (70, 101), (129, 64)])
def test_it_equals_torchmetrics_with_the_same_random_weights(tmp_path, size):
    torch.manual_seed(0)
    features = nn.Sequential(
        nn.Conv2d(3, 64, 11, 4, 2), nn.ReLU(), nn.MaxPool2d(3, 2), nn.Conv2d(64, 192, 5, 1, 2), nn.ReLU(),
        nn.MaxPool2d(3, 2), nn.Conv2d(192, 384, 3, 1, 1), nn.ReLU(), nn.Conv2d(384, 256, 3, 1, 1), nn.ReLU(),
        nn.Conv2d(256, 256, 3, 1, 1), nn.ReLU(),
    )  # fmt: skip
    save_file({f"features.{k}": v for k, v in features.state_dict().items()}, tmp_path / "alexnet.safetensors")
    with mock.patch.object(lpips, "_get_tv_model_features", return_value=features):
        theirs = lpips._NoTrainLpips(net="alex")
    pair = np.random.default_rng(0).integers(1, 256, (2, *size, 4), np.uint8)
    expected = theirs(*(torch.from_numpy(over(image)).permute(2, 0, 1)[None] for image in pair), normalize=True).item()
    (scores,) = score_view(pair[0], [pair[1]], Settings(lpips="alex", weights=tmp_path))
    assert (scores["lpips"], scores["lpips_masked"]) == pytest.approx((expected, expected), abs=1e-6)


@pytest.mark.skipif("ALEXNET_WEIGHTS" not in os.environ, reason="ALEXNET_WEIGHTS does not name a folder")
def test_photographs_get_the_published_values(data):
    settings = Settings(lpips="alex", weights=os.environ["ALEXNET_WEIGHTS"])
    for name, published in {"I03": 0.7237, "I04": 0.2572, "I06": 0.0508, "I08": 0.0520, "I19": 0.4253}.items():
        truth, shown = (np.array(Image.open(data / "iqa" / kind / f"{name}.bmp")) for kind in ("ref_dir", "dist_dir"))
        assert score_view(truth, [shown], settings)[0]["lpips"] == pytest.approx(published, abs=1e-4)


def test_a_download_is_checked_reported_and_kept(tmp_path, monkeypatch):
    content = bytes(3 * 2**20)
    file = tmp_path / f"alexnet-{hashlib.sha256(content).hexdigest()[:8]}.pth"
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        served = replace(weights.NETWORKS["alex"], address=f"http://127.0.0.1:{server.server_port}/{file.name}")
        monkeypatch.setitem(weights.NETWORKS, "alex", served)
        file.write_bytes(content[:-1])
        with pytest.raises(InputError, match="could not be downloaded"):
            weights.backbone_file("", network="alex")
        assert not list((tmp_path / "torch/hub/checkpoints").iterdir())
        file.write_bytes(content)
        shares = []
        weights.backbone_file("", lambda _, share: shares.append(share), network="alex")
        server.shutdown()
    assert shares == pytest.approx([n * 2**20 / 244e6 for n in (1, 2, 3)])
    assert weights.backbone_file("", network="alex").read_bytes() == content
