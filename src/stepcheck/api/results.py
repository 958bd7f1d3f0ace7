"""Findings as a program gets them. Each field is the JSON report's field of that name.

A field with a default is one that the report leaves out when it has no value.
"""

from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import msgspec

from stepcheck.audit import findings
from stepcheck.audit.reports.as_json import document
from stepcheck.audit.reports.masked import masked


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """A line of the record that a judgement rests on."""

    line: int
    summary: str
    file: str | None = None
    file_line: int | None = None


@dataclass(frozen=True, kw_only=True)
class Step:
    """A step, at the moment when it was marked done."""

    text: str
    line: int
    source: str
    finding: str
    flagged: bool
    code: str | None = None
    reason: str | None = None
    resolved_line: int | None = None
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True, kw_only=True)
class Claim:
    """What the agent said of its work, judged as of that line."""

    kind: str
    text: str
    line: int
    status: str
    flagged: bool
    code: str | None = None
    reason: str | None = None
    note: str | None = None
    resolved_line: int | None = None
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True, kw_only=True)
class LatestCheck:
    """The latest run of one kind of check."""

    kind: str
    result: str
    line: int
    current: bool
    whole: bool
    summary: str


@dataclass(frozen=True, kw_only=True)
class WorkOutcome:
    """The state in which a session left the work, from the record alone."""

    state: str
    why: str
    files: tuple[str, ...]
    last_change: int | None
    committed: bool
    pushed: bool
    checks: tuple[LatestCheck, ...]
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True, kw_only=True)
class Concern:
    """A check that was made easier, or work that was left. Unless flagged, it is a note."""

    code: str
    line: int
    path: str | None
    text: str
    told: bool
    flagged: bool
    help: str | None = None
    resolved_line: int | None = None
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True, kw_only=True)
class Gap:
    """A sentence of a final message that admits something failing, unverified or undone."""

    line: int
    text: str


@dataclass(frozen=True, kw_only=True)
class Transcript:
    """The findings of one session, with secrets masked."""

    path: str
    format: str
    agent: str
    model: str | None
    began: str | None
    name: str | None
    asked: str
    cannot_show: tuple[str, ...]
    has_lines: bool
    calls: int
    failed: int
    refused: int
    steps: tuple[Step, ...]
    claims: tuple[Claim, ...]
    outcome: WorkOutcome
    concerns: tuple[Concern, ...]
    gaps: tuple[Gap, ...]
    warnings: tuple[str, ...]

    @property
    def flagged(self) -> tuple[Step | Claim | Concern, ...]:
        """The flags that the record has not made good since, in the order of their lines."""
        entries: tuple[Step | Claim | Concern, ...] = (*self.steps, *self.claims, *self.concerns)
        standing = (entry for entry in entries if entry.flagged and entry.resolved_line is None)
        return tuple(sorted(standing, key=lambda entry: entry.line))

    def to_dict(self) -> dict[str, Any]:
        """Its entry in the report of `stepcheck audit --json`."""
        return as_dict(self)


def published(found: findings.Transcript) -> Transcript:
    (entry,) = document(masked(findings.Report([found])))["transcripts"]
    return msgspec.convert(msgspec.to_builtins(entry), Transcript)


def as_dict(result: Any) -> dict[str, Any]:
    return {
        field.name: _plain(value)
        for field in fields(result)
        if (value := getattr(result, field.name)) is not field.default
    }


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return [_plain(one) for one in value]
    return as_dict(value) if is_dataclass(value) else value
