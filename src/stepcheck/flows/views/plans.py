"""What a resume would do, and the repeats for which it lacks consent."""

from collections import Counter
from collections.abc import Iterable, Iterator

from stepcheck._terminal.diagnostics import Painter
from stepcheck.flows.machine.resuming import Plan
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.views import steps
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import FEW, advice, by_step, clean, folded, in_any_round, remark

_FATES = {
    "kept": "kept",
    "continued": "continued",
    "rejudged": "re-judged",
    "again": "run again",
    "new": "new",
    "orphaned": "orphaned",
}


def preview(snapshot: Snapshot, commands: Commands, paint: Painter) -> list[Iterable[str]]:
    plan, run_id = snapshot.plan, snapshot.state.run_id
    if plan is None:
        return [[f"{paint('note', 'preview')}: run {run_id} was cancelled, and cannot go on"]]
    position = snapshot.program.position
    ordered = sorted(plan.steps, key=lambda one: position(f"/{one.path}"))
    alike = _alike((one.path, _FATES[one.fate], one.why) for one in ordered)
    rows = [steps.row(fate, name, why, paint) for name, fate, why in alike]
    counts = Counter[str](one.fate for one in plan.steps)
    tally = ", ".join(f"{counts[fate]:,} {word}" for fate, word in _FATES.items() if counts[fate])
    ending = [
        f"{paint('note', 'preview')}: run {run_id}: {tally or 'no steps'}; nothing was changed"
    ]
    if plan.needs:
        return [rows, ending, consent(plan, commands, paint)]
    return [rows, [*ending, *advice("to do this", [commands.resume()], paint)]]


def consent(plan: Plan, commands: Commands, paint: Painter) -> Iterator[str]:
    count = len(plan.needs)
    subject = "a step needs" if count == 1 else f"{count:,} steps need"
    yield paint("note", "waiting") + paint("bold", f": {subject} your consent to run again")
    for name, _, why in _alike((need.path, need.cause, need.why) for need in plan.needs):
        yield from remark(name, why, paint)
    yield from remark("note", "nothing was run, and nothing was changed", paint)
    names: list[str] = []
    for step, paths in by_step(need.path for need in plan.needs).items():
        names += paths if len(paths) <= FEW else [step.rpartition("/")[2]]
    words = f"to repeat {'it' if count == 1 else 'them'} and go on"
    yield from advice(words, [commands.resume(repeat=names)], paint)


def _alike(rows: Iterable[tuple[str, str, str]]) -> Iterator[tuple[str, str, str]]:
    """Each row is a path, a word and a reason. Rounds that differ only in number are folded."""
    groups: dict[tuple[str, str, str], dict[str, str]] = {}
    for path, word, why in rows:
        groups.setdefault((in_any_round(path), word, in_any_round(why)), {})[path] = why
    for (_, word, why), own in groups.items():
        for name in folded(own):
            yield name, word, clean(own.get(name, why))
