"""Turns the given files and folders into the files to audit, each once and in a stable order."""

import os
from collections.abc import Callable, Iterator
from itertools import filterfalse, islice
from pathlib import Path

from msgspec import Struct

from stepcheck.audit.files import STDIN
from stepcheck.audit.findings import Report, Skipped, Unreadable
from stepcheck.audit.readers.registry import formats
from stepcheck.errors import cause_of

_NEVER_ENTERED = frozenset({".git", "node_modules", "__pycache__", ".venv"})
_LINK = "a link to a folder is followed only if it is named"
_NO_FILE = "a broken link, a pipe or a device"


class Input(Struct, frozen=True):
    path: str
    folder: str | None = None
    """The folder that it was found in, unless it was named outright."""
    pieces: tuple[Path, ...] = ()


def inputs_of(paths: list[str], folders: set[str], report: Report) -> list[Input]:
    """`folders` are those of `paths` to search. What cannot be an input is told to `report`."""
    inputs: dict[str, Input] = {}
    for path in paths:
        for one in _found_in(path, report) if path in folders else [Input(path)]:
            key = os.path.abspath(one.path) if one.path != STDIN else STDIN  # noqa: PTH100
            if key not in inputs or one.folder is None:
                inputs[key] = one
    return list(inputs.values())


def _found_in(folder: str, report: Report) -> Iterator[Input]:
    def unreadable(error: OSError) -> None:
        message = f"cannot be listed: {cause_of(error)}"
        report.errors.append(Unreadable(error.filename, message, "check its permissions"))

    for parent, links, names in _walk(folder, unreadable):
        report.skipped += [Skipped(link, _LINK) for link in links]
        has_records = any(name.endswith(".json") for name in names)
        found = (known.pieces(Path(parent)) for known in (formats() if has_records else ()))
        pieces = next(filter(None, found), [])
        if pieces:
            yield Input(parent, folder, tuple(pieces))
        for path in sorted({Path(parent, name) for name in names}.difference(pieces)):
            if _is_no_file(path):
                report.skipped.append(Skipped(str(path), _NO_FILE))
            else:
                yield Input(str(path), folder)


def _is_no_file(path: Path) -> bool:
    """A pipe would never end."""
    try:
        return not path.is_file()
    except OSError:  # reading it will name the cause
        return False


def _walk(
    top: str, unreadable: Callable[[OSError], None]
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each folder, its links to folders and its files. Python 3.11's own walk is recursive."""
    waiting = [top]
    while waiting:
        for parent, folders, names in islice(os.walk(waiting.pop(), onerror=unreadable), 1):
            below = [str(Path(parent, name)) for name in sorted(set(folders) - _NEVER_ENTERED)]
            waiting += filterfalse(os.path.islink, reversed(below))
            yield parent, list(filter(os.path.islink, below)), names
