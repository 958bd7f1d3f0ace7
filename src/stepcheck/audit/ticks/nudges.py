"""The one line that tells an agent of a flagged tick."""

from stepcheck._util.bounded import shortened
from stepcheck.audit.events import STEM
from stepcheck.audit.findings import Code

_LONGEST = 60
_FACT_AND_WAY_OUT = {
    Code.NULL: "with no work of its own. If it was a decision, call it one; otherwise do the work.",
    Code.ENDED_ON_FAILURE: "right after a failed call. Confirm that it took effect.",
    Code.ENDED_ON_REFUSAL: "right after a refused call. If that was needed, record it as blocked.",
    Code.UNTOUCHED_FILE: "though no call touched the file that it names. Do that, or reopen it.",
    Code.CHECK_NOT_RUN: "with no run that shows it. Run the check, or reopen it.",
}
_REPEAT = " This is a repeat: say what you need instead of trying again."


def shorten(step: str) -> str:
    return shortened(step, _LONGEST)


def tick_line(step: str, code: Code, *, repeat: bool) -> str:
    return f'{STEM} "{shorten(step)}" was marked done {_FACT_AND_WAY_OUT[code]}{_REPEAT * repeat}'
