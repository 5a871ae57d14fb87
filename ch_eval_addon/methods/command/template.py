"""The user's command: from text to arguments, and from placeholders to values. No shell reads either."""

import json
import os
import re
import shlex
from collections.abc import Mapping

from ...errors import InputError
from ..programs import find_program

MANY = {"images", "image_dir", "cameras"}
_OUTPUTS = {"output", "output_dir"}
_KNOWN = {"image", "seed", "gpu", *MANY, *_OUTPUTS}
# Only a word in braces is a placeholder, so JSON passes as it is. Doubled braces pass the word with single ones.
_PLACEHOLDER = re.compile(r"\{(\{\w+\})\}|\{(\w+)\}")


def placeholders(arguments: list[str]) -> set[str]:
    return {match[2] for argument in arguments[1:] for match in _PLACEHOLDER.finditer(argument) if match[2]}


def _split(text: str) -> list[str]:
    """Errors never quote the text, which may hold a token."""
    if text.lstrip().startswith("["):
        try:
            arguments = json.loads(text)
        except ValueError as error:
            raise InputError(f"command begins like a JSON list, but is not one: {error}") from None
        if not all(isinstance(argument, str) for argument in arguments):
            raise InputError("Every item in the command's list must be text in double quotes")
        return arguments
    words = shlex.shlex(text, posix=True)
    # Backslashes belong to Windows paths, and # to addresses.
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        return list(words)
    except ValueError:
        raise InputError("command has a quotation mark that is not closed") from None


def parse(text: str) -> list[str]:
    """The checked arguments, the first of which is the program's whole path."""
    arguments = [os.path.expanduser(word) if word.startswith("~/") else word for word in _split(text)]
    if not arguments:
        raise InputError(
            "The method command needs a command, such as: python generate.py {images} {output}. "
            "Give it with --command, or in the add-on's preferences"
        )
    used = placeholders(arguments)
    for name in sorted(used - _KNOWN):
        known = ", ".join(f"{{{word}}}" for word in sorted(_KNOWN))
        raise InputError(f"command has {{{name}}}, which is none of {known}; write {{{{{name}}}}} to pass it as text")
    if not used & _OUTPUTS:
        raise InputError("command needs {output} or {output_dir}, to tell the program where to save its mesh")
    if any("images" in placeholders(["", word]) and word != "{images}" for word in arguments):
        raise InputError("{images} becomes one argument for each image, so it must stand alone in the command")
    return [find_program(arguments[0], "The command's program"), *arguments[1:]]


def fill(arguments: list[str], images: list[str], values: Mapping[str, str]) -> list[str]:
    filled = arguments[:1]
    for argument in arguments[1:]:
        if argument == "{images}":
            filled += images
        else:
            filled.append(_PLACEHOLDER.sub(lambda match: match[1] or values[match[2]], argument))
    return filled
