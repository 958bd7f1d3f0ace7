"""Compiles the flow that an argument names: a file, or standard input."""

import sys

from stepcheck.cli.terminal import is_terminal
from stepcheck.errors import InputError
from stepcheck.flows.compiler.compiling import Compiled, Rigour
from stepcheck.flows.files import compile_path, compile_source, read_bounded

_STDIN = "<stdin>"


def compile_file(word: str, rigour: Rigour = Rigour.FULL) -> Compiled:
    """`-` is standard input, whose callees are found from the current folder."""
    if word == "-":
        return compile_source(_STDIN, _standard_input, rigour)
    return compile_path(word, rigour)


def _standard_input() -> bytes:
    if sys.stdin is None or is_terminal(sys.stdin):
        raise InputError("nothing is piped to standard input", "pipe a flow in, or give its path")
    return read_bounded(sys.stdin.buffer)
