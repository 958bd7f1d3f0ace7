"""Compiles the flow in a file, or on standard input."""

import errno
import os
import sys
from pathlib import Path
from typing import BinaryIO

from stepcheck.cli.terminal import is_terminal
from stepcheck.errors import InputError
from stepcheck.flow.compiler import Compiled, Rigour, compile_flow
from stepcheck.providers.plugins import all_contracts

_STDIN = "<stdin>"
_LARGEST_MIB = 64  # for IR; YAML has a lower limit of its own


def compile_file(word: str, rigour: Rigour = Rigour.FULL) -> Compiled:
    """`-` is standard input, whose callees are found from the current folder."""
    if not word:
        raise InputError("the path is empty", "give the path of a flow, or - for standard input")
    root = _STDIN if word == "-" else word.replace(os.sep, "/")
    try:
        data = _standard_input() if word == "-" else _contents(Path(word))
    except OSError as error:
        message = f"cannot read {root}: {(error.strerror or str(error)).lower()}"
        raise InputError(message, "give the path of a flow, in YAML or as IR JSON") from None
    return compile_flow(
        root,
        lambda path: data if path == root else _callee(Path(path)),
        all_contracts(),
        rigour=rigour,
        identify=os.path.realpath,
    )


def _standard_input() -> bytes:
    if sys.stdin is None or is_terminal(sys.stdin):
        raise InputError("nothing is piped to standard input", "pipe a flow in, or give its path")
    return _bounded(sys.stdin.buffer)


def _callee(path: Path) -> bytes:
    if path.exists() and not path.is_file():  # a pipe would never end
        raise OSError(errno.EINVAL, "it is not a regular file")
    return _contents(path)


def _contents(path: Path) -> bytes:
    with path.open("rb") as file:
        return _bounded(file)


def _bounded(file: BinaryIO) -> bytes:
    data = file.read((_LARGEST_MIB << 20) + 1)
    if len(data) > _LARGEST_MIB << 20:
        raise OSError(errno.EFBIG, "it is far too large for a flow")
    return data
