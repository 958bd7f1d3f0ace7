"""Private folders, the names of files in them, and their pruning."""

import time
import zlib
from contextlib import suppress
from pathlib import Path

_DAY = 86_400


def private_folder(path: Path) -> Path:
    """Only the user can enter it, or the folders of ours above it."""
    if not path.is_dir():
        if path.name != "stepcheck" and "stepcheck" in path.parts:
            private_folder(path.parent)
        path.mkdir(0o700, parents=True, exist_ok=True)
    return path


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
