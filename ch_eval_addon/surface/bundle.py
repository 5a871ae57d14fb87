"""A Surface as one NumPy archive: how meshes pass between Blender, the engine and methods, without loss."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from .model import Material, Surface, Texture

_ARRAYS = ("vertices", "faces", "face_materials", "uvs", "colours")


def write_bundle(path: Path, surface: Surface) -> None:
    textures = list(dict.fromkeys(material.texture for material in surface.materials if material.texture))
    header = {
        "materials": [
            [m.colour, textures.index(m.texture) if m.texture else None, m.wrap, m.nearest] for m in surface.materials
        ],
        "textures": [[texture.name, texture.linear] for texture in textures],
        "metres_per_unit": surface.metres_per_unit,
        "colour_fault": surface.colour_fault,
        "notes": surface.notes,
        "rounding": surface.rounding,
    }
    arrays: dict[str, Any] = {name: getattr(surface, name) for name in _ARRAYS if getattr(surface, name) is not None}
    images = {f"texture{index}": np.frombuffer(texture.data, np.uint8) for index, texture in enumerate(textures)}
    arrays |= {**images, "header": np.array(json.dumps(header))}
    with path.open("wb") as file:
        np.savez(file, **arrays)


def read_bundle(path: Path) -> Surface:
    with np.load(path) as archive:
        header = json.loads(archive["header"].item())
        textures = [
            Texture(name, archive[f"texture{index}"].tobytes(), linear)
            for index, (name, linear) in enumerate(header["textures"])
        ]
        return Surface(
            materials=tuple(
                Material(tuple(colour), None if index is None else textures[index], tuple(wrap), nearest)
                for colour, index, wrap, nearest in header["materials"]
            ),
            metres_per_unit=header["metres_per_unit"],
            colour_fault=header["colour_fault"],
            notes=tuple(header["notes"]),
            rounding=header["rounding"],
            **{name: archive[name] for name in _ARRAYS if name in archive},
        )
