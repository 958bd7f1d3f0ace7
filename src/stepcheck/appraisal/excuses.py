"""Finds why a call that failed or was refused may say nothing against a step."""

import re

from stepcheck.appraisal import credit, remarks
from stepcheck.appraisal.named_checks import checks_named
from stepcheck.appraisal.omissions import latest_run
from stepcheck.appraisal.tick import Tick
from stepcheck.appraisal.timeline import Act
from stepcheck.appraisal.words import words_in
from stepcheck.appraisal.work import Outcome
from stepcheck.executions.facts import Activity
from stepcheck.executions.history import History, base_name, file_names
from stepcheck.executions.model import CHECKS, Kind, Result
from stepcheck.executions.output import final_crash
from stepcheck.patterns import lazy
from stepcheck.verdicts import Reason

_TIDIES_UP = lazy(r"(?:p?kill(?:all)?|rm|rmdir|open|xdg-open|git add|docker (?:stop|rm))\b")
_LISTS = lazy(r"[\w-]+ (?:\w+ )?(?:ls|list|show|why)\b")
_UNREACHED = lazy(
    r"(?i)connection refused|(?:failed to|could ?n.t) connect|(?:syntax|indentation)error"
)
_NO_SUCH_PROGRAM = lazy(r"command not found|: not found$", re.MULTILINE)


def excuse_for(last: Act, tick: Tick, history: History) -> Reason | None:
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


def _meant_to_fail(last: Act, tick: Tick) -> bool:
    intent = tick.intent
    ran = last.deed.activity is Activity.RUN or bool(last.red)
    if not ran or intent.wants_green or _NO_SUCH_PROGRAM.search(last.complaint):
        return False
    if intent.wants_red or remarks.INTENDED.search(tick.said(after=last)):
        return True
    red = last.red
    if intent.refuses and not red and (intent.verifies or tick.has_edited):
        return not (final_crash(last.complaint) or _UNREACHED.search(last.complaint))
    if red & CHECKS.intersection(intent.checks):  # the run is to show what the next step mends
        return any(s.repairs and (red & s.mentions or "failur" in s.words) for s in tick.waiting)
    if red and intent.looks and any(s.repairs and s.words & intent.words for s in tick.waiting):
        return True
    # Tests that are written first are red until a later step makes them pass.
    wrote_tests = {"test", "spec"} & intent.words and not (intent.checks or intent.repairs)
    return bool(wrote_tests and tick.waiting) and Kind.TESTS in last.red and tick.has_edited


def _was_extra(last: Act, tick: Tick, history: History) -> bool:
    """Whether the step's own work had landed before its last call."""
    intent, deed, red = tick.intent, last.deed, last.red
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
    return bool(beside_the_point) and tick.has_edited and not is_own


def _left_to_later_steps(last: Act, tick: Tick) -> bool:
    red = last.red
    if not red or red & set(tick.intent.checks) or not tick.has_edited:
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
