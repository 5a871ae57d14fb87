"""Dataclasses as the JSON files that users keep."""

import json
import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar, Self

from .errors import InputError

FORMAT = 1


class Record:
    @classmethod
    def known(cls, values: Mapping[str, Any]) -> Self:
        """Built from the keys that this release knows."""
        return cls(**{f.name: values[f.name] for f in fields(cls) if f.name in values})  # type: ignore[arg-type]


class Document(Record):
    """The file that sums up an output folder. Its field `folder` is not stored, so that the folder can be moved."""

    FILE: ClassVar[str]

    def to_json(self) -> str:
        values = {key: value for key, value in vars(self).items() if key != "folder"}
        return json.dumps({"format": FORMAT, **values}, indent=1, allow_nan=False, default=vars)

    @classmethod
    def _from_json(cls, values: dict[str, Any]) -> Self:
        raise NotImplementedError

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Open a finished output folder."""
        path = Path(folder).expanduser() / cls.FILE
        try:
            values = json.loads(path.read_bytes())
            if values["format"] != FORMAT:
                raise InputError(f"{path} is in format {values['format']}, which needs a newer CH Eval")
            return cls._from_json(values | {"folder": path.parent})
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged, or not from CH Eval ({error})") from None
