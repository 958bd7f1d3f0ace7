"""What hooks must remember: what they have said, and Codex's plan updates.

Unlike the cache, this cannot be worked out again. A remark is claimed by creating a file, which
only one of several parallel hooks can do.
"""

import json
import os
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from stepcheck._util.folders import private_folder, state_folder

_DAY = 86_400


def digest(text: str) -> str:
    """A file's name for any text. hashlib would cost more to import than this module's work."""
    data = text.encode("utf-8", "backslashreplace")
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"


def prune(folder: Path, days: int) -> None:
    """Remove what has not been written for that long. It looks once a day."""
    marker, now = folder / ".pruned", time.time()
    if not folder.is_dir() or (marker.exists() and marker.stat().st_mtime > now - _DAY):
        return
    marker.touch()
    for entry in folder.iterdir():
        with suppress(OSError):  # another hook may be pruning too
            if entry.lstat().st_mtime < now - days * _DAY:
                _remove(entry)


def _remove(entry: Path) -> None:
    if entry.is_dir() and not entry.is_symlink():
        for file in entry.iterdir():
            file.unlink()
        entry.rmdir()
    else:
        entry.unlink()


_KEPT_DAYS = 30
_FORMAT = "v1"


def hooks_folder() -> Path:
    return state_folder() / "hooks" / _FORMAT


def forget_old_sessions() -> None:
    prune(hooks_folder() / "sessions", _KEPT_DAYS)


class SessionState:
    """The remarks made and the plan updates logged in one session, shared by its hooks."""

    def __init__(self, session: str) -> None:
        self._folder = hooks_folder() / "sessions" / digest(session)

    def claim(self, key: str) -> bool:
        """True for the first caller with this key, and never again."""
        folder = private_folder(self._folder)
        try:
            (folder / digest(key)).touch(0o600, exist_ok=False)
        except FileExistsError:
            return False
        return True

    def offer(self, key: str) -> bool:
        """True the first time that a key is seen, and also if the state cannot be written.

        Use it only for messages that are harmless to repeat.
        """
        try:
            return self.claim(key)
        except OSError:
            return True

    def has(self, key: str) -> bool:
        return (self._folder / digest(key)).exists()

    def log(self, row: dict[str, Any]) -> None:
        # One appending write keeps parallel lines whole. The newline before it ends a torn one.
        with (private_folder(self._folder) / "plan.jsonl").open("ab", buffering=0) as file:
            file.write(f"\n{json.dumps(row)}\n".encode())
        os.utime(self._folder)

    def logged(self) -> list[dict[str, Any]]:
        path = self._folder / "plan.jsonl"
        rows = []
        for line in path.read_bytes().splitlines() if path.exists() else ():
            try:
                rows += [json.loads(line)] if line else []
            except ValueError:
                continue
        return rows
