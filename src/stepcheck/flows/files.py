"""Compiles the flow in a file, with those that it calls."""

import errno
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from stepcheck._util.extras import install_command
from stepcheck.errors import InputError, why_unreadable
from stepcheck.flows.compiler.compiling import Compiled, Rigour, compile_flow
from stepcheck.flows.diagnostics import Diagnostic
from stepcheck.flows.providers.plugins import all_contracts

_LARGEST_MIB = 64  # for IR; YAML has a lower limit of its own


def compile_path(path: str, rigour: Rigour = Rigour.FULL) -> Compiled:
    return compile_source(path.replace(os.sep, "/"), lambda: _contents(Path(path)), rigour)


def compile_source(root: str, read: Callable[[], bytes], rigour: Rigour) -> Compiled:
    """Compiles the flow whose bytes `read` gives.

    `root` names the flow in messages, and its callees are found from there.
    """
    try:
        data = read()
    except OSError as error:
        message = f"{root}: {why_unreadable(error)}"
        raise InputError(message, "give the path of a flow, in YAML or as IR JSON") from None
    compiled = compile_flow(
        root,
        lambda path: data if path == root else _callee(Path(path)),
        all_contracts(),
        rigour=rigour,
        identify=os.path.realpath,
    )
    return replace(compiled, diagnostics=tuple(map(_with_command, compiled.diagnostics)))


def _with_command(found: Diagnostic) -> Diagnostic:
    """The compiler is pure, so it cannot know how an extra is installed here."""
    if found.code != "regex-unavailable":
        return found
    command = f"run `{install_command('regex')}`"
    return replace(found, help=found.help.replace("install `stepcheck[regex]`", command))


def read_bounded(file: BinaryIO) -> bytes:
    data = file.read((_LARGEST_MIB << 20) + 1)
    if len(data) > _LARGEST_MIB << 20:
        raise OSError(errno.EFBIG, "it is far too large for a flow")
    return data


def _callee(path: Path) -> bytes:
    if path.exists() and not path.is_file():  # a pipe would never end
        raise OSError(errno.EINVAL, "it is not a regular file")
    return _contents(path)


def _contents(path: Path) -> bytes:
    with path.open("rb") as file:
        return read_bounded(file)
