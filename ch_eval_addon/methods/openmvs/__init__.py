"""OpenMVG's poses and OpenMVS's dense cloud, from the user's own install of both."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from ...jobs import module_command
from ...settings import Settings
from .. import finishing, photogrammetry
from ..programs import fingerprint
from ..task import Task

if TYPE_CHECKING:
    from ...views.cameras import Camera

_OPENMVG = (
    *("SfMInit_ImageListing", "ComputeFeatures", "ComputeMatches", "GeometricFilter", "SfM"),
    *("ConvertSfM_DataFormat", "openMVG2openMVS"),
)


def _find(program: str, folder: str, project: str) -> str:
    if found := shutil.which(program, path=folder or None):
        return os.path.abspath(found)
    raise InputError(
        f"{project}'s {program} is not {f'in {folder}' if folder else 'on the PATH'}. Install {project} and name the "
        f"folder of its programs with --{project.lower()}-folder, {project.upper()}_BIN or the add-on's preferences; "
        "or choose the method photogrammetry, which needs neither"
    )


def _programs(settings: Settings) -> dict[str, str]:
    found = {name: _find(f"openMVG_main_{name}", settings.openmvg_folder, "OpenMVG") for name in _OPENMVG}
    return found | {"DensifyPointCloud": _find("DensifyPointCloud", settings.openmvs_folder, "OpenMVS")}


def check(settings: Settings) -> None:
    photogrammetry.check(settings)
    _programs(settings)


def plan(settings: Settings, views: list[Camera]) -> list[Task]:
    chosen, programs = photogrammetry.enough_views(settings, views), _programs(settings)
    if len({camera.focal_px for camera in chosen}) > 1:
        raise InputError("OpenMVG is given one focal length, and these cameras have several; use photogrammetry")
    command = module_command(sys.executable, "methods.openmvs.worker")
    identity = fingerprint(map(Path, programs.values())), finishing.colmap_version()
    task = Task("openmvs", command, chosen, {"programs": programs, "seed": settings.seed}, identity)
    return [finishing.finished(task, settings)]
