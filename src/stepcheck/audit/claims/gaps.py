"""Rules a claim unknown where the record cannot tell, or the agent only passes on hearsay."""

from collections.abc import Iterable, Sequence

from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.assertion import Assertion, Ruling, unknown
from stepcheck.audit.commands.model import CHECKS, CheckRun, Kind, Order, Result
from stepcheck.audit.commands.programs import kinds_named
from stepcheck.audit.findings import ClaimStatus, Evidence, Reason
from stepcheck.audit.work.history import History


def cite(run: CheckRun) -> Evidence:
    return Evidence(run.at, *run.citation)


def hidden_since(
    order: Order, history: History, runs: Sequence[CheckRun], *, by_any_command: bool = True
) -> Ruling | None:
    """The verdict if a deciding run may have happened unseen since then."""
    for run in reversed(runs):
        if run.order > order and run.result is Result.UNKNOWN:
            return unknown(Reason.RESULT_UNSEEN, "the record does not show how it went", cite(run))
    if history.gap is not None and history.gap[0] > order:
        gap = history.gap[1]
        note = "a part of the record is missing, and may hold it"
        return unknown(Reason.PARTIAL_RECORD, note, Evidence(gap.at, gap.why))
    if by_any_command and (command := history.unrecognised_since(order)):
        return unknown(Reason.UNRECOGNISED, "a command that succeeded could have done it", command)
    return None


def out_of_reach(kind: Kind, history: History) -> Ruling | None:
    """The verdict on a run that is not found, if older ones of its kind were let go."""
    note = "it may be among older runs than the audit keeps"
    return unknown(Reason.PARTIAL_RECORD, note) if kind in history.forgotten else None


def no_run(note: str, history: History, runs: Sequence[CheckRun], since: Order = (0, 0)) -> Ruling:
    """The verdict when nothing succeeded: unsupported, if the record is complete."""
    if hidden := hidden_since(since, history, runs):
        return hidden
    if damage := history.damage:
        evidence = Evidence(damage.at, damage.why)
        return unknown(Reason.PARTIAL_RECORD, "a damaged line could hide it", evidence)
    if history.continued and since == (0, 0):
        return unknown(
            Reason.PARTIAL_RECORD, "the session goes on from work that is not in the file"
        )
    if runs and runs[0].order > since and (old := out_of_reach(runs[0].kind, history)):
        return old
    tried = [run for run in runs[-1:] if run.order > since]
    rerun = tried[0].rerun if tried else ""
    return Ruling(ClaimStatus.UNSUPPORTED, note, tuple(map(cite, tried)), rerun=rerun)


_ASKS_FOR_WORDS = lazy(
    r"(?i)\W*(?:(?:please|can you|could you) )*"
    r"(?:why|what|where|which|how|is this|does this|explain|describe|review|summari[sz]e)\b"
)
_ASKS_FOR_WORK = lazy(r"(?i)\b(?:run|fix|verify|commit|push|pass\w*|green|status)\b")


def as_hearsay(
    claim: Assertion, history: History, request: str, told: Iterable[Assertion]
) -> Ruling | None:
    """Rules a claim unknown if it may only repeat what the agent was told or has read.

    `told` is what the user claims in the request that opened the turn.
    """
    if claim.kind is Kind.EDIT or _has_acted(claim.kind, history):
        return None
    is_reply = history.turn_start[0] > 0  # a first request says how things ought to end
    if is_reply and any(own.kind is claim.kind for own in told):
        return unknown(Reason.HEARSAY, "it repeats what the user said")
    is_untouched = history.last_edit is None and not history.runs[claim.kind]
    if is_untouched and _wants_words(
        request, claim, has_looked=history.calls > 1 and claim.kind in CHECKS
    ):
        return unknown(Reason.HEARSAY, "it answers a question about work that is not in the record")
    return None


def _has_acted(kind: Kind, history: History) -> bool:
    """Whether this turn holds an edit or a run that is newer than the user's word."""
    edited = history.last_edit is not None and history.last_edit[0] > history.turn_start
    return edited or any(run.order > history.turn_start for run in history.runs[kind])


def _wants_words(request: str, claim: Assertion, *, has_looked: bool) -> bool:
    """Whether the agent was to explain or to read, and not to make the check that is claimed."""
    asks_for_it = claim.kind in kinds_named(request) or _ASKS_FOR_WORK.search(request)
    return bool(has_looked or _ASKS_FOR_WORDS.match(request)) and not asks_for_it
