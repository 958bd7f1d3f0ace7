"""The one line that tells an agent of a finding."""

from stepcheck.appraisal.work import Finding, Span, appraise
from stepcheck.record.events import STEM

_LONGEST = 60
_FACT_AND_WAY_OUT = {
    Finding.NULL: (
        "was marked done with no call since it started",
        "If it was a decision, call it one; otherwise do the work.",
    ),
    Finding.ENDED_ON_FAILURE: (
        "was marked done right after a failed call",
        "Confirm that it took effect.",
    ),
    Finding.ENDED_ON_REFUSAL: (
        "was marked done right after a refused call",
        "If that call was needed, record the step as blocked.",
    ),
}
_REPEAT = "This is a repeat: say what you need instead of trying again."


def shorten(step: str) -> str:
    return step if len(step) <= _LONGEST else f"{step[: _LONGEST - 1].rstrip()}…"


class Nudger:
    """Words findings, and remembers which steps have had a line."""

    def __init__(self) -> None:
        self._flagged: set[str] = set()

    def line_for(self, step: str, span: Span | None) -> str | None:
        if span is None or not span.decidable:
            return None
        finding = appraise(span)
        if finding is Finding.LANDED:
            self.forget(step)
            return None
        fact, way_out = _FACT_AND_WAY_OUT[finding]
        line = f'{STEM} "{shorten(step)}" {fact}. {way_out}'
        repeated = step in self._flagged
        self._flagged.add(step)
        return f"{line} {_REPEAT}" if repeated else line

    def forget(self, step: str) -> None:
        """For a step that has left the plan."""
        self._flagged.discard(step)
