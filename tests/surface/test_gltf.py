"""glTF files, laid out byte by byte as the specification says."""

import base64
import json

import DracoPy
import numpy as np
import pytest
import trimesh
from deliveries import write_packed_gltf
from shapes import bust, png, square, write_glb

from ch_eval_addon.errors import InputError
from ch_eval_addon.surface.formats import read_surface
from ch_eval_addon.surface.index import Index
from ch_eval_addon.surface.paint import Paint

POINTS = np.float32([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
UVS = np.float32([[0, 1], [1, 1], [1, 0], [0, 0]])
QUARTERS = [[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 255]]]


class Gltf:
    def __init__(self):
        self.tree = {"asset": {"version": "2.0"}, "buffers": [], "bufferViews": [], "accessors": []}

    def view(self, data, **more):
        self.tree["buffers"].append({"byteLength": len(data), "uri": f"data:;base64,{base64.b64encode(data).decode()}"})
        self.tree["bufferViews"].append({"buffer": len(self.tree["buffers"]) - 1, "byteLength": len(data), **more})
        return len(self.tree["bufferViews"]) - 1

    def accessor(self, rows, stored=True, **more):
        kind = "SCALAR" if rows.ndim == 1 else f"VEC{rows.shape[1]}"
        spec = {"componentType": {"f": 5126, "H": 5123, "B": 5121}[rows.dtype.char], "count": len(rows), "type": kind}
        self.tree["accessors"].append(spec | ({"bufferView": self.view(rows.tobytes())} if stored else {}) | more)
        return len(self.tree["accessors"]) - 1

    def square(self, shift=(0, 0, 0), attributes=None, **more):
        positions = {"POSITION": self.accessor(POINTS + np.float32(shift))}
        indices = self.accessor(np.uint16([0, 1, 2, 0, 2, 3]))
        return {"attributes": positions | (attributes or {}), "indices": indices, **more}

    def textured(self, image, slot=None):
        self.tree |= {
            "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, **(slot or {})}}}],
            "textures": [{"source": 0, "sampler": 0}],
            "samplers": [{"magFilter": 9728}],
            "images": [image],
        }
        return self.square(attributes={"TEXCOORD_0": self.accessor(UVS)}, material=0)

    def read(self, folder, *primitives, **more):
        scene = {"meshes": [{"primitives": primitives}], "nodes": [{"mesh": 0}], "scenes": [{"nodes": [0]}]}
        (folder / "model.gltf").write_text(json.dumps(self.tree | scene | more))
        return read_surface(folder / "model.gltf")


def colours_at(surface, *places):
    """At (x, y) of the file's own plane z = 0."""
    spots = Index(surface).nearest(np.array([(x, 0, y) for x, y in places]))[0]
    return Paint.of(surface).at(spots.faces, spots.weights)


def test_y_up_becomes_z_up_in_metres(tmp_path):
    file = Gltf()
    surface = file.read(tmp_path, file.square((0, 2, 5)))
    assert surface.bounds.tolist() == [[0, -5, 2], [1, -5, 3]]
    assert surface.metres_per_unit == 1


def test_nested_nodes_and_instances_are_placed_as_trimesh_places_them(tmp_path):
    file = Gltf()
    nodes = [
        {"children": [1, 2], "translation": [1, 2, 3], "rotation": [0.5, 0.5, 0.5, 0.5], "scale": [2, 3, 4]},
        {"mesh": 0, "rotation": [0, 0.6, 0, 0.8]},
        {"mesh": 0, "matrix": [0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 7, 8, 9, 1]},
        {"mesh": 0},  # in no scene
    ]
    ours = file.read(tmp_path, file.square(), nodes=nodes).vertices
    theirs = trimesh.load(tmp_path / "model.gltf").to_mesh().vertices[:, [0, 2, 1]] * [1, -1, 1]
    assert sorted(ours.round(9).tolist()) == sorted(theirs.round(9).tolist())


def test_a_mirroring_node_keeps_the_front_in_front(tmp_path):
    file = Gltf()
    surface = file.read(tmp_path, file.square(), nodes=[{"mesh": 0, "scale": [-1, 1, 1]}])
    assert Index(surface).signed(np.array([[-0.5, -2, 0.5]]))[1] == pytest.approx([2])


def test_a_far_node_costs_no_precision(tmp_path):
    file = Gltf()
    surface = file.read(tmp_path, file.square(), nodes=[{"mesh": 0, "translation": [500_000.002, 0, -4_649_776.002]}])
    assert surface.bounds[0] == pytest.approx([500_000.002, 4_649_776.002, 0], abs=1e-8)
    assert surface.rounding == 2**-23
    assert file.read(tmp_path, file.square((0, 0, 4_649_776))).rounding == 0.5


def test_each_primitive_has_its_own_material_times_its_vertex_colours(tmp_path):
    file = Gltf()
    tint = {"COLOR_0": file.accessor(np.uint8([[255, 51, 0, 255]] * 4), normalized=True)}
    materials = [{"pbrMetallicRoughness": {"baseColorFactor": f}} for f in ([0.1, 0.2, 0.3, 1], [0.5, 0.5, 1, 1])]
    parts = file.square(material=0), file.square((2, 0, 0), tint, material=1), file.square((4, 0, 0))
    found = colours_at(file.read(tmp_path, *parts, materials=materials), (0.5, 0.3), (2.5, 0.3), (4.5, 0.3))
    assert found == pytest.approx(np.array([[0.1, 0.2, 0.3], [0.5, 0.1, 0], [1, 1, 1]]))


def test_a_texture_is_upright_and_follows_its_transform(tmp_path):
    (tmp_path / "my paint.png").write_bytes(png(QUARTERS))
    file, places = Gltf(), [(0.25, 0.75), (0.75, 0.75), (0.25, 0.25), (0.75, 0.25)]
    plain = file.read(tmp_path, file.textured({"uri": "my%20paint.png"}))
    assert 255 * colours_at(plain, *places) == pytest.approx(np.reshape(QUARTERS, (4, 3)))
    slid = {"extensions": {"KHR_texture_transform": {"offset": [0.5, 0]}}}
    moved = file.read(tmp_path, file.textured({"bufferView": file.view(png(QUARTERS))}, slid))
    assert 255 * colours_at(moved, *places) == pytest.approx(np.reshape(QUARTERS, (4, 3))[[1, 0, 3, 2]])


def test_a_missing_image_is_named(tmp_path):
    file = Gltf()
    surface = file.read(tmp_path, file.textured({"uri": "gone.png"}))
    assert "gone.png" in surface.colour_fault
    assert not surface.has_colour


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])], ids=["strip", "fan"])
def test_strips_and_fans_cover_the_square_and_face_one_way(tmp_path, mode, order):
    file = Gltf()
    index = Index(file.read(tmp_path, {"attributes": {"POSITION": file.accessor(POINTS[order])}, "mode": mode}))
    assert index.area == pytest.approx(1)
    assert index.sample(20, np.random.default_rng(0)).normals == pytest.approx(np.tile([0, -1, 0], (20, 1)))


def test_interleaved_and_sparse_data(tmp_path):
    file = Gltf()
    sparse = {
        "count": 1,
        "indices": {"bufferView": file.view(bytes([2])), "componentType": 5121},
        "values": {"bufferView": file.view(np.float32([3, 4, 0]).tobytes())},
    }
    view = file.view(np.hstack([UVS, POINTS]).tobytes(), byteStride=20)
    positions = file.accessor(POINTS, False, bufferView=view, byteOffset=8, sparse=sparse)
    surface = file.read(tmp_path, file.square(attributes={"POSITION": positions}))
    assert surface.vertices.tolist() == [[0, 0, 0], [1, 0, 0], [3, 0, 4], [0, 0, 1]]


def test_draco(tmp_path):
    file, head = Gltf(), bust(2)
    data = DracoPy.encode(head.vertices, head.faces, quantization_bits=20)
    primitive = {
        "attributes": {"POSITION": file.accessor(np.float32(head.vertices), False)},
        "extensions": {"KHR_draco_mesh_compression": {"bufferView": file.view(data), "attributes": {"POSITION": 0}}},
    }
    surface = file.read(tmp_path, primitive, extensionsRequired=["KHR_draco_mesh_compression"])
    assert len(surface.faces) == len(head.faces)
    assert Index(surface).nearest(head.vertices[:, [0, 2, 1]] * [1, -1, 1])[1].max() < 1e-5


@pytest.mark.parametrize("packing", ["KHR_mesh_quantization", "EXT_meshopt_compression", "KHR_meshopt_compression"])
def test_quantised_and_meshopt(tmp_path, packing):
    head = bust(2)
    surface, step = (
        read_surface(write_packed_gltf(tmp_path / "a.gltf", head, packing)),
        abs(head.vertices).max() / 32767,
    )
    assert surface.vertices == pytest.approx(head.vertices[:, [0, 2, 1]] * [1, -1, 1], abs=0.501 * step)
    assert np.sort(surface.faces).tolist() == np.sort(head.faces).tolist()
    assert (surface.rounding, surface.metres_per_unit) == (pytest.approx(step), 1)


def test_a_glb_from_another_writer_and_one_that_is_cut_short(tmp_path):
    path = write_glb(tmp_path / "model.glb", square(3))
    assert read_surface(path).vertices.tolist() == square(3).vertices.tolist()
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match="cut short"):
        read_surface(path)


def test_an_extension_that_would_be_misread_is_refused_by_name(tmp_path):
    file = Gltf()
    with pytest.raises(InputError, match="EXT_unheard_of"):
        file.read(tmp_path, file.square(), extensionsRequired=["EXT_unheard_of"])
