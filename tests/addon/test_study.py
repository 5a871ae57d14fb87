"""Starting a study from the panel, and showing one of its cells."""

import bpy
import pytest
from scenes import values

ops = bpy.ops.ch_eval


def test_a_study_runs_and_any_cell_shows_as_a_heatmap(state, addon, tmp_path):
    for name, height in (("scan", 0), ("near", 0.002), ("far", -0.004)):
        corners = "".join(f"v {x} {y} {height}\n" for x, y in ((0, 0), (1, 0), (1, 1), (0, 1)))
        (tmp_path / f"{name}.obj").write_text(corners + "f 1 2 3 4\n")
    (tmp_path / "empty.obj").write_text("")
    (tmp_path / "walls.toml").write_text(
        'references = ["scan.obj"]\ncandidates = ["near.obj", "far.obj", "empty.obj"]\n'
        'metrics = "geometry"\nalign = "none"\npoints = 500\nscores = ["rms"]'
    )
    state.study_file = str(tmp_path / "walls.toml")
    with pytest.raises(RuntimeError, match="2 of 3 cells were scored; 1 failed"):
        ops.run_study()
    assert [(item.name, item.failed) for item in state.cells] == [
        ("scan, near", False),
        ("scan, far", False),
        ("scan, empty", True),
    ]

    state.cells.clear()
    ops.open_study(directory=str(tmp_path / "walls-eval"))
    for state.cell_index, height in enumerate((0.002, -0.004)):
        ops.show_cell()
        shown = addon("blender.heatmap").shown(bpy.context.scene)
        assert values(shown, "signed_distance") == pytest.approx(height)
    state.map = "texture"
    assert addon("blender.heatmap").shown(bpy.context.scene).name == "far aligned"
    with pytest.raises(RuntimeError, match="the file is empty"):
        ops.show_cell(cell=state.cells[2].cell)
