"""Decoding the images that models name."""

import contextlib
import io
import math
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PIL import Image, ImageCms, UnidentifiedImageError

from ..arrays import Array, linear_to_srgb
from ..errors import InputError
from .limits import TEXELS, TEXTURE_SIDE
from .model import Surface, Texture

# Pillow's guard against huge images stops below the 16k textures that surveys deliver.
Image.MAX_IMAGE_PIXELS = TEXTURE_SIDE**2
_FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "TGA", "PPM", "GIF")
_DENSEST = {"PNG": 8300, "JPEG": 1024, "BMP": 256, "TGA": 1024, "PPM": 8}  # the most pixels that one byte can hold
_STRIP = 2**22  # pixels converted at a time
_FROM_LINEAR = np.rint(linear_to_srgb(np.arange(256) / 255) * 255).astype(np.uint8)


@contextlib.contextmanager
def _opened(texture: Texture) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about sizes, which are checked here, and about metadata
            image = Image.open(io.BytesIO(texture.data), formats=_FORMATS)
        with image:
            width, height = image.size
            if max(width, height) > TEXTURE_SIDE:
                raise Image.DecompressionBombError
            if width * height > _DENSEST.get(image.format or "", math.inf) * len(texture.data):
                raise ValueError(f"it is too short for the {width} x {height} pixels that it declares")
            yield image
    except Exception as error:  # Decoders meet a damaged file with any kind of exception.
        causes: dict[type, str] = {
            UnidentifiedImageError: "not an image in a known format",
            Image.DecompressionBombError: f"it is larger than the limit of {TEXTURE_SIDE:,} pixels a side",
            MemoryError: "there is not enough memory for it",
        }
        raise InputError(f"The texture {texture.name} cannot be read: {causes.get(type(error), error)}") from None


def check_textures(surface: Surface) -> None:
    """Refuse a texture whose header cannot be read or is past the limits, without the cost of decoding any."""
    texels = 0
    for texture in filter(None, dict.fromkeys(material.texture for material in surface.materials)):
        with _opened(texture) as image:
            texels += image.width * image.height
    if texels > TEXELS:
        raise InputError(f"its textures have {texels:,} pixels together, and the limit is {TEXELS:,}")


def decode(texture: Texture) -> Array:
    with _opened(texture) as image:
        image.load()
        # In strips, since converting a whole 16k image makes three more copies of a gigabyte each.
        pixels, rows = np.empty((image.height, image.width, 3), np.uint8), _STRIP // image.width
        for top in range(0, image.height, rows):
            strip = _levels(image.crop((0, top, image.width, min(top + rows, image.height))))
            pixels[top : top + rows] = _FROM_LINEAR[strip] if texture.linear else strip
    return pixels


def _levels(image: Image.Image) -> Array:
    """8-bit values, in three channels or in one."""
    if image.mode == "F":
        return np.rint(255 * linear_to_srgb(np.nan_to_num(np.asarray(image)).clip(0, 1))).astype(np.uint8)[..., None]
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip rather than scale
        return np.rint(np.asarray(image).clip(0, 65535) / 257).astype(np.uint8)[..., None]
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):  # Only it says what the inks look like.
        screen = ImageCms.createProfile("sRGB")
        return np.asarray(ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB"))
    image.info.pop("transparency", None)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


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
