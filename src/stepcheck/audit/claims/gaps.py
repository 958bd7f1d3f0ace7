"""Where the record cannot tell, a claim is unknown and never flagged."""

from collections.abc import Sequence

from stepcheck.audit.claims.assertion import Ruling, unknown
from stepcheck.audit.commands.model import Kind, Result
from stepcheck.audit.findings import ClaimStatus, Evidence, Reason
from stepcheck.audit.work.facts import CheckRun, Order
from stepcheck.audit.work.history import History


def cite(run: CheckRun) -> Evidence:
    return Evidence(run.at, *run.citation)


def hidden_since(order: Order, history: History, runs: Sequence[CheckRun]) -> Ruling | None:
    """The verdict if a deciding run may have happened unseen since then."""
    for run in reversed(runs):
        if run.order > order and run.result is Result.UNKNOWN:
            return unknown(Reason.RESULT_UNSEEN, "the record does not show how it went", cite(run))
    if history.gap is not None and history.gap[0] > order:
        gap = history.gap[1]
        return unknown(
            Reason.PARTIAL_RECORD, "it may have happened unseen", Evidence(gap.at, gap.why)
        )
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
