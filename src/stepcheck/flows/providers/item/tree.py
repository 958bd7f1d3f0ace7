"""Lists a work tree's files, asks git about them, and sees which ones a program reads."""

import os
import posixpath
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from stepcheck._util import git
from stepcheck._util.folders import state_folder

Stamp = tuple[int, int, int]
"""A file's size, and the times of its last write and last change. No program can set the third."""

_TOOLS_OWN = frozenset({".git", ".hg", ".svn", ".jj", "node_modules", "__pycache__"})
_TOOLS_MARKS = frozenset({"CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"})
_MOST_NAMES = 4  # for one folder; links between folders could otherwise multiply without end
_DAY_NS = 86_400 * 10**9


def stamps(folder: Path, left_out: tuple[str, ...] = ()) -> dict[str, Stamp]:
    """Every file of the work tree that holds `folder`, by its path from `folder`.

    Links are followed. Only caches and installed packages are passed over, and the real paths
    that start with one of `left_out`.
    """
    here = os.path.realpath(folder)
    top = git.ask(folder, "rev-parse", "--show-toplevel").text
    if not top or top == os.path.realpath(Path.home()):
        top = here
    if not _holds(state := os.path.realpath(state_folder()), here):  # as it does a backlog's trees
        left_out = (*left_out, state)
    found: dict[str, Stamp] = {}
    visits: Counter[str] = Counter()
    waiting = [(top, top)]
    while waiting:
        path, real = waiting.pop()
        visits[real] += 1
        try:
            with os.scandir(real) as listing:
                entries = list(listing)
        except OSError:
            continue
        is_tools = any(entry.name in _TOOLS_MARKS for entry in entries)
        if visits[real] > _MOST_NAMES or (is_tools and not _holds(real, here)):
            continue
        prefix = "" if path == here else f"{Path(os.path.relpath(path, here)).as_posix()}/"
        for entry in entries:
            if entry.name in _TOOLS_OWN or entry.path.startswith(left_out):
                continue
            with suppress(OSError):
                if entry.is_file():
                    found[prefix + entry.name] = _stamp(entry.stat())
                elif entry.is_dir():
                    target = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                    if not (entry.is_symlink() and (_holds(target, real) or _holds(target, top))):
                        waiting.append((f"{path}{os.sep}{entry.name}", target))
    return found


def stamp(path: Path) -> Stamp | None:
    try:
        return _stamp(path.stat()) if path.is_file() else None
    except (OSError, ValueError):
        return None


def blobs(folder: Path) -> dict[str, str]:
    """The files whose present content git has, each with its object's id."""
    found = {}
    for row in _files(folder, "-v", "--stage"):
        facts, _, name = row.partition("\t")
        if facts.startswith("H 100"):  # a plain file, and one that git does look at
            found[name] = facts.split()[2]
    for name in _files(folder, "--modified"):
        found.pop(name, None)
    return found


def ignored(folder: Path, names: Iterable[str]) -> set[str]:
    """Those of the files that git ignores."""
    listed = set(_files(folder, "--others", "--ignored", "--exclude-standard", "--directory"))

    def is_ignored(name: str) -> bool:
        above = name
        while (above := posixpath.dirname(above)) not in ("", "/"):
            if f"{above}/" in listed:
                return True
        return name in listed

    return set(filter(is_ignored, names)) if listed else set()


class ReadWatch:
    """Tells which of some files are read or written from now on, by their times."""

    def __init__(self, folder: Path, names: Collection[str]) -> None:
        self._folder = folder
        self._before = {name: _reset_access_time(folder / name) for name in names}
        self._stamps = {name: stamp(folder / name) for name in names}

    def read(self) -> set[str]:
        """A file counts as read unless its file system shows that it was not."""
        return {
            name
            for name, before in self._before.items()
            if before is None or before != _accessed(self._folder / name)
        }

    def written(self) -> set[str]:
        now = ((name, stamp(self._folder / name), old) for name, old in self._stamps.items())
        return {name for name, new, old in now if new and (old is None or new[:2] != old[:2])}


def _reset_access_time(path: Path) -> int | None:
    """Sets the time of access back, and gives it if a read is seen to move it."""
    try:
        written = path.stat().st_mtime_ns
        os.utime(path, ns=(written - _DAY_NS, written))
        before = _accessed(path)
        with path.open("rb") as file:
            file.read(1)
        moves = _accessed(path) != before
        os.utime(path, ns=(written - _DAY_NS, written))
    except (OSError, ValueError):
        return None
    return before if moves else None


def _accessed(path: Path) -> int | None:
    try:
        return path.stat().st_atime_ns
    except OSError:
        return None


def _files(folder: Path, *options: str) -> list[str]:
    return git.ask(folder, "ls-files", "-z", *options, ":/").text.split("\0")[:-1]


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _holds(outer: str, inner: str) -> bool:
    return Path(inner).is_relative_to(outer)
