"""Works out which step a call was for, and whether any work is left over for one more tick."""

from collections.abc import Sequence
from functools import lru_cache

from stepcheck.audit.events import FileEdit
from stepcheck.audit.ticks import intent
from stepcheck.audit.ticks.intent import Intent
from stepcheck.audit.ticks.tick import Tick, calls_in
from stepcheck.audit.ticks.words import holds_tests, may_be_any, tail, words_in
from stepcheck.audit.work.facts import Activity, FinishedCall

_LARGE_EDIT = 500  # characters: enough to hold the work of several steps
_READ_OF_EDIT = 2_000
_MOST_COMPARED = 40
_CHECKS = words_in("test lint build check")


@lru_cache(maxsize=4_096)  # the ticks of one batch ask about the same pairs
def affinity(call: FinishedCall, step: Intent) -> int:
    """How much speaks for the call having been made for this step."""
    exact = step.names_any(call.file_names) or any(
        run.kind in step.checks and not (run.doubtful or run.implied) for run in call.runs
    )
    return 3 * exact + len(step.words & _words_of(call))


def is_for_another_step(call: FinishedCall, tick: Tick) -> bool:
    own = affinity(call, tick.intent)
    return any(affinity(call, other) > own for other in tick.others)


def has_work(tick: Tick) -> bool:
    """Whether what was done, in the span or before it, could hold this step's work as well."""
    work = [call for call in tick.calls_of_turn if _is_work(call)]
    older = [call for call in calls_in(tick.older) if _is_work(call)]
    delegated = any(call.activity is Activity.DELEGATE for call in older + work)
    if delegated or len(older + work) > _MOST_COMPARED:
        return True  # too much, or too far off, to tell whose it was
    has_parts = any(step.is_part_of(tick.intent) for step in (*tick.rivals, *tick.peers))
    if work and (has_parts or (tick.intent.sums_up and not tick.announced)):
        return True
    if lacks_product(tick):
        return False
    telling = tick.intent.words.difference(*(rival.words for rival in tick.rivals))
    if any(telling & _words_of(call) for call in work):
        return True
    # A chain that holds a check may do more besides, as `docker build && docker push` does.
    chains = (call for call in tick.calls_of_turn if call.ok and "&&" in call.gist)
    if not tick.intent.changes and any((telling - _CHECKS) & _words_of(call) for call in chains):
        return True
    if any(affinity(call, tick.intent) > 1 for call in older + work):
        return True
    if tick.intent.files:  # other work does not stand for a file that the step names
        return any(a.opaque or any(may_be_any(e.path) for e in a.edits) for a in work)
    spare = sum(_capacity(call, tick) for call in work if not _is_companion(call, work, tick))
    takers = [rival for rival in tick.rivals if rival.needs_work]
    takers += [p for p in tick.peers if p.needs_work and any(affinity(call, p) for call in work)]
    steps = [tick.intent, *tick.others]
    return spare > sum(not any(step.is_part_of(taker) for step in steps) for taker in takers)


def lacks_product(tick: Tick) -> bool:
    """Code shares its words with the tests or the documentation that it lacks."""
    product = tick.intent.product
    work = filter(_is_work, [*calls_in(tick.older), *tick.calls_of_turn])
    return product is not None and not any(
        not call.edits or call.opaque or any(intent.may_be_in(product, edit) for edit in call.edits)
        for call in work
    )


def _is_work(call: FinishedCall) -> bool:
    """As opposed to looking, checking or delivering."""
    checks = any(not run.doubtful for run in call.runs)
    return bool(call.edits) or (call.ok and not call.only_looks and not checks)


def _capacity(call: FinishedCall, tick: Tick) -> int:
    """For how many steps one call can stand."""
    edits = call.edits
    if tick.announced:  # starting a step says that its work is still to come
        return sum(1 + len(edit.new or "") // _LARGE_EDIT for edit in edits) or 1
    unknown_extent = not edits or any(edit.new is None for edit in edits)
    if unknown_extent:
        return _MOST_COMPARED
    return max(sum(map(_lines_changed, edits)), call.label.count("&&") + 1)


def _lines_changed(edit: FileEdit) -> int:
    old, new = (set((text or "").splitlines()) for text in (edit.old, edit.new))
    return max(len(new - old), len(old - new), 1)


def _is_companion(call: FinishedCall, work: Sequence[FinishedCall], tick: Tick) -> bool:
    """A further edit for a step that is ticked already: its test, or more of the same."""
    edits = call.edits
    if not edits or call is work[0] or not tick.rivals:
        return False
    if all(holds_tests(edit.path) for edit in edits):
        return not any("test" in step.words for step in (tick.intent, *tick.rivals))
    content = words_in(" ".join(map(_content, edits)))
    before = work[: work.index(call)]
    return (
        tick.announced
        and _capacity(call, tick) == 1
        and any(
            rival.words & content & _words_of(other) for rival in tick.rivals for other in before
        )
    )


@lru_cache(maxsize=128)  # each call is compared with every step of the plan
def _words_of(call: FinishedCall) -> frozenset[str]:
    if call.edits:
        return words_in(" ".join(f"{tail(e.path)} {_content(e)}" for e in call.edits[:8]))
    return words_in(" ".join(map(tail, call.gist.split())))


def _content(edit: FileEdit) -> str:
    old, new = ((text or "")[:_READ_OF_EDIT] for text in (edit.old, edit.new))
    unspoken = "docstring jsdoc javadoc comment" if '"""' in new or "/**" in new else ""
    return f"{old} {new} {unspoken}"
