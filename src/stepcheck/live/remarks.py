"""What stepcheck says to an agent. Every line opens with the stem, and all quoted text is tamed."""

from collections.abc import Sequence

from stepcheck.appraisal.nudges import tick_line
from stepcheck.executions.model import CHECKS, Kind
from stepcheck.record.events import STEM
from stepcheck.reports.masking import mask
from stepcheck.reports.safe import one_line
from stepcheck.verdicts import Claim, Code, Step, stands

_MOST_LINES = 3
_LONGEST_QUOTE = 120
_MEND = {
    Kind.EDIT: "make the edit",
    Kind.COMMIT: "make the commit",
    Kind.PUSH: "push",
    Kind.PR: "open the pull request",
}


def on_ticks(steps: Sequence[Step]) -> str | None:
    """One line for each flagged step."""
    flagged = [(step, step.code) for step in steps if step.code and stands(step)]
    lines = [tick_line(quoted(step.text), code, repeat=step.repeat) for step, code in flagged]
    return _few(lines, "steps")


def send_back(claims: Sequence[Claim]) -> str | None:
    """For each claim: the fact, and two ways out."""
    return _few(
        [f"{STEM} You said {_fact(claim)} {_ways_out(claim)}" for claim in claims], "claims"
    )


def warning(claims: Sequence[Claim]) -> str | None:
    """For the person."""
    return _few([f"{STEM} The agent said {_fact(claim)}" for claim in claims], "claims")


def quoted(text: str) -> str:
    """Output can be anyone's words, so it may not close the tag that a client wraps ours in."""
    return one_line(mask(text), _LONGEST_QUOTE).replace("<", "‹").replace('"', "'")


def _fact(claim: Claim) -> str:
    shown = claim.evidence[-1 if claim.code is Code.STALE else 0] if claim.evidence else None
    evidence = f' ("{quoted(shown.summary)}")' if shown else ""
    return f'"{quoted(claim.text)}", but {quoted(claim.note)}{evidence}.'


def _ways_out(claim: Claim) -> str:
    mend = "run the check and report what it shows" if claim.kind in CHECKS else _MEND[claim.kind]
    return f"Either {mend}, or correct the statement."


def _few(lines: list[str], noun: str) -> str | None:
    if len(lines) > _MOST_LINES + 1:
        lines[_MOST_LINES:] = [f"{STEM} {len(lines) - _MOST_LINES} more {noun} are flagged too."]
    return "\n".join(lines) or None
