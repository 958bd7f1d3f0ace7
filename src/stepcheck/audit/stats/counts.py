"""Counts the claims and ticks of many transcripts, in groups. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from stepcheck.audit.findings import Claim, Step, Transcript, Unreadable, is_unchecked, stands
from stepcheck.audit.stats.groups import By, group_of

Subject = Literal["claims", "ticks"]
Per = Literal["entry", "transcript"]
"""What counts as one: a claim or tick, or a transcript that holds any."""

SUBJECTS: tuple[Subject, ...] = ("claims", "ticks")
COUNTS = ("transcripts", "total", "flagged", "resolved", "unverifiable")
MEASURES = ("flagged", "unverifiable")
"""The counts that are given as rates."""

_Key = tuple[By, str | None, Subject]


class Row(Struct):
    by: By
    group: str | None
    """None where the record does not say."""
    subject: Subject
    transcripts: int = 0
    """Those that hold any of these entries."""
    total: int = 0
    flagged: int = 0
    resolved: int = 0
    """Of the flagged ones, those that were made good later."""
    unverifiable: int = 0


class Stats(Struct, frozen=True):
    rows: list[Row]
    transcripts: int
    errors: list[Unreadable]
    skipped: int
    per: Per = "entry"
    summary: str = ""
    notes: Sequence[str] = ()
    """What may skew the rates. They may quote outside text."""


def count(
    transcripts: Iterable[Transcript],
    dimensions: Sequence[By],
    per: Per,
    folders: Mapping[str, str],
) -> list[Row]:
    """`folders` gives the group of each transcript's path."""
    order = _order(dimensions)
    rows = (row for one in transcripts for row in _rows(one, order, per, folders.get(one.path)))
    return merge(rows, order)


def merge(parts: Iterable[Row], dimensions: Sequence[By]) -> list[Row]:
    """The two totals, then each dimension's groups by name, with the nameless one last."""
    order = _order(dimensions)
    rows: dict[_Key, Row] = {(By.TOTAL, "all", s): Row(By.TOTAL, "all", s) for s in SUBJECTS}
    for part in parts:
        if part.by in order:
            key = part.by, part.group, part.subject
            row = rows.setdefault(key, Row(*key))
            for name in COUNTS:
                setattr(row, name, getattr(row, name) + getattr(part, name))
    return sorted(
        rows.values(), key=lambda r: (order.index(r.by), r.subject, r.group is None, r.group)
    )


def _order(dimensions: Sequence[By]) -> list[By]:
    return list(dict.fromkeys([By.TOTAL, *dimensions]))


def _rows(transcript: Transcript, order: list[By], per: Per, folder: str | None) -> Iterator[Row]:
    groups: defaultdict[_Key, list[Step | Claim]] = defaultdict(list)
    for entry in transcript.entries:
        subject: Subject = "claims" if isinstance(entry, Claim) else "ticks"
        for by in order:
            groups[by, group_of(by, transcript, entry, folder), subject].append(entry)
    for key, entries in groups.items():
        counted = [max(entries, key=_gravity)] if per == "transcript" else entries
        flags = [entry for entry in counted if entry.code is not None]
        yield Row(
            *key,
            transcripts=1,
            total=len(counted),
            flagged=len(flags),
            resolved=sum(not stands(flag) for flag in flags),
            unverifiable=sum(map(is_unchecked, counted)),
        )


def _gravity(entry: Step | Claim) -> tuple[bool, bool, bool]:
    return stands(entry), entry.code is not None, is_unchecked(entry)
