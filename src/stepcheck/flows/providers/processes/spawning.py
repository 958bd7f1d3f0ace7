"""Asks the system for a process, and says why if it gives none."""

import errno
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from stepcheck.errors import cause_of

# With these, the caller's own shell would decide how a script behaves.
_NOT_INHERITED = ("BASH_ENV", "SHELLOPTS", "BASHOPTS", "POSIXLY_CORRECT", "BASH_XTRACEFD")
REMEDIES: dict[int | None, str] = {
    errno.EMFILE: "lower `parallel`, or raise the limit with `ulimit -n`",
    errno.EAGAIN: "lower `parallel`, or raise the limit with `ulimit -u`",
}


class NotStartedError(Exception):
    """Nothing was run."""

    @classmethod
    def of(cls, task: str, error: OSError) -> "NotStartedError":
        where = f" ({error.filename})" if error.filename else ""
        help = f"; {REMEDIES[error.errno]}" if error.errno in REMEDIES else ""
        return cls(f"{task}: {cause_of(error)}{where}{help}")


def inherited() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}


def spawn(
    argv: Sequence[str], cwd: Path, env: dict[str, str], files: Sequence[int], one_stream: bool
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            argv,
            bufsize=0,
            executable=program(argv[0]),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if one_stream else subprocess.PIPE,
            cwd=cwd,
            env={name: _encoded(value) for name, value in env.items()},
            pass_fds=files,
            start_new_session=True,
        )
    except OSError as error:
        if error.errno == errno.E2BIG:
            name, size = max(((n, len(_encoded(v))) for n, v in env.items()), key=lambda p: p[1])
            raise NotStartedError(
                f"its values are too large for a process's environment (the largest, `{name}`, has "
                f"{size} bytes); write it to a file with a `file` step, and pass the path"
            ) from None
        raise NotStartedError.of(f"cannot start {argv[0]}", error) from None


def _encoded(value: str) -> bytes:
    """The library would refuse text that the locale's encoding lacks."""
    try:
        return os.fsencode(value)
    except UnicodeEncodeError:
        return value.encode(errors="surrogateescape")


def program(name: str) -> str:
    """By the driver's own PATH, which a step's `env` and `cwd` do not change."""
    for folder in os.get_exec_path():
        path = Path(folder, name)
        if os.access(path, os.X_OK) and path.is_file():
            return str(path.absolute())
    raise NotStartedError(f"cannot find `{name}`; install it, or add its folder to PATH")
