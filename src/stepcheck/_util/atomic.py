"""Writes a file whole or not at all."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def replace_file(destination: Path, data: bytes) -> None:
    with replacing(destination) as file:
        file.write(data)


@contextmanager
def replacing(destination: Path, mode: int | None = None) -> Iterator[BinaryIO]:
    """Opens a draft that replaces the file once it is written whole.

    A link stays a link, and a file keeps its permissions and, where it may, its owner.

    `mode` is for a file that is new. After an exception, nothing has changed.
    """
    target = Path(os.path.realpath(destination))
    draft = draft_of(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                old = target.stat()
                with suppress(OSError, AttributeError):  # Windows has no chown
                    os.chown(draft, old.st_uid, old.st_gid)
                mode = stat.S_IMODE(old.st_mode)
            if mode is not None:
                draft.chmod(mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def draft_of(target: Path) -> Path:
    return target.with_name(f".stepcheck-{os.urandom(6).hex()}.tmp")


def sync_folder(folder: Path) -> None:
    """Makes the names in it survive a power cut, where the system has a way to."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # always, on Windows
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)
