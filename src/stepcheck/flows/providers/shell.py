"""Runs scripts with bash."""

import os
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from stepcheck._util.canonical_json import as_text
from stepcheck._util.patterns import lazy
from stepcheck.flows.calls import Outcome
from stepcheck.flows.providers import processes
from stepcheck.flows.providers.calls import Call, failed, invalid, seen, succeeded
from stepcheck.flows.providers.capture import Capture
from stepcheck.flows.providers.processes import NotStartedError

# A script is read from a descriptor, as an argument's size is limited. Its number is fixed
# because bash's messages name it, and is clear of those that scripts and bash itself choose.
_SCRIPT = 99
_NOT_RUN = {126: "a command could not be run", 127: "a command was not found"}
_BROKEN_PIPE = 141  # 128 and SIGPIPE
_EARLY_READER = lazy(r"(?<!\|)\|&?\s*(?:head|[ef]?grep|rg|sed|awk|cmp|read)\b")
_WRITE_REFUSED = lazy(r"(?i)broken ?pipe|\bEPIPE\b")
_LAST_LINES, _LAST_CHARACTERS = 5, 1000


class ShellProvider:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch

    def perform(self, call: Call) -> Outcome:
        script, cwd, env = call.args["script"], call.args.get("cwd", ""), _environment(call)
        values = ((f"the value of `{name}`", value) for name, value in env.items())
        for what, text in (("the script", script), ("`cwd`", cwd), *values):
            if "\0" in text:
                return invalid(f"{what} holds a NUL, which bash cannot be given; use a file")
        folder = call.folder / cwd
        if not os.path.isdir(folder):  # noqa: PTH112  (`is_dir` raises for some paths)
            return no_folder(folder)

        is_probe, descriptor = call.action == "shell.check", _script_descriptor()
        stdout, stderr = call.capture(live=not is_probe), call.capture(live=not is_probe)
        try:
            with _unnamed_file(script) as file:
                status, gone = processes.run(
                    call,
                    self._scratch,
                    [processes.program("bash"), "-eo", "pipefail", f"/dev/fd/{descriptor}"],
                    cwd=folder,
                    env=env,
                    stdout=stdout.feed,
                    stderr=stderr.feed,
                    files={descriptor: file.fileno()},
                )
        except NotStartedError as error:
            return failed(str(error), sent=False)

        if status is not None and not is_probe:
            return _result(status, stdout, stderr)
        texts = {"stdout": stdout.text(), "stderr": stderr.text()}
        outcome = (
            call.cut_short(gone=gone)
            if status is None
            else answer(status, *texts.values(), script=script)
        )
        kept = (call.attach(name, t.encode(), "text/plain") for name, t in texts.items() if t)
        return replace(outcome, evidence=tuple(kept))

    def close(self) -> None:
        """No process outlasts its call."""


def no_folder(folder: Path) -> Outcome:
    return failed(f"there is no folder {folder}; make it first, or mend `cwd`", sent=False)


def _environment(call: Call) -> dict[str, str]:
    given = call.args.get("env", {})
    env = {name: as_text(value) for name, value in given.items()}
    for secret in call.args.get("secrets", ()):
        env[secret["env"]] = secret.get("prefix", "") + call.secrets[secret["name"]]
    return env


def _script_descriptor() -> int:
    """The usual number, unless a low `ulimit -n` puts it out of reach."""
    limit = os.sysconf("SC_OPEN_MAX") if os.name == "posix" else 0
    return limit - 1 if 0 < limit <= _SCRIPT else _SCRIPT


def _unnamed_file(script: str) -> IO[bytes]:
    """It leaves nothing behind, however the driver ends."""
    try:
        if hasattr(os, "memfd_create"):
            file: IO[bytes] = os.fdopen(os.memfd_create("script"), "w+b")
        else:
            from tempfile import TemporaryFile

            file = TemporaryFile()  # noqa: SIM115
        file.write(script.encode())
        file.seek(0)
    except OSError as error:
        raise NotStartedError.of("cannot hand the script to bash", error) from None
    return file


def _result(status: int, stdout: Capture, stderr: Capture) -> Outcome:
    exit_code = status if status >= 0 else 128 - status
    output = {"exit_code": exit_code, "stdout": stdout.exact(), "stderr": stderr.exact()}
    if status == 0:
        return succeeded(output)
    message = processes.ending(status) + _pipe_hint(status) + last_lines(stderr.text())
    return failed(message, retryable=True, details=output)


def answer(status: int, *printed: str, script: str) -> Outcome:
    """What a check's exit status says."""
    what, tail = processes.ending(status), "".join(map(last_lines, printed))
    # When a signal kills the script's last command, bash exits with 128 and that signal's number.
    if 128 < status <= 128 + 64:
        killed = f"a command {processes.ending(128 - status)}"
        return failed(f"{what}: {killed}{_pipe_hint(status)}{tail}")
    # Python and Node ignore SIGPIPE, and exit with an error of their own.
    if status and _EARLY_READER.search(script) and any(map(_WRITE_REFUSED.search, printed)):
        return failed(f"{what}: a command's pipe was closed{_pipe_hint(_BROKEN_PIPE)}{tail}")
    if status in _NOT_RUN:
        return failed(f"{what}: {_NOT_RUN[status]}{tail}")
    what += tail
    return failed(what) if status < 0 else seen(status == 0, what)


def _pipe_hint(status: int) -> str:
    if status != _BROKEN_PIPE:
        return ""
    return "; if `head` or `grep -q` left a pipe early, begin with `set +o pipefail`"


def last_lines(text: str) -> str:
    lines = text.rstrip()[-_LAST_CHARACTERS:].splitlines()[-_LAST_LINES:]
    return "".join(f"\n{line}" for line in lines)
