"""Image scores of whole jobs: one look for both models, and no score for a colour that was lost."""

from dataclasses import replace

import numpy as np
import pytest
from oracles import over, torchmetrics_scores
from PIL import Image
from shapes import bust, painted, png, pose, square, write_glb, write_obj

from ch_eval_addon import render
from ch_eval_addon.surface.model import Material, Texture

PAINT = Texture("paint.png", png(np.random.default_rng(0).integers(0, 256, (6, 6, 3))))
PANEL = replace(square(), materials=(Material(texture=PAINT),), uvs=np.float32(square().vertices[square().faces, :2]))
PANEL_PLY = """ply
format ascii 1.0
comment TextureFile twin.png
element vertex 4
property float x
property float y
property float z
element face 2
property list uchar int vertex_indices
property list uchar float texcoord
end_header
0 0 0
1 0 0
1 1 0
0 1 0
3 0 1 2 6 0 0 1 0 1 1
3 0 2 3 6 0 0 1 1 0 1
"""


def pictures(folder):
    return np.array([Image.open(path) for path in sorted(folder.glob("*.png"))])


def test_one_panel_looks_the_same_as_obj_glb_and_ply_until_its_texture_is_lost(compare, tmp_path):
    (tmp_path / "twin.png").write_bytes(PAINT.data)
    (tmp_path / "twin.ply").write_text(PANEL_PLY)
    files = write_obj(tmp_path / "panel.obj", PANEL), write_glb(tmp_path / "metal.glb", PANEL), tmp_path / "twin.ply"
    results = compare(*files, metrics="all")
    truth = pictures(results.folder / "views/test").astype(int)
    assert truth[truth[..., 3] == 255, :3].std() > 30
    for candidate in results.candidates:
        assert candidate.look == "unlit"
        assert np.abs(pictures(results.folder / "candidates" / candidate.name / "views") - truth).max() <= 1

    (tmp_path / "twin.png").unlink()
    whole, bare = compare(*files, metrics="all").candidates
    assert (whole.image.ssim, bare.image.ssim, bare.views, bare.geometry.f_score) == (1, None, [], 1)
    assert "twin.png" in bare.image.reasons["ssim"]
    assert any("withheld" in warning for warning in bare.warnings)


def test_render_says_when_a_lost_texture_leaves_it_with_clay(small, tmp_path, caplog):
    (tmp_path / "twin.ply").write_text(PANEL_PLY)
    render(tmp_path / "twin.ply", out=tmp_path / "out", **small)
    assert "clay" in caplog.text
    assert "twin.png" in caplog.text


def test_both_are_clay_when_one_has_no_colour(compare):
    results = compare(painted(bust(2)), bust(2), painted(bust(2)), metrics="all")
    assert [(c.look, c.image.identical_views) for c in results.candidates] == [("clay", 2), ("unlit", 2)]
    assert any("clay" in warning for warning in results.candidates[0].warnings)
    own, clay = (pictures(results.folder / top / "test")[..., :3] for top in ("views", "clay"))
    assert np.ptp(own, axis=-1).max() > 50
    assert np.ptp(clay, axis=-1).max() == 0


def test_the_scores_are_those_of_torchmetrics_on_the_saved_views(compare):
    head = painted(bust(2))
    results = compare(head, head.transformed(pose(1.03, 8)), metrics="all", backdrop="grey", resolution="75x61")
    pairs = zip(
        pictures(results.folder / "views/test"), pictures(results.folder / "candidates/candidate/views"), strict=True
    )
    expected = [torchmetrics_scores(over(truth, 0.5), over(shown, 0.5)) for truth, shown in pairs]
    candidate = results.candidates[0]
    assert [view.name for view in candidate.views] == ["test_000", "test_001"]
    for key in ("psnr", "ssim", "lpips"):
        assert [view[key] for view in candidate.views] == pytest.approx([row[key] for row in expected], abs=1e-4)
        assert candidate.image[key] == pytest.approx(np.mean([row[key] for row in expected]), abs=1e-4)
