"""What the formats tell of a session as a whole: its row in the table, and its receipt."""

from contextlib import suppress
from datetime import datetime

from stepcheck._util.patterns import lazy
from stepcheck._util.words import plural
from stepcheck.audit.findings import LatestCheck, Transcript, WorkState
from stepcheck.audit.reports import account

NOTHING = "-"
_MOST_FILES = 5
_COURTESY = lazy(
    r"(?i)^(?:(?:hey|hi|hello|(?:good )?morning|ok|okay)[,!.]\s+|"
    r"(?:(?:can|could) you|please|I want you to|#+)\s+){0,4}(?=\S)"
)
_BEFORE_A_PLAN = lazy(r"^Implement the following plan:\s+(?:#+ )?(?:Plan: )?")


def when(transcript: Transcript, form: str = "%m-%d %H:%M") -> str:
    """When it began, in local time."""
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(transcript.began or "").astimezone().strftime(form)
    return NOTHING


def job(transcript: Transcript) -> str:
    """What was asked, less the opening words that many requests share. Or else the file's name."""
    asked = _BEFORE_A_PLAN.sub("Plan: ", _COURTESY.sub("", transcript.asked))
    return " ".join(asked.split()) or f"({account.title(transcript).rpartition('/')[2]})"


def is_unfinished(transcript: Transcript) -> bool:
    return transcript.outcome.state in (WorkState.FAILING, WorkState.UNTESTED)


def state_line(transcript: Transcript) -> int:
    """The line that decides the state."""
    outcome = transcript.outcome
    last_change = outcome.last_change.line if outcome.last_change else 1
    return max((one.at.line for one in outcome.evidence), default=last_change)


def files(transcript: Transcript, *, every: bool) -> tuple[tuple[str, ...], str]:
    """The changed files to name, and words for the rest."""
    paths = transcript.outcome.files
    if every or len(paths) <= _MOST_FILES + 1:
        return paths, ""
    return paths[:_MOST_FILES], f"and {plural(len(paths) - _MOST_FILES, 'more file')}"


def standing(check: LatestCheck, transcript: Transcript) -> str:
    """As in "passed on line 13 (outdated, whole)"."""
    age, scope = "current" if check.current else "outdated", "whole" if check.whole else "partial"
    return f"{check.result} on {account.position(check.run.at.line, transcript)} ({age}, {scope})"
