"""How each client is started without a terminal, and how it says that it failed.

All of them read the prompt on standard input.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from stepcheck.audit.readers.fields import Json, mapping, text
from stepcheck.audit.readers.jsonl import values_in
from stepcheck.errors import InputError, choose_from
from stepcheck.flows.providers import processes
from stepcheck.settings import Settings, user_file


class Client(NamedTuple):
    program: str
    headless: tuple[str, ...]
    """Nothing here may widen what the agent is allowed to do."""
    grant: str = ""
    """What a user could write under `args` to let it work, where a flag is the way."""
    tells_cost: bool = False


CLIENTS = {
    "claude-code": Client(
        "claude",
        ("--print", "--output-format", "stream-json", "--verbose"),
        '["--allowedTools", "Edit,Write,Bash(make test)"]',
        tells_cost=True,
    ),
    "codex": Client("codex", ("exec", "--json"), '["--sandbox", "workspace-write"]'),
    "copilot": Client(
        "copilot", ("--output-format", "json"), '["--allow-tool", "write", "shell(make test)"]'
    ),
    "gemini": Client(
        "gemini", ("--output-format", "stream-json"), '["--approval-mode", "auto_edit"]'
    ),
    "opencode": Client("opencode", ("run", "--format", "json"), tells_cost=True),
    "pi": Client("pi", ("--mode", "json"), tells_cost=True),
}


def client_argv(name: str, settings: Settings) -> list[str]:
    if name not in CLIENTS:
        help = f"{choose_from(name, list(CLIENTS))} (`command` runs any other program)"
        raise InputError(f"there is no client `{name}`", help)
    own = settings.user.table("agents").table(name)
    own.allow("command", "args")
    program, *first = own.texts("command") or [CLIENTS[name].program]
    program = os.path.expanduser(program)  # noqa: PTH111  (`Path` raises for an unknown user)
    if os.sep in program and not Path(program).is_absolute():
        # It would start at the project, which could then supply the program.
        raise own.fault("command", "is a relative path", "give the whole path, or a name on PATH")
    try:
        found = command_argv([program, *first], Path(os.sep))
    except processes.NotStartedError as error:
        help = f"or set `command` under [agents.{name}] in {user_file()}"
        raise InputError(str(error), help) from None
    return [*found, *CLIENTS[name].headless, *own.texts("args")]


def command_argv(words: Sequence[str], folder: Path) -> list[str]:
    program, *rest = words
    if any("\0" in word for word in words):
        raise InputError("the command holds a NUL", "put such data in the prompt")
    if os.sep not in program:
        return [processes.program(program), *rest]
    path = folder / program
    if not (os.access(path, os.X_OK) and path.is_file()):
        raise processes.NotStartedError(
            f"cannot run {path}; check the path, and that the file is executable"
        )
    return [str(path), *rest]


def ignored_settings(name: str, settings: Settings) -> list[str]:
    warnings = (settings.passed_over("agents", name, key) for key in ("command", "args"))
    return [warning for warning in warnings if warning]


def how_to_grant(name: str | None) -> str:
    if name is None:
        return "grant permission in the agent's own settings, or by a flag in its command"
    example = f", as in args = {CLIENTS[name].grant}" if CLIENTS[name].grant else ""
    place = f"under [agents.{name}] in {user_file()}"
    return f"grant permission in the client's own settings, or {place}{example}"


def obstacle(complaints: str, folder: Path) -> str | None:
    """Says from its standard error why a client would not work in a folder.

    Trusting a folder is the user's decision, never ours.
    """
    if "--skip-git-repo-check was not specified" in complaints:
        return (
            f"Codex works only in a git repository, and {folder} is not in one; run `git init` "
            f'there, or allow it with args = ["--skip-git-repo-check"] under [agents.codex] in '
            f"{user_file()}"
        )
    if "Gemini CLI is not running in a trusted directory" in complaints:
        return (
            f"Gemini CLI works only in a folder that you trust, and {folder} is not one; start "
            "`gemini` there once and trust the folder, or set GEMINI_CLI_TRUST_WORKSPACE=true "
            "for this run"
        )
    return None


_LAST_LINES = 50


def error_ending(transcript: bytes) -> str | None:
    """The error that a client's stream ends in, if any. Some exit with 0 all the same."""
    for line in reversed(transcript.rsplit(b"\n", _LAST_LINES)[-_LAST_LINES:]):
        with suppress(RecursionError):
            for row in map(mapping, values_in(line)):
                match row:
                    case {"type": "error", "severity": "warning"}:  # Gemini CLI
                        continue
                    case {"type": "result", "exitCode": int(code)} if code:
                        continue  # Copilot CLI has given the cause before this
                    case {"type": "session.error"}:
                        return _cause(mapping(row.get("data")))
                    case (
                        {"type": "result", "is_error": True}  # Claude Code
                        | {"type": "result", "status": "error"}  # Gemini CLI
                        | {"type": "turn.failed" | "error"}  # Codex, OpenCode
                    ):
                        return _cause(row)
                    case {"type": "result", "subtype": str(how)} if how.startswith("error"):
                        return _cause(row)  # out of turns, say, where `is_error` may be false
                    case {"type": "turn_end", "message": {"stopReason": reason} as last}:  # Pi
                        failed = reason in ("error", "aborted")
                        return _cause({"message": last.get("errorMessage")}) if failed else None
                    case {"type": "result" | "turn.completed" | "step_finish"}:
                        return None
    return None


def cost_of(transcript: bytes) -> float | None:
    """What the client says that its work cost, in dollars, if it says so."""
    costs: list[float] = []
    for line in filter(lambda line: b"cost" in line, transcript.splitlines()):
        with suppress(RecursionError):
            for row in values_in(line):
                match row:
                    case {"type": "result", "total_cost_usd": int(cost) | float(cost)}:
                        costs = [cost]  # Claude Code gives the total so far
                    case (
                        {
                            "type": "step_finish",
                            "part": {"cost": int(cost) | float(cost)},
                        }  # OpenCode
                        | {
                            "type": "message_end",  # Pi
                            "message": {"usage": {"cost": {"total": int(cost) | float(cost)}}},
                        }
                    ):
                        costs.append(cost)
    return sum(max(cost, 0) for cost in costs) if costs else None


def _cause(row: Json) -> str:
    error = mapping(row.get("error"))
    listed = row["errors"] if isinstance(row.get("errors"), list) else ()
    return (
        text(mapping(error.get("data")), "message")
        or text(error, "message", "name")
        or text(row, "message", "result", "error")
        or "; ".join(one for one in listed if isinstance(one, str))
        or text(row, "subtype")
        or "it gave no cause"
    )
