"""The plug-in through which OpenCode calls the hook."""

import json
from importlib.resources import files

from stepcheck.installing.command import Command
from stepcheck.installing.files import File

_FIRST_WORDS = "// Written by `stepcheck install opencode`"


def source(command: Command, timeout: int) -> str:
    template = (files("stepcheck.installing") / "opencode.js").read_text("utf-8")
    return template.replace("$HOOK", json.dumps({"command": command.words, "seconds": timeout}))


def is_ours(file: File) -> bool:
    return (file.text or "").startswith(_FIRST_WORDS)
