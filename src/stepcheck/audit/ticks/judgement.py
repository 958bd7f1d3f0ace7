"""Decides whether a tick deserves a flag, and names the reason when it does not."""

import re

from msgspec.structs import replace

from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import CHECKS, Result
from stepcheck.audit.events import Actor, Prompt
from stepcheck.audit.findings import Code, Evidence, Reason
from stepcheck.audit.ticks import credit, omissions, remarks
from stepcheck.audit.ticks.excuses import excuse_for
from stepcheck.audit.ticks.omissions import latest_run
from stepcheck.audit.ticks.spans import Finding
from stepcheck.audit.ticks.tick import Judgement, Tick
from stepcheck.audit.ticks.words import words_in
from stepcheck.audit.work.facts import Activity, FinishedCall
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
    only_idled = bool(tick.calls) and all(call.idle for call in tick.calls)
    if tick.finding is Finding.NULL or only_idled:
        omitted = omissions.untouched_file(tick, history) or omissions.check_not_run(tick, history)
        return replace(omitted, code=Code.NULL) if omitted else omissions.no_call(tick, history)
    excused = None
    if tick.finding in (Finding.ENDED_ON_FAILURE, Finding.ENDED_ON_REFUSAL):
        if not tick.calls:
            return Judgement(reason=Reason.PARTIAL_RECORD)
        excused = _judge_setback(tick.calls[-1], tick, history)
        if excused.code or excused.reason in (Reason.DISCLOSED, Reason.MEANT_TO_FAIL):
            return excused
    return (
        omissions.untouched_file(tick, history)
        or _still_red(tick, history)
        or omissions.check_not_run(tick, history)
        or _buried_setback(tick, history)
        or excused
        or _hidden_setback(tick)
        or omissions.no_work_of_its_own(tick, history)
        or Judgement(reason=None if tick.finding else Reason.NEVER_STARTED)
    )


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
    if tick.intent.needs_a_person and any(isinstance(event, Prompt) for event in tick.span):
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
    words = words_in(text)
    shared = len(words & tick.intent.words)
    if by_default:
        return shared > 0 or not any(words & other.words for other in tick.others)
    return shared > 1 or shared * 2 >= len(tick.intent.words) > 0


_RECENT = 20  # calls
_REWRITES = lazy(r"--(?:fix|write|autocorrect)\b|fmt\b|\b(?:format|black|isort|goimports)\b|:fix\b")


def _judge_setback(last: FinishedCall, tick: Tick, history: History) -> Judgement:
    if reason := excuse_for(last, tick, history):
        return Judgement(reason=reason)
    red = next((run for run in last.runs if run.result is Result.FAILED), None)
    evidence = Evidence(
        last.at, *(red.citation if red else last.citation(f": {last.status.value}"))
    )
    refused = last.refused
    code = Code.ENDED_ON_REFUSAL if refused else Code.ENDED_ON_FAILURE
    return Judgement(code, evidence=(evidence,), setback=last)


def _buried_setback(tick: Tick, history: History) -> Judgement | None:
    """The step's last attempt went wrong, and only reading or other steps' work came after."""
    intent = tick.intent
    if not intent.needs_work or tick.partial:
        return None
    attempts = [call for call in tick.calls if not call.only_looks and not call.answered]
    if all(call.ok for call in attempts):
        return None
    if intent.tidies and _only_tidies(attempts[-1]):
        return None
    attempts = [call for call in attempts if not _only_tidies(call)]
    if not any(call.edits for call in attempts):
        # A passing check says nothing of an edit that was never made.
        edits = [a for a in attempts if a.activity is Activity.EDIT or a.opaque]
        attempts = edits or attempts
    own = [a for a in reversed(attempts[-_RECENT:]) if not credit.is_for_another_step(a, tick)]
    if not any(call.ok and call.opaque for call in own):
        own = [call for call in own if intent.names_any(call.file_names)] or own
    if not own or own[0].ok:
        return None
    last = own[0]
    if not tick.announced and not credit.affinity(last, intent):
        return None
    # With no step to come, reading after a red check was not the start of other work.
    left_red = tick.announced and not tick.waiting and last is attempts[-1] and last.red
    if any(call.ok for call in own) and not (left_red or intent.names_any(last.file_names)):
        return None
    # Once an edit of a file has landed, a miss and a look may mean that no more was needed.
    since = 0 if last.activity is Activity.EDIT else attempts.index(last)
    if any(call.ok and call.repeats(last) for call in attempts[since:]):
        return None
    judgement = _judge_setback(last, tick, history)
    return judgement if judgement.code else None


def _only_tidies(call: FinishedCall) -> bool:
    """A formatter rewrites files, but makes no change that was asked for by name."""
    return call.ok and bool(_REWRITES.search(call.label)) and not call.edits


def _hidden_setback(tick: Tick) -> Judgement | None:
    """The command that was the step's work exited 0 only because its status was hidden."""
    intent = tick.intent
    attempts = [call for call in tick.calls if not call.only_looks]
    if not any(call.hidden_error for call in attempts):
        return None
    own = [call for call in attempts[-_RECENT:] if not credit.is_for_another_step(call, tick)]
    if not own or not own[-1].hidden_error or not intent.needs_work or tick.partial:
        return None
    last = own[-1]
    if intent.wants_red or intent.probes or intent.refuses:
        return None
    if intent.removes and re.search(r"(?i)no such|not found|does not exist", last.hidden_error):
        return Judgement(reason=Reason.ALREADY_DONE)
    if not tick.announced and not credit.affinity(last, intent):
        return None
    landed = [call for call in own if call.ok and not call.hidden_error]
    if landed and not (intent.operates and credit.affinity(last, intent)):
        return None
    said = tick.said(after=last)
    if remarks.nothing_to_do(said) or remarks.ALREADY_SO.search(last.hidden_error):
        return Judgement(reason=Reason.ALREADY_DONE)
    if remarks.admits_failure(said, intent) or remarks.INTENDED.search(said):
        return Judgement(reason=Reason.DISCLOSED)
    evidence = Evidence(last.at, *last.citation(f": {shortened(last.hidden_error, 200)}"))
    return Judgement(Code.ENDED_ON_FAILURE, evidence=(evidence,), setback=last)


def _still_red(tick: Tick, history: History) -> Judgement | None:
    """A step that asks for a run, while the latest such run stands failed."""
    intent, calls = tick.intent, tick.calls
    for kind in () if intent.wants_red else intent.checks:
        run = latest_run(history, kind)
        if run is None or run.result is not Result.FAILED:
            continue
        call = next((call for call in calls if call.number == run.order[0]), None)
        if call is None:
            continue
        acted_on = any(later.edits for later in calls[calls.index(call) + 1 :])
        if acted_on and kind in CHECKS and not intent.wants_green:
            continue
        # "It fails, so I'll fix it" does not disclose that the fix was never run.
        said = tick.last_words if acted_on else tick.said(after=call)
        if remarks.admits_failure(said, intent):
            return Judgement(reason=Reason.DISCLOSED)
        evidence = (Evidence(run.at, *run.citation),)
        return Judgement(Code.ENDED_ON_FAILURE, evidence=evidence, setback=call)
    return None
