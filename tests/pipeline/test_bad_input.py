"""Bad input ends in one plain message and exit 2, and leaves no results."""

import pytest
from shapes import cube, write_obj

from ch_eval_addon.cli import main

TRIANGLE = b"v 0 0 0\nv 1 0 0\nv 0 1 0\n"
POINTS = b"ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float y\nproperty float z\nend_header\n"
FILES = {
    "absent.obj": (None, "no such file"),
    "nothing.glb": (b"", "empty"),
    "noise.glb": (bytes(range(256)), "not a GLB file"),
    "noise.ply": (bytes(range(256)), "not a PLY file"),
    "noise.stl": (bytes(range(256)), "not a"),
    "model.docx": (b"words", "not supported"),
    "faceless.obj": (TRIANGLE, "no faces"),
    "faceless.ply": (POINTS + b"0 0 0\n", "no faces"),
    "faceless.gltf": (b'{"asset": {"version": "2.0"}}', "no faces"),
    "flat.obj": (b"v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "area"),
    "nan.obj": (TRIANGLE + b"v nan 0 0\nf 1 2 3\nf 1 2 4\n", "NaN"),
    "commas.obj": (b"v 0,5 0 0\n" + TRIANGLE + b"f 1 2 3\n", "decimal points"),
    "beyond.obj": (TRIANGLE + b"f 1 2 9\n", "not among its 3"),
}


@pytest.fixture
def refused(tmp_path, capsys):
    def call(*arguments):
        assert main(["compare", *map(str, arguments), "--metrics", "geometry", "--out", str(tmp_path / "out")]) == 2
        printed = capsys.readouterr()
        assert not printed.out
        assert "Traceback" not in printed.err
        assert not list(tmp_path.glob("out/[!.]*"))
        return printed.err.splitlines()[-1]

    return call


@pytest.fixture
def good(tmp_path):
    return write_obj(tmp_path / "good.obj", cube())


@pytest.mark.parametrize("name", FILES)
def test_a_bad_model_in_either_place(tmp_path, refused, good, name):
    content, complaint = FILES[name]
    if content is not None:
        (tmp_path / name).write_bytes(content)
    for pair in ((good, tmp_path / name), (tmp_path / name, good)):
        named, _, reason = refused(*pair).removeprefix("ch-eval: ").partition(": ")
        assert named == str(tmp_path / name)
        assert complaint in reason


def test_one_file_as_both_models_even_through_a_link(tmp_path, refused, good):
    (tmp_path / "link.obj").symlink_to(good)
    for candidate in (good, tmp_path / "link.obj"):
        assert "both the reference and a candidate" in refused(good, candidate)


def test_a_damaged_texture(tmp_path, refused, good):
    (tmp_path / "paint.png").write_bytes(b"not a picture")
    (tmp_path / "a.mtl").write_text("newmtl paint\nmap_Kd paint.png\n")
    (tmp_path / "a.obj").write_bytes(b"mtllib a.mtl\nusemtl paint\nvt 0 0\n" + TRIANGLE + b"f 1/1 2/1 3/1\n")
    for mode in ("auto", "none"):
        assert "paint.png cannot be read" in refused(good, tmp_path / "a.obj", "--align", mode)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--tolerance", "2mm"], "does not say what its units are"),
        (["--tolerance", "0,5"], "decimal mark"),
        (["--matrix", "absent.txt"], "absent.txt"),
        (["--cameras", "absent.json"], "absent.json"),
        (["--crop", "-9,-9,-9,-8,-8,-8"], "wholly outside the crop"),
        (["--input-views", "test_000"], "not a training view"),
    ],
)
def test_a_bad_setting(tmp_path, refused, good, options, complaint):
    assert complaint in refused(good, write_obj(tmp_path / "copy.obj", cube()), *options)


def test_an_output_folder_that_is_a_file(tmp_path, refused, good):
    (tmp_path / "out").write_text("mine")
    assert "cannot be written" in refused(good, write_obj(tmp_path / "copy.obj", cube()))
    assert (tmp_path / "out").read_text() == "mine"
