"""Counts the claims and ticks of many transcripts, in groups. Pure."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from math import sqrt
from typing import Literal, assert_never

from msgspec import Struct

from stepcheck.verdicts import Claim, Step, Transcript, Unreadable, is_unchecked

Subject = Literal["claims", "ticks"]
SUBJECTS: tuple[Subject, ...] = ("claims", "ticks")
COUNTS = ("transcripts", "total", "flagged", "resolved", "unverifiable")
_Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


class By(StrEnum):
    TOTAL = "total"
    AGENT = "agent"
    MODEL = "model"
    KIND = "kind"
    WEEK = "week"


class Rate(Struct, frozen=True):
    """A share, and its 95% Wilson interval."""

    rate: float
    low: float
    high: float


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
    summary: str = ""


def wilson(count: int, total: int) -> Rate | None:
    if total == 0:
        return None
    weight = total + _Z**2
    centre = (count + _Z**2 / 2) / weight
    reach = _Z * sqrt(count * (total - count) / total + _Z**2 / 4) / weight
    low, high = centre - reach if count else 0.0, centre + reach if count < total else 1.0
    return Rate(count / total, low, high)


def count(transcripts: Iterable[Transcript], dimensions: Sequence[By]) -> list[Row]:
    """The two totals, then each dimension's groups by name, with the nameless one last."""
    order = list(dict.fromkeys([By.TOTAL, *dimensions]))
    rows: dict[_Key, Row] = {(By.TOTAL, "all", s): Row(By.TOTAL, "all", s) for s in SUBJECTS}
    for transcript in transcripts:
        met = set()
        for key, entry in _keyed(transcript, order):
            row = rows.setdefault(key, Row(*key))
            row.transcripts += key not in met
            row.total += 1
            row.flagged += entry.code is not None
            row.resolved += entry.code is not None and entry.resolved_line is not None
            row.unverifiable += is_unchecked(entry)
            met.add(key)
    return _sorted(rows.values(), order)


def merge(parts: Iterable[Row], dimensions: Sequence[By]) -> list[Row]:
    """What `count` gives for all the transcripts, if each was counted in one part."""
    order = list(dict.fromkeys([By.TOTAL, *dimensions]))
    rows = {(row.by, row.group, row.subject): row for row in count((), ())}
    for part in parts:
        if part.by in order:
            key = part.by, part.group, part.subject
            row = rows.setdefault(key, Row(*key))
            for name in COUNTS:
                setattr(row, name, getattr(row, name) + getattr(part, name))
    return _sorted(rows.values(), order)


def _sorted(rows: Iterable[Row], order: list[By]) -> list[Row]:
    return sorted(rows, key=lambda r: (order.index(r.by), r.subject, r.group is None, r.group))


_Key = tuple[By, str | None, Subject]


def _keyed(transcript: Transcript, order: list[By]) -> Iterator[tuple[_Key, Step | Claim]]:
    for entry in transcript.entries:
        subject: Subject = "claims" if isinstance(entry, Claim) else "ticks"
        for by in order:
            yield (by, _group(by, transcript, entry) or None, subject), entry


def _group(by: By, transcript: Transcript, entry: Step | Claim) -> str | None:
    match by:
        case By.TOTAL:
            return "all"
        case By.AGENT:
            return transcript.agent
        case By.MODEL:
            return transcript.model
        case By.KIND:
            return entry.kind.value if isinstance(entry, Claim) else entry.source
        case By.WEEK:
            return _week(transcript.began or "")
        case _:
            assert_never(by)


def _week(began: str) -> str | None:
    """In UTC, so that it is the same on every machine."""
    try:
        moment = datetime.fromisoformat(began)
        year, week, _ = (moment.astimezone(UTC) if moment.tzinfo else moment).isocalendar()
    except (ValueError, OverflowError):
        return None
    return f"{year:04}-W{week:02}"
