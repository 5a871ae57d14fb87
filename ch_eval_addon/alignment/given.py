"""Poses that the user supplies: a matrix, or cameras that were estimated along with the candidate."""

import json
import struct
import unicodedata
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ..arrays import Array, lengths, transform_points
from ..errors import InputError
from .similarity import fit_points, scale_of

Centres = dict[str, Array]
"""Camera positions by the name of their image, with neither folder nor extension."""


def read_matrix(path: Path) -> Array:
    """Four rows of four numbers, as CloudCompare and NumPy write them, or as a JSON list."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        rows = [line.partition("#")[0] for line in text.splitlines()]
        numbers = np.array(" ".join(rows).translate(str.maketrans("[],;", "    ")).split(), np.float64)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: a matrix file holds only numbers, as UTF-8 text ({error})") from None
    if len(numbers) != 16 or not (np.abs(numbers) < 1e15).all():
        raise InputError(f"{path}: a matrix is 16 finite numbers with decimal points, and this has {len(numbers)}")
    matrix = numbers.reshape(4, 4)
    if not np.allclose(matrix[3], [0, 0, 0, 1]):
        raise InputError(f"{path}: the last row must be 0 0 0 1; the matrix may be written column by column")
    stretches = np.linalg.svd(matrix[:3, :3], compute_uv=False)
    if scale_of(matrix) <= 0 or stretches[0] > 1.002 * stretches[2]:
        raise InputError(f"{path}: this matrix mirrors or shears the model, which would hide errors in it")
    return matrix


def read_centres(path: Path) -> Centres:
    """From COLMAP's folder or images file, OpenMVG's sfm_data.json, or a NeRF transforms file."""
    if path.is_dir():
        inside = [path / sub / name for sub in (".", "0", "sparse/0") for name in ("images.bin", "images.txt")]
        path = next((file for file in inside if file.is_file()), path / "images.txt")
    try:
        if path.suffix.lower() == ".bin":
            cameras = _colmap_binary(path.read_bytes())
        elif path.suffix.lower() == ".json":
            cameras = _from_json(json.loads(path.read_bytes()))
        else:
            cameras = _colmap_text(path.read_text(encoding="utf-8-sig"))
        centres = {_stem(name): np.array(centre, np.float64).reshape(3) for name, centre in cameras}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, KeyError, IndexError, TypeError, OverflowError, RecursionError, struct.error) as error:
        raise InputError(
            f"{path}: not a COLMAP, OpenMVG or NeRF camera file ({type(error).__name__}: {error})"
        ) from None
    if not centres or not (np.abs(list(centres.values())) < 1e15).all():
        raise InputError(f"{path}: it holds no camera poses, or some that are not finite")
    if len(centres) < len(cameras):
        raise InputError(f"{path}: several of its images have the same name, so they cannot be matched")
    return centres


def _stem(name: str) -> str:
    file = PureWindowsPath(unicodedata.normalize("NFC", name))  # macOS keeps an accent apart from its letter.
    return (file.stem if file.suffix[1:].isalpha() else file.name).casefold()


def _colmap_centre(pose: list[float]) -> Array:
    from scipy.spatial.transform import Rotation  # Slow to import, and few jobs need it.

    return -Rotation.from_quat(pose[:4], scalar_first=True).as_matrix().T @ pose[4:7]


def _colmap_text(text: str) -> list[tuple[str, Any]]:
    # Each image has a line of ten fields, then a line of image points, which may be empty and holds only numbers.
    lines = iter(line for line in text.splitlines() if not line.startswith("#"))
    cameras = []
    for line in filter(str.strip, lines):
        fields = line.split(maxsplit=9)
        cameras.append((fields[9].strip(), _colmap_centre(list(map(float, fields[1:8])))))
        if len(next(lines, "").split()) % 3:
            raise ValueError("an image has no line of points after it")
    return cameras


def _colmap_binary(data: bytes) -> list[tuple[str, Any]]:
    cameras, at = [], 8
    for _ in range(struct.unpack_from("<Q", data)[0]):
        end = data.index(b"\0", at + 64)
        cameras.append((data[at + 64 : end].decode(), _colmap_centre(list(struct.unpack_from("<7d", data, at + 4)))))
        at = end + 9 + 24 * struct.unpack_from("<Q", data, end + 1)[0]
    return cameras


def _from_json(document: dict[str, Any]) -> list[tuple[str, Any]]:
    if "frames" in document:
        return [(frame["file_path"], np.array(frame["transform_matrix"])[:3, 3]) for frame in document["frames"]]
    poses = {entry["key"]: entry["value"]["center"] for entry in document["extrinsics"]}
    views = [entry["value"]["ptr_wrapper"]["data"] for entry in document["views"]]
    return [(view["filename"], poses[view["id_pose"]]) for view in views if view["id_pose"] in poses]


def fit_cameras(estimated: Centres, true: Centres, seed: int) -> tuple[Array, dict[str, Any]]:
    """The similarity from the estimated cameras to the true ones, by least median of squares, and its record."""
    names = sorted(estimated.keys() & true.keys())
    if len(names) < 3:
        raise InputError(
            f"only {len(names)} of its images ({next(iter(estimated))}, ...) share a name with a known view "
            f"({next(iter(true))}, ...); at least 3 must"
        )
    source, target = np.array([estimated[name] for name in names]), np.array([true[name] for name in names])
    _check_spread(source, target)
    size, random = float(np.sqrt(target.var(axis=0).sum())), np.random.default_rng(seed)
    trios = (random.choice(len(names), 3, replace=False) for _ in range(300))
    trials = [fit_points(source[trio], target[trio]) for trio in trios if np.ptp(source[trio], axis=0).any()]

    def errors(matrix: Array) -> Array:
        return lengths(transform_points(matrix, source) - target)

    matrix = min(trials, key=lambda trial: float(np.median(errors(trial))))
    for _ in range(3):
        gaps = errors(matrix)
        kept = gaps <= max(4 * np.median(gaps), np.sort(gaps)[2], 1e-6 * size)
        matrix = fit_points(source[kept], target[kept])
    _check_spread(source[kept], target[kept])
    residual = float(np.sqrt(np.mean(errors(matrix)[kept] ** 2)))
    return matrix, {
        "matched": len(names),
        "outliers": [name for name, good in zip(names, kept, strict=True) if not good],
        "residual": residual,
        "relative_residual": residual / size,
    }


def _check_spread(*sets: Array) -> None:
    for points in sets:
        spread = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
        if spread[1] <= 0.01 * spread[0]:
            raise InputError("its cameras lie on one line, which leaves the turn about that line open")
