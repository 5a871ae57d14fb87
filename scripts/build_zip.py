#!/usr/bin/env python3
"""Build the Blender extension, with no need for Blender: `python3 scripts/build_zip.py [FOLDER]`."""

import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHIPPED = ("blender_manifest.toml", "__init__.py", "LICENSE", "README.md", "ch_eval_addon", "operators", "panels")


def build(folder: Path) -> Path:
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / f"{manifest['id']}-{manifest['version']}.zip"
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in SHIPPED:
            for path in sorted([ROOT / name, *(ROOT / name).rglob("*")]):
                relative = path.relative_to(ROOT)
                if path.is_file() and not any(part == "__pycache__" or part[0] == "." for part in relative.parts):
                    archive.write(path, relative)
    return target


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist"))
