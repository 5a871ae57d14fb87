"""Start the worker in the user's Python, as a package apart from the engine.

Usage: python start.py JOB_FOLDER
"""

import importlib
import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 9):  # noqa: UP036 - this is the user's Python, not the engine's
        raise SystemExit("it is too old for TRELLIS, whose set-up makes an environment with Python 3.10")
    here = os.path.dirname(os.path.realpath(__file__))
    others = [folder for folder in sys.path if folder != here]
    sys.path[:] = [here, *others]
    importlib.import_module("worker")
    sys.path[:] = others  # Nothing of ours may hide a module that TRELLIS imports.
    importlib.import_module("worker.main").main(sys.argv[-1])
