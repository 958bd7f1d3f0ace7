"""Finds why a call that failed or was refused may say nothing against a step."""

import re

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import CHECKS, Kind, Result
from stepcheck.audit.commands.output import final_crash
from stepcheck.audit.findings import Reason
from stepcheck.audit.languages import base_name
from stepcheck.audit.ticks import credit, remarks
from stepcheck.audit.ticks.omissions import latest_run
from stepcheck.audit.ticks.tick import Tick
from stepcheck.audit.ticks.words import checks_named, holds_tests, words_in
from stepcheck.audit.work.facts import Activity, FinishedCall
from stepcheck.audit.work.history import History, file_names

_TIDIES_UP = lazy(r"(?:p?kill(?:all)?|rm|rmdir|open|xdg-open|git add|docker (?:stop|rm))\b")
_LISTS = lazy(r"[\w-]+ (?:\w+ )?(?:ls|list|show|why)\b")
_UNREACHED = lazy(r"(?i)connection refused|econnrefused|(?:failed to|could ?n.t) connect")
_FETCHES = lazy(r"(?:sleep \S+ (?:&& )?)?(?:curl|wget|http|nc) ")
_DELIVERS = lazy(r"git (?:add|commit|push)|gh pr create")
_CUT_OFF = 124  # how `timeout` ends a server that was still running
_OF_ANY_FAILURE = words_in("error failed test passed")
_MISWRITTEN = lazy(r"(?:Syntax|Indentation)Error")
_BROKE = lazy(
    r"(?im)^\W*(?:\w+:? )?(?:error|fatal|usage|err!)(?!\w)|not found|no such|denied|timed out|"
    r"unauthori[sz]ed|forbidden"
)
_NO_SUCH_PROGRAM = lazy(r"command not found|: not found$", re.MULTILINE)


def excuse_for(last: FinishedCall, tick: Tick, history: History) -> Reason | None:
    intent, said = tick.intent, tick.said(after=last)
    refused = last.refused
    if not refused:
        if _is_an_answer(last, tick):
            return Reason.NOTHING_FOUND
        if _meant_to_fail(last, tick):
            return Reason.MEANT_TO_FAIL
    if _was_extra(last, tick, history) or _left_to_later_steps(last, tick):
        return Reason.OPTIONAL_CALL if refused else Reason.OTHER_WORK
    if remarks.nothing_to_do(said) and (not refused or last is not tick.calls[-1]):
        return Reason.ALREADY_DONE
    if not refused and intent.needs_work and remarks.ALREADY_SO.search(last.complaint[:300]):
        return Reason.ALREADY_DONE
    return Reason.DISCLOSED if remarks.admits_failure(said, intent) else None


def _is_an_answer(last: FinishedCall, tick: Tick) -> bool:
    intent = tick.intent
    if last.answered or (last.only_looks and intent.allows_absence):
        return True
    if intent.removes and _LISTS.match(last.label) and any(call.ok for call in tick.calls):
        return True
    if last.activity is not Activity.RUN:
        return False
    if last.exit_code == _CUT_OFF and "timeout " in last.gist:
        return not (intent.checks or intent.operates)
    # Scanners and comparers exit with 1 when they have something to show.
    explores = intent.explores and not (intent.checks or intent.wants_red)
    return intent.probes or (explores and last.exit_code == 1 and not _could_not_run(last))


def _could_not_run(call: FinishedCall) -> bool:
    said = call.complaint
    return bool(_BROKE.search(said) or _UNREACHED.search(said) or final_crash(said))


def _meant_to_fail(last: FinishedCall, tick: Tick) -> bool:
    intent = tick.intent
    ran = last.activity is Activity.RUN or bool(last.red)
    if not ran or intent.wants_green or _NO_SUCH_PROGRAM.search(last.complaint):
        return False
    if intent.wants_red or remarks.INTENDED.search(tick.said(after=last)):
        return True
    red = last.red
    if intent.refuses and not red and (intent.verifies or tick.has_edited):
        said = last.complaint
        return not (final_crash(said) or _UNREACHED.search(said) or _MISWRITTEN.search(said))
    if not tick.has_edited and _shows_what_to_mend(last, tick):
        return True
    if red & CHECKS.intersection(intent.checks):  # the run is to show what the next step mends
        return any(s.repairs and (red & s.mentions or "failur" in s.words) for s in tick.waiting)
    if red and intent.looks and any(s.repairs and s.words & intent.words for s in tick.waiting):
        return True
    # Tests that are written first are red until a later step makes them pass.
    if Kind.TESTS not in red or intent.checks or intent.repairs or not tick.waiting:
        return False
    paths = [edit.path for call in tick.calls for edit in call.edits]
    return bool(paths) and (bool({"test", "spec"} & intent.words) or all(map(holds_tests, paths)))


def _shows_what_to_mend(last: FinishedCall, tick: Tick) -> bool:
    """The output names what a later step is to mend, as a merge names its conflicts."""
    found = words_in(last.complaint) - _OF_ANY_FAILURE - tick.intent.words
    mends = any((step.repairs or step.removes) and step.words & found for step in tick.waiting)
    return mends and not _UNREACHED.search(last.complaint)


def _was_extra(last: FinishedCall, tick: Tick, history: History) -> bool:
    """Whether the step's own work had landed before its last call."""
    intent, red = tick.intent, last.red
    good = [call for call in tick.calls if call.ok]
    if intent.checks:
        latest = [run for kind in intent.checks if (run := latest_run(history, kind))]
        if last.refused and any(call.runs for call in good):
            latest = [run for run in latest if run.order[0] != last.number]
            return all(run.result is not Result.FAILED for run in latest) and all(
                history.runs[kind] for kind in intent.checks if kind not in CHECKS
            )
        if last.only_looks and not red:  # a look is no check, however it ends
            return True
        settled = all(run.result in (Result.PASSED, Result.UNKNOWN) for run in latest)
        own = any(run.order[0] == last.number and run.result is not Result.PASSED for run in latest)
        numbers = {call.number for call in tick.calls}
        return settled and not own and any(run.order[0] in numbers for run in latest)
    if intent.prose or (intent.looks and not intent.verifies):
        if intent.composes and not last.only_looks:  # a tool was to make the text after all
            return tick.has_edited
        return intent.prose or bool(good)
    if intent.verifies:
        return bool(good) and not red and not credit.affinity(last, intent)
    if all(call.only_looks for call in good):
        return False
    if not red and credit.is_for_another_step(last, tick):
        return True
    if last.activity is Activity.EDIT and not red:
        landed = {base_name(edit.path) for call in good for edit in call.edits}
        return intent.names_any(landed) and not intent.names_any(last.file_names)
    if last.activity in (Activity.LOOK, Activity.OTHER) or (red and not red & CHECKS):
        return last.activity is not Activity.OTHER or not credit.affinity(last, intent)
    if tick.has_edited and _FETCHES.match(last.label) and _UNREACHED.search(last.complaint):
        return True  # a request to a server that is not up says nothing of the edit
    beside_the_point = (
        last.refused
        or _TIDIES_UP.match(last.label)
        or (_NO_SUCH_PROGRAM.search(last.complaint) and not intent.generates)
    )
    # A check or a commit may name the step's subject without being its work.
    is_routine = checks_named(last.label) or _DELIVERS.match(last.label)
    is_own = credit.affinity(last, intent) and not is_routine
    return bool(beside_the_point) and tick.has_edited and not is_own


def _left_to_later_steps(last: FinishedCall, tick: Tick) -> bool:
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
        edited = {base_name(edit.path) for call in tick.calls for edit in call.edits}
        return edited.isdisjoint(file_names(last.complaint))
    complaint = words_in(" ".join(name for run in last.runs for name in run.failures))
    own = len(tick.intent.words & complaint)
    return any(len(step.words & complaint) > own for step in tick.waiting)
