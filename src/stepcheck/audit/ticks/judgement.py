"""Decides whether a tick deserves a flag, and names the reason when it does not."""

from msgspec.structs import replace

from stepcheck.audit.events import Actor, Prompt
from stepcheck.audit.findings import Code, Reason
from stepcheck.audit.ticks import omissions, remarks, setbacks
from stepcheck.audit.ticks.tick import Judgement, Tick
from stepcheck.audit.ticks.timeline import Act
from stepcheck.audit.ticks.words import words_in
from stepcheck.audit.ticks.work import Finding
from stepcheck.audit.work.history import History


def judge(tick: Tick, history: History) -> Judgement:
    return _unless_users_doing(_by_the_record(tick, history), tick)


def judge_undecidable(tick: Tick, history: History) -> Judgement:
    """The calls beside a tick may be its work, but not on a file that none of them names."""
    judgement = omissions.untouched_file(tick, history) or Judgement(reason=Reason.IN_FLIGHT)
    return _unless_users_doing(judgement, tick)


def _by_the_record(tick: Tick, history: History) -> Judgement:
    only_idled = bool(tick.acts) and all(act.deed.idle for act in tick.acts)
    if tick.finding is Finding.NULL or only_idled:
        omitted = omissions.untouched_file(tick, history) or omissions.check_not_run(tick, history)
        return replace(omitted, code=Code.NULL) if omitted else omissions.no_call(tick, history)
    excused = None
    if tick.finding in (Finding.ENDED_ON_FAILURE, Finding.ENDED_ON_REFUSAL):
        if not tick.acts:
            return Judgement(reason=Reason.PARTIAL_RECORD)
        excused = setbacks.judge_setback(tick.acts[-1], tick, history)
        if excused.code or excused.reason in (Reason.DISCLOSED, Reason.MEANT_TO_FAIL):
            return excused
    return (
        omissions.untouched_file(tick, history)
        or setbacks.still_red(tick, history)
        or omissions.check_not_run(tick, history)
        or setbacks.buried_setback(tick, history)
        or excused
        or setbacks.hidden_setback(tick)
        or omissions.no_work_of_its_own(tick, history)
        or Judgement(reason=None if tick.finding else Reason.NEVER_STARTED)
    )


def _unless_users_doing(judgement: Judgement, tick: Tick) -> Judgement:
    reason = _users_part(tick) if judgement.code else None
    return Judgement(reason=reason) if reason else judgement


def _users_part(tick: Tick) -> Reason | None:
    moments = [*tick.earlier, *tick.span]
    for act in moments:
        if not (isinstance(act, Act) and act.deed.actor is Actor.USER and act.ok):
            continue
        if not act.only_looks and _concerns(act.deed.gist, tick, by_default=act in tick.span):
            return Reason.USER_DID_IT
    if tick.intent.needs_a_person and any(isinstance(moment, Prompt) for moment in tick.span):
        return Reason.USER_DID_IT
    prompts = [moment for moment in moments if isinstance(moment, Prompt)]
    for prompt in reversed(prompts[-3:]):
        is_latest = prompt is prompts[-1]
        requests = remarks.ticks_requested(prompt.text)
        if requests and is_latest and not remarks.asks_for_work(prompt.text):
            return Reason.USER_ASKED
        if any(_concerns(clause, tick, by_default=is_latest) for clause in requests):
            return Reason.USER_ASKED
        # In a first request, "I added x" is background; later, it is news.
        is_news = is_latest and prompt is not moments[0]
        reports = remarks.work_reported(prompt.text)
        if any(_concerns(clause, tick, by_default=is_news) for clause in reports):
            return Reason.USER_DID_IT
    return None


def _concerns(text: str, tick: Tick, *, by_default: bool) -> bool:
    """Whether words of the user's are about this step. "Done" may be about any."""
    words = words_in(text)
    shared = len(words & tick.intent.words)
    if by_default:
        return shared > 0 or not any(words & other.words for other in tick.others)
    return shared > 1 or shared * 2 >= len(tick.intent.words) > 0
