"""Finding and decoding the images that models name."""

import contextlib
import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image, UnidentifiedImageError

from ..arrays import Array, linear_to_srgb
from ..errors import InputError
from .model import Surface, Texture

# Pillow's guard against huge images stops below the 16k textures that surveys deliver.
Image.MAX_IMAGE_PIXELS = 32_768**2 // 2
_FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "TGA", "PPM", "GIF")


def find_beside(model: Path, name: str) -> Path | None:
    """The file that `model` calls `name`, allowing for backslashes, letter case and a folder that has moved."""
    written = PureWindowsPath(name.strip().strip('"'))
    if not written.drive and written.root and Path(written.as_posix()).is_file():
        return Path(written.as_posix())
    parts = written.parts[1:] if written.anchor else written.parts
    for start in range(len(parts)):
        path = model.parent
        for part in parts[start:]:
            if not (path / part).exists() and path.is_dir():
                part = next((e.name for e in sorted(path.iterdir()) if e.name.casefold() == part.casefold()), part)
            path /= part
        if path.is_file():
            return path
    return None


def texture_beside(model: Path, name: str) -> Texture | None:
    path = find_beside(model, name)
    return Texture(path.name, path.read_bytes()) if path else None


def missing(name: str) -> str:
    """The `colour_fault` of a model whose texture or material file is not there."""
    return f"{name}, which it names for its colour, is missing"


@contextlib.contextmanager
def _opened(texture: Texture) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(texture.data), formats=_FORMATS) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "not an image in a known format" if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"The texture {texture.name} cannot be read: {cause}") from None


def check_textures(surface: Surface) -> None:
    """Refuse a texture whose header cannot be read, without the cost of decoding the others."""
    for texture in filter(None, (material.texture for material in surface.materials)):
        with _opened(texture):
            pass


def decode(texture: Texture) -> Array:
    with _opened(texture) as image:
        if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip rather than scale
            pixels = np.repeat(np.rint(np.asarray(image) / 257).astype(np.uint8)[..., None], 3, axis=2)
        else:
            pixels = np.array(image if image.mode == "RGB" else image.convert("RGB"))
    if texture.linear:
        return np.rint(linear_to_srgb(np.arange(256) / 255) * 255).astype(np.uint8)[pixels]
    return pixels


def encode(name: str, pixels: Array) -> Texture:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return Texture(name, file.getvalue())


def with_portable_textures(surface: Surface) -> Surface:
    """The same surface with each texture as an sRGB PNG or JPEG, which Blender reads as we do."""

    def portable(texture: Texture) -> Texture:
        with _opened(texture) as image:
            plain = image.format in ("PNG", "JPEG") and image.mode == "RGB" and not texture.linear
        return texture if plain else encode(texture.name, texture.pixels)

    textures = {texture: portable(texture) for texture in {m.texture for m in surface.materials} if texture}
    materials = tuple(replace(m, texture=textures[m.texture]) if m.texture else m for m in surface.materials)
    return replace(surface, materials=materials)
