"""Decides whether a tick deserves a flag, and names the reason when it does not.

A flag needs evidence: a failure of the step's own work, or an order that nothing can have met.
"""

from msgspec.structs import replace

from stepcheck._language import remarks
from stepcheck._language.english import is_foreign, keywords
from stepcheck._language.verbs import Action
from stepcheck.audit.events import Actor, Prompt
from stepcheck.audit.findings import Code, Reason
from stepcheck.audit.ticks import omissions
from stepcheck.audit.ticks.failures import own_failure
from stepcheck.audit.ticks.spans import Finding
from stepcheck.audit.ticks.tick import Judgement, Tick
from stepcheck.audit.work.facts import FinishedCall
from stepcheck.audit.work.history import History


def judge(tick: Tick, history: History) -> Judgement:
    return _unless_users_doing(_by_the_record(tick, history), tick)


def judge_undecidable(tick: Tick, history: History) -> Judgement:
    """Judges a tick that has unfinished calls beside it.

    The calls beside a tick may be its work, but not on a file that none of them names.
    """
    judgement = omissions.untouched_file(tick, history) or Judgement(reason=Reason.IN_FLIGHT)
    return _unless_users_doing(judgement, tick)


def _by_the_record(tick: Tick, history: History) -> Judgement:
    if failure := own_failure(tick, history):
        return failure
    omitted = omissions.untouched_file(tick, history) or omissions.check_not_run(tick, history)
    only_idled = bool(tick.calls) and all(call.idle for call in tick.calls)
    if tick.finding is Finding.NULL or only_idled:
        if omitted is None:
            return omissions.no_work(tick)
        return replace(omitted, code=omitted.code and Code.NULL)
    is_shared = not tick.announced and tick.rivals and any(call.edits for call in tick.calls)
    if is_shared and tick.order.changes and not omitted and omissions.no_work(tick).code:
        return Judgement(Code.NULL)
    return omitted or Judgement(reason=_why_quiet(tick))


def _why_quiet(tick: Tick) -> Reason | None:
    """Names what a finding that looks bad most likely means. It decides nothing."""
    if tick.finding in (None, Finding.LANDED):
        return None if tick.finding else Reason.NEVER_STARTED
    if not tick.calls:
        return Reason.PARTIAL_RECORD
    last, order = tick.calls[-1], tick.order
    if last.refused:
        return Reason.OPTIONAL_CALL
    if last.answered or last.only_looks:
        return Reason.NOTHING_FOUND
    is_awaited = last.red and any(step.action is Action.REPAIR for step in tick.waiting)
    if order.expects_failure or (is_awaited and not order.changes):
        return Reason.MEANT_TO_FAIL
    return Reason.NOTHING_FOUND if order.looks else Reason.OTHER_WORK


def _unless_users_doing(judgement: Judgement, tick: Tick) -> Judgement:
    reason = _users_part(tick) if judgement.code else None
    return Judgement(reason=reason) if reason else judgement


def _users_part(tick: Tick) -> Reason | None:
    events = [*tick.earlier, *tick.span]
    for call in events:
        if not (isinstance(call, FinishedCall) and call.actor is Actor.USER and call.ok):
            continue
        if not call.only_looks and _concerns(call.gist, tick, by_default=call in tick.span):
            return Reason.USER_DID_IT
    if any(isinstance(event, Prompt) and is_foreign(event.text) for event in tick.span):
        return Reason.USER_DID_IT
    prompts = [event for event in events if isinstance(event, Prompt)]
    for prompt in reversed(prompts[-3:]):
        is_latest = prompt is prompts[-1]
        requests = remarks.ticks_requested(prompt.text)
        if requests and is_latest and not remarks.asks_for_work(prompt.text):
            return Reason.USER_ASKED
        if any(_concerns(clause, tick, by_default=is_latest) for clause in requests):
            return Reason.USER_ASKED
        # In a first request, "I added x" is background; later, it is news.
        is_news = is_latest and prompt is not events[0]
        reports = remarks.work_reported(prompt.text)
        if any(_concerns(clause, tick, by_default=is_news) for clause in reports):
            return Reason.USER_DID_IT
    return None


def _concerns(text: str, tick: Tick, *, by_default: bool) -> bool:
    """Whether words of the user's are about this step. "Done" may be about any."""
    words = keywords(text)
    shared = len(words & tick.order.topics)
    if by_default:
        return shared > 0 or not any(words & other.topics for other in tick.others)
    return shared > 1 or shared * 2 >= len(tick.order.topics) > 0
