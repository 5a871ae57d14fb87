"""The scene look: Cycles or EEVEE in a background Blender, with the user's lights and materials."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..arrays import Array
from ..background import blender_command
from ..errors import InputError
from ..jobs import Job
from ..progress import Progress
from ..request import Source
from ..settings import Settings
from ..store import file_hash
from ..surface.bundle import write_bundle
from ..surface.model import Surface
from ..surface.textures import with_portable_textures
from .cameras import Camera
from .dataset import write_image
from .strips import strips_of


def command(settings: Settings) -> list[str]:
    if settings.scene and not Path(settings.scene).is_file():
        raise InputError(f"{settings.scene}: no such file")
    return blender_command(settings.blender, "blender.scene_worker", "The scene look")


@dataclass(frozen=True)
class Studio:
    """The lights and the renderer that all models of a job share."""

    settings: Settings
    lighting: str  # the add-on's copy of the open scene's lights; empty outside Blender
    origin: Array  # the point of the reference's coordinates that is Blender's origin

    def identity(self, source: Source) -> Any:
        """What the pictures depend on, beside the surface, its pose and the cameras."""
        files = [Path(self.settings.scene)] if self.settings.scene else []
        files += [Path(self.lighting), Path(self.lighting).with_suffix(".json")] if self.lighting else []
        files += [source.blend] if source.objects else []
        return self.settings.renderer, self.settings.samples, command(self.settings)[0], list(map(file_hash, files))

    def render(
        self, source: Source, surface: Surface, matrix: Array, targets: dict[Path, Camera], *,
        folder: Path, log: Path, progress: Progress,
    ) -> None:  # fmt: skip
        """Draw a model, moved by `matrix`: Blender objects with their own materials, and a file with matt ones."""
        matrix = _moved_by(-self.origin) @ matrix
        surface = surface.transformed(matrix)
        if not source.objects:
            write_bundle(folder / "model.npz", with_portable_textures(surface))
        cameras = [replace(camera, to_world=_moved_by(-self.origin) @ camera.to_world) for camera in targets.values()]
        request = {
            "scene": self.settings.scene and str(Path(self.settings.scene).absolute()),
            "lighting": self.lighting,
            "blend": str(source.blend),
            "objects": source.objects,
            "matrix": (matrix @ _moved_by(np.array(source.shift))).tolist(),
            "renderer": self.settings.renderer,
            "samples": self.settings.samples,
            "views": [_framing(surface, camera, self.settings.samples) for camera in cameras],
        }
        waiting = dict(enumerate(targets))

        def collect(step: str, share: float) -> None:
            while waiting and (parts := folder / str(min(waiting))).exists():
                path = waiting.pop(min(waiting))
                write_image(path, _assembled(parts, targets[path]))
                shutil.rmtree(parts)
            progress(step, share)

        Job("Blender", command(self.settings), folder, request, log=log).wait(collect)


def _moved_by(offset: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def _framing(surface: Surface, camera: Camera, samples: int) -> dict[str, Any]:
    """The camera, with the depths and the parts of the frame in which the model lies."""
    depths = camera.local(surface.vertices)[:, 2]
    far = 2 * float(np.abs(depths).max())
    near = max(float(depths.min()) / 2, far / 1e5)
    return {"camera": camera.to_json(), "depths": [near, far], "strips": strips_of(surface, camera, samples)}


def _assembled(folder: Path, camera: Camera) -> Array:
    """A frame from its parts, each of which is named after its left and top pixel."""
    frame = Image.new("RGBA", (camera.width, camera.height))
    for path in folder.iterdir():
        left, top = map(int, path.stem.split("-"))
        with Image.open(path) as part:
            frame.paste(part, (left, top))
    return np.asarray(frame)
