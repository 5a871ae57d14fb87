"""Files that are cut short, lie about their size, name an address or are damaged at random."""

import json
import os
import select
import socket
import struct
import sys
import tracemalloc
import warnings

import numpy as np
import pytest
import trimesh
from deliveries import (
    MUTATIONS,
    cartesian,
    edit_e57_xml,
    mutated,
    with_checksums,
    write_e57,
    write_las,
    write_packed_gltf,
)
from PIL import Image
from shapes import bust, painted, png, write_glb, write_obj

from ch_eval_addon.errors import InputError
from ch_eval_addon.surface import limits
from ch_eval_addon.surface.formats import apart, read_surface
from ch_eval_addon.surface.index import Index
from ch_eval_addon.surface.model import Material, Surface, Texture
from ch_eval_addon.surface.paint import Paint

HEAD = bust(0)
PICTURE = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
TEXTURED = Surface(
    HEAD.vertices, HEAD.faces, (Material(texture=Texture("a.png", png(PICTURE))),), uvs=HEAD.vertices[HEAD.faces, :2]
)


def exported(path, **options):
    trimesh.Trimesh(HEAD.vertices, HEAD.faces, vertex_colors=PICTURE.reshape(-1, 3)[:12]).export(path, **options)
    return path


def with_quad(path):
    text = exported(path, encoding="ascii").read_text().replace("face 20", "face 21")
    path.write_text(text.rstrip() + "\n4 0 1 2 3\n")
    return path


def as_text(path, **options):
    np.savetxt(path, HEAD.vertices, "%.4f", comments="", **options)
    return path


def with_image(path, kind):
    Image.fromarray(PICTURE).save(write_obj(path, TEXTURED).with_suffix(".png"), kind)
    return path


# The file's name, and after a colon the ending of the one beside it that gets damaged in its place.
WRITERS = {
    "plain.obj": lambda path: write_obj(path, TEXTURED),
    "painted.obj": lambda path: write_obj(path, painted(HEAD)),
    "library.obj:.mtl": lambda path: write_obj(path, TEXTURED),
    **{
        f"{kind}.obj:.png": lambda path, k=kind: with_image(path, k)
        for kind in ("PNG", "JPEG", "TIFF", "WEBP", "TGA", "BMP")
    },
    "binary.ply": exported,
    "text.ply": lambda path: exported(path, encoding="ascii"),
    "mixed.ply": with_quad,
    "binary.stl": exported,
    "text.stl": lambda path: exported(path, file_type="stl_ascii"),
    "plain.glb": lambda path: write_glb(path, TEXTURED),
    "quantised.gltf": lambda path: write_packed_gltf(path, HEAD, "KHR_mesh_quantization"),
    "plain.pts": lambda path: as_text(path, header="12"),
    "sheet.csv": lambda path: as_text(path, header="X;Y;Z", delimiter=";"),
}
APART = {
    "draco.gltf:.bin": lambda path: write_packed_gltf(path, HEAD, "KHR_draco_mesh_compression"),
    "meshopt.gltf": lambda path: write_packed_gltf(path, HEAD, "EXT_meshopt_compression"),
    "old.las": lambda path: write_las(path, HEAD.vertices, "EPSG:32633", "1.2"),
    "new.laz": lambda path: write_las(path, HEAD.vertices),
    "scan.e57": lambda path: write_e57(path, (cartesian(HEAD.vertices), {"translation": dict.fromkeys("xyz", 1)})),
}


def written(folder, name):
    """The model, and the file to damage."""
    model, _, suffix = name.partition(":")
    path = (WRITERS | APART)[name](folder / model)
    return path, path.with_suffix(suffix or path.suffix)


@pytest.mark.parametrize("name", WRITERS | APART)
def test_a_mutated_file_gives_a_usable_model_or_a_refusal(tmp_path, name):
    path, target = written(tmp_path, name)
    sound, refusals = target.read_bytes(), 0
    for seed in range(MUTATIONS * (3 if name in APART else 60)):
        data = mutated(sound, np.random.default_rng(seed))
        target.write_bytes(with_checksums(data) if name.endswith("e57") else data)
        try:
            with warnings.catch_warnings(record=True) as printed:
                surface = read_surface(path)
                assert np.isfinite(surface.vertices).all() and surface.diagonal > 0, seed
                if not surface.is_cloud:
                    spots = Index(surface).sample(20, np.random.default_rng(0))
                    assert np.isfinite(Paint.of(surface).at(spots.faces, spots.weights)).all(), seed
            assert not [str(each.message) for each in printed], seed
        except InputError as error:
            assert path.stem in str(error) and "Traceback" not in str(error) and "time-out" not in str(error), seed
            refusals += 1
    assert refusals or name.endswith(".mtl")


@pytest.mark.parametrize("name", [name for name in WRITERS | APART if ":" not in name and name != "sheet.csv"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    path, _ = written(tmp_path, name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=name):
        read_surface(path)


def test_an_obj_that_is_cut_within_its_last_number_is_refused(tmp_path):
    head = bust(3)
    text = write_obj(tmp_path / "a.obj", head).read_text()
    (tmp_path / "a.obj").write_text(text.rstrip())
    assert len(read_surface(tmp_path / "a.obj").faces) == len(head.faces)
    (tmp_path / "a.obj").write_text(text[: text.index("\n", text.index("\nf") + 5000) - 1])
    with pytest.raises(InputError, match="cut short"):
        read_surface(tmp_path / "a.obj")


def declare(path, count):
    data = bytearray(path.read_bytes())
    if path.suffix == ".e57":
        return edit_e57_xml(path, b'recordCount="12"', b'recordCount="%d"' % count)
    if path.suffix in (".ply", ".gltf"):
        data = data.replace(b"face 2", b"face %d\ncomment " % count).replace(b'"count": 12', b'"count": %d' % count)
    else:
        place, kind = {".stl": (80, "<I"), ".las": (107, "<I"), ".laz": (247, "<Q")}[path.suffix]
        struct.pack_into(kind, data, place, count)
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        (name, count)
        for name in ("binary.ply", "text.ply", "mixed.ply", "binary.stl", "quantised.gltf")
        for count in (5, 30, 2 * 10**8, 4 * 10**9)
    ]
    + [
        ("old.las", 5),
        ("old.las", 9 * 10**8),
        ("new.laz", 9 * 10**8),
        ("scan.e57", 9 * 10**8),
        ("meshopt.gltf", 9 * 10**8),
    ],
)
def test_a_header_that_lies_is_refused_in_little_memory(tmp_path, name, count):
    path, _ = written(tmp_path, name)
    declare(path, count)
    tracemalloc.start()
    with pytest.raises(InputError, match=name):
        read_surface(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_a_small_gltf_file_cannot_declare_its_way_past_the_limits(tmp_path):
    path, _ = written(tmp_path, "quantised.gltf")
    tree = json.loads(path.read_text())
    tree["accessors"][1]["count"] = 3_000_000
    path.write_text(json.dumps(tree | {"nodes": [{"mesh": 0}] * 251}))
    with pytest.raises(InputError, match="251,000,000 triangles, and the limit is 250,000,000"):
        read_surface(path)
    tree["accessors"][0] = {"componentType": 5126, "type": "VEC3", "count": 900_000_000}
    path.write_text(json.dumps(tree))
    with pytest.raises(InputError, match="holds none of them"):
        read_surface(path)


@pytest.mark.parametrize("name", ["plain.obj", "binary.ply", "binary.stl", "text.stl", "plain.glb", "plain.pts"])
def test_each_reader_keeps_to_the_limits(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "POINTS" if name.endswith("pts") else "TRIANGLES", 11)
    with pytest.raises(InputError, match="the limit is 11"):
        read_surface(written(tmp_path, name)[0])


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("os._exit(139)", "code 139"),
        ("time.sleep(60)", "time-out"),
        pytest.param(
            "numpy.empty(2**32 + 2**25 * os.cpu_count(), 'u1')",
            "memory",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="no cap"),
        ),
    ],
)
def test_a_decoder_that_crashes_hangs_or_eats_memory_ends_in_a_refusal(tmp_path, monkeypatch, failure, cause):
    root = os.path.dirname(os.path.dirname(os.path.dirname(limits.__file__)))
    script = (
        f"import os, sys, time, types, numpy; sys.path.insert(0, {root!r})\n"
        "from ch_eval_addon.surface.formats import apart\n"
        f"sys.modules[apart.__package__ + '.las'] = types.SimpleNamespace(decode=lambda path: {failure})\n"
        "apart.serve(apart.work)"
    )
    monkeypatch.setattr(apart, "module_command", lambda python, module: [python, "-c", script])
    monkeypatch.setattr(apart, "SECONDS", 0.5 if "sleep" in failure else 60)
    with pytest.raises(InputError, match=rf"old\.las.*{cause}"):
        read_surface(written(tmp_path, "old.las")[0])


@pytest.fixture
def address():
    """A URL of the test's own, to which nothing may connect."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}/far"
        assert not select.select([server], [], [], 0)[0]


def test_an_address_in_a_model_is_never_fetched(tmp_path, address):
    path, library = written(tmp_path, "library.obj:.mtl")
    library.write_text(f"newmtl paint\nmap_Kd {address}.png\n")
    assert address in read_surface(path).colour_fault
    path, _ = written(tmp_path, "quantised.gltf")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"buffers": [{"uri": f"{address}.bin"}] * 2}))
    with pytest.raises(InputError, match=r"far\.bin is missing"):
        read_surface(path)
    schema = f'xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:noNamespaceSchemaLocation="{address}.xsd"'
    for opening in (f'<!DOCTYPE e57Root SYSTEM "{address}.dtd"><e57Root', f"<e57Root {schema}"):
        path, _ = written(tmp_path, "scan.e57")
        edit_e57_xml(path, b"<e57Root", opening.encode())
        with pytest.raises(InputError, match="outside document"):
            read_surface(path)


def test_a_format_that_needs_blender_says_so_when_there_is_none(tmp_path):
    (tmp_path / "a.fbx").write_bytes(b"Kaydara")
    with pytest.raises(InputError, match=r"a\.fbx: reading this format needs Blender.*--blender"):
        read_surface(tmp_path / "a.fbx", blender=str(tmp_path / "absent"))
