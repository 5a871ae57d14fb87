"""Matrix files, camera files, and the fit between two sets of cameras."""

import json
import unicodedata

import numpy as np
import pytest
from deliveries import MUTATIONS, mutated
from shapes import pose, write_cameras

from ch_eval_addon.alignment.given import fit_cameras, read_centres, read_matrix
from ch_eval_addon.errors import InputError

TRUE = pose(3.7, 140, shift=(5, -2, 9))
SCATTERED = np.random.default_rng(0).normal(size=(55, 3))


def named(points):
    return {f"view_{number:02}": point for number, point in enumerate(points)}


def moved(points):
    return points @ TRUE[:3, :3].T + TRUE[:3, 3]


@pytest.mark.parametrize("kind", ["colmap text", "colmap binary", "openmvg", "nerf"])
def test_each_format_gives_the_cameras_positions(tmp_path, kind):
    centres = read_centres(write_cameras(tmp_path, {"North Wall": (1, 2, 3)} | named(SCATTERED[:5]), kind))
    assert centres.pop("north wall") == pytest.approx([1, 2, 3])
    assert np.array([centres[name] for name in named(SCATTERED[:5])]) == pytest.approx(SCATTERED[:5])
    assert len(centres) == 5


@pytest.mark.parametrize("kind", ["colmap text", "openmvg", "nerf"])
def test_a_byte_order_mark_windows_line_ends_and_accents_change_nothing(tmp_path, kind):
    clean = write_cameras(tmp_path, named(SCATTERED[:5]), kind)
    text = clean.read_text().replace("view_00", unicodedata.normalize("NFD", "Façade")).replace("{", "{\n")
    (tmp_path / "relevé").mkdir()
    (saved := tmp_path / "relevé" / f"caméras{clean.suffix}").write_text(text, "utf-8-sig", newline="\r\n")
    centres = read_centres(saved)
    assert list(centres) == ["façade", *list(named(range(5)))[1:]]
    assert np.array(list(centres.values())) == pytest.approx(SCATTERED[:5])


@pytest.mark.parametrize("kind", ["colmap text", "colmap binary", "openmvg", "nerf", "matrix"])
def test_a_mutated_file_gives_a_pose_or_a_refusal(tmp_path, kind):
    if kind == "matrix":
        np.savetxt(tmp_path / "matrix.txt", TRUE)
    else:
        write_cameras(tmp_path, named(SCATTERED[:5]), kind)
    (path,) = tmp_path.rglob("*.*")
    sound = path.read_bytes()
    for seed in range(60 * MUTATIONS):
        path.write_bytes(mutated(sound, np.random.default_rng(seed)))
        try:
            found = read_matrix(path) if kind == "matrix" else list(read_centres(path).values())
            assert np.isfinite(found).all()
        except InputError as error:
            assert path.name in str(error)


def test_cameras_are_matched_by_name_and_swapped_ones_are_rejected():
    estimated = SCATTERED + np.random.default_rng(1).normal(0, 0.001, SCATTERED.shape)
    estimated[:5] = np.roll(estimated[:5], 1, axis=0)
    matrix, record = fit_cameras(dict(reversed(named(estimated[:45]).items())), named(moved(SCATTERED[:50])), 0)
    assert matrix == pytest.approx(TRUE, abs=0.005)
    assert (record["matched"], record["outliers"]) == (45, list(named(range(5))))
    assert record["residual"] == pytest.approx(3.7 * 0.001 * 3**0.5, rel=0.2)


@pytest.mark.parametrize("count", [3, 24])
def test_a_ring_of_cameras_is_not_mirrored(count):
    turns = np.linspace(0, 2 * np.pi, count, endpoint=False)
    ring = np.stack([np.cos(turns), np.sin(turns), np.ones(count)], axis=1)
    assert fit_cameras(named(ring), named(moved(ring)), 0)[0] == pytest.approx(TRUE)


def test_cameras_on_a_line_or_with_other_names_are_refused():
    line = np.outer(np.arange(10), [1.0, 2, 3])
    with pytest.raises(InputError, match="one line"):
        fit_cameras(named(line), named(moved(line)), 0)
    with pytest.raises(InputError, match="share a name"):
        fit_cameras(named(SCATTERED), {"other": np.zeros(3)}, 0)


@pytest.mark.parametrize("name", ["cameras.json", "images.txt", "images.bin"])
@pytest.mark.parametrize("content", [b"", b"[1, 2]", b"\xff" * 100])
def test_a_file_that_holds_no_cameras_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_centres(tmp_path / name)


def test_a_matrix_as_text_or_json(tmp_path):
    np.savetxt(tmp_path / "a.txt", TRUE, "%.6f", header="from CloudCompare")
    (tmp_path / "a.json").write_text(json.dumps(TRUE.tolist()))
    for name in ("a.txt", "a.json"):
        assert read_matrix(tmp_path / name) == pytest.approx(TRUE, abs=1e-6)


@pytest.mark.parametrize(
    ("matrix", "complaint"),
    [
        (np.diag([-1, 1, 1, 1]), "mirrors"),
        (np.diag([1, 1.02, 1, 1]), "shears"),
        (np.diag([0, 0, 0, 1]), "mirrors or shears"),
        (TRUE.T, "column by column"),
        (TRUE[:3], "has 12"),
        (TRUE * np.nan, "finite"),
    ],
)
def test_a_matrix_that_is_no_similarity_is_refused(tmp_path, matrix, complaint):
    np.savetxt(tmp_path / "a.txt", matrix)
    with pytest.raises(InputError, match=complaint):
        read_matrix(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("name", "count"),
    [("colmap_txt", 11), ("nerf_synthetic/transforms_train.json", 100), ("nerfstudio/transforms.json", 360)],
)
def test_real_camera_files(data, name, count):
    centres = read_centres(data / "cameras" / name)
    matrix, record = fit_cameras(centres, {name: moved(centre) for name, centre in centres.items()}, 0)
    assert (record["matched"], record["outliers"]) == (count, [])
    assert matrix == pytest.approx(TRUE)


def test_real_nerf_positions_and_an_openmvg_file_without_poses(data):
    # The synthetic NeRF scenes were all rendered from this distance.
    centres = read_centres(data / "cameras/nerf_synthetic/transforms_train.json")
    assert np.linalg.norm(list(centres.values()), axis=1) == pytest.approx(4.0311, abs=1e-3)
    with pytest.raises(InputError, match="no camera poses"):
        read_centres(data / "cameras/openmvg/sfm_data.json")
