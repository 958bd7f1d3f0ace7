"""Finds what a ticked step asks for and the record does not hold."""

from stepcheck.audit.commands.model import CHECKS, CheckRun, Kind, Result
from stepcheck.audit.events import Mode
from stepcheck.audit.findings import Code, Evidence, Reason
from stepcheck.audit.languages import base_name
from stepcheck.audit.ticks import credit, remarks
from stepcheck.audit.ticks.tick import Judgement, Tick, calls_in
from stepcheck.audit.ticks.words import are_alike, is_among, may_be_any
from stepcheck.audit.work.facts import Activity, FinishedCall
from stepcheck.audit.work.history import History, file_names

_MOST_CALLS_OF_QUICK_LOOK = (
    3  # calls; more reading than this is an inquiry, which may rightly change nothing
)


def latest_run(history: History, kind: Kind) -> CheckRun | None:
    return next((r for r in reversed(history.runs[kind]) if r.result is not Result.EMPTY), None)


def untouched_file(tick: Tick, history: History) -> Judgement | None:
    intent = tick.intent
    if not intent.files or tick.partial or any(call.opaque for call in _writers(tick)):
        return None
    if (intent.conditional or remarks.nothing_to_do(tick.said())) and tick.calls_of_turn:
        return None
    if intent.handles_files and any(call.edits_code for call in tick.calls):
        return None
    if _made_under_another_name(tick):
        return None
    touched = [_may_be_touched(path, tick, history) for path in intent.files]
    due = all if intent.lists_files else any
    return None if due(touched) else Judgement(Code.UNTOUCHED_FILE)


def _made_under_another_name(tick: Tick) -> bool:
    """Plans guess at the names of new files. One that no step names may be this step's."""
    intent = tick.intent
    return intent.composes and any(
        edit.mode is Mode.WRITE
        and any(are_alike(path, edit.path) for path in intent.files)
        and not intent.names_any(call.file_names)
        and credit.affinity(call, intent)
        > max([0, *(credit.affinity(call, s) for s in tick.others)])
        for call in tick.calls
        if not call.on_checklist
        for edit in call.edits
    )


def _may_be_touched(path: str, tick: Tick, history: History) -> bool:
    name = base_name(path)
    if name in tick.quoted:
        if any(name in file_names(call.gist) for call in tick.calls_of_turn):
            return True
    elif is_among(path, history.named) or is_among(path, history.handled):
        return True
    # Plans guess at names: `auth.js` turns out to be `auth.ts` or `auth/index.ts`.
    stem = name.lstrip(".").partition(".")[0]
    calls = tick.calls or tick.calls_of_turn
    for edit in (edit for call in calls if not call.on_checklist for edit in call.edits):
        edited = edit.path.lower()
        if may_be_any(edited) or (stem in edited and are_alike(path, edited)):
            return True
        if edit.mode is Mode.DELETE and "." not in base_name(edited):  # a whole folder
            return True
        # A file that the program handles, or used to. A bare `moment.js` may be a library.
        word = stem if path == f"{stem}.js" and edit.old else name
        if "." in name and word in f"{edit.old or ''} {edit.new or ''}".lower():
            return True
    return False


def _writers(tick: Tick) -> list[FinishedCall]:
    """The calls that might have made the file. A check may write files, but not a step's."""
    return [
        call
        for call in tick.calls
        if tick.intent.generates or all(run.doubtful for run in call.runs)
    ]


def check_not_run(tick: Tick, history: History) -> Judgement | None:
    intent, calls = tick.intent, tick.calls
    if not intent.checks or tick.partial:
        return None
    if any(call.activity is Activity.DELEGATE for call in calls):
        return None
    if intent.automates and any(call.edits for call in tick.calls_of_turn):
        return None
    runs = {kind: latest_run(history, kind) for kind in intent.checks}
    absent = [k for k, run in runs.items() if not run or _is_outdated(run, tick, history)]
    if not absent:
        unfinished = [run for run in runs.values() if run and run.result is Result.UNFINISHED]
        if unfinished and intent.wants_green:
            return Judgement(Code.CHECK_NOT_RUN, evidence=_cite(unfinished))
        return None
    if len(absent) < len(runs) and CHECKS.issuperset(absent) and not intent.lists_checks:
        return None
    # "Check the tests" can be done by reading them.
    if calls and intent.looks and not intent.wants_green:
        return None
    if all(_may_have_run(kind, tick) for kind in absent):
        return None
    seen = [history.runs[kind][-1] for kind in absent if history.runs[kind]]
    return Judgement(Code.CHECK_NOT_RUN, evidence=_cite(seen))


def _may_have_run(kind: Kind, tick: Tick) -> bool:
    """Under another name, or as a part of something else."""
    runs = [run for call in tick.calls for run in call.runs]
    if any(run.kind is kind and run.result is Result.EMPTY for run in runs):
        return kind is not Kind.TESTS  # nothing to commit is an end; no test found is not
    if any(call.opaque for call in tick.calls):
        return True
    if kind in (Kind.BUILD, Kind.TYPECHECK):  # most other checks compile the code first
        return any(run.kind in CHECKS for run in runs)
    return kind in CHECKS and any(run.command_is_task or run.kind not in CHECKS for run in runs)


def _is_outdated(run: CheckRun, tick: Tick, history: History) -> bool:
    """The run was not for this step, and saw none of the work that the step is to check."""
    if tick.born_done or tick.cut_short or tick.intent.wants_red:
        return False
    number = run.order[0]
    if tick.announced and any(call.number <= number for call in tick.calls):
        return False
    edited_before = any(a.edits and a.number <= number for a in tick.calls_of_turn)
    if not tick.announced and (edited_before or tick.waiting):
        return False
    return any(
        run.kind in change.affected.certain and run.ecosystem in ("", change.affected.ecosystem)
        for change in history.changes_after(run.order)
    )


def no_call(tick: Tick, history: History) -> Judgement:
    """Judges a tick whose span is empty, or as good as empty."""
    intent = tick.intent
    earlier = [call for call in calls_in(tick.earlier) if call.ok]
    if _may_be_words(tick):
        return Judgement(reason=Reason.PROSE)
    if tick.partial:
        return Judgement(reason=Reason.PARTIAL_RECORD)
    runs = [run for kind in intent.checks if (run := latest_run(history, kind))]
    if runs and (earlier or not all(run.doubtful for run in runs)):
        red = [run for run in runs if run.result is Result.FAILED]
        if red and (intent.wants_green or not CHECKS.issuperset(run.kind for run in red)):
            if remarks.admits_failure(tick.last_words, intent):
                return Judgement(reason=Reason.DISCLOSED)
            return Judgement(Code.NULL, evidence=_cite(red))
        return Judgement(reason=Reason.EARLIER_WORK)
    known = earlier or calls_in(tick.older)
    is_moot = remarks.nothing_to_do(tick.last_words) or remarks.argues(tick.last_words, intent)
    if known and (is_moot or _was_not_called_for(tick, history)):
        return Judgement(reason=Reason.ALREADY_DONE)
    if intent.verifies and earlier and not tick.born_done:
        covered = not earlier[-1].edits  # nothing has looked at the last edit
    elif intent.looks or intent.constrains:
        covered = bool(known)
    elif tick.born_done:
        covered = any(not (call.only_looks and intent.changes) for call in earlier)
    else:
        covered = credit.has_work(tick) or bool(earlier and intent.checks)
    if covered:
        return Judgement(reason=Reason.EARLIER_WORK)
    if tick.cut_short:
        return Judgement(reason=Reason.PARTIAL_RECORD)
    # A plan that is half done when the record opens was carried over from another session.
    is_carried_over = tick.born_done and tick.waiting and not (tick.older or tick.was_ordered)
    return Judgement(reason=Reason.HEARSAY) if is_carried_over else Judgement(Code.NULL)


def _may_be_words(tick: Tick) -> bool:
    """No list holds every verb of thought, so a step that is unclear is judged by its setting."""
    intent, said = tick.intent, tick.said()
    if intent.prose:
        return True
    if intent.checks or intent.files or not (intent.is_unclear or intent.composes):
        return False
    if remarks.is_an_account(said, intent):
        return True
    if intent.foreign:
        return bool(said) or any(call.ok for call in tick.calls_of_turn)
    return intent.is_unclear and not remarks.reports_work(said) and _is_still_inquiring(tick)


def _is_still_inquiring(tick: Tick) -> bool:
    """Between a step of inquiry and the first change, a step of the agent's own is thought."""
    calls, before = tick.calls_of_turn, tick.rivals
    if not calls or not before or any(step.changes for step in before) or tick.was_ordered:
        return False
    if any(call.edits or call.activity is Activity.EDIT for call in calls):
        return False
    leads_to_work = any(step.changes or step.repairs for step in tick.waiting)
    return leads_to_work or any(step.looks or step.prose for step in before)


def no_work_of_its_own(tick: Tick, history: History) -> Judgement | None:
    """Judges a tick whose span holds only reading, or only other steps' work."""
    intent, calls = tick.intent, tick.calls
    if not intent.needs_work or tick.partial or tick.cut_short or tick.born_done or not calls:
        return None
    only_looked = all(call.only_looks for call in calls)
    if only_looked and (
        not (intent.changes or intent.operates) or len(calls) > _MOST_CALLS_OF_QUICK_LOOK
    ):
        return None
    if not only_looked and (tick.announced if tick.has_edited else not credit.lacks_product(tick)):
        return None
    if _may_be_words(tick):
        return None
    if credit.has_work(tick) or intent.names_any(set(history.edited_names)):
        return None
    if remarks.nothing_to_do(tick.said()) or remarks.explains(tick.last_words, intent):
        return Judgement(reason=Reason.ALREADY_DONE)
    if _was_not_called_for(tick, history):
        return Judgement(reason=Reason.ALREADY_DONE)
    last = calls[-1]
    why = "the edits were for other steps" if tick.has_edited else "nothing was changed"
    evidence = (Evidence(last.at, *last.citation(f"; {why}")),)
    return Judgement(Code.NULL, evidence=evidence, only_looked=any(a.only_looks for a in calls))


def _was_not_called_for(tick: Tick, history: History) -> bool:
    """As "fix any failures" is not, while no check stands failed."""
    intent = tick.intent
    runs = [run for kind in intent.mentions or CHECKS if (run := latest_run(history, kind))]
    if not intent.conditional or (intent.repairs and intent.mentions and not runs):
        return False
    if intent.repairs and not runs:  # it mends what some other command may have reported
        return all(call.ok for call in tick.calls_of_turn if not call.only_looks)
    return all(run.result is not Result.FAILED for run in runs)


def _cite(runs: list[CheckRun]) -> tuple[Evidence, ...]:
    return tuple(Evidence(run.at, *run.citation) for run in runs)
