"""Starts a resume: settles calls that were cut off, matches the recorded steps to the flow as it
now is (which `aligning.py` does), and finds the repeats that need consent.
"""

from collections.abc import Container, Iterator

from msgspec import Struct

from stepcheck.flows.ir.model import ActionStep, CallStep
from stepcheck.flows.machine import keys, reruns
from stepcheck.flows.machine.aligning import Aligner, Redo
from stepcheck.flows.machine.commands import Reconcile, Task, Together
from stepcheck.flows.machine.consent import Consent, Need
from stepcheck.flows.machine.context import Context, Frame
from stepcheck.flows.machine.events import Alignment, RunAligned
from stepcheck.flows.machine.instances import Instance

_DID = {
    "made": "it has already acted",
    "failed": "it may have acted before it failed",
    "doubt": "it was cut off, and may have acted",
}


class Plan(Struct, frozen=True):
    """What a resume does with each step, and the repeats that still need consent."""

    steps: tuple[Alignment, ...]
    needs: tuple[Need, ...]
    """If there are any, the resume does nothing."""
    spared: tuple[str, ...] = ()
    """The `--repeat` names that cover both steps which run again and finished ones which do not."""


def reconcile(cx: Context) -> Task[None]:
    """Finds out how the calls ended that the last driver left without a result."""

    def ask(it: Instance) -> Task[None]:
        yield Reconcile(it.key, it.tries[-1].intent.call_id)

    cut_off = [it for it in cx.state.instances.values() if it.tries and not it.tries[-1].outcome]
    yield Together(map(ask, cut_off), len(cut_off))


def plan(
    cx: Context, root: Frame, *, is_edited: bool, retries_failures: bool, is_preview: bool
) -> Task[Plan]:
    """Works out what a resume keeps and runs again, and records that unless consent is lacking."""
    aligner = Aligner(
        cx, is_edited=is_edited, retries_failures=retries_failures, is_preview=is_preview
    )
    yield from aligner.align(root)
    cx.consent.effects = dict(cx.state.effects)
    report, instances = aligner.report, cx.state.instances
    dropped = _dropped(cx, aligner)
    if points := reruns.started_from(cx):
        aligner.redo(points, "`--from` names it", dropped)
        dropped = _dropped(cx, aligner)
    spared = []
    for name, actions in reruns.named_for_repeat(cx).items():
        kept = [it.key for it in actions if it.key not in dropped and (it.exit or it.has_acted)]
        # If some rounds of this step must run again anyway, `--repeat` means only those.
        if len(kept) == len(actions):
            aligner.redo(kept, "`--repeat` names it", dropped)
            dropped = _dropped(cx, aligner)
        elif kept:
            spared.append(name)
    # List them in the flow's order. An item that was added to a list later ran out of that order.
    order = cx.program.in_order(instances) if dropped else []
    listed = {key: dropped[key] for key in order if key in dropped}
    for key, redo in listed.items():
        if instances[key].passed_over or keys.is_in_repair(key):
            continue
        if redo and cx.program.find(key):
            report[key] = Alignment(keys.shown(key), "again", redo.why)
        elif not (keys.is_set_aside(key) and instances[key].kind in ("if", "foreach")):
            report[key] = Alignment(keys.shown(key), "orphaned", "the flow no longer has it")
    stale = reruns.made_stale(cx, dropped, cx.consent)
    needs = {need.path: need for need in _needs(cx, listed, stale)}
    if needs:  # a repeat can outdate later steps, so ask for those too, in the same question
        given = Consent(cx.program, cx.consent.names.union(needs), cx.consent.start)
        stale = reruns.made_stale(cx, dropped, given)
        needs = {need.path: need for need in _needs(cx, listed, stale)}
    if dropped and not needs:
        changed = tuple(one for one in report.values() if one.fate not in ("kept", "new"))
        failed = tuple(key for key, redo in dropped.items() if redo and redo.is_unchanged)
        cx.emit("", RunAligned(tuple(dropped), changed, failed, tuple(stale)))
    return Plan(tuple(report.values()), tuple(needs.values()), tuple(spared))


def _dropped(cx: Context, aligner: Aligner) -> dict[str, Redo | None]:
    """The records that the resume sets aside, each with why its step runs again, if it does."""
    dropped: dict[str, Redo | None] = {}
    for key in cx.state.instances:
        if (parent := keys.parent_of(key)) in dropped:
            why = f"it is inside `{keys.shown(parent)}`, which runs again"
            dropped[key] = (outer := dropped[parent]) and Redo(outer.cause, why)
        elif key in aligner.redone:
            dropped[key] = aligner.redone[key]
        elif keys.prefix_of(key) in aligner.scanned and key not in aligner.kept:
            dropped[key] = None
    return dropped


def _needs(cx: Context, dropped: dict[str, Redo | None], stale: Container[str]) -> Iterator[Need]:
    """The steps that would run again, may already have acted, and are not safe to repeat."""
    instances = cx.state.instances
    for key, redo in dropped.items():
        effect = cx.state.effects.get(keys.effect_key(key))
        if not (redo and effect) or keys.is_in_repair(key) or cx.consent.names_step(key):
            continue
        trail = cx.program.trail(key)
        # A call that restarts whole may do the same again under any other name.
        restarted = [
            at.key
            for at in trail
            if isinstance(at.step, CallStep)
            and at.key in dropped
            and at.step.effect_hash != instances[at.key].effect_hash
        ]
        step = trail[-1].step if trail and trail[-1].key == key else None
        if isinstance(step, ActionStep):
            if step.idempotent or step.effect == "readonly":
                continue
            # These are settled when their turn comes: by `done_if`, or else by a person.
            if effect.kind != "made" and step.done_if and key not in stale:
                continue
            if effect.kind == "doubt" and redo.is_unchanged:
                continue
        elif effect.idempotent or not restarted:
            continue
        named = key if isinstance(step, ActionStep) else restarted[0]
        is_unjudged = effect.kind == "doubt" or not (instances[key].verdict or instances[key].exit)
        cause = "frontierUnknown" if is_unjudged else redo.cause
        why = (dropped[named] or redo).why
        yield Need(keys.shown(keys.effect_key(named)), cause, f"{why}, and {_DID[effect.kind]}")
