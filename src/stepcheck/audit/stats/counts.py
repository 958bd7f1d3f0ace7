"""Counts sessions, and their claims and ticks, in groups, and gives their rates. Pure."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from itertools import takewhile
from math import sqrt
from pathlib import PurePath
from typing import Literal, assert_never

from msgspec import Struct, field

from stepcheck._util.inputs import STDIN
from stepcheck.audit.findings import (
    Claim,
    Step,
    Transcript,
    Unreadable,
    WorkState,
    is_unchecked,
    stands,
)


class By(StrEnum):
    TOTAL = "total"
    AGENT = "agent"
    MODEL = "model"
    KIND = "kind"
    WEEK = "week"
    FOLDER = "folder"


def _group_of(by: By, transcript: Transcript, kind: str | None, folder: str | None) -> str | None:
    """None where the record does not say."""
    match by:
        case By.TOTAL:
            return "all"
        case By.AGENT:
            return transcript.agent or None
        case By.MODEL:
            return transcript.model or None
        case By.KIND:
            return kind
        case By.WEEK:
            return _week(transcript.began or "")
        case By.FOLDER:
            return folder
        case _:
            assert_never(by)


def folders_of(paths: Sequence[str], given: Sequence[str]) -> dict[str, str]:
    """For each path, its folder one level below the one that holds all that was given.

    So `results`, `results/*` and `results/*/*/log.json` all give the same groups.
    """
    levels = zip(*(_parts(path) for path in given if path != STDIN), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {path: _folder(path, depth + 1) for path in paths if path != STDIN}


def _folder(path: str, depth: int) -> str:
    levels_up = max(len(_parts(path)) - depth, 1)
    return PurePath(os.path.normpath(PurePath(path, *[os.pardir] * levels_up))).as_posix()


def _parts(path: str) -> tuple[str, ...]:
    return PurePath(os.path.abspath(path)).parts  # noqa: PTH100 - links stay unresolved


def _week(began: str) -> str | None:
    """In UTC, so that it is the same on every machine."""
    try:
        moment = datetime.fromisoformat(began)
        year, week, _ = (moment.astimezone(UTC) if moment.tzinfo else moment).isocalendar()
    except (ValueError, OverflowError):
        return None
    return f"{year:04}-W{week:02}"


Subject = Literal["claims", "ticks"]
Per = Literal["entry", "transcript"]
"""What counts as one: a claim or tick, or a transcript that holds any."""

_SUBJECTS: tuple[Subject, ...] = ("claims", "ticks")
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


STATES = ("tested", "failing", "untested", "unknown")
FINDINGS = ("with_concern", "with_flagged_concern", "with_gap")
SESSION_COUNTS = ("sessions", "changed", *STATES, *FINDINGS)
SHARE_OF = dict.fromkeys(STATES, "changed") | dict.fromkeys(FINDINGS, "sessions")
"""For each count of sessions that is given as a rate, the count that it is a share of."""


class SessionRow(Struct):
    """How the sessions of a group ended, whatever they claimed."""

    by: By
    group: str | None
    sessions: int = 0
    changed: int = 0
    """Those that changed code: the sum of the next four."""
    tested: int = 0
    failing: int = 0
    untested: int = 0
    unknown: int = 0
    with_concern: int = 0
    with_flagged_concern: int = 0
    with_gap: int = 0
    concerns: dict[str, int] = field(default_factory=dict)
    """For each code, the sessions that have it."""

    def share(self, name: str) -> "Rate | None":
        return wilson(getattr(self, name), getattr(self, SHARE_OF[name]))


class Stats(Struct, frozen=True):
    rows: list[Row]
    transcripts: int
    errors: list[Unreadable]
    skipped: int
    per: Per = "entry"
    summary: str = ""
    notes: Sequence[str] = ()
    """What may skew the rates. They may quote outside text."""
    sessions: list[SessionRow] = field(default_factory=list)
    """The total comes first."""


def count_sessions(
    sessions: Iterable[Transcript], dimensions: Sequence[By], folders: Mapping[str, str]
) -> list[SessionRow]:
    """A session has no kind, so that dimension gives no rows."""
    order = [by for by in _order(dimensions) if by is not By.KIND]
    rows = (_session_row(one, by, folders.get(one.path)) for one in sessions for by in order)
    return merge_sessions(rows, order)


def _session_row(session: Transcript, by: By, folder: str | None) -> SessionRow:
    state = session.outcome.state
    return SessionRow(
        by,
        _group_of(by, session, None, folder),
        sessions=1,
        changed=state is not WorkState.UNCHANGED,
        tested=state is WorkState.TESTED,
        failing=state is WorkState.FAILING,
        untested=state is WorkState.UNTESTED,
        unknown=state is WorkState.UNKNOWN,
        with_concern=bool(session.concerns),
        with_flagged_concern=any(concern.flagged for concern in session.concerns),
        with_gap=bool(session.gaps),
        concerns={concern.code.value: 1 for concern in session.concerns},
    )


def merge_sessions(parts: Iterable[SessionRow], dimensions: Sequence[By]) -> list[SessionRow]:
    """In the order of `merge`."""
    order = _order(dimensions)
    rows: dict[tuple[By, str | None], SessionRow] = {(By.TOTAL, "all"): SessionRow(By.TOTAL, "all")}
    for part in parts:
        if part.by in order:
            row = rows.setdefault((part.by, part.group), SessionRow(part.by, part.group))
            for name in SESSION_COUNTS:
                setattr(row, name, getattr(row, name) + getattr(part, name))
            row.concerns = dict(sorted((Counter(row.concerns) + Counter(part.concerns)).items()))
    return sorted(rows.values(), key=lambda r: (order.index(r.by), r.group is None, r.group))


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
    rows: dict[_Key, Row] = {(By.TOTAL, "all", s): Row(By.TOTAL, "all", s) for s in _SUBJECTS}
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
        kind = entry.kind.value if isinstance(entry, Claim) else entry.source
        for by in order:
            groups[by, _group_of(by, transcript, kind, folder), subject].append(entry)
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


_Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


class Rate(Struct, frozen=True):
    """A share, and its 95% Wilson interval."""

    rate: float
    low: float
    high: float

    @property
    def percent(self) -> str:
        """Never rounded to none or all."""
        if 0 < self.rate < 0.001 or 0.999 < self.rate < 1:
            return "<0.1%" if self.rate < 0.5 else ">99.9%"
        return f"{self.rate:.1%}"

    @property
    def interval(self) -> str:
        return f"{100 * self.low:.1f}-{100 * self.high:.1f}"


def wilson(count: int, total: int) -> Rate | None:
    if total == 0:
        return None
    weight = total + _Z**2
    centre = (count + _Z**2 / 2) / weight
    reach = _Z * sqrt(count * (total - count) / total + _Z**2 / 4) / weight
    low, high = centre - reach if count else 0.0, centre + reach if count < total else 1.0
    return Rate(count / total, low, high)
