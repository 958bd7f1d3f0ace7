"""Decides whether a call that failed or was refused leaves a ticked step undone."""

import re

from stepcheck.appraisal import credit, remarks
from stepcheck.appraisal.intent import checks_named, words_in
from stepcheck.appraisal.omissions import latest_run
from stepcheck.appraisal.tick import Judgement, Tick
from stepcheck.appraisal.timeline import Act
from stepcheck.appraisal.work import Outcome
from stepcheck.executions.facts import Activity
from stepcheck.executions.history import History, base_name, file_names
from stepcheck.executions.model import CHECKS, Kind, Result
from stepcheck.executions.output import final_crash
from stepcheck.patterns import lazy
from stepcheck.verdicts import Code, Evidence, Reason

_RECENT = 20  # calls
_TIDIES_UP = lazy(r"(?:p?kill(?:all)?|rm|rmdir|open|xdg-open|git add|docker (?:stop|rm))\b")
_REWRITES = lazy(r"--(?:fix|write|autocorrect)\b|fmt\b|\b(?:format|black|isort|goimports)\b|:fix\b")
_LISTS = lazy(r"[\w-]+ (?:\w+ )?(?:ls|list|show|why)\b")
_UNREACHED = lazy(
    r"(?i)connection refused|(?:failed to|could ?n.t) connect|(?:syntax|indentation)error"
)
_NO_SUCH_PROGRAM = lazy(r"command not found|: not found$", re.MULTILINE)


def judge_setback(last: Act, tick: Tick, history: History) -> Judgement:
    if reason := _excuse(last, tick, history):
        return Judgement(reason=reason)
    deed = last.deed
    red = next((run for run in deed.runs if run.result is Result.FAILED), None)
    evidence = Evidence(deed.at, red.label if red else f"{deed.label}: {deed.status.value}")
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
    if intent.tidies and attempts[-1].ok and _REWRITES.search(attempts[-1].deed.gist):
        return None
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
    left_red = tick.announced and not tick.waiting and last is attempts[-1] and _red(last)
    if any(act.ok for act in own) and not (left_red or intent.names_any(last.file_names)):
        return None
    if any(a.ok and a.repeats(last) for a in attempts[attempts.index(last) :]):
        return None
    judgement = judge_setback(last, tick, history)
    return judgement if judgement.code else None


def hidden_setback(tick: Tick) -> Judgement | None:
    """The command that was the step's work exited 0 only because its status was hidden."""
    intent = tick.intent
    attempts = [act for act in tick.acts if not act.only_looks]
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
    evidence = Evidence(last.deed.at, f"{last.deed.label}: {last.hidden_error[:200]}")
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
        evidence = (Evidence(run.at, run.label),)
        return Judgement(Code.ENDED_ON_FAILURE, evidence=evidence, setback=act)
    return None


def _excuse(last: Act, tick: Tick, history: History) -> Reason | None:
    intent, said = tick.intent, tick.said(after=last)
    refused = last.outcome is Outcome.REFUSED
    if not refused:
        asks_a_question = intent.probes and last.deed.activity is Activity.RUN
        if last.deed.answered or asks_a_question or (last.only_looks and intent.allows_absence):
            return Reason.NOTHING_FOUND
        if intent.removes and _LISTS.match(last.deed.label) and any(a.ok for a in tick.acts):
            return Reason.NOTHING_FOUND
        if _meant_to_fail(last, tick):
            return Reason.MEANT_TO_FAIL
    if _was_extra(last, tick, history) or _left_to_later_steps(last, tick):
        return Reason.OPTIONAL_CALL if refused else Reason.OTHER_WORK
    if remarks.nothing_to_do(said) and (not refused or last is not tick.acts[-1]):
        return Reason.ALREADY_DONE
    if not refused and intent.needs_work and remarks.ALREADY_SO.search(last.complaint[:300]):
        return Reason.ALREADY_DONE
    return Reason.DISCLOSED if remarks.admits_failure(said, intent) else None


def _red(act: Act) -> set[Kind]:
    return {run.kind for run in act.deed.runs if run.result is Result.FAILED}


def _meant_to_fail(last: Act, tick: Tick) -> bool:
    intent = tick.intent
    ran = last.deed.activity is Activity.RUN or bool(_red(last))
    if not ran or intent.wants_green or _NO_SUCH_PROGRAM.search(last.complaint):
        return False
    if intent.wants_red or remarks.INTENDED.search(tick.said(after=last)):
        return True
    red = _red(last)
    if intent.refuses and not red and (intent.verifies or _has_edited(tick)):
        return not (final_crash(last.complaint) or _UNREACHED.search(last.complaint))
    if red & CHECKS.intersection(intent.checks):  # the run is to show what the next step mends
        return any(s.repairs and (red & s.mentions or "failur" in s.words) for s in tick.waiting)
    if red and intent.looks and any(s.repairs and s.words & intent.words for s in tick.waiting):
        return True
    # Tests that are written first are red until a later step makes them pass.
    wrote_tests = {"test", "spec"} & intent.words and not (intent.checks or intent.repairs)
    return bool(wrote_tests and tick.waiting) and Kind.TESTS in _red(last) and _has_edited(tick)


def _has_edited(tick: Tick) -> bool:
    return any(act.deed.edits for act in tick.acts)


def _was_extra(last: Act, tick: Tick, history: History) -> bool:
    """Whether the step's own work had landed before its last call."""
    intent, deed, red = tick.intent, last.deed, _red(last)
    good = [act for act in tick.acts if act.ok]
    if intent.checks:
        latest = [run for kind in intent.checks if (run := latest_run(history, kind))]
        if last.outcome is Outcome.REFUSED and any(act.deed.runs for act in good):
            latest = [run for run in latest if run.order[0] != deed.number]
            return all(run.result is not Result.FAILED for run in latest) and all(
                history.runs[kind] for kind in intent.checks if kind not in CHECKS
            )
        if last.only_looks and not red:  # a look is no check, however it ends
            return True
        settled = all(run.result in (Result.PASSED, Result.UNKNOWN) for run in latest)
        own = any(run.order[0] == deed.number and run.result is not Result.PASSED for run in latest)
        numbers = {act.deed.number for act in tick.acts}
        return settled and not own and any(run.order[0] in numbers for run in latest)
    if intent.prose or (intent.looks and not intent.verifies):
        return intent.prose or bool(good)
    if intent.verifies:
        return bool(good) and not red and not credit.affinity(last, intent)
    if all(act.only_looks for act in good):
        return False
    if not red and credit.is_for_another_step(last, tick):
        return True
    if deed.activity is Activity.EDIT and not red:
        landed = {base_name(edit.path) for act in good for edit in act.deed.edits}
        return intent.names_any(landed) and not intent.names_any(last.file_names)
    if deed.activity in (Activity.LOOK, Activity.OTHER) or (red and not red & CHECKS):
        return deed.activity is not Activity.OTHER or not credit.affinity(last, intent)
    beside_the_point = (
        last.outcome is Outcome.REFUSED
        or _TIDIES_UP.match(deed.label)
        or (_NO_SUCH_PROGRAM.search(last.complaint) and not intent.generates)
    )
    # A check may name the step's subject without being its work.
    is_own = credit.affinity(last, intent) and not checks_named(deed.label)
    return bool(beside_the_point) and _has_edited(tick) and not is_own


def _left_to_later_steps(last: Act, tick: Tick) -> bool:
    red = _red(last)
    if not red or red & set(tick.intent.checks) or not _has_edited(tick):
        return False
    if tick.intent.repairs and red & tick.intent.mentions:
        return False
    if any(red & step.mentions for step in tick.waiting):
        return True
    if not tick.announced and any(red & set(step.checks) for step in tick.peers):
        return True  # that step answers for it
    if tick.waiting and red <= {Kind.BUILD, Kind.TYPECHECK}:
        # A change in several steps does not compile halfway, in the files that are still to do.
        edited = {base_name(edit.path) for act in tick.acts for edit in act.deed.edits}
        return edited.isdisjoint(file_names(last.complaint))
    complaint = words_in(" ".join(name for run in last.deed.runs for name in run.failures))
    own = len(tick.intent.words & complaint)
    return any(len(step.words & complaint) > own for step in tick.waiting)
