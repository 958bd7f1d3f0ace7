"""Reads and replaces a client's file, keeping its encoding, its permissions and its links."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from stepcheck._util import git
from stepcheck._util.atomic import replace_file
from stepcheck._util.text import encoding_of, mark_of
from stepcheck.errors import InputError, cause_of

_LARGEST = 4 << 20


@dataclass(frozen=True)
class File:
    """A client's file as it was read. `mark` is its byte-order mark."""

    path: Path
    text: str | None
    """None if there is no such file."""
    mark: bytes = b""

    @property
    def target(self) -> Path:
        return Path(os.path.realpath(self.path))

    def fault(self, cause: str, help: str = "correct the file, then try again") -> InputError:
        return InputError(f"{self.path}: {cause}", help)


def read(path: Path) -> File:
    absent = File(path, None)
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise absent.fault("is not a regular file", "move it away, then try again")
        with path.open("rb") as file:
            data = file.read(_LARGEST + 1)
    except FileNotFoundError:
        return absent
    except OSError as error:
        cause = f"cannot be read: {cause_of(error)}"
        raise absent.fault(cause, "check it and its folder") from None
    if len(data) > _LARGEST:
        raise absent.fault(f"is larger than the limit of {_LARGEST >> 20} MiB", "shorten it")
    mark = mark_of(data)
    try:
        return File(path, data[len(mark) :].decode(_encoding(mark), "surrogateescape"), mark)
    except UnicodeError:
        raise absent.fault("is not valid text", "save it as UTF-8, then try again") from None


def check_writable(file: File, text: str | None) -> None:
    """Raises unless the file can safely be replaced by this text.

    A rename would get past the permissions of a file that was made read-only.
    """
    if text and len(encoded(file, text)) > _LARGEST:  # it could not be read again to undo that
        raise file.fault(f"would grow past the limit of {_LARGEST >> 20} MiB", "shorten it")
    if read(file.path) != file:
        raise file.fault("was changed by another program meanwhile", "try again")
    if file.text is not None and not file.target.stat().st_mode & 0o222:
        raise file.fault("is read-only", "make it writable, then try again")


def write(file: File, text: str | None) -> None:
    """Replaces the file's text, or with None removes the file."""
    try:
        if text is None:
            file.target.unlink()
        else:
            file.target.parent.mkdir(parents=True, exist_ok=True)
            replace_file(file.target, encoded(file, text))
    except OSError as error:
        cause = f"cannot be written: {cause_of(error)}"
        raise file.fault(cause, "check the folder's permissions and the disk") from None


def encoded(file: File, text: str) -> bytes:
    return file.mark + text.encode(_encoding(file.mark), "surrogateescape")


def _encoding(mark: bytes) -> str:
    """With the mark's byte order, so that the file is written back as it was."""
    name = encoding_of(mark)
    return name if name == "utf-8" else name + ("-le" if mark[0] == 0xFF else "-be")


_LINK_MODE = "120000"


def refuse_cloned_link(file: File, root: Path) -> None:
    """Refuses a link that came with a clone, since it may lead anywhere.

    Raises if a link that git tracks takes the file out of the project's own files.
    """
    inside, target = root.resolve(), file.target
    if target.is_relative_to(inside) and not target.is_relative_to(inside / ".git"):
        return
    way = file.path.relative_to(root)
    if any(way.is_relative_to(link.lower()) for link in _tracked_links(root, way.parts[0])):
        cause = f"is led to {target} by a link that came with the repository"
        raise file.fault(cause, "remove the link, or install with --user")


def _tracked_links(root: Path, folder: str) -> list[str]:
    options = ("--stage", "-z", "--recurse-submodules")
    rows = os.fsdecode(git.ask(root, "ls-files", *options, "--", f":(icase){folder}").output)
    return [row.partition("\t")[2] for row in rows.split("\0") if row.startswith(_LINK_MODE)]
