"""Saves an export: privately, whole or not at all, and never over anything but another."""

import gzip
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from stepcheck._util.atomic import replacing, sync_folder
from stepcheck._util.inputs import Input
from stepcheck.errors import InputError, cause_of
from stepcheck.ledger.transfer.format import version_of


def refuse_unless_spare(path: Path) -> None:
    """Before the ledger is opened: this may be its file, and closing that would drop its locks."""
    with suppress(OSError):  # `save` meets it again
        if path.is_file() and path.stat().st_size and not _is_export(path):
            message = f"{path} is not an earlier export, and was not overwritten"
            raise InputError(message, "give another name; --ledger names the ledger to export")


def save(lines: Iterable[bytes], path: Path) -> None:
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must stay what it is
            with path.open("wb") as file:
                _write(lines, file, path)
            return
        with replacing(path, 0o600) as draft:
            Path(draft.name).chmod(0o600)  # whatever the mode of the file that it replaces
            _write(lines, draft, path)
        sync_folder(path.parent)
    except OSError as error:
        message = f"cannot write {path}: {cause_of(error)}"
        raise InputError(message, "name a file in a folder that you can write to") from None


def _write(lines: Iterable[bytes], file: BinaryIO, path: Path) -> None:
    if path.suffix == ".gz":
        with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
            packed.writelines(lines)
    else:
        file.writelines(lines)


def _is_export(path: Path) -> bool:
    with suppress(InputError), Input.open(path) as source:
        return version_of(source.start) is not None
    return False
