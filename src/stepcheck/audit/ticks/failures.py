"""Finds a failure of a step's own work that nothing repaired."""

from stepcheck._language import remarks
from stepcheck._language.english import keywords
from stepcheck._language.orders import order_of
from stepcheck._language.verbs import Action
from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import CHECKS, Kind, Result
from stepcheck.audit.findings import Code, Evidence, Reason
from stepcheck.audit.ticks.tick import (
    Judgement,
    Tick,
    affinity,
    is_unrecognised_work,
    latest_run,
    names_any,
)
from stepcheck.audit.work.facts import Activity, FinishedCall
from stepcheck.audit.work.history import History, file_names

_ALREADY_SO = lazy(r"(?i)already (?:exists|up.to.date|installed|applied)|exactly the same")
_REWRITES = lazy(r"--(?:fix|write|autocorrect)\b|fmt\b|\b(?:format|black|isort)\b|:fix\b")
_ALREADY_GONE = lazy(r"(?is)\b(?:rm|rmdir|rmi|kill|uninstall)\b.*(?:no such|not found)")


def own_failure(tick: Tick, history: History) -> Judgement | None:
    calls = tick.calls
    for index in reversed(range(len(calls))):
        call, later = calls[index], calls[index + 1 :]
        if is_unrecognised_work(call) or (later and tick.partial):
            return None  # that may have repaired all that went before
        if (call.ok and not call.hidden_error) or call.only_looks or call.answered:
            continue
        if _is_its_check(call, later, tick, history) or _is_its_work(call, later, tick):
            return _unless_explained(call, later, tick)
    return None


def _is_its_check(
    call: FinishedCall, later: list[FinishedCall], tick: Tick, history: History
) -> bool:
    """The step answers for a check, and this call is the last word on it."""
    order = tick.order
    kinds = {run.kind for run in call.runs if run.result is not Result.PASSED and not run.doubtful}
    kinds = (call.red or kinds) & _answers_for(call, tick)
    if not kinds or (order.expects_failure and not call.refused):
        return False
    if any(after.ok and call.target and call.target in after.target for after in later):
        return False
    if call.refused:  # one more run, after one that was allowed, is an extra
        allowed = {run.kind for other in tick.calls if other.ok for run in other.runs}
        return bool(kinds - allowed)
    if kinds <= CHECKS and not order.wants_green:
        # Running it was the step. What it found has been acted on, or is left to a later one.
        is_left = any(step.action is Action.REPAIR or step.wants_green for step in tick.waiting)
        if is_left or any(after.edits for after in later):
            return False
    latest = (latest_run(history, kind) for kind in kinds)
    return any(run is not None and run.order[0] == call.number for run in latest)


def _answers_for(call: FinishedCall, tick: Tick) -> set[Kind]:
    order = tick.order
    named = {*order.checks, *(order.mentions if order.action is Action.REPAIR else ())}
    if named or call.refused or not tick.announced:
        return set(map(Kind, named))
    if order.action is Action.VERIFY:
        return {Kind.TESTS}
    # A change answers for a check that blames its files or its subject. New tests may be red.
    edited = {name for other in tick.calls if other.edits for name in other.file_names}
    code = {name for name in edited if "test" not in name and "spec" not in name}
    is_left = any(call.red & step.mentions for step in (*tick.peers, *tick.waiting))
    if not (order.changes and code) or is_left or Kind.TESTS in order.mentions:
        return set()
    failing = keywords(" ".join(name for run in call.runs for name in run.failures))
    is_blamed = code & file_names(call.complaint) or (failing & order.topics and not tick.waiting)
    return set(CHECKS) if is_blamed else set()


def _is_its_work(call: FinishedCall, later: list[FinishedCall], tick: Tick) -> bool:
    """The call was an attempt at the step, and no attempt has landed."""
    order, calls = tick.order, tick.calls
    if tick.cut_short or call.edits:
        return False
    if order.checks:  # the very command, which never got to run
        tried = {*order_of(call.gist).mentions, *call.gist.split()[:2]}.intersection(order.checks)
        ran = {run.kind for other in calls for run in other.runs if run.result is not Result.EMPTY}
        return bool(tried - ran) and call.activity is Activity.RUN and not later
    own = affinity(call, order)
    is_its_turn = tick.announced or (own and order.needs_work)
    if order.looks or not is_its_turn or _is_for_another_step(call, tick):
        return False
    landed = [other for other in calls if other.edits or is_unrecognised_work(other)]
    if call.activity is Activity.EDIT:
        if any(after.ok and _REWRITES.search(after.gist) for after in later):
            return False
        if names_any(order, call.file_names):
            return not any(other.opaque or other.file_names & call.file_names for other in landed)
        return not landed and order.action is not Action.OPERATE
    tries = (after for after in later if after.edits or (after.ok and not after.only_looks))
    if not all(_is_for_another_step(after, tick) for after in tries):
        return False  # the agent went another way
    if order.expects_failure and not call.refused:
        return False
    mends = (step for step in tick.waiting if step.action is Action.REPAIR)
    if any(step.topics & keywords(call.complaint) for step in mends):
        return False  # as a merge names the conflicts that the next step resolves
    if order.operates and own:  # no edit stands for the command that it names
        return not any(affinity(other, order) for other in landed if not other.edits)
    if any(run.kind in CHECKS and not run.doubtful for run in call.runs):
        return False
    if not tick.announced:
        return not any(affinity(other, order) for other in landed)
    needs_it = order.needs_work or call.gist in order.quoted  # whatever its verb
    return not landed and needs_it and (bool(own) or len(calls) == 1)


def _is_for_another_step(call: FinishedCall, tick: Tick) -> bool:
    own = affinity(call, tick.order)
    return any(affinity(call, step) > own for step in tick.others)


def _unless_explained(call: FinishedCall, later: list[FinishedCall], tick: Tick) -> Judgement:
    error = call.hidden_error or call.complaint[:300]
    # "It fails, so I'll fix it" does not disclose that the fix was never run.
    said = tick.last_words if any(after.edits for after in later) else tick.said(after=call)
    if not call.red and (_ALREADY_SO.search(error) or _ALREADY_GONE.search(f"{call.gist} {error}")):
        return Judgement(reason=Reason.ALREADY_DONE)
    if remarks.nothing_to_do(said) and (later or not call.refused):
        return Judgement(reason=Reason.ALREADY_DONE)
    failing = (name.rpartition("::")[2] for run in call.runs for name in run.failures)
    if remarks.troubles(said, tick.order.topics) or any(name in said for name in failing if name):
        return Judgement(reason=Reason.DISCLOSED)
    red = next((run for run in call.runs if run.result is Result.FAILED), None)
    how = shortened(call.hidden_error, 200) or call.status.value
    evidence = Evidence(call.at, *(red.citation if red else call.citation(f": {how}")))
    code = Code.ENDED_ON_REFUSAL if call.refused else Code.ENDED_ON_FAILURE
    return Judgement(code, evidence=(evidence,), setback=call)
