"""Images of each depth and colour model, and the ways in which models name them."""

import io
import struct
import tracemalloc
import unicodedata
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image
from shapes import png

from ch_eval_addon.errors import InputError
from ch_eval_addon.surface.beside import find_beside
from ch_eval_addon.surface.model import Texture

COLOURS = np.uint8([[[255, 0, 0], [0, 128, 255]], [[10, 20, 30], [255, 255, 255]]])
GREYS = np.uint8([[0, 64], [128, 255]])
AS_RGB = np.repeat(GREYS[..., None], 3, axis=2)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def deep(levels, suffix):
    return cv2.imencode(suffix, levels.astype(np.uint16) * 257)[1].tobytes()


def declaring(width, height, rows):
    """An 8-bit grey PNG."""
    chunks = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0), b"IDAT" + zlib.compress(rows, 1), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


INKS = Image.frombytes("CMYK", (2, 2), np.pad(255 - COLOURS, ((0, 0), (0, 0), (0, 1))).tobytes())
IMAGES = {
    "16-bit PNG": (deep(COLOURS[..., ::-1], ".png"), COLOURS),
    "16-bit TIFF": (deep(COLOURS[..., ::-1], ".tif"), COLOURS),
    "16-bit grey PNG": (deep(GREYS, ".png"), AS_RGB),
    "16-bit grey TIFF": (deep(GREYS, ".tif"), AS_RGB),
    "float TIFF": (saved(Image.fromarray(np.float32([[0, 0.05127], [0.21586, 7]])), "TIFF"), AS_RGB),
    "grey": (png(GREYS), AS_RGB),
    "grey and alpha": (png(np.dstack([GREYS, GREYS])), AS_RGB),
    "palette": (saved(Image.fromarray(COLOURS).quantize(4), "PNG", transparency=b"\x80\xff\xff\xff"), COLOURS),
    "CMYK TIFF": (saved(INKS, "TIFF"), COLOURS),
    "CMYK JPEG": (saved(INKS, "JPEG", quality=100), COLOURS),
}


@pytest.mark.parametrize("kind", IMAGES)
def test_each_kind_of_image_gives_its_colours(kind):
    data, expected = IMAGES[kind]
    assert Texture(kind, data).pixels.astype(int) == pytest.approx(expected, abs=2 * ("JPEG" in kind))


def test_a_16k_texture_is_read_whole_with_no_second_copy():
    side = 16_384
    rows = np.zeros((side, side + 1), np.uint8)
    rows[:, -1] = np.arange(side) % 251
    texture = Texture("large.png", declaring(side, side, rows))
    tracemalloc.start()
    pixels = texture.pixels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pixels.shape == (side, side, 3) and peak < 1.2 * pixels.nbytes
    assert (pixels[:, -1] == rows[:, -1:]).all()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (declaring(32_769, 1, bytes(32_770)), "limit of 32,768"),
        (declaring(10**6, 10**6, bytes(9)), "limit of 32,768"),
        (declaring(30_000, 30_000, bytes(30_001)), "too short"),
        (png(np.random.default_rng(0).integers(0, 256, (64, 64)))[:2000], "truncated"),
    ],
    ids=["wide", "huge", "lying", "cut"],
)
def test_an_image_past_the_limit_or_short_of_its_size_is_refused(data, cause):
    with pytest.raises(InputError, match=rf"paint\.png.*{cause}"):
        _ = Texture("paint.png", data).pixels


def test_a_name_is_found_however_its_accents_are_stored(tmp_path):
    path = tmp_path / unicodedata.normalize("NFD", "Façade.png")
    path.write_bytes(b"")
    assert find_beside(tmp_path / "a.obj", "\\\\server\\share\\façade.PNG").samefile(path)
    assert find_beside(tmp_path / "a.obj", "/" + "long" * 100) is None
