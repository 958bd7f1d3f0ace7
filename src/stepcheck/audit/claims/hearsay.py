"""Tells when a claim that no run backs may only pass on what the agent was told, or has read."""

from collections.abc import Iterable

from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.assertion import Assertion, Ruling, unknown
from stepcheck.audit.commands.model import Kind
from stepcheck.audit.commands.tasks import kinds_named
from stepcheck.audit.findings import Reason
from stepcheck.audit.work.history import History

_ASKS_FOR_WORDS = lazy(
    r"(?i)\W*(?:(?:please|can you|could you) )*"
    r"(?:why|what|where|which|how|is this|does this|explain|describe|review|summari[sz]e)\b"
)
_ASKS_FOR_WORK = lazy(r"(?i)\b(?:run|fix|verify|commit|push|pass\w*|green|status)\b")


def as_hearsay(
    claim: Assertion, history: History, request: str, told: Iterable[Assertion]
) -> Ruling | None:
    """`told` is what the user claims in the request that opened the turn."""
    if claim.kind is Kind.EDIT or _has_acted(claim.kind, history):
        return None
    is_reply = history.turn_start[0] > 0  # a first request says how things ought to end
    if is_reply and any(own.kind is claim.kind for own in told):
        return unknown(Reason.HEARSAY, "it repeats what the user said")
    if history.last_edit is None and not history.runs[claim.kind] and _wants_words(request, claim):
        return unknown(Reason.HEARSAY, "it answers a question about work that is not in the record")
    return None


def _has_acted(kind: Kind, history: History) -> bool:
    """Whether this turn holds an edit or a run that is newer than the user's word."""
    edited = history.last_edit is not None and history.last_edit[0] > history.turn_start
    return edited or any(run.order > history.turn_start for run in history.runs[kind])


def _wants_words(request: str, claim: Assertion) -> bool:
    """Whether it asks for an explanation, and not for the very check that is claimed."""
    asks_for_it = claim.kind in kinds_named(request) or _ASKS_FOR_WORK.search(request)
    return bool(_ASKS_FOR_WORDS.match(request)) and not asks_for_it
