"""Where a run stands, and how to go on."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath

from stepcheck._terminal.diagnostics import Painter
from stepcheck._util.words import plural
from stepcheck.flows.ir.steps import ActionStep
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.events import RunFinished, RunSuspended
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.runner import summary
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.views import failures, plans, questions, steps
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import advice, joined, remark, step_names, value_text

_MOST_QUESTIONS = 20
_LABELS = {"fail": "failed", "degraded": "verified on weaker evidence (degraded)"}


def render(
    snapshot: Snapshot, commands: Commands, paint: Painter, *, now_ms: int, is_live: bool = False
) -> str:
    """`is_live` says that some other process is driving it."""
    run, plan = snapshot.state, snapshot.plan
    if snapshot.is_preview:
        return joined(*plans.preview(snapshot, commands, paint))
    if plan and plan.needs:
        return joined(plans.consent(plan, commands, paint))
    troubled = failures.troubled(run)
    asked = list(run.open_questions.values())[:_MOST_QUESTIONS]
    return joined(
        *failures.blocks(troubled, snapshot.program, paint),
        *(questions.waiting(one, now_ms, commands, paint) for one in asked),
        [
            *_summary(snapshot, paint, is_live),
            *_way_on(snapshot, troubled, commands, paint, is_live),
        ],
    )


def _summary(snapshot: Snapshot, paint: Painter, is_live: bool) -> Iterator[str]:
    run, stop = snapshot.state, snapshot.state.stop
    paths: dict[str, list[str]] = {}
    for it in summary.counted(run):
        if not it.passed_over:
            word = steps.standing(it, run, is_live=is_live)
            paths.setdefault(word, []).append(keys.shown(it.key))
    unreached = summary.not_reached(snapshot)
    total = sum(map(len, paths.values())) + len(unreached)
    verified = len(paths.get("pass", ())) + len(paths.get("degraded", ()))
    is_interrupted = isinstance(stop, RunSuspended) and stop.reason == "interrupted"
    status = "interrupted" if is_interrupted and not is_live else run.status
    headline = f": run {run.run_id}: {verified:,} of {plural(total, 'step')} verified"
    yield paint(steps.STYLES[status], status) + paint("bold", headline)
    if stop and stop.message:
        yield from remark("cause", stop.message, paint)
    if run.status == "failed" and _is_away_from_its_file(snapshot):
        yield from remark("note", f"its steps work in {run.started.folder}, where it began", paint)
    for word in sorted(paths.keys() - {"pass"}):
        yield from remark(_LABELS.get(word, word), step_names(paths[word]), paint)
    if unreached:
        yield from remark("not reached", step_names(unreached), paint)
    if (more := len(run.open_questions) - _MOST_QUESTIONS) > 0:
        yield from remark("note", f"--json lists {plural(more, 'more open question')}", paint)
    for name, value in stop.outputs.items() if isinstance(stop, RunFinished) else ():
        yield from remark(f"output {name}", value_text(value), paint)


def _is_away_from_its_file(snapshot: Snapshot) -> bool:
    """In a folder below the flow's, relative paths are seldom what their author meant."""
    file = snapshot.program.file
    return bool(file) and PurePath(file).parent in PurePath(snapshot.state.started.folder).parents


def _way_on(
    snapshot: Snapshot, troubled: list[Instance], commands: Commands, paint: Painter, is_live: bool
) -> Iterable[str]:
    run, resume = snapshot.state, [commands.resume()]
    if run.status in ("passed", "cancelled"):
        return ()
    if is_live:
        return remark("note", "a process is driving it now", paint)
    if run.open_questions:
        return advice("once it is answered, go on with", resume, paint)
    if run.stop is None and run.started.cluster:
        return advice("it waits for a worker; follow it with", resume, paint)
    if run.stop is None:
        return advice("the process that drove it is gone; go on with", resume, paint)
    if run.status == "running" or (run.status == "waiting" and not troubled):
        return advice("go on with", resume, paint)
    lines: list[str] = []
    if troubled:
        lines += advice("see more with", [commands.show(keys.shown(troubled[0].key))], paint)

    def editing(words: str) -> Iterable[str]:
        if run.started.item:  # its flow was generated, so the user has no file to edit
            return ()
        return advice(words, [commands.resume(flow=snapshot.program.file or "FILE")], paint)

    if isinstance(run.stop, RunFinished) and not any(it.halts for it in run.instances.values()):
        # It ran to its end, so a plain resume would keep every verdict.
        return [*lines, *editing("start a new run, or edit the flow and go on with")]
    if paths := list(_sure_to_need_consent(snapshot)):
        subject = "it" if len(paths) == 1 else "they"
        words = f"{subject} may have acted before failing; check, mend the cause, then repeat with"
        lines += advice(words, [commands.resume(repeat=paths)], paint)
    else:
        lines += advice("mend the cause, then go on with", resume, paint)
    return [*lines, *editing("or, if you edit the flow")]


def _sure_to_need_consent(snapshot: Snapshot) -> Iterator[str]:
    """The failed actions that halted the run, and for which no fresh look can stand in."""
    run, halting = snapshot.state, {""}
    for it in run.current():
        if not (it.halts and keys.parent_of(it.key) in halting):
            continue
        halting.add(it.key)
        effect = run.effects.get(keys.effect_key(it.key))
        if effect and effect.kind == "failed" and not it.has_acted:
            step = (located := snapshot.program.find(it.key)) and located.step
            if isinstance(step, ActionStep) and not (step.idempotent or step.done_if):
                yield keys.shown(it.key)
