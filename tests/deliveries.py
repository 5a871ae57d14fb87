"""Small files in each input format, written by other libraries or byte by byte, and ways to damage them."""

import base64
import json
import os
import re
import struct

import numpy as np

MUTATIONS = int(os.environ.get("CH_EVAL_MUTATIONS", 1))  # times the usual number
_NUMBERS = b"0 -1 1 3 255 65536 2147483647 4294967295 99999999999999999999 1e308 -1e-320 nan inf 0.5 null []".split()
_WORDS = [
    struct.pack("<I", n) for n in (0, 1, 2**16, 2**24, 10**8, 2**31 - 1, 2**31, 2**32 - 1, 0x7FC00000, 0x7F800000)
]


def mutated(data, random):
    """With one to three bytes, words, numbers or stretches changed, half of the time in the header."""
    data = bytearray(data)
    for _ in range(random.integers(1, 4)):
        at, kind = int(random.integers(min(len(data), 400) if random.random() < 0.5 else len(data))), random.integers(8)
        size, numbers = int(random.integers(1, 40)), [m.span() for m in re.finditer(rb"-?\d[\d.]*", bytes(data[:9999]))]
        if kind < 2:
            data[at] = random.integers(256)
        elif kind < 4 and numbers:
            start, end = numbers[random.integers(len(numbers))]
            data[start:end] = _NUMBERS[random.integers(len(_NUMBERS))]
        elif kind < 6:
            data[at : at + 4] = _WORDS[random.integers(len(_WORDS))]
        elif kind == 6:
            data[at : at + size] = data[at : at + size] * 2 if random.random() < 0.5 else b"\n"
        else:
            del data[at + 1 :]
    return bytes(data)


def write_las(path, points, system=None, version="1.4", keys=None, withheld=0):
    """In steps of 0.001. `keys` are GeoTIFF's, by number."""
    import laspy
    import pyproj
    from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct

    header = laspy.LasHeader(version=version, point_format=6 if version == "1.4" else 2)
    header.scales, header.offsets = np.full(3, 0.001), np.floor(points.min(axis=0))
    if system:
        header.add_crs(pyproj.CRS(system))
    if keys:
        record = GeoKeyDirectoryVlr()
        record.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in keys.items()]
        record.geo_keys_header.number_of_keys = len(keys)
        header.vlrs.append(record)
    file = laspy.LasData(header)
    file.x, file.y, file.z = points.T
    file.withheld = np.arange(len(points)) < withheld
    file.write(path)
    return path


def write_e57(path, *scans):
    """Each scan is its columns by name, and its pose as nested names and numbers."""
    import pye57
    from pye57 import libe57

    def node(value):
        if not isinstance(value, dict):
            return libe57.FloatNode(file.image_file, float(value))
        made = libe57.StructureNode(file.image_file)
        for name, inner in value.items():
            made.set(name, node(inner))
        return made

    with pye57.E57(str(path), "w") as file:
        for columns, pose in scans:
            scan, count = node({"pose": pose} if pose else {}), len(next(iter(columns.values())))
            codecs = libe57.VectorNode(file.image_file, True)
            table = libe57.CompressedVectorNode(file.image_file, node(dict.fromkeys(columns, 0)), codecs)
            scan.set("points", table)
            file.data3d.append(scan)
            buffers, kept = libe57.VectorSourceDestBuffer(), [np.array(each, float) for each in columns.values()]
            for name, column in zip(columns, kept, strict=True):
                buffers.append(libe57.SourceDestBuffer(file.image_file, name, column, count, True, True))
            writer = table.writer(buffers)
            writer.write(count)
            writer.close()
    return path


def cartesian(points):
    return dict(zip(("cartesianX", "cartesianY", "cartesianZ"), points.T, strict=True))


def with_checksums(data):
    """An E57 file in which each page of 1024 bytes ends in its right CRC-32C."""
    pages = []
    for start in range(0, len(data), 1024):
        page, crc = data[start : start + 1020].ljust(1020, b"\0"), 0xFFFFFFFF
        for byte in page:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
        pages.append(page + struct.pack(">I", crc ^ 0xFFFFFFFF))
    return b"".join(pages)


def edit_e57_xml(path, old, new):
    data = path.read_bytes()
    start, count = struct.unpack_from("<QQ", data, 24)
    logical, at = b"".join(data[i : i + 1020] for i in range(0, len(data), 1024)), start - 4 * (start // 1024)
    assert old in logical[at : at + count]
    xml = logical[at : at + count].replace(old, new, 1)
    logical = bytearray(logical[:at] + xml)
    struct.pack_into("<QQQ", logical, 16, -(-len(logical) // 1020) * 1024, start, len(xml))
    path.write_bytes(with_checksums(b"".join(logical[i : i + 1020] + bytes(4) for i in range(0, len(logical), 1020))))


def write_packed_gltf(path, surface, packing):
    """In the file's own axes: with Draco, or as 16-bit integers, which a meshopt extension may pack."""
    import DracoPy
    import meshopt

    reach = np.abs(surface.vertices).max()
    rows = np.pad(np.rint(surface.vertices / reach * 32767), ((0, 0), (0, 1))).astype("<i2")
    order = surface.faces.astype("<u4").ravel()
    primitive, node = {"attributes": {"POSITION": 0}, "indices": 1}, {"mesh": 0}
    accessors = [
        {"componentType": 5126, "type": "VEC3", "count": len(rows)},
        {"componentType": 5125, "type": "SCALAR", "count": len(order)},
    ]
    if "draco" in packing:
        blobs = [DracoPy.encode(surface.vertices, surface.faces, quantization_bits=16)]
        views = [{"buffer": 0, "byteLength": len(blobs[0])}]
        primitive["extensions"] = {packing: {"bufferView": 0, "attributes": {"POSITION": 0}}}
    else:
        node["scale"], blobs = [reach] * 3, [rows.tobytes(), order.tobytes()]
        accessors[0] |= {"componentType": 5122, "normalized": True, "bufferView": 0}
        accessors[1] |= {"bufferView": 1}
        views = [{"buffer": 0, "byteLength": rows.nbytes, "byteStride": 8}, {"buffer": 1, "byteLength": order.nbytes}]
    if "meshopt" in packing:
        for index, (values, mode, stride) in enumerate(((rows, "ATTRIBUTES", 8), (order, "TRIANGLES", 4))):
            blobs[index] = meshopt.encode_gltf_buffer(values, mode)
            layout = {"byteLength": len(blobs[index]), "mode": mode, "byteStride": stride, "count": len(values)}
            views[index] |= {"buffer": 2, "extensions": {packing: {"buffer": index, **layout}}}
    tree = {
        "asset": {"version": "2.0"}, "extensionsRequired": [packing], "accessors": accessors, "bufferViews": views,
        "nodes": [node], "meshes": [{"primitives": [primitive]}],
        "buffers": [{"uri": f"data:;base64,{base64.b64encode(blob).decode()}"} for blob in blobs],
    }  # fmt: skip
    if "draco" in packing:  # in a file of its own, which a test can damage
        path.with_suffix(".bin").write_bytes(blobs[0])
        tree["buffers"] = [{"uri": path.with_suffix(".bin").name}]
    path.write_text(json.dumps(tree))
    return path
