"""The command that a client runs, the plug-ins that run it, and how to know both again."""

import json
import math
import shlex
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from stepcheck._util.patterns import lazy
from stepcheck.hooks.install.files import File

_LONGEST_DEADLINE = 60  # seconds, with a second opinion
_MARGIN = 10
PROGRAM = "stepcheck"
# Gemini CLI takes a failure for a send-back, so a removed stepcheck would loop the agent.
FAIL_OPEN = "2>/dev/null || true"
_WORD = r"""(?:[^\s'"\\;&|<>()`]|'[^']*'|"[^"]*")"""
_OURS = lazy(
    rf"""(?:{_WORD}+(?: -[A-Z])* -m stepcheck|(?:{_WORD}*/)?stepcheck|(['"])[^'"]*/stepcheck\1)"""
    r" hook [a-z-]+(?: --mode[ =](?P<mode>send-back|warn|off))?(?: 2>/dev/null)?(?: \|\| true)?"
)


class Command(NamedTuple):
    """The `stepcheck hook` command for one client."""

    client: str
    mode: str | None = None
    """Only if the user has added the flag by hand."""
    python: str | None = None
    """Only if that is another name of this interpreter."""
    portable: bool = False
    """It calls `stepcheck` from the PATH, so a team can share it."""

    @property
    def words(self) -> list[str]:
        # -P and -E keep the project's folder and its PYTHONPATH from supplying any module.
        python = [self.python or sys.executable, "-E", "-P", "-m", "stepcheck"]
        program = [PROGRAM] if self.portable else python
        return [*program, "hook", self.client, *(["--mode", self.mode] if self.mode else [])]

    @property
    def line(self) -> str:
        # Gemini CLI expands $NAME in its settings, whatever the quotes.
        quoted = shlex.join(self.words).replace("$", "$''")
        return f"{quoted} {FAIL_OPEN}"


def recognised(client: str, line: object) -> Command | None:
    """What to write in place of a line that only calls our hook, from whatever path."""
    match = _OURS.fullmatch(line.strip()) if isinstance(line, str) else None
    if match is None:
        return None
    program = program_of(match[0])
    return Command(client, match["mode"], _alias(program), program == PROGRAM)


def program_of(line: str) -> str:
    """The program that a recognised command line starts."""
    try:
        return shlex.split(line)[0]
    except ValueError:
        return ""


def _alias(program: str) -> str | None:
    """The program, if it is this interpreter: one environment has `python` and `python3.11`.

    Its name is then kept, since a new command would void Codex's trust.
    """
    this, other = Path(sys.executable), Path(program)
    with suppress(OSError, ValueError):
        if other.parent == this.parent and other.samefile(this):
            return program
    return None


def timeout_for(deadline: float) -> int:
    """The client's timeout for the hook, in seconds.

    The hook must give up before its client does, so that it can log why.
    """
    return math.ceil(max(deadline, _LONGEST_DEADLINE)) + _MARGIN


_FIRST_WORDS = "// Written by `stepcheck install "
_PLUGIN_TIMEOUT = lazy(r'"seconds": (\d{1,9})\b')
_PROGRAM = lazy(r'"command": \[("(?:[^"\\]|\\.)*")')


def plugin_source(script: str, command: Command, timeout: int) -> str:
    """The text of a plug-in through which a client calls the hook. `script` names its template."""
    template = (files("stepcheck.hooks.install") / script).read_text("utf-8")
    template = template.replace("$CLIENT", command.client)
    return template.replace("$HOOK", json.dumps({"command": command.words, "seconds": timeout}))


def plugin_command(client: str, file: File) -> Command:
    """The command to write in place of the one in an installed plug-in."""
    program = plugin_program(file)
    return Command(client, python=_alias(program), portable=program == PROGRAM)


def plugin_program(file: File) -> str:
    match = _PROGRAM.search(file.text or "")
    try:
        return str(json.loads(match[1])) if match else ""
    except ValueError:
        return ""


def is_our_plugin(file: File) -> bool:
    return (file.text or "").startswith(_FIRST_WORDS)


def plugin_timeout(file: File) -> int:
    match = _PLUGIN_TIMEOUT.search(file.text or "")
    return int(match[1]) if match else 0
