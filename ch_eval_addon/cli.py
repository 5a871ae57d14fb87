"""The `ch-eval` command."""

import argparse
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import __version__
from .errors import EvaluationError, InputError
from .progress import time_left
from .settings import DEFAULTS, OPTIONS

_GROUPS = ("reference", "cameras", "views", "method", "scores")


class _Bar:
    """Progress on standard error: a live line in a terminal, and a line for each tenth of a slow step elsewhere."""

    def __init__(self) -> None:
        self._step, self._started, self._shown = "", 0.0, 0.0
        self._live = sys.stderr.isatty()

    def __call__(self, step: str, share: float) -> None:
        now, fresh = time.monotonic(), step != self._step
        if fresh:
            self._step, self._started = step, now
        if not fresh and now - self._shown < (0.1 if self._live else 10):
            return
        self._shown = now
        bar = f" [{'#' * round(20 * share):20}] {share:4.0%} {time_left(share, now - self._started)}" if share else ""
        print(f"\r\033[K{step}{bar}" if self._live else f"{step}{bar}", end="" if self._live else "\n", file=sys.stderr)
        sys.stderr.flush()

    def close(self) -> None:
        if self._live:
            print("\r\033[K", end="", file=sys.stderr, flush=True)


def _add_settings(parser: argparse.ArgumentParser, names: Sequence[str]) -> None:
    groups = dict.fromkeys(OPTIONS[name].group for name in names)
    sections = {group: parser.add_argument_group(group) for group in groups}
    for name in names:
        spec, default = OPTIONS[name], DEFAULTS[name]
        details: dict[str, Any] = {"action": "store_true"}
        if not isinstance(default, bool):
            placeholder = "|".join(spec.choices) or spec.path.upper() or ("TEXT" if isinstance(default, str) else "N")
            details = {"type": type(default), "metavar": placeholder}
        aside = f" (default: {default})" if default else f" (or ${spec.variable})" if spec.variable else ""
        sections[spec.group].add_argument(
            f"--{name.replace('_', '-')}",
            default=argparse.SUPPRESS,
            help=(spec.help + aside).replace("%", "%%"),
            **details,
        )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ch-eval", description="How true is a 3D model to the real object, and where is it wrong?"
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        action: Callable[..., int], about: str, groups: Sequence[str] = (), *more: str
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(action.__name__.strip("_"), help=about, description=about, allow_abbrev=False)
        sub.set_defaults(action=action)
        if groups or more:
            sub.add_argument("--out", metavar="DIR", help="The output folder (default: one named after the input)")
            _add_settings(sub, [name for name, spec in OPTIONS.items() if spec.group in groups or name in more])
        return sub

    scan = "The scan to measure against: GLB, glTF, OBJ, PLY, STL, FBX, USD or .blend"
    command(_demo, "Run the main job on a sample amphora, with the visual hull unless a method is named", _GROUPS)
    command(_run, "Render a scan, rebuild it with a method, and score the result", _GROUPS).add_argument(
        "reference", help=scan
    )
    compare = command(_compare, "Score ready models against a scan", [g for g in _GROUPS if g != "method"], "seed")
    compare.add_argument("reference", help=f"{scan}; or points as LAS, LAZ, E57, PLY or XYZ")
    compare.add_argument("candidates", nargs="+", metavar="candidate", help="A model to score")
    command(_render, "Render a scan's training and test views", _GROUPS[:3], "seed").add_argument(
        "reference", help=scan
    )
    images = command(
        _images, "Score two folders of images, matched by name", (), "title", "operator", "backdrop", "lpips", "weights"
    )
    images.add_argument("reference", help="The folder of true images")
    images.add_argument("candidate", help="The folder of images to score")
    inspect = command(_inspect, "Give a lone model the scores that need no reference", _GROUPS[:3], "backdrop", "seed")
    inspect.add_argument("model", help="The model to score")
    study = command(_study, "Run a grid of scans, methods and settings. Settings here overrule the file's", _GROUPS)
    study.add_argument("file", metavar="STUDY.toml", help="The study file")
    study.add_argument("--dry-run", action="store_true", help="List the work and its need of disk space, and stop")
    study.add_argument("--scheduler", default="", metavar="ADDRESS", help="Run on this Dask cluster")
    export = command(_export, "Save a map from a finished output folder")
    export.add_argument("folder", type=Path, help="The output folder")
    export.add_argument("file", type=Path, help="Ending in .ply, .glb, .png, .pdf or .svg")
    export.add_argument("--candidate", default="", metavar="NAME", help="Which candidate (default: the first)")
    export.add_argument("--map", default="invented", choices=("invented", "missing", "evidence"), dest="name")
    export.add_argument("--range", default="", metavar="LENGTH", dest="limit", help="Where the scale ends, such as 2mm")
    export.add_argument("--bands", action="store_true", help="Flat colours: within tolerance, within twice it, beyond")
    _add_settings(
        command(_doctor, "Check the engine, the weights and the methods' set-up, without downloading anything"),
        [
            name
            for name, spec in OPTIONS.items()
            if name in ("method", "bake", "lpips") or (spec.local and spec.group != "views")
        ],
    )
    return parser


def _shown(results: Any, bar: _Bar) -> int:
    from .report.tables import terminal_summary

    bar.close()
    print(terminal_summary(results))
    if results.failures:
        raise EvaluationError("\n".join(results.failures))
    return 0


def _run(bar: _Bar, **arguments: Any) -> int:
    from .api import run

    return _shown(run(progress=bar, **arguments), bar)


def _compare(bar: _Bar, **arguments: Any) -> int:
    from .api import compare

    return _shown(compare(progress=bar, **arguments), bar)


def _images(bar: _Bar, **arguments: Any) -> int:
    from .api import images

    return _shown(images(progress=bar, **arguments), bar)


def _inspect(bar: _Bar, **arguments: Any) -> int:
    from .api import inspect

    return _shown(inspect(progress=bar, **arguments), bar)


def _study(bar: _Bar, dry_run: bool, scheduler: str, **arguments: Any) -> int:
    from .api import describe_study, run_study

    if dry_run:
        text = describe_study(progress=bar, **arguments)
        bar.close()
        print(text)
        return 0
    study = run_study(progress=bar, scheduler=scheduler, **arguments)
    bar.close()
    print(study.summary())
    if study.failures:
        raise EvaluationError("\n".join([f"{study.headline}:", *study.failures]))
    return 0


def _render(bar: _Bar, **arguments: Any) -> int:
    from .api import render

    folder = render(progress=bar, **arguments)
    bar.close()
    print(f"Views: {folder}")
    return 0


def _demo(bar: _Bar, out: str | None, **arguments: Any) -> int:
    from .settings import Settings

    Settings.of(arguments)
    from .sample import save_amphora

    bar("Making the sample", 0.0)
    folder = Path(out or "demo-eval").expanduser().absolute()
    return _run(bar, reference=save_amphora(folder), out=folder, **{"method": "hull", **arguments})


def _export(bar: _Bar, folder: Path, file: Path, limit: str, **choices: Any) -> int:
    from .report.export import export_map
    from .results import Results

    if file.exists():
        raise InputError(f"{file} already exists; choose another name")
    results = Results.load(folder)
    export_map(results, file, limit=results.length(limit) if limit else 0.0, **choices)
    return 0


def _doctor(bar: _Bar, **arguments: Any) -> int:
    from .doctor import examine
    from .settings import Settings

    settings = Settings.of(arguments)
    bar("Checking the set-up", 0.0)
    findings = examine(settings)
    bar.close()
    for finding in findings:
        print(f"{'ok' if finding.ok else 'FAILED':6} {finding.name}: {finding.detail}")
    return 0 if all(finding.ok for finding in findings) else InputError.exit_code


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if "--crop" in words[:-1]:  # A box often begins with a minus sign, which argparse would take for an option.
        at = words.index("--crop")
        words[at : at + 2] = [f"--crop={words[at + 1]}"]
    arguments = vars(_parser().parse_args(words))
    # Our own threads use every core already, and BLAS threads that spin beside them only slow them down.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    bar = _Bar()
    try:
        return arguments.pop("action")(bar, **arguments)
    except EvaluationError as error:
        bar.close()
        print(f"ch-eval: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        bar.close()
        print("ch-eval: cancelled; run the same command again to go on from here", file=sys.stderr)
        return 130
