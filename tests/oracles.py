"""Other people's implementations of our scores, for tests and benchmarks. They share no arithmetic with ours."""

import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from plyfile import PlyData, PlyElement

PYTORCH3D_PYTHON = os.environ.get("PYTORCH3D_PYTHON", "")
CLOUDCOMPARE = shutil.which("CloudCompare")


def over(rgba, backdrop=1.0):
    """(height, width, 3) float32 from 0 to 1: uint8 RGBA with straight alpha, laid on a grey backdrop."""
    alpha = rgba[..., 3:] / 255
    return (rgba[..., :3] / 255 * alpha + backdrop * (1 - alpha)).astype(np.float32)


def _plain_vgg16():
    """What `torchvision.models.vgg16(weights=DEFAULT).features` is, for where torchvision is not installed."""
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open
    from torch import nn

    layers, channels = [], 3
    for width, depth in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        for _ in range(depth):
            layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)]
            channels = width
        layers.append(nn.MaxPool2d(2, 2))
    features = nn.Sequential(*layers)
    with safe_open(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"), "pt") as weights:
        features.load_state_dict({name: weights.get_tensor(f"features.{name}") for name in features.state_dict()})
    return features


@functools.cache
def torchmetrics_lpips():
    """torchmetrics' own LPIPS network. Call this before timing `torchmetrics_scores`."""
    from torchmetrics.functional.image import lpips

    with mock.patch.object(lpips, "_get_tv_model_features", return_value=_plain_vgg16()):
        return lpips._NoTrainLpips(net="vgg")


def torchmetrics_scores(reference, candidate):
    """PSNR, SSIM and LPIPS of two (height, width, 3) float32 pictures from 0 to 1."""
    import torch
    from torchmetrics.functional.image import peak_signal_noise_ratio, structural_similarity_index_measure

    truth, shown = (torch.from_numpy(rgb).permute(2, 0, 1)[None].contiguous() for rgb in (reference, candidate))
    with torch.inference_mode():
        return {
            "psnr": float(peak_signal_noise_ratio(shown, truth, data_range=1.0)),
            "ssim": float(structural_similarity_index_measure(shown, truth, data_range=1.0)),
            "lpips": float(torchmetrics_lpips()(shown, truth, normalize=True)),
        }


# PyTorch3D has no F-score, so this takes it from the same nearest neighbours, as Mesh R-CNN does.
_PYTORCH3D = """
import json, sys, time
import numpy as np, torch
from pytorch3d.loss import chamfer_distance
from pytorch3d.ops import knn_points

given, scores = np.load(sys.argv[1]), {}
candidate, reference = (torch.from_numpy(given[name])[None] for name in ("candidate", "reference"))
start = time.perf_counter()
scores["chamfer_squared"] = float(chamfer_distance(candidate, reference)[0])
scores["chamfer_seconds"] = time.perf_counter() - start
if tolerance := float(given["tolerance"]):
    precision, recall = (
        float((knn_points(a, b).dists.sqrt() < tolerance).double().mean())
        for a, b in ((candidate, reference), (reference, candidate))
    )
    scores["f_score"] = 2 * precision * recall / max(precision + recall, 1e-30)
print(json.dumps(scores))
"""


def pytorch3d_scores(candidate, reference, tolerance=0.0):
    """`chamfer_squared` of two (n, 3) point sets, its `chamfer_seconds`, and for a tolerance their `f_score`."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "points.npz")
        np.savez(file, candidate=np.float32(candidate), reference=np.float32(reference), tolerance=tolerance)
        done = subprocess.run([PYTORCH3D_PYTHON, "-c", _PYTORCH3D, file], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"PyTorch3D failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def write_plain_ply(path, vertices, faces=None):
    """Positions as float32, and triangles if there are any."""
    points = np.ascontiguousarray(vertices, "<f4").view([(axis, "<f4") for axis in "xyz"])[:, 0]
    header = PlyData([PlyElement.describe(points, "vertex")], byte_order="<").header.removesuffix("end_header")
    rows = np.empty(0 if faces is None else len(faces), [("size", "u1"), ("corners", "<i4", 3)])
    if faces is not None:
        rows["size"], rows["corners"] = 3, faces
        header += f"element face {len(faces)}\nproperty list uchar int vertex_indices\n"
    Path(path).write_bytes(f"{header}end_header\n".encode() + points.tobytes() + rows.tobytes())
    return path


def _cloudcompare(*commands):
    """The scalar fields, by name, of the first cloud that is open after these commands."""
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "cloud.ply")
        start = [CLOUDCOMPARE, "-SILENT", "-AUTO_SAVE", "OFF", "-C_EXPORT_FMT", "PLY", "-PLY_EXPORT_FMT", "BINARY_LE"]
        environment = {key: value for key, value in os.environ.items() if not key.startswith("QT_")}  # OpenCV's own
        done = subprocess.run(
            [*start, *map(str, commands), "-SAVE_CLOUDS", "FILE", saved],
            env=environment | {"QT_QPA_PLATFORM": "offscreen"}, capture_output=True, text=True, timeout=1800,
        )  # fmt: skip
        if done.returncode or not saved.exists():
            raise RuntimeError(f"CloudCompare failed:\n{done.stdout}{done.stderr}")
        points = PlyData.read(saved, mmap=False)["vertex"].data
    return {name.removeprefix("scalar_"): points[name] for name in points.dtype.names if name.startswith("scalar_")}


def cloudcompare_c2m(points_file, mesh_file):
    """CloudCompare's signed distance from each point of one PLY without faces to the mesh in another."""
    (distances,) = _cloudcompare("-O", points_file, "-O", mesh_file, "-C2M_DIST").values()
    return distances.astype(np.float64)


def cloudcompare_fields(mesh_file):
    """The scalar fields that CloudCompare finds on a mesh's vertices without being asked."""
    return _cloudcompare("-O", mesh_file, "-EXTRACT_VERTICES")
