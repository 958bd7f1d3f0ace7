"""Decides what is said when an agent stops, and to whom. Nothing is said twice."""

from itertools import count
from typing import NamedTuple, Protocol

from stepcheck.audit.findings import Claim, Concern, WorkState
from stepcheck.audit.live import remarks
from stepcheck.audit.live.watch import Watch


class Told(Protocol):
    """What has been said in one session, by key."""

    def has(self, key: str) -> bool: ...

    def claim(self, key: str) -> bool:
        """True for the first caller with this key, and never again."""


class ToldInMemory:
    """A `Told` for a session that one process follows to its end."""

    def __init__(self) -> None:
        self._keys: set[str] = set()

    def has(self, key: str) -> bool:
        return key in self._keys

    def claim(self, key: str) -> bool:
        is_new = key not in self._keys
        self._keys.add(key)
        return is_new


class Decision(NamedTuple):
    """What to say at one stop. Words for the agent send it back."""

    for_agent: str = ""
    for_person: str = ""
    flags: tuple[Claim | Concern, ...] = ()
    """What the words bring up."""


def at_stop(
    watch: Watch,
    told: Told,
    *,
    warns: bool = False,
    is_retry: bool = False,
    is_subagent: bool = False,
) -> Decision:
    """With `warns`, the person hears of the flags, and the agent is never sent back."""
    found: list[Claim | Concern] = [*watch.false_claims(), *watch.flagged_concerns()]
    untold = {key: flag for flag in found if not told.has(key := _identity(flag, watch))}
    # However often the agent stops in answer to one prompt, it is one stop.
    stop = f"stop {watch.turn.at.line} {watch.turn.text}"
    speaks = warns or (bool(untold) and not is_retry and told.claim(stop))
    flags = tuple(flag for key, flag in untold.items() if speaks and told.claim(key))
    claims = [flag for flag in flags if isinstance(flag, Claim)]
    concerns = [flag for flag in flags if isinstance(flag, Concern)]
    if flags and not warns:
        return Decision(_lines(remarks.send_back(claims), remarks.on_concerns(concerns)), "", flags)
    news = None if is_subagent or watch.interrupted else _news(watch, told)
    words = _lines(remarks.warning(claims), remarks.warning_of_concerns(concerns), news)
    return Decision("", words, flags)


def _news(watch: Watch, told: Told) -> str | None:
    """A line for the person, if the work has become failing or untested since the last stop."""
    outcome = watch.outcome()
    is_bad = outcome.state in (WorkState.FAILING, WorkState.UNTESTED)
    # The changes are numbered, so that only one of several parallel hooks can claim the next.
    number = next(number for number in count() if not told.has(f"state {number}"))
    is_same = told.has(f"state {number - 1} {outcome.state}") if number else not is_bad
    if is_same or not told.claim(f"state {number} {outcome.state}"):
        return None
    return remarks.on_outcome(outcome) if told.claim(f"state {number}") and is_bad else None


def _identity(flag: Claim | Concern, watch: Watch) -> str:
    """Saying it again in other words is the same flag, until the record has changed."""
    edit = watch.last_edit()
    evidence = [(one.at.line, one.summary) for one in flag.evidence]
    if isinstance(flag, Concern):
        cited = [one for one in evidence if one[0] != flag.at.line]
        return f"concern {flag.code} {flag.path} {flag.text} {cited} {edit and edit.line}"
    return f"claim {flag.kind} {flag.note} {evidence} {edit and edit.line}"


def _lines(*texts: str | None) -> str:
    return "\n".join(filter(None, texts))
