"""The `files` provider: reads, checks, writes, copies, moves and deletes files on this machine.

A path is data, and nothing in it is expanded. Files are read in pieces, so that none is too large.
Each change happens whole or not at all, and is synced.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from stepcheck._util.atomic import draft_of, replacing, sync_folder
from stepcheck._util.canonical_json import as_text
from stepcheck._util.text import decoded
from stepcheck.errors import cause_of
from stepcheck.flows.calls import Outcome
from stepcheck.flows.marks import to_bytes
from stepcheck.flows.providers.calls import Call, failed, seen, succeeded
from stepcheck.flows.providers.texts import KEEP_BYTES, search

_CHUNK = 1 << 20
_READING = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_KINDS = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a pipe", stat.S_IFSOCK: "a socket"}


class _WrongKindError(Exception):
    """What is at a path is not what the action works on. Trying again would not help."""


class _StoppedError(Exception):
    """The deadline has passed, or the run was stopped."""


def _mode_of(path: Path) -> int | None:
    """Of what a link leads to. None if there is nothing."""
    try:
        return path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None


def _require_regular(mode: int | None, name: str) -> None:
    if mode is not None and not stat.S_ISREG(mode):
        kind = _KINDS.get(stat.S_IFMT(mode), "a device")
        raise _WrongKindError(f"{name} is {kind}, not a regular file")


def _raise_if_over(call: Call) -> None:
    if call.is_over():
        raise _StoppedError


def _chunks(call: Call, name: str) -> Iterator[bytes]:
    path = call.folder / name
    _require_regular(_mode_of(path), name)  # merely opening a pipe or a device can disturb it
    descriptor = os.open(path, _READING)
    try:
        _require_regular(os.fstat(descriptor).st_mode, name)
        while chunk := os.read(descriptor, _CHUNK):
            _raise_if_over(call)
            yield chunk
    finally:
        os.close(descriptor)


class _Hashed:
    """Passes pieces on, and hashes them on the way."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._hash = pieces, sha256()

    def __iter__(self) -> "_Hashed":
        return self

    def __next__(self) -> bytes:
        piece = next(self._pieces)
        self._hash.update(piece)
        return piece

    def digest(self) -> str:
        """Of the whole, so it reads what is left."""
        for _ in self:
            pass
        return self._hash.hexdigest()


def _hash_and_text(
    call: Call, pieces: Iterator[bytes], *, always_text: bool = False
) -> dict[str, str | None]:
    """The `sha256` and `text` of an output."""
    hashed, capture, text = _Hashed(pieces), call.capture(), None
    with suppress(UnicodeDecodeError):
        for part in decoded(hashed, errors=KEEP_BYTES if always_text else "strict"):
            if "\0" in part and not always_text:
                break
            capture.feed(to_bytes(part))
        else:
            text = capture.exact()
    return {"sha256": hashed.digest(), "text": text}


_Output = dict[str, str | None]
_NO_CONTENT: _Output = {"sha256": None, "text": None}
_SEPARATORS = ("/", os.sep)
_SYNC_EVERY = 32
"""Pieces. A sync cannot be interrupted, so none is left with much to do."""


class _Change:
    """One call's change."""

    def __init__(self, call: Call) -> None:
        self._call, self._name = call, call.args["path"]
        self._path = call.folder / self._name
        self.has_acted = False

    def write(self) -> _Output:
        if self._name.endswith(_SEPARATORS):
            raise _WrongKindError(f"{self._name} names a folder, not a file")
        data = to_bytes(as_text(self._call.args["content"]))
        with self._placing(self._name) as target:
            return {"path": self._name, **self._fill(target, iter([data]))}

    def copy(self) -> _Output:
        mode = self._path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise _WrongKindError(f"{self._name} is a folder; copy it with `run: cp -R`")
        _require_regular(mode, self._name)
        name = self._destination()
        with self._placing(name) as target:
            pieces = _chunks(self._call, self._name)
            return {"path": name, **self._fill(target, pieces, mode & 0o777)}

    def move(self) -> _Output:
        source, name, content = self._path.lstat(), self._destination(), _NO_CONTENT
        if stat.S_ISREG(source.st_mode):
            with suppress(PermissionError):  # a file can be renamed without being read
                content = _hash_and_text(self._call, _chunks(self._call, self._name))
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

    def delete(self) -> _Output:
        with suppress(FileNotFoundError, NotADirectoryError):
            if not stat.S_ISDIR(self._path.lstat().st_mode):
                self._path.unlink()
            elif any(self._path.iterdir()):
                raise _WrongKindError(f"{self._name} is a folder that is not empty")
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
                raise _WrongKindError(f"{self._name} and {name} are the same file")
        return name

    @contextmanager
    def _placing(self, name: str) -> Iterator[Path]:
        """Makes the folders above a file, and takes them back if it is not put there."""
        _require_regular(_mode_of(self._call.folder / name), name)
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

    def _fill(self, target: Path, pieces: Iterator[bytes], mode: int | None = None) -> _Output:
        with replacing(target, mode) as file:
            content = _hash_and_text(self._call, _written(pieces, file))
        self.has_acted = True
        return content

    def _carry(self, source: os.stat_result, target: Path) -> _Output:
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
            raise _WrongKindError(f"{self._name} is a folder on another file system; use `run: mv`")
        else:
            mode = source.st_mode & 0o777
            content = self._fill(target, _chunks(self._call, self._name), mode)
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


_CHANGES = {
    each.__name__: each for each in (_Change.write, _Change.copy, _Change.move, _Change.delete)
}


class FilesProvider:
    def perform(self, call: Call) -> Outcome:
        operation, name = call.action.removeprefix("files."), call.args["path"]
        to = call.args.get("to", "")
        task = f"{operation} {name}{' to ' * bool(to)}{to}"
        if "\0" in task:
            return failed(f"cannot {operation} a path that holds a NUL character", sent=False)
        change = _Change(call)
        try:
            _raise_if_over(call)
            if operation == "check":
                return _check(call, name)
            if operation == "read":
                content = _hash_and_text(call, _chunks(call, name), always_text=True)
                return succeeded({"path": name, **content})
            return succeeded(_CHANGES[operation](change))
        except _WrongKindError as error:
            return failed(str(error), sent=change.has_acted)
        except OSError as error:
            message = f"cannot {task}: {cause_of(error)}"
            if isinstance(error, FileNotFoundError) and operation != "write":
                if not os.path.exists(call.folder / name):  # noqa: PTH110  (this never raises)
                    message = _absence(call, name)
            return failed(message, retryable=True, sent=change.has_acted)
        except _StoppedError:
            if call.stop.is_set():
                return Outcome("lost", message=f"stopped before it could {task}", sent=False)
            message = f"could not {task} by the deadline"
            if operation == "check":
                return failed(message, sent=False)
            return Outcome("timedOut", message=message, sent=False)

    def close(self) -> None:
        pass


def _check(call: Call, name: str) -> Outcome:
    args, path = call.args, call.folder / name
    mode, wants_absent = _mode_of(path), args.get("absent", False)
    if mode is None:
        return seen(wants_absent and not path.is_symlink(), _absence(call, name))
    if wants_absent or not args.keys() & {"contains", "sha256"}:
        return seen(not wants_absent, f"{name} exists")
    if stat.S_ISDIR(mode):
        return seen(False, f"{name} is a folder, not a file")
    hashed, findings = _Hashed(_chunks(call, name)), []
    if "contains" in args:
        findings.append(search(decoded(hashed), as_text(args["contains"])))
    if "sha256" in args:
        digest = hashed.digest()
        is_same = digest == args["sha256"].lower().removeprefix("sha256:")
        findings.append((is_same, f"has the sha256 {digest}"))
    holds = all(found for found, _ in findings)
    words = " and ".join(words for found, words in findings if found == holds)
    return seen(holds, f"{name} {words}")


def _absence(call: Call, name: str) -> str:
    is_link = (call.folder / name).is_symlink()
    return f"{name} is a link that leads nowhere" if is_link else f"{name} does not exist"
