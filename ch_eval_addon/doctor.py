"""Checks of the set-up. They download nothing, and need none of the engine's libraries."""

import importlib
import platform
from collections.abc import Callable
from dataclasses import dataclass

from .environment import lacking, require_engine
from .errors import EvaluationError, InputError
from .methods import METHODS
from .settings import OPTIONS, Settings


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str


_Test = Callable[[Settings], list[Finding]]


def _engine(settings: Settings) -> list[Finding]:
    require_engine()
    try:
        torch = importlib.import_module("torch")
        importlib.import_module(".pipeline", __package__)
    except Exception as error:  # A broken compiled package can raise anything.
        raise InputError(f"It does not import ({type(error).__name__}: {error}); set it up again") from None
    return [Finding("Engine", True, f"Python {platform.python_version()}, torch {torch.__version__}")]


def _weights(settings: Settings) -> list[Finding]:
    from .metrics.weights import NETWORKS, backbone_file

    try:
        detail = str(backbone_file(settings.weights, network=settings.lpips, download=False))
    except InputError:
        if settings.weights:
            raise
        detail = (
            f"not on this computer yet; the first image scores download them ({NETWORKS[settings.lpips].megabytes} MB)"
        )
    return [Finding("LPIPS weights", True, detail)]


def _method(name: str) -> _Test:
    def test(settings: Settings) -> list[Finding]:
        module = METHODS[name].load()
        if hasattr(module, "examine"):
            return module.examine(settings)
        module.check(settings)
        return [Finding(METHODS[name].label, True, "ready")]

    return test


def _in_use(name: str, settings: Settings) -> bool:
    """Chosen, or given a program or a folder."""
    own = [getattr(settings, key) for key in METHODS[name].settings if OPTIONS[key].local]
    return name == settings.method or any(isinstance(value, str) and value for value in own)


def examine(settings: Settings) -> list[Finding]:
    tests: dict[str, _Test] = {"Engine": _engine}
    if not lacking():
        tests["LPIPS weights"] = _weights
    tests |= {method.label: _method(name) for name, method in METHODS.items() if _in_use(name, settings)}
    findings = []
    for name, test in tests.items():
        try:
            findings += test(settings)
        except (EvaluationError, ImportError) as error:
            findings.append(Finding(name, False, str(error)))
    return findings
