"""Counts work, and states what the span of a step holds. No threshold, and no opinion."""

from __future__ import annotations

import itertools
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

_runs = itertools.count(1)


def next_run() -> int:
    """Make an id for `Work.run`. Ids mean nothing outside this process, and are only compared."""
    return next(_runs)


class Outcome(StrEnum):
    """How one call ended."""

    OK = "ok"
    FAILED = "failed"
    REFUSED = "refused"

    @classmethod
    def of(
        cls, *, error: bool = False, denied: bool = False, unknown_tool: bool = False
    ) -> Outcome:
        """Classify a call. One that was denied is refused, even if it is also an error."""
        if denied:
            return cls.REFUSED
        return cls.FAILED if error or unknown_tool else cls.OK


class Finding(StrEnum):
    """What the span of a step shows: work that ended well, no work, or a last call that did not."""

    LANDED = "landed"
    NULL = "null"
    ENDED_ON_FAILURE = "ended_on_failure"
    ENDED_ON_REFUSAL = "ended_on_refusal"


class Span(Struct, frozen=True, kw_only=True):
    """The work between the start of a step and its tick."""

    calls: int = 0
    failed: int = 0
    refused: int = 0
    verify_like: int = 0
    last: Outcome | None = None
    in_flight: int = 0
    denied: int = 0

    @property
    def decidable(self) -> bool:
        """Whether the span can be judged: no call beside the tick is unfinished or denied."""
        return not (self.in_flight or self.denied)


class Work(Struct, frozen=True, kw_only=True):
    """The totals of an agent's calls so far, taken before a batch of calls."""

    run: int
    calls: int = 0
    failed: int = 0
    refused: int = 0
    verify_like: int = 0
    """Successful calls that ran tests."""
    last: Outcome | None = None
    in_flight: int = 0
    """Calls in this batch that have no result yet."""
    denied: int = 0
    """Calls in this batch that were settled without running."""

    def after(
        self, outcome: Outcome, *, bookkeeping: bool = False, verify_like: bool = False
    ) -> Work:
        """The totals after one more call. Writes to the plan, even rejected ones, are not work."""
        if bookkeeping:
            return self
        return replace(
            self,
            calls=self.calls + 1,
            failed=self.failed + (outcome is Outcome.FAILED),
            refused=self.refused + (outcome is Outcome.REFUSED),
            verify_like=self.verify_like + (verify_like and outcome is Outcome.OK),
            last=outcome,
        )

    def since(self, mark: Work | None) -> Span | None:
        """The span from a mark, if there is one and it is of this run."""
        if mark is None or mark.run != self.run:
            return None
        calls = max(self.calls - mark.calls, 0)
        return Span(
            calls=calls,
            failed=max(self.failed - mark.failed, 0),
            refused=max(self.refused - mark.refused, 0),
            verify_like=max(self.verify_like - mark.verify_like, 0),
            last=self.last if calls else None,
            in_flight=self.in_flight,
            denied=self.denied,
        )


def appraise(span: Span) -> Finding:
    """Judge a step by the calls in its span. One that cannot be decided yet counts as landed."""
    if not span.decidable:
        return Finding.LANDED
    if span.calls == 0:
        return Finding.NULL
    if span.last is Outcome.FAILED:
        return Finding.ENDED_ON_FAILURE
    if span.last is Outcome.REFUSED:
        return Finding.ENDED_ON_REFUSAL
    return Finding.LANDED
