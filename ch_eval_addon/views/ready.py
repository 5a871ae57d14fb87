"""Images that other programs made: reading them, and pairing two folders of them by name."""

from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ..arrays import Array
from ..errors import InputError

_ENDINGS = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".tga")


def read_picture(path: Path) -> Array:
    """(height, width, 4) uint8, or (height, width, 3) if nothing in it is transparent."""
    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
            if image.mode in ("I", "F"):
                raise ValueError("its values have no fixed range; save it with 8 or 16 bits")
            if image.mode.startswith("I;16"):  # which `convert` would clip rather than scale
                image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
            rgba = np.array(image.convert("RGBA"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "it is not an image in a known format" if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"{path} cannot be read: {cause}") from None
    return rgba if rgba[..., 3].min() < 255 else rgba[..., :3]


def _by_name(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(
            f"{folder}: {'this is a file, not a folder of images' if folder.exists() else 'no such folder'}"
        )
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() in _ENDINGS and path.name[0] != ".")
    if not files:
        raise InputError(f"{folder} holds no images ({', '.join(_ENDINGS)})")
    name, count = Counter(path.stem.casefold() for path in files).most_common(1)[0]
    if count > 1:
        raise InputError(f"{folder} holds {count} images named {name}, so they cannot be matched by name")
    return {path.stem.casefold(): path for path in files}


def pair_up(reference: Path, candidate: Path) -> tuple[list[tuple[Path, Path]], list[Path]]:
    """The pairs whose names agree but for ending and letter case, and the images that are left over."""
    first, second = _by_name(reference), _by_name(candidate)
    if reference.samefile(candidate):
        raise InputError(f"{candidate} is both the reference and the candidate; choose another folder")
    pairs = [(path, second[name]) for name, path in first.items() if name in second]
    if not pairs:
        examples = " and ".join(next(iter(files.values())).name for files in (first, second))
        raise InputError(f"No image in {candidate} has the name of one in {reference}; they begin with {examples}")
    return pairs, [(first | second)[name] for name in sorted(first.keys() ^ second.keys())]
