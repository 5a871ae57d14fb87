"""How large a model may be. Readers check what a file declares before they set memory aside for it."""

import os
import sys

from ..errors import InputError

TRIANGLES = 250_000_000
POINTS = 1_000_000_000
TEXTURE_SIDE = 32_768
TEXELS = 64 * 16_384**2  # in all of a model's textures together


def check_size(*, triangles: int = 0, points: int = 0) -> None:
    for count, limit, name in ((triangles, TRIANGLES, "triangles"), (points, POINTS, "points")):
        if not 0 <= count <= limit:
            raise InputError(f"it declares {count:,} {name}, and the limit is {limit:,}")


def cap_memory(size: int) -> None:
    """Make this process's requests for memory fail past `size` bytes. Only Linux enforces such a cap."""
    if sys.platform == "linux":
        import resource

        size += 2**25 * (os.cpu_count() or 1)  # Threads' stacks count, though they are hardly used.
        limits = resource.getrlimit(resource.RLIMIT_DATA)
        cap = min([size, *(limit for limit in limits if limit != resource.RLIM_INFINITY)])
        resource.setrlimit(resource.RLIMIT_DATA, (cap, limits[1]))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A crash leaves no dump in the user's folder.
