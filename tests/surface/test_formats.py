"""OBJ, PLY, STL, our own bundle, and real files from other programs."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from plyfile import PlyData, PlyElement
from shapes import bust, cube, painted, png, write_obj

from ch_eval_addon.errors import InputError
from ch_eval_addon.surface.bundle import read_bundle, write_bundle
from ch_eval_addon.surface.formats import obj_rows, read_surface
from ch_eval_addon.surface.index import Index
from ch_eval_addon.surface.model import Material, Texture
from ch_eval_addon.surface.paint import Paint

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
HALF_GREY = 0.21586  # sRGB 128 in linear light


def read_text(path, text):
    path.write_bytes(text.encode())
    return read_surface(path)


def face_colours(surface):
    return Paint.of(surface).at(np.arange(len(surface.faces)), np.full((len(surface.faces), 3), 1 / 3))


def test_obj_corner_forms_line_endings_and_relative_indices(tmp_path):
    text = f"\ufeff# a comment\n{TRIANGLE}vt 0 0\nvn 0 0 1\nf -3//1 -2//1 -1//1\n"
    text += "v\t0 0 1\nf 1/1/1 2/1/1 \\\n-1/1/1 # last\n"
    surface = read_text(tmp_path / "a.OBJ", text.replace("\n", "\r\n"))
    assert surface.faces.tolist() == [[0, 1, 2], [0, 1, 3]]
    assert surface.metres_per_unit is None
    assert not surface.has_colour


@pytest.mark.parametrize("first", range(6))
def test_a_concave_polygon_keeps_its_area_from_whichever_corner_it_starts(tmp_path, first):
    corners = np.roll([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)], first, axis=0)
    surface = read_text(tmp_path / "l.obj", "".join(f"v {x} {y} 0\n" for x, y in corners) + "f 1 2 3 4 5 6\n")
    assert Index(surface).area == pytest.approx(3)


def test_obj_materials_with_a_windows_path_spaces_and_options(tmp_path):
    (tmp_path / "Maps").mkdir()
    (tmp_path / "Maps" / "Old Paint.png").write_bytes(png([[[0, 128, 255]]]))
    library = "newmtl flat\nKd 0.1 0.2 0.3\nnewmtl painted\nKd 0 0 0\nmap_Kd -bm 1.0 C:\\scans\\maps\\old paint.PNG\n"
    (tmp_path / "two parts.mtl").write_text(library)
    text = f"mtllib two parts.mtl\n{TRIANGLE}v 0 0 1\nvt 0 0\nusemtl painted\nf 1/1 2/1 3/1\nusemtl flat\nf 1 2 4\n"
    expected = np.array([[0, HALF_GREY, 1], [0.1, 0.2, 0.3]])
    assert face_colours(read_text(tmp_path / "a.obj", text)) == pytest.approx(expected, abs=1e-5)
    (tmp_path / "Maps" / "Old Paint.png").unlink()
    assert "old paint.PNG" in read_surface(tmp_path / "a.obj").colour_fault
    (tmp_path / "two parts.mtl").unlink()
    assert "two parts.mtl" in read_surface(tmp_path / "a.obj").colour_fault


@pytest.mark.parametrize("colour", ["1 0.501961 0", "255 128 0"])
def test_obj_vertex_colours_are_srgb(tmp_path, colour):
    surface = read_text(tmp_path / "a.obj", TRIANGLE.replace("\n", f" {colour}\n") + "f 1 2 3\n")
    assert face_colours(surface)[0] == pytest.approx([1, HALF_GREY, 0], abs=1e-5)


def test_an_obj_is_the_same_across_blocks(tmp_path, monkeypatch):
    head = painted(bust(1))
    text = write_obj(tmp_path / "a.obj", head).read_text().replace("\nf ", "\n# C:\\scans\\\n  f \\\n")
    monkeypatch.setattr(obj_rows, "_BLOCK", 200)
    surface = read_text(tmp_path / "a.obj", f"{text}f -1 -2 -42")
    assert surface.vertices.tolist() == head.vertices.tolist()
    assert surface.faces.tolist() == [*head.faces.tolist(), [41, 40, 0]]
    assert surface.colours[:-1] == pytest.approx(head.colours, abs=1e-6)


def test_a_polygon_of_thousands_of_corners_keeps_its_area_and_its_side(tmp_path):
    count, turns = 4000, np.arange(4000) * 2 * np.pi / 4000
    star = np.stack([np.cos(turns), -np.sin(turns), 0 * turns], axis=1) * (1 + np.arange(count) % 2)[:, None]
    text = "".join(f"v {x} {y} {z}\n" for x, y, z in star) + "f " + " ".join(map(str, range(1, count + 1)))
    index = Index(read_text(tmp_path / "a.obj", text))
    assert index.area == pytest.approx(count * np.sin(turns[1]))
    assert index.signed(np.array([[0.0, 0, -1]]))[1] == pytest.approx([1])


@pytest.mark.parametrize("text", [False, True])
def test_ply_triangle_strips(tmp_path, text):
    points = np.array([(x, y, 0) for x in range(5) for y in (1, 0)], [(axis, "f4") for axis in "xyz"])
    strips = np.empty(1, [("vertex_indices", object)])
    strips[0] = (np.int32([0, 1, 2, 3, 4, -1, 4, 5, 6, 7, 8, 9]),)
    tables = PlyElement.describe(points, "vertex"), PlyElement.describe(strips, "tristrips", {"vertex_indices": "i4"})
    PlyData(tables, text=text).write(tmp_path / "a.ply")
    index = Index(read_surface(tmp_path / "a.ply"))
    assert index.area == pytest.approx(3.5)
    assert index.sample(50, np.random.default_rng(0)).normals == pytest.approx(np.tile([0, 0, 1], (50, 1)))


def write_ply(path, points, kind, **encoding):
    columns = [*((axis, kind) for axis in "xyz"), *((name, "u1") for name in ("red", "green", "blue"))]
    vertices = np.array([(*point, 255, 128, 0) for point in points], columns)
    faces = np.empty(2, [("vertex_indices", object)])
    faces[0], faces[1] = (np.int32([0, 1, 2, 3]),), (np.int32([1, 4, 2]),)
    PlyData([PlyElement.describe(vertices, "vertex"), PlyElement.describe(faces, "face")], **encoding).write(path)
    return path


HOUSE = np.array([(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 1), (2, 0, 0.5)])


@pytest.mark.parametrize("encoding", [{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}])
def test_ply_in_each_encoding_with_a_quad_and_vertex_colours(tmp_path, encoding):
    surface = read_surface(write_ply(tmp_path / "a.ply", HOUSE, "f4", **encoding))
    assert Index(surface).area == pytest.approx(1.5)
    assert face_colours(surface) == pytest.approx(np.tile([1, HALF_GREY, 0], (3, 1)), abs=1e-5)


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
def test_a_ply_with_accents_in_its_texture_name(tmp_path, encoding):
    (tmp_path / "théâtre antique.png").write_bytes(png([[[0, 128, 255]]]))
    header = (
        f"ply\nformat {encoding} 1.0\ncomment TextureFile théâtre antique.png\nelement vertex 3\n"
        "property float x\nproperty float y\nproperty float z\nelement face 1\n"
        "property list uchar int vertex_indices\nproperty list uchar float texcoord\nend_header\n"
    )
    body = b"1 0 0\n0 1 0\n0 0 1\n3 0 1 2 6 0 0 0 0 0 0 9 9\n"  # MeshLab writes more values than it declares.
    if encoding != "ascii":
        body = np.eye(3, dtype="<f4").tobytes() + b"\3" + np.arange(3, dtype="<i4").tobytes() + b"\6" + bytes(24)
    (tmp_path / "a.ply").write_bytes(header.encode() + body)
    surface = read_surface(tmp_path / "a.ply")
    assert surface.vertices.tolist() == np.eye(3).tolist()
    assert face_colours(surface)[0] == pytest.approx([0, HALF_GREY, 1], abs=1e-5)
    for cut in (8, len(body), len(body) + 20):
        (tmp_path / "a.ply").write_bytes((header.encode() + body)[:-cut])
        with pytest.raises(InputError, match=r"a\.ply"):
            read_surface(tmp_path / "a.ply")


def test_far_coordinates_keep_every_digit_that_the_file_has(tmp_path):
    far = HOUSE + np.array([500_000, 4_649_776.002, 0])
    doubles, text = write_ply(tmp_path / "a.ply", far, "f8"), write_ply(tmp_path / "b.ply", far, "f8", text=True)
    text.write_text(text.read_text().replace("double", "float"))
    for surface in map(read_surface, (doubles, text)):
        assert (surface.vertices.tolist(), surface.rounding) == (far.tolist(), 0)
    assert read_surface(write_ply(tmp_path / "c.ply", far, "f4", byte_order=">")).rounding == 0.5


@pytest.mark.parametrize(("kind", "rounding"), [("stl", 2**-23), ("stl_ascii", 0)])
def test_stl_is_welded(tmp_path, kind, rounding):
    trimesh.Trimesh(cube().vertices, cube().faces).export(tmp_path / "a.stl", kind)
    surface = read_surface(tmp_path / "a.stl")
    assert (len(surface.vertices), Index(surface).area, surface.rounding) == (8, 6, rounding)
    assert Index(surface).signed(np.full((1, 3), 0.5))[1] == [-0.5]


def test_a_binary_stl_may_begin_with_solid_but_may_not_be_cut_short(tmp_path):
    data = b"solid" + trimesh.Trimesh(cube().vertices, cube().faces).export(file_type="stl")[5:]
    (tmp_path / "a.stl").write_bytes(data)
    assert len(read_surface(tmp_path / "a.stl").faces) == 12
    (tmp_path / "a.stl").write_bytes(data[:-20])
    with pytest.raises(InputError, match=r"a\.stl"):
        read_surface(tmp_path / "a.stl")


def test_a_bundle_loses_nothing(tmp_path):
    material = Material((0.1, 0.2, 0.3), Texture("a.png", png([[[1, 2, 3]]]), linear=True), ("clamp", "mirror"), True)
    facts = {"metres_per_unit": 0.001, "notes": ("Welded.",), "rounding": 0.25}
    surface = replace(painted(cube()), materials=(material,), uvs=np.ones((12, 3, 2), np.float32), **facts)
    write_bundle(tmp_path / "a.npz", surface)
    again = read_bundle(tmp_path / "a.npz")
    assert again.fingerprint == surface.fingerprint
    assert {name: getattr(again, name) for name in facts} == facts


# The counts are those that the files' own headers or other programs give. Faces without area are dropped.
@pytest.mark.parametrize(
    ("name", "triangles", "coloured"),
    [
        ("heritage/neck_amphora/amphora.gltf", 113_328, True),
        ("heritage/sphinx_capital.glb", 26_880, True),
        ("heritage/black_obelisk.glb", 150_000, False),
        ("heritage/demosthenes_bust.obj", 16_719, False),
        ("generated/trellis_lamp.glb", 10_883, True),
        ("formats/obj_backslash_multi_material/spider.obj", 1368, True),
        ("formats/spaced_texture_name/fuze.obj", 1000, True),
        ("formats/spaced_texture_name/fuze_ascii.ply", 1000, True),
        ("formats/obj_meshlab/sub.obj", 2500, True),
        ("formats/obj_zbrush_polypaint/zbrush_vertex_color.obj", 8, True),
        ("formats/ply_texturefile_meshlab/laurana500.ply", 494, True),
        ("formats/ply_big_endian_screwdriver.ply", 13_574, False),
        ("formats/ply_vertex_colour_gargoyle.ply", 50_000, True),
        ("formats/glb_draco_whale_cranium.glb", 100_000, False),
        ("formats/glb_meshopt_quantized_venus.glb", 149_996, False),
        ("formats/stl_ascii_spider.stl", 1368, False),
    ],
)
def test_real_files(data, name, triangles, coloured):
    surface = read_surface(data / name)
    dropped = sum(int(note.split()[0]) for note in surface.notes if "dropped" in note)
    assert (len(surface.faces) + dropped, surface.has_colour, surface.colour_fault) == (triangles, coloured, "")
    assert np.isfinite(face_colours(surface)).all()


def test_a_real_ply_without_its_texture_says_so(data):
    assert "missing" in read_surface(data / "formats/ply_openmvs_texture_missing.ply").colour_fault
