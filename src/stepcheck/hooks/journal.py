"""When each hook last ran, and its faults. A hook cannot print them, so `doctor` does."""

import json
import os
import time
from typing import NamedTuple

from stepcheck._util.folders import private_folder
from stepcheck.hooks.state import hooks_folder

_LARGEST = 256 << 10
_LONGEST_MESSAGE = 500


class Fault(NamedTuple):
    time: float
    client: str
    message: str


def note_run(client: str) -> None:
    try:
        (private_folder(hooks_folder()) / f"ran-{client}").touch()
    except OSError:  # `doctor` finds that out for itself
        return


def is_writable() -> bool:
    folder = hooks_folder()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def last_run(client: str) -> float | None:
    marker = hooks_folder() / f"ran-{client}"
    return marker.stat().st_mtime if marker.exists() else None


def note_fault(client: str, message: str) -> None:
    """Logs a fault for `doctor`. It never raises: there would be nobody left to tell."""
    try:
        path = private_folder(hooks_folder()) / "faults.jsonl"
        if path.exists() and path.stat().st_size > _LARGEST:
            path.replace(path.with_name("faults.old.jsonl"))
        fault = Fault(time.time(), client[:40], message[:_LONGEST_MESSAGE])
        with path.open("ab", buffering=0) as file:
            file.write(f"{json.dumps(fault._asdict())}\n".encode())
    except (OSError, RuntimeError):
        return


def faults() -> list[Fault]:
    """The logged faults, oldest first."""
    import msgspec

    found = []
    for path in (hooks_folder() / "faults.old.jsonl", hooks_folder() / "faults.jsonl"):
        for line in path.read_bytes().splitlines() if path.exists() else ():
            try:
                found.append(msgspec.convert(list(Fault(**json.loads(line))), Fault))
            except (ValueError, TypeError, RecursionError, msgspec.ValidationError):
                continue
    return found
