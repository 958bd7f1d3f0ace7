"""Reads a flow, its params or an answer, from a file or from standard input."""

import errno
import sys
from pathlib import Path

from stepcheck._util.text import encoding_of, text_of
from stepcheck.cli.argument_types import place_of
from stepcheck.cli.terminal import is_terminal
from stepcheck.errors import InputError, why_unreadable
from stepcheck.flows.compiler.compiling import Compiled, Rigour
from stepcheck.flows.files import compile_path, compile_source, read_bounded

_STDIN = "<stdin>"


def compile_file(word: str, rigour: Rigour = Rigour.FULL) -> Compiled:
    """Compiles a flow.

    `-` is standard input, whose callees are found from the current folder.
    """
    if word == "-":
        return compile_source(_STDIN, _standard_input, rigour)
    return compile_path(word, rigour)


def _standard_input() -> bytes:
    if sys.stdin is None or is_terminal(sys.stdin):
        raise InputError("nothing is piped to standard input", "pipe a flow in, or give its path")
    return read_bounded(sys.stdin.buffer)


def read_text(word: str, help: str) -> str:
    """Reads a file, or standard input for `-`. `help` says what is wanted there."""
    name = place_of(word)
    try:
        data = _bytes_in(word)
    except OSError as error:
        cause = "it is far too large" if error.errno == errno.EFBIG else why_unreadable(error)
        raise InputError(f"{name}: {cause}", help) from None
    try:
        return text_of(data, "strict")
    except UnicodeDecodeError as error:
        line = text_of(data[: error.start]).count("\n") + 1
        message = f"line {line} of {name} is not valid {encoding_of(data).upper()}"
        raise InputError(message, "save it as UTF-8") from None


def _bytes_in(word: str) -> bytes:
    if word == "-":
        return read_bounded(sys.stdin.buffer) if sys.stdin else b""
    with Path(word).open("rb") as file:
        return read_bounded(file)
