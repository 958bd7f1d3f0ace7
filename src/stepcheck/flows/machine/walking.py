"""Walks a flow. Each step goes on from whatever its record shows, so this is also the resume."""

from collections.abc import Iterator
from typing import Any, assert_never

from msgspec import UNSET
from msgspec.structs import replace

from stepcheck.flows.expressions.evaluate import Failure
from stepcheck.flows.ir import model as ir
from stepcheck.flows.ir.walk import kind_of
from stepcheck.flows.machine import events as e
from stepcheck.flows.machine import handlers, inputs, keys, people
from stepcheck.flows.machine.acting import act
from stepcheck.flows.machine.checks import check, verdict_of
from stepcheck.flows.machine.commands import EndRun, Hold, Task, Together
from stepcheck.flows.machine.context import Context, Frame, Results, Returned, Site
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.judging import judge_action, judge_assert
from stepcheck.flows.machine.turns import Turns, earlier_rounds

_LATE = e.Verdict("fail", "its `timeout` passed before all its steps had run")


class _Ending:
    """How a block, or a loop's rounds, came to an end."""

    is_halted = False
    is_late = False
    output: Any = UNSET


def run_flow(cx: Context, frame: Frame) -> Task[Returned]:
    ending = _Ending()
    yield from _block(cx, frame.flow.body, frame, ending)
    verdict, unverified = frame.tally.verdict(frame.flow), frame.tally.unverified
    if ending.is_halted or ending.is_late:
        return Returned(verdict if ending.is_halted else _LATE, None, unverified)
    outputs = inputs.outputs_of(frame.flow, frame.scope, cx)
    if not isinstance(outputs, Failure):
        return Returned(verdict, outputs, unverified)
    has_failed = verdict is not None and verdict.status == "fail"
    return Returned(verdict if has_failed else e.Verdict("fail", outputs.message), None, unverified)


def branches(step: ir.IfStep, it: Instance) -> tuple[ir.Steps, ir.Steps]:
    """The branch of an `if` that is taken, then the other."""
    otherwise = step.otherwise or ()
    return (step.then, otherwise) if it.inputs["cond"] else (otherwise, step.then)


def loop_output(rounds: list[Results]) -> list[dict[str, Any]]:
    return [{name: r["output"] for name, r in own.items() if "output" in r} for own in rounds]


def _block(cx: Context, steps: ir.Steps, frame: Frame, ending: _Ending) -> Task[None]:
    for position, step in enumerate(steps):
        key = f"{frame.prefix}/{step.step_id}"
        it = cx.state.instances.get(key)
        if it is None or it.passed_over:
            if frame.deadline_ms is not None and cx.now_ms >= frame.deadline_ms:
                ending.is_late = True
                return _pass_over(cx, steps[position:], frame.prefix, "blocked")
            it = _enter(cx, step, frame, key)
        yield from _step(Site(cx, frame, step, it))
        frame.tally.add(it)
        if it.halts:
            ending.is_halted = True
            return _pass_over(cx, steps[position + 1 :], frame.prefix, "blocked")
    return None


def _pass_over(cx: Context, steps: ir.Steps, prefix: str, state: Any) -> None:
    for step in steps:
        if (key := f"{prefix}/{step.step_id}") not in cx.state.instances:
            cx.emit(key, e.StepPassedOver(kind_of(step), state))


def _enter(cx: Context, step: ir.Step, frame: Frame, key: str) -> Instance:
    hashes = step.effect_hash, cx.program.checks_hash(step)
    if isinstance(values := inputs.resolve(cx, step, frame.scope), Failure):
        cx.emit(key, e.StepEntered(kind_of(step), *hashes, error=values.message))
    else:
        cx.emit(key, e.StepEntered(kind_of(step), *hashes, values))
    return cx.state.instances[key]


def _step(site: Site) -> Task[None]:
    step, it = site.step, site.it
    if it.exit and it.exit.state == "aborted":
        yield EndRun(it.key, it.exit.message)
    if step.preflight and not (it.exit or it.is_cleared or it.input_error or _has_begun(it)):
        yield from _preflight(site)
    while True:
        inner = _Ending()
        # A finished branch or loop is walked again, for the values that its steps gave.
        if isinstance(step, ir.IfStep | ir.ForeachStep) or not (it.exit or it.verdict):
            yield from _perform(site, inner)
        site.frame.publish(step, it, inner.output)
        if it.exit:
            return
        response: handlers.Response = "continue"
        while it.verdict and it.verdict.status != "pass":
            reason = handlers.explained(it.verdict.summary, it.verdict.checks)
            hook = handlers.hook_of(it.verdict)
            response = yield from handlers.consult(site, hook, reason, it.verdict)
            if not isinstance(response, e.Verdict):
                break
            site.judge(response)
            site.frame.publish(step, it, inner.output)
        if response != "again":
            break
    has_failed = response == "stands" and it.verdict is not None and it.verdict.status == "fail"
    site.emit(e.StepExited("halted" if has_failed or inner.is_halted else "judged"))


def _has_begun(it: Instance) -> bool:
    """An edit may add a preflight to a step that is past it."""
    return bool(it.tries or it.verdict or it.adoption) or it.attempt > 1


def _preflight(site: Site) -> Task[None]:
    it = site.it
    while not it.is_cleared:
        if not it.is_being_repaired:
            looked = yield from check(site, site.step.preflight or ())
            site.emit(e.PreflightProbed(looked.checks, looked.observation))
        if (found := verdict_of(it.preflight)).status == "pass":
            return
        reason = handlers.explained(f"preflight {found.summary}", found.checks)
        response = yield from handlers.consult(site, "onResumeDrift", reason)
        if response == "continue" or (
            isinstance(response, e.Verdict) and response.status == "pass"
        ):
            site.emit(e.StepCleared("drift"))
        elif response != "again":
            if it.handling:
                site.emit(e.HandlerEnded())
            message = f"step `{keys.shown(it.key)}` cannot start: preflight {found.summary}"
            yield Hold(it.key, e.RunSuspended("drift", message))


def _perform(site: Site, inner: _Ending) -> Task[None]:
    step, it = site.step, site.it
    if it.input_error:
        if it.verdict is None:
            site.judge(e.Verdict("fail", f"its inputs could not be worked out: {it.input_error}"))
        return
    match step:
        case ir.ActionStep():
            yield from act(site, step)
            if it.verdict is None:
                yield from judge_action(site, step)
        case ir.AssertStep():
            yield from judge_assert(replace(site, frame=_timed(site)), step)
        case ir.HumanStep():
            yield from people.human_step(site, step)
        case ir.CallStep():
            yield from _call(site, step)
        case ir.IfStep():
            taken, other = branches(step, it)
            _pass_over(site.cx, other, it.key, "skipped")
            yield from _block(site.cx, taken, replace(_timed(site), prefix=it.key), inner)
        case ir.ForeachStep():
            yield from (_loop_by_turns if step.after else _loop)(site, step, inner)
        case ir.LetStep():
            pass
        case _:
            assert_never(step)
    if inner.is_late and not inner.is_halted and it.verdict is None:
        site.judge(_LATE)


def _timed(site: Site) -> Frame:
    """The frame, under the step's own `timeout`. One that has passed stays passed."""
    if site.it.verdict:
        return replace(site.frame, deadline_ms=0)
    if not site.step.timeout_ms:
        return site.frame
    left = site.within_deadline(site.step.timeout_ms) or 0
    return replace(site.frame, deadline_ms=site.cx.now_ms + left)


def _call(site: Site, step: ir.CallStep) -> Task[None]:
    cx, it = site.cx, site.it
    callee, prefix = cx.program.callee(step.flow_ref), keys.of_call(it.key, it.attempt)
    returned = yield from run_flow(
        cx, cx.frame(callee, prefix, it.inputs, _timed(site).deadline_ms)
    )
    if not it.is_projected:
        outputs = UNSET if returned.outputs is None else returned.outputs
        site.emit(e.OutputRecorded(outputs, returned.unverified))
    if returned.verdict:
        site.judge(returned.verdict)


def _in_lane(cx: Context, lane: str, task: Task[None]) -> Task[None]:
    cx.lanes.add(lane)
    yield from task
    cx.lanes.discard(lane)
    cx.ended_lanes.append(lane)


def _loop(site: Site, step: ir.ForeachStep, ending: _Ending) -> Task[None]:
    cx, key, frame = site.cx, site.it.key, _timed(site)
    rounds: list[Results] = []

    def tasks() -> Iterator[Task[None]]:
        for index, item in enumerate(site.it.inputs["items"]):
            if ending.is_halted or ending.is_late:
                # Only a round that was under way before a resume still finishes.
                first = f"{keys.of_round(key, index)}/{step.body[0].step_id}"
                if not step.parallel or first not in cx.state.instances:
                    continue
            own: Results = {}
            rounds.append(own)
            task = _block(cx, step.body, frame.round(step, key, index, item, own), ending)
            yield _in_lane(cx, keys.of_round(key, index), task) if step.parallel else task

    if step.parallel:
        yield Together(tasks(), step.parallel)
    else:
        for task in tasks():
            yield from task
    if not (ending.is_halted or ending.is_late):
        ending.output = loop_output(rounds)


def _loop_by_turns(site: Site, step: ir.ForeachStep, ending: _Ending) -> Task[None]:
    """Each round waits for those that its item names, and one that halts holds up only those."""
    cx, key, frame, items = site.cx, site.it.key, _timed(site), site.it.inputs["items"]
    if isinstance(earlier := earlier_rounds(items, str(step.after)), Failure):
        if site.it.verdict is None:
            site.judge(e.Verdict("fail", earlier.message))
        return
    turns, rounds = Turns(step.parallel or 1), list[Results]({} for _ in items)

    def one(index: int, needs: set[int]) -> Task[None]:
        own = _Ending()
        if may_work := (yield from turns.wait_for(needs)):
            task = _block(
                cx, step.body, frame.round(step, key, index, items[index], rounds[index]), own
            )
            yield from turns.work(index, _in_lane(cx, keys.of_round(key, index), task))
        ending.is_halted |= own.is_halted
        ending.is_late |= own.is_late
        turns.end(index, has_worked=may_work, went_well=may_work and not own.is_halted)

    yield Together((one(*pair) for pair in enumerate(earlier)), len(items))
    if not (ending.is_halted or ending.is_late):
        ending.output = loop_output(rounds)
