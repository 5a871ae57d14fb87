"""The user's install of TRELLIS or TRELLIS.2: where it is, whether it works, and tasks for it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...doctor import Finding
from ...errors import EvaluationError, InputError
from ...jobs import Job
from ...settings import OPTIONS, Settings
from .. import gpu
from ..programs import find_program, fingerprint
from ..task import Task

if TYPE_CHECKING:
    from ...views.cameras import Camera

_HERE = Path(__file__).resolve().parent
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_PATIENCE = 300  # seconds; the first import of torch from a network disk can take minutes


@dataclass(frozen=True)
class Release:
    name: str  # of its Python package and of our method, and how its settings begin
    label: str
    model: str
    gigabytes: int  # of GPU memory, by its README


TRELLIS = Release("trellis", "TRELLIS", "microsoft/TRELLIS-image-large", 16)
TRELLIS2 = Release("trellis2", "TRELLIS.2", "microsoft/TRELLIS.2-4B", 24)


@dataclass(frozen=True)
class Install:
    release: Release
    settings: Settings
    python: str
    root: Path
    model: Path | str  # a folder, or a name on Hugging Face

    @classmethod
    def of(cls, release: Release, settings: Settings) -> Install:
        name, label = release.name, release.label
        python, root, model = (getattr(settings, f"{name}_{part}") for part in ("python", "root", "model"))
        python_variable, root_variable = (OPTIONS[f"{name}_{part}"].variable for part in ("python", "root"))
        if not (python and root):
            raise InputError(
                f"{label} is not set up. Install it from https://github.com/microsoft/{label}, then name its Python in "
                f"{python_variable} and its folder in {root_variable}, or both in the add-on's preferences. "
                "Without an NVIDIA GPU, choose the method hull, or compare a model that was made elsewhere"
            )
        python = find_program(python, f"{label}'s Python ({python_variable})")
        if not Path(root, name, "pipelines", "__init__.py").is_file():
            raise InputError(f"{label}'s folder ({root_variable}), {root}, is not its clone: it lacks {name}/pipelines")
        model = model or release.model
        if os.path.isdir(model):
            model = Path(os.path.abspath(model))
        elif not _HUB_NAME.fullmatch(model):
            raise InputError(f"{label}'s model, {model}, is neither a folder nor a name such as {release.model}")
        return cls(release, settings, python, Path(os.path.abspath(root)), model)

    @property
    def _command(self) -> list[str]:
        return [self.python, str(_HERE / "start.py")]

    def _request(self, action: str) -> dict[str, Any]:
        paths = {"root": str(self.root), "model": str(self.model)}
        return {"action": action, "release": vars(self.release), **paths, "bake": self.settings.bake}

    def _ask(self, action: str) -> dict[str, Any]:
        """Put a question to the worker. There is no output folder yet, so no log is kept."""
        environment = gpu.only(gpu.device(self.settings.gpu)) | {"HF_HUB_OFFLINE": "1"}
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            name, log = f"{self.release.label}'s Python, {self.python},", Path(scratch, "log")
            job = Job(name, self._command, Path(scratch), self._request(action), log=log, environment=environment)
            try:
                return job.wait(timeout=_PATIENCE)
            except EvaluationError as error:
                raise InputError(str(error).removesuffix(f"; see {log}")) from None

    def check(self) -> None:
        self._ask("check")

    def examine(self) -> list[Finding]:
        return [Finding(**finding) for finding in self._ask("examine")["findings"]]

    def task(self, mode: str, views: list[Camera], options: dict[str, Any]) -> Task:
        card = gpu.device(self.settings.gpu)
        folder = self.model if isinstance(self.model, Path) else None
        # Recorded with the result, so nothing here says where on this computer the files are.
        source = {
            "model": folder.name if folder else self.model,
            "model_fingerprint": folder and fingerprint([*folder.rglob("*.json"), *folder.rglob("*.safetensors")]),
            "code_commit": self._commit(),
            "code_fingerprint": fingerprint((self.root / self.release.name).rglob("*.py")),
        }
        known = {key: value for key, value in source.items() if value}
        return Task(
            f"{self.release.name}-{mode}",
            self._command,
            views,
            self._request("generate") | {"mode": mode, "seed": self.settings.seed, "source": known, **options},
            identity=fingerprint((_HERE / "worker").glob("*.py")),
            revision=self._revision,
            environment=gpu.only(card),
            gpu=card,
        )

    def _commit(self) -> str:
        if not (shutil.which("git") and (self.root / ".git").exists()):
            return ""
        command = ["git", "-C", str(self.root), "rev-parse", "--verify", "--quiet", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()

    def _revision(self) -> str | None:
        """The commit of the model in the Hugging Face cache, which names the folder that its files lie in."""
        if isinstance(self.model, Path):
            return None
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.model, "pipeline.json")
        return Path(cached).parent.name if isinstance(cached, str) else None
