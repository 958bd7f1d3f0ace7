"""Runs git without the network, its hooks, or any write that the command does not ask for.

Two things are left to the caller, since they depend on the command: a diff's own drivers, and
the filters through which git reads a work tree.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

_COMMAND = ("git", "--no-pager", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",  # for a git that is too old for the line above
    "GIT_NO_REPLACE_OBJECTS": "1",
    "LC_ALL": "C",
}
# Inside one of git's hooks, these speak of another folder, or change what the words mean.
_DROPPED = frozenset(
    {"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_CONFIG", "GIT_DIFF_OPTS"}
    | {f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")}
)


class Answer(NamedTuple):
    status: int | None
    """None if git could not be started, or did not end in time."""
    output: bytes = b""
    complaint: str = ""

    @property
    def text(self) -> str:
        """The output without its last line break; nothing if git failed."""
        return os.fsdecode(self.output).removesuffix("\n") if self.status == 0 else ""


def ask(
    folder: Path,
    *words: str,
    input: bytes = b"",
    variables: Mapping[str, str] | None = None,
    timeout: float | None = 60,
) -> Answer:
    """Runs one git command to its end."""
    import subprocess

    try:
        ran = subprocess.run(
            [*_COMMAND, *words],
            cwd=folder,
            env=_environment() | dict(variables or {}),
            input=input,
            capture_output=True,
            timeout=timeout,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Answer(None, complaint=str(error))
    return Answer(ran.returncode, ran.stdout, ran.stderr.decode(errors="replace"))


@contextmanager
def stream(folder: Path, *words: str, input: bytes) -> Iterator[IO[bytes]]:
    """Yields a git command's output while it is written. If git fails, it ends early."""
    import subprocess
    import tempfile

    with tempfile.TemporaryFile() as given:  # with a pipe, each could wait for the other
        given.write(input)
        given.seek(0)
        with subprocess.Popen(
            [*_COMMAND, *words],
            cwd=folder,
            env=_environment(),
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            assert process.stdout is not None
            yield process.stdout


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _DROPPED} | _VARIABLES
