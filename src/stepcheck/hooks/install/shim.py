"""The plug-in through which OpenCode calls the hook."""

import json
from importlib.resources import files

from stepcheck._util.patterns import lazy
from stepcheck.hooks.install.command import Command, alias
from stepcheck.hooks.install.files import File

_FIRST_WORDS = "// Written by `stepcheck install opencode`"
_SECONDS = lazy(r'"seconds": (\d{1,9})\b')
_PROGRAM = lazy(r'"command": \[("(?:[^"\\]|\\.)*")')


def source(command: Command, timeout: int) -> str:
    template = (files("stepcheck.hooks.install") / "opencode.js").read_text("utf-8")
    return template.replace("$HOOK", json.dumps({"command": command.words, "seconds": timeout}))


def command_for(file: File) -> Command:
    """What to write in place of the file's own."""
    return Command("opencode", python=alias(program_in(file)))


def program_in(file: File) -> str:
    match = _PROGRAM.search(file.text or "")
    try:
        return str(json.loads(match[1])) if match else ""
    except ValueError:
        return ""


def is_ours(file: File) -> bool:
    return (file.text or "").startswith(_FIRST_WORDS)


def timeout_in(file: File) -> int:
    match = _SECONDS.search(file.text or "")
    return int(match[1]) if match else 0
