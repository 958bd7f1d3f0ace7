"""Exports a ledger to a file, verifying it on the way: what is exported can be imported."""

import gzip
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import tee
from pathlib import Path
from typing import BinaryIO

import msgspec

from stepcheck._util.atomic import replacing, sync_folder
from stepcheck._util.inputs import Input
from stepcheck.errors import InputError, cause_of
from stepcheck.ledger import chain
from stepcheck.ledger.model import DamagedError, Head, Ledger
from stepcheck.ledger.transfer.format import (
    EventLine,
    EvidenceLine,
    QuestionLine,
    Record,
    StreamLine,
    Totals,
    content_records,
    encode_lines,
    version_of,
)
from stepcheck.ledger.transfer.snapshot import snapshot_of
from stepcheck.ledger.verifying import cited


def exported(ledger: Ledger, totals: Totals) -> Iterator[bytes]:
    """The lines of an export. `totals` grows as they are taken."""
    return encode_lines(_records(ledger, totals))


def _records(ledger: Ledger, totals: Totals) -> Iterator[Record]:
    for name in ledger.strays():
        raise chain.BrokenChainError(name, "it has events that belong to no head")
    with snapshot_of(ledger) as snapshot:
        for digest in snapshot.evidence():
            content = ledger.evidence(digest)
            if content is None or chain.content_hash(content) != digest:
                raise DamagedError(f"evidence {digest}", "it was altered")
            totals.evidence += 1
            yield from content_records(EvidenceLine, digest, content)
        for place, (stream, questions) in enumerate(snapshot.streams(), 1):
            totals.streams += 1
            totals.questions += len(questions)
            totals.events += stream.head.length
            yield StreamLine(msgspec.structs.replace(stream, number=place))
            yield from map(QuestionLine, questions)
            entries, copies = tee(ledger.entries(stream.id))
            for event, _ in chain.verified(stream.id, entries, Head(), stream.head):
                for digest in cited(msgspec.json.decode(event.payload)):
                    if not snapshot.has_evidence(digest):
                        raise chain.BrokenChainError(stream.id, f"evidence {digest} is missing")
                entry = next(copies)
                yield from content_records(EventLine, entry.hash, entry.body)


def refuse_overwriting(path: Path) -> None:
    """Raises if `path` holds anything but an earlier export.

    Call it before the ledger is opened: this may be its file, and closing that would drop its
    locks.
    """
    with suppress(OSError):  # `save` meets it again
        if path.is_file() and path.stat().st_size and not _is_export(path):
            message = f"{path} is not an earlier export, and was not overwritten"
            raise InputError(message, "give another name; --ledger names the ledger to export")


def save(lines: Iterable[bytes], path: Path) -> None:
    """Writes an export privately, whole or not at all."""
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
