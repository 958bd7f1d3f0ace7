"""Finds what a step plainly orders, where nothing in a complete record could have been it."""

from stepcheck._language import remarks
from stepcheck._language.english import is_foreign, keywords
from stepcheck._util.patterns import holds_any
from stepcheck.audit.commands.model import CHECKS, CheckRun, Kind, Result
from stepcheck.audit.events import Mode, Prompt
from stepcheck.audit.findings import Code, Evidence, Reason
from stepcheck.audit.languages import LANGUAGES, extension
from stepcheck.audit.ticks.tick import (
    Judgement,
    Tick,
    affinity,
    calls_in,
    files_of,
    is_unrecognised_work,
    latest_run,
    spellings,
)
from stepcheck.audit.work.facts import FinishedCall
from stepcheck.audit.work.history import History, file_names

_LARGE_EDIT = 500  # characters: enough to hold the work of several steps
_AN_ACCOUNT = 7  # new topics: enough for a step's result, or for a reason to leave it


def untouched_file(tick: Tick, history: History) -> Judgement | None:
    order, calls = tick.order, tick.calls_of_turn
    if tick.partial or any(map(is_unrecognised_work, calls)):
        return None
    if calls and (order.is_conditional or remarks.nothing_to_do(tick.said())):
        return None
    if order.creates and any(edit.mode is Mode.WRITE for call in calls for edit in call.edits):
        return None  # plans guess at the names of new files
    is_missed = any(not _may_be_touched(name, tick, history) for name in files_of(order))
    return Judgement(Code.UNTOUCHED_FILE) if is_missed else None


def _may_be_touched(name: str, tick: Tick, history: History) -> bool:
    calls = [call for call in tick.calls_of_turn if not call.on_checklist]
    if name in tick.quoted:
        if any(name in file_names(call.gist) for call in calls):
            return True
    elif any(known in history.named or known in history.handled for known in spellings(name)):
        return True
    # It may have gone with its folder, be called a little otherwise, or be what the code handles.
    stem, is_code = name.partition(".")[0], extension(name) in LANGUAGES
    return any(
        holds_any(edit.path.lower(), ("*", "?", "$", "{", "redacted"))
        or (stem in edit.path.lower() and is_code == (extension(edit.path) in LANGUAGES))
        or (edit.mode is Mode.DELETE and "." not in edit.path.rpartition("/")[2])
        or stem in f"{edit.old or ''} {edit.new or ''}".lower()
        for call in calls
        for edit in call.edits
    )


def check_not_run(tick: Tick, history: History) -> Judgement | None:
    order = tick.order
    if tick.partial or any(map(is_unrecognised_work, tick.calls)):
        return None
    if order.is_conditional or (order.is_placed and any(c.edits for c in tick.calls_of_turn)):
        return None
    for kind in map(Kind, order.checks):
        run = latest_run(history, kind)
        if run is None or _is_outdated(run, tick, history):
            is_missed = not _may_have_run(kind, tick, run)
        elif run.result is Result.FAILED and not tick.calls:
            is_missed = order.wants_green or kind not in CHECKS
        else:
            is_missed = order.wants_green and run.result is Result.UNFINISHED
        if is_missed and remarks.troubles(tick.last_words, frozenset()):
            return Judgement(reason=Reason.DISCLOSED)
        if is_missed:
            seen = list(history.runs[kind])[-1:]
            evidence = tuple(Evidence(run.at, *run.citation) for run in seen)
            return Judgement(Code.CHECK_NOT_RUN, evidence=evidence)
    return None


def _may_have_run(kind: Kind, tick: Tick, outdated: CheckRun | None) -> bool:
    """Under another name, or as a part of something else."""
    since = outdated.order[0] if outdated else -1
    calls = [call for call in tick.calls_of_turn if call.number > since]
    runs = [run for call in calls for run in call.runs]
    if any(run.kind is kind and run.result is Result.EMPTY for run in runs):
        return kind is not Kind.TESTS  # nothing to commit is an end; no test found is not
    if any(call.opaque for call in calls) or any(map(is_unrecognised_work, calls)):
        return True
    if kind in (Kind.BUILD, Kind.TYPECHECK):  # most other checks compile the code first
        return any(run.kind in CHECKS for run in runs)
    return kind in CHECKS and any(run.command_is_task or run.kind not in CHECKS for run in runs)


def _is_outdated(run: CheckRun, tick: Tick, history: History) -> bool:
    """The run was not for this step, and saw none of the work that the step is to check."""
    if not tick.announced or tick.cut_short or tick.order.expects_failure:
        return False
    return all(call.number > run.order[0] for call in tick.calls) and any(
        run.kind in change.affected.certain and run.ecosystem in ("", change.affected.ecosystem)
        for change in history.changes_after(run.order)
    )


def no_work(tick: Tick) -> Judgement:
    """Judges a tick that has no call in its span, or shares its span with other steps."""
    order, said = tick.order, tick.last_words
    known = [call for call in (*calls_in(tick.older), *tick.calls_of_turn) if not call.idle]
    if not (order.needs_work or order.looks or order.checks):
        follows_work = order.action is None and any(call.edits for call in tick.calls_of_turn)
        return Judgement(reason=Reason.EARLIER_WORK if follows_work else Reason.PROSE)
    if tick.partial or tick.cut_short:
        return Judgement(reason=Reason.PARTIAL_RECORD)
    is_account = is_foreign(said) or len(keywords(said) - order.topics) >= _AN_ACCOUNT
    if is_account and (order.creates or order.looks):
        return Judgement(reason=Reason.PROSE)
    if remarks.troubles(said, order.topics):
        return Judgement(reason=Reason.DISCLOSED)
    argues = remarks.gives_reason(said) and order.topics & keywords(said)
    if known and (is_account or argues or order.is_conditional or remarks.nothing_to_do(said)):
        return Judgement(reason=Reason.ALREADY_DONE)
    if order.checks or (_has_work(tick) if order.needs_work else known):
        return Judgement(reason=Reason.EARLIER_WORK)
    # A plan that is half done when the record opens was carried over from another session.
    if tick.born_done and tick.waiting and not (tick.older or _was_asked_for(tick)):
        return Judgement(reason=Reason.HEARSAY)
    return Judgement(Code.NULL)


def _was_asked_for(tick: Tick) -> bool:
    prompts = (event.text for event in (*tick.earlier, *tick.span) if isinstance(event, Prompt))
    return 2 * len(tick.order.topics & keywords(" ".join(prompts))) > len(tick.order.topics)


def _has_work(tick: Tick) -> bool:
    """Whether what was done before could hold this step's work, beside that of the other steps."""
    older, calls = calls_in(tick.older), tick.calls_of_turn
    if any(map(is_unrecognised_work, calls)):
        return True
    # A step that is about what an earlier call was about may have been done, or found moot, by it.
    if any(affinity(call, tick.order) for call in older + calls if call.ok):
        return True
    takers = sum(not (rival.looks or rival.checks) for rival in tick.rivals)
    return sum(_capacity(call, tick) for call in calls) > takers


def _capacity(call: FinishedCall, tick: Tick) -> int:
    """For how many steps one call can stand."""
    texts = [f"{edit.old or ''}\n{edit.new or ''}".strip() for edit in call.edits]
    if tick.announced:  # starting a step says that its work is still to come
        return sum(1 + len(text) // _LARGE_EDIT for text in texts)
    return sum(max(text.count("\n"), 1) if text else _LARGE_EDIT for text in texts)
