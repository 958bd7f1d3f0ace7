"""Which false claims to bring up at a stop: none twice, and no stop twice."""

from typing import Protocol

from stepcheck.audit.findings import Claim
from stepcheck.audit.live.watch import Watch


class Told(Protocol):
    """What has been said to one agent, by key."""

    def has(self, key: str) -> bool: ...

    def claim(self, key: str) -> bool:
        """True for the first caller with this key, and never again."""


def to_warn_of(watch: Watch, told: Told) -> list[Claim]:
    return _taken(_untold(watch, told), told)


def to_send_back(watch: Watch, told: Told, *, is_retry: bool = False) -> list[Claim]:
    untold = _untold(watch, told)
    # However often the agent stops in answer to one prompt, it is one stop.
    stop = f"stop {watch.turn.at.line} {watch.turn.text}"
    return _taken(untold, told) if untold and not is_retry and told.claim(stop) else []


def _untold(watch: Watch, told: Told) -> dict[str, Claim]:
    claims = watch.false_claims()
    return {key: claim for claim in claims if not told.has(key := _identity(claim, watch))}


def _taken(untold: dict[str, Claim], told: Told) -> list[Claim]:
    return [claim for key, claim in untold.items() if told.claim(key)]


def _identity(claim: Claim, watch: Watch) -> str:
    """Saying it again in other words is the same claim, until the record has changed."""
    edit = watch.last_edit()
    evidence = [(one.at.line, one.summary) for one in claim.evidence]
    return f"claim {claim.kind} {claim.note} {evidence} {edit and edit.line}"
