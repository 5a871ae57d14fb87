"""CH Eval: how true is a 3D model to the real object, and where is it wrong?"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import compare, images, inspect, render, run, run_study
    from .errors import EvaluationError, InputError
    from .results import Results
    from .study.outcome import Study

__version__ = "0.1.0"
__all__ = [
    "EvaluationError",
    "InputError",
    "Results",
    "Study",
    "compare",
    "images",
    "inspect",
    "render",
    "run",
    "run_study",
]


def __getattr__(name: str) -> Any:
    # Blender and `ch-eval --help` import this package, and should pay only for what they use.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import api

    return getattr(api, name)
