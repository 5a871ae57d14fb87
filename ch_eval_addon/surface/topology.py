"""How faces connect: welding, neighbours, open edges and separate pieces."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..parallel import kernel
from .model import Surface


def tidy(surface: Surface) -> Surface:
    """Merge vertices at the very same position, and drop collapsed faces and unused vertices."""
    twin = _first_at_same_position((surface.vertices + 0.0).view(np.uint64))  # Adding zero turns -0.0 into 0.0.
    if surface.is_cloud:
        first = twin == np.arange(len(twin))
        if first.sum() < 3:
            raise InputError("it has no faces, and fewer than three different points")
        note = f"{len(first) - first.sum()} points at repeated positions were dropped."
        return surface if first.all() else replace(surface.subset(first), notes=(*surface.notes, note))
    faces = twin[surface.faces]
    keep = (faces[:, 0] != faces[:, 1]) & (faces[:, 1] != faces[:, 2]) & (faces[:, 2] != faces[:, 0])
    if not keep.any() or not face_areas(surface.vertices, faces).any():
        raise InputError("the mesh is empty: none of its faces has any area")
    merged, dropped = int((twin != np.arange(len(twin))).sum()), int((~keep).sum())
    notes = [f"{merged} vertices at repeated positions were welded."] * bool(merged)
    notes += [f"{dropped} faces without area were dropped."] * bool(dropped)
    welded = replace(surface, faces=faces, notes=(*surface.notes, *notes))
    return welded.subset(keep if dropped else slice(None))


@kernel
def _first_at_same_position(bits: Array) -> Array:
    size = 16
    while size < 2 * len(bits):
        size *= 2
    table = np.full(size, -1, np.int32)
    first = np.empty(len(bits), np.int32)
    for index in range(len(bits)):
        mixed = np.uint64(0)
        for axis in range(3):
            mixed = (mixed ^ bits[index, axis]) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
        slot = np.int64(mixed & np.uint64(size - 1))
        while table[slot] >= 0:
            other = table[slot]
            if bits[other, 0] == bits[index, 0] and bits[other, 1] == bits[index, 1]:
                if bits[other, 2] == bits[index, 2]:
                    break
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot] = index
        first[index] = table[slot]
    return first


@kernel
def face_areas(vertices: Array, faces: Array) -> Array:
    areas = np.empty(len(faces))
    for face in range(len(faces)):
        a, b, c = vertices[faces[face, 0]], vertices[faces[face, 1]], vertices[faces[face, 2]]
        ux, uy, uz, vx, vy, vz = b[0] - a[0], b[1] - a[1], b[2] - a[2], c[0] - a[0], c[1] - a[1], c[2] - a[2]
        areas[face] = 0.5 * np.sqrt((uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2)
    return areas


@kernel
def faces_by_vertex(faces: Array, vertex_count: int) -> tuple[Array, Array]:
    """`around[starts[v]:starts[v + 1]]` are the faces that use vertex v."""
    starts = np.zeros(vertex_count + 2, np.int32)
    for face in range(len(faces)):
        for corner in range(3):
            starts[faces[face, corner] + 2] += 1
    for vertex in range(2, vertex_count + 2):
        starts[vertex] += starts[vertex - 1]
    around = np.empty(3 * len(faces), np.int32)
    for face in range(len(faces)):
        for corner in range(3):
            around[starts[faces[face, corner] + 1]] = face
            starts[faces[face, corner] + 1] += 1
    return starts, around


@dataclass(frozen=True)
class Edges:
    """Shares of a mesh's face edges."""

    open: float  # with no face on the other side
    conflicting: float  # where faces disagree on which side is out, or more than two meet


def classify_edges(faces: Array, starts: Array, around: Array) -> Edges:
    unshared, conflicting = _count_edges(faces, starts, around)
    return Edges(unshared / faces.size, conflicting / faces.size)


@kernel
def _count_edges(faces: Array, starts: Array, around: Array) -> tuple[int, int]:
    leaving = np.zeros(len(starts), np.int32)
    arriving = np.zeros(len(starts), np.int32)
    unshared = conflicting = 0
    for vertex in range(len(starts) - 2):
        for phase in range(3):  # Count the edges at this vertex, judge them, then clear the counts.
            for slot in range(starts[vertex], starts[vertex + 1]):
                face = around[slot]
                corner = 0 if faces[face, 0] == vertex else 1 if faces[face, 1] == vertex else 2
                after, before = faces[face, (corner + 1) % 3], faces[face, (corner + 2) % 3]
                if phase == 0:
                    leaving[after] += 1
                    arriving[before] += 1
                elif phase == 2:
                    leaving[after] = arriving[before] = 0
                elif leaving[after] > 1 or arriving[after] > 1:
                    conflicting += 1
                elif arriving[after] == 0:
                    unshared += 1
    return unshared, conflicting


@kernel
def pieces(faces: Array, vertex_count: int) -> Array:
    """For each face, a number that it shares with exactly the faces connected to it."""
    parent = np.empty(vertex_count, np.int32)
    for vertex in range(vertex_count):
        parent[vertex] = vertex
    labels = np.empty(len(faces), np.int32)
    for _ in range(2):  # The second pass joins nothing new, and so reads the final roots.
        for face in range(len(faces)):
            root = -1
            for corner in range(3):
                other = faces[face, corner]
                while parent[other] != other:
                    parent[other] = parent[parent[other]]
                    other = parent[other]
                if root >= 0:
                    parent[max(root, other)] = min(root, other)
                root = other if root < 0 else min(root, other)
            labels[face] = root
    return labels
