"""Keeps a file for each running process, so that the next driver can end what a killed one left.

Nothing is synced: whatever loses a note that was written also ends its process.
"""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from stepcheck.flows.providers.processes import process_tree
from stepcheck.flows.providers.processes.process_tree import ProcessTree

_SUFFIX = ".process"
_WIDTH = 20  # of the first field, which is overwritten in place


class Note:
    """The number of the call under way, blank between calls, and then the tree as JSON."""

    def __init__(self, scratch: Path, tree: ProcessTree, call: int | None) -> None:
        scratch.mkdir(0o700, parents=True, exist_ok=True)
        self._path = scratch / f"{tree.token}{_SUFFIX}"
        try:
            self._path.write_bytes(_field(call) + msgspec.json.encode(tree))
            self._file = os.open(self._path, os.O_WRONLY)
        except OSError:
            self._path.unlink(missing_ok=True)
            raise

    def set_call(self, call: int | None) -> None:
        os.pwrite(self._file, _field(call), 0)

    def close(self, *, gone: bool) -> None:
        os.close(self._file)
        if gone:
            with suppress(OSError):
                self._path.unlink()


def reap(scratch: Path) -> bool:
    """Ends what each note names. A note stays until its processes are surely gone."""
    try:
        notes = [path for path in scratch.iterdir() if path.suffix == _SUFFIX]
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    gone = [_reap(path) for path in notes]
    return all(gone)


def _reap(path: Path) -> bool:
    try:
        data = path.read_bytes()
        call = int(data[:_WIDTH]) if data[:_WIDTH].strip() else None
        tree = msgspec.json.decode(data[_WIDTH:], type=ProcessTree)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    except (ValueError, msgspec.DecodeError):
        pass  # it was never finished, so its process was never let through the gate
    else:
        if not process_tree.end(tree, call, is_child=False):
            return False
    with suppress(OSError):
        path.unlink()
    return True


def _field(call: int | None) -> bytes:
    return (b"" if call is None else b"%d" % call).ljust(_WIDTH)
