"""Writes, copies, moves and deletes. Each happens whole or not at all, and is synced."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from stepcheck._util.atomic import draft_of, replacing, sync_folder
from stepcheck._util.canonical_json import as_text
from stepcheck.flows.marks import to_bytes
from stepcheck.flows.providers.calls import Call
from stepcheck.flows.providers.files.contents import (
    UnfitError,
    chunks,
    mode_of,
    need_regular,
    summary,
)

Output = dict[str, str | None]
_NO_CONTENT: Output = {"sha256": None, "text": None}
_SEPARATORS = ("/", os.sep)
_SYNC_EVERY = 32
"""Pieces. A sync cannot be interrupted, so none is left with much to do."""


class Change:
    """One call's change."""

    def __init__(self, call: Call) -> None:
        self._call, self._name = call, call.args["path"]
        self._path = call.folder / self._name
        self.has_acted = False

    def write(self) -> Output:
        if self._name.endswith(_SEPARATORS):
            raise UnfitError(f"{self._name} names a folder, not a file")
        data = to_bytes(as_text(self._call.args["content"]))
        with self._placing(self._name) as target:
            return {"path": self._name, **self._fill(target, iter([data]))}

    def copy(self) -> Output:
        mode = self._path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise UnfitError(f"{self._name} is a folder; copy it with `run: cp -R`")
        need_regular(mode, self._name)
        name = self._destination()
        with self._placing(name) as target:
            pieces = chunks(self._call, self._name)
            return {"path": name, **self._fill(target, pieces, mode & 0o777)}

    def move(self) -> Output:
        source, name, content = self._path.lstat(), self._destination(), _NO_CONTENT
        if stat.S_ISREG(source.st_mode):
            with suppress(PermissionError):  # a file can be renamed without being read
                content = summary(self._call, chunks(self._call, self._name))
        with self._placing(name) as target:
            try:
                self._path.replace(target)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                content = self._carry(source, target)
            self.has_acted = True
        sync_folder(self._path.parent)
        return {"path": name, **content}

    def delete(self) -> Output:
        with suppress(FileNotFoundError, NotADirectoryError):
            if not stat.S_ISDIR(self._path.lstat().st_mode):
                self._path.unlink()
            elif any(self._path.iterdir()):
                raise UnfitError(f"{self._name} is a folder that is not empty")
            else:
                self._path.rmdir()
            self.has_acted = True
            sync_folder(self._path.parent)
        return {"path": self._name, **_NO_CONTENT}

    def _destination(self) -> str:
        name: str = self._call.args["to"]
        if name.endswith(_SEPARATORS) or (self._call.folder / name).is_dir():
            name = (Path(name) / self._path.name).as_posix()
        with suppress(FileNotFoundError, NotADirectoryError):
            if self._path.samefile(self._call.folder / name):
                raise UnfitError(f"{self._name} and {name} are the same file")
        return name

    @contextmanager
    def _placing(self, name: str) -> Iterator[Path]:
        """Makes the folders above a file, and takes them back if it is not put there."""
        need_regular(mode_of(self._call.folder / name), name)
        target = Path(os.path.realpath(self._call.folder / name))
        missing = list(takewhile(lambda folder: not folder.exists(), target.parents))
        if not target.parents[len(missing)].is_dir():
            raise NotADirectoryError(errno.ENOTDIR, "a part of the path is not a folder")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            yield target
        finally:
            for folder in () if self.has_acted else missing:
                with suppress(OSError):
                    folder.rmdir()
        for made in (target, *missing):
            sync_folder(made.parent)

    def _fill(self, target: Path, pieces: Iterator[bytes], mode: int | None = None) -> Output:
        with replacing(target, mode) as file:
            content = summary(self._call, _written(pieces, file))
        self.has_acted = True
        return content

    def _carry(self, source: os.stat_result, target: Path) -> Output:
        """To another file system. The source goes only once its copy is safely there."""
        content = _NO_CONTENT
        if stat.S_ISLNK(source.st_mode):
            draft = draft_of(target)
            draft.symlink_to(self._path.readlink())
            try:
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
            self.has_acted = True
        elif stat.S_ISDIR(source.st_mode):
            raise UnfitError(f"{self._name} is a folder on another file system; use `run: mv`")
        else:
            mode = source.st_mode & 0o777
            content = self._fill(target, chunks(self._call, self._name), mode)
            with suppress(OSError):  # not every file system keeps these
                target.chmod(mode)
                os.utime(target, ns=(source.st_atime_ns, source.st_mtime_ns))
        for folder in target.parents:
            sync_folder(folder)
        self._path.unlink()
        return content


def _written(pieces: Iterator[bytes], file: BinaryIO) -> Iterator[bytes]:
    for count, piece in enumerate(pieces, 1):
        file.write(piece)
        if count % _SYNC_EVERY == 0:
            os.fsync(file.fileno())
        yield piece
