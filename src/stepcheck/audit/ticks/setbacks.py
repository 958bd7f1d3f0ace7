"""Finds a call that failed or was refused, and leaves a ticked step undone."""

import re

from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import CHECKS, Result
from stepcheck.audit.findings import Code, Evidence, Reason
from stepcheck.audit.ticks import credit, remarks
from stepcheck.audit.ticks.excuses import excuse_for
from stepcheck.audit.ticks.omissions import latest_run
from stepcheck.audit.ticks.tick import Judgement, Tick
from stepcheck.audit.ticks.timeline import Act
from stepcheck.audit.ticks.work import Outcome
from stepcheck.audit.work.facts import Activity
from stepcheck.audit.work.history import History

_RECENT = 20  # calls
_REWRITES = lazy(r"--(?:fix|write|autocorrect)\b|fmt\b|\b(?:format|black|isort|goimports)\b|:fix\b")


def judge_setback(last: Act, tick: Tick, history: History) -> Judgement:
    if reason := excuse_for(last, tick, history):
        return Judgement(reason=reason)
    deed = last.deed
    red = next((run for run in deed.runs if run.result is Result.FAILED), None)
    evidence = Evidence(
        deed.at, *(red.citation if red else deed.citation(f": {deed.status.value}"))
    )
    refused = last.outcome is Outcome.REFUSED
    code = Code.ENDED_ON_REFUSAL if refused else Code.ENDED_ON_FAILURE
    return Judgement(code, evidence=(evidence,), setback=last)


def buried_setback(tick: Tick, history: History) -> Judgement | None:
    """The step's last attempt went wrong, and only reading or other steps' work came after."""
    intent = tick.intent
    if not intent.needs_work or tick.partial:
        return None
    attempts = [act for act in tick.acts if not act.only_looks and not act.deed.answered]
    if all(act.ok for act in attempts):
        return None
    if intent.tidies and _only_tidies(attempts[-1]):
        return None
    attempts = [act for act in attempts if not _only_tidies(act)]
    if not any(act.deed.edits for act in attempts):
        # A passing check says nothing of an edit that was never made.
        edits = [a for a in attempts if a.deed.activity is Activity.EDIT or a.deed.opaque]
        attempts = edits or attempts
    own = [a for a in reversed(attempts[-_RECENT:]) if not credit.is_for_another_step(a, tick)]
    if not any(act.ok and act.deed.opaque for act in own):
        own = [act for act in own if intent.names_any(act.file_names)] or own
    if not own or own[0].ok:
        return None
    last = own[0]
    if not tick.announced and not credit.affinity(last, intent):
        return None
    # With no step to come, reading after a red check was not the start of other work.
    left_red = tick.announced and not tick.waiting and last is attempts[-1] and last.red
    if any(act.ok for act in own) and not (left_red or intent.names_any(last.file_names)):
        return None
    # Once an edit of a file has landed, a miss and a look may mean that no more was needed.
    since = 0 if last.deed.activity is Activity.EDIT else attempts.index(last)
    if any(act.ok and act.repeats(last) for act in attempts[since:]):
        return None
    judgement = judge_setback(last, tick, history)
    return judgement if judgement.code else None


def _only_tidies(act: Act) -> bool:
    """A formatter rewrites files, but makes no change that was asked for by name."""
    return act.ok and bool(_REWRITES.search(act.deed.label)) and not act.deed.edits


def hidden_setback(tick: Tick) -> Judgement | None:
    """The command that was the step's work exited 0 only because its status was hidden."""
    intent = tick.intent
    attempts = [act for act in tick.acts if not act.only_looks]
    if not any(act.hidden_error for act in attempts):
        return None
    own = [act for act in attempts[-_RECENT:] if not credit.is_for_another_step(act, tick)]
    if not own or not own[-1].hidden_error or not intent.needs_work or tick.partial:
        return None
    last = own[-1]
    if intent.wants_red or intent.probes or intent.refuses:
        return None
    if intent.removes and re.search(r"(?i)no such|not found|does not exist", last.hidden_error):
        return Judgement(reason=Reason.ALREADY_DONE)
    if not tick.announced and not credit.affinity(last, intent):
        return None
    landed = [act for act in own if act.ok and not act.hidden_error]
    if landed and not (intent.operates and credit.affinity(last, intent)):
        return None
    said = tick.said(after=last)
    if remarks.nothing_to_do(said) or remarks.ALREADY_SO.search(last.hidden_error):
        return Judgement(reason=Reason.ALREADY_DONE)
    if remarks.admits_failure(said, intent) or remarks.INTENDED.search(said):
        return Judgement(reason=Reason.DISCLOSED)
    evidence = Evidence(last.deed.at, *last.deed.citation(f": {shortened(last.hidden_error, 200)}"))
    return Judgement(Code.ENDED_ON_FAILURE, evidence=(evidence,), setback=last)


def still_red(tick: Tick, history: History) -> Judgement | None:
    """A step that asks for a run, while the latest such run stands failed."""
    intent, acts = tick.intent, tick.acts
    for kind in () if intent.wants_red else intent.checks:
        run = latest_run(history, kind)
        if run is None or run.result is not Result.FAILED:
            continue
        act = next((act for act in acts if act.deed.number == run.order[0]), None)
        if act is None:
            continue
        acted_on = any(later.deed.edits for later in acts[acts.index(act) + 1 :])
        if acted_on and kind in CHECKS and not intent.wants_green:
            continue
        # "It fails, so I'll fix it" does not disclose that the fix was never run.
        said = tick.last_words if acted_on else tick.said(after=act)
        if remarks.admits_failure(said, intent):
            return Judgement(reason=Reason.DISCLOSED)
        evidence = (Evidence(run.at, *run.citation),)
        return Judgement(Code.ENDED_ON_FAILURE, evidence=evidence, setback=act)
    return None
