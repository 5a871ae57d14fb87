"""Run a module of the package that this file lies in, without putting the folder around it on `sys.path`.

Usage: python -P launch.py MODULE [ARGUMENT...], or blender --python launch.py -- MODULE [ARGUMENT...]
"""

import importlib.util
import runpy
import sys
from pathlib import Path


def main() -> None:
    spec = importlib.util.spec_from_file_location("ch_eval_addon", Path(__file__).with_name("__init__.py"))
    assert spec is not None and spec.loader is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    sys.argv = sys.argv[sys.argv.index("--") + 1 if "--" in sys.argv else 1 :]
    runpy.run_module(f"{spec.name}.{sys.argv[0]}", run_name="__main__")


if __name__ == "__main__":
    main()
