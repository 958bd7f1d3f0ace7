"""Lays a run's record over its flow as it now is: what is kept, judged again, and run again."""

from collections.abc import Container
from typing import Any, Literal

from msgspec import UNSET, Struct
from msgspec.structs import replace

from stepcheck.flows.ir import model as ir
from stepcheck.flows.machine import events as e
from stepcheck.flows.machine import handlers, keys, reruns
from stepcheck.flows.machine.commands import Task
from stepcheck.flows.machine.consent import Cause
from stepcheck.flows.machine.context import Context, Frame, Results, Site
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.judging import judge_action, judge_assert
from stepcheck.flows.machine.moves import Mover
from stepcheck.flows.machine.walking import branches, loop_output

_RESULTS = {"pass": "passes", "fail": "fails", "unknown": "is unknown"}


class Redo(Struct, frozen=True):
    """Why a step that has a record runs again."""

    cause: Cause
    why: str
    is_unchanged: bool = False


class _Cursor(Struct):
    order: int = 0
    point: str | None = None
    """The resume point, once it has been met. All that follows it runs."""
    is_unsettled: bool = False
    """An earlier step is still under way."""

    @property
    def knows_values(self) -> bool:
        """Whether an expression here will have the same value when the run comes to it."""
        return not (self.point or self.is_unsettled)


class Aligner:
    """Walks the flow beside the record, and decides for each step whether its result stands."""

    def __init__(
        self, cx: Context, *, is_edited: bool, retries_failures: bool, is_preview: bool
    ) -> None:
        """After a mere crash a failure stands, so that the run ends as it would have."""
        self._cx, self._retries_failures, self._is_preview = cx, retries_failures, is_preview
        self._begun = {keys.prefix_of(key) for key in cx.state.instances}
        self._changes = 0
        self._mover = Mover(cx, is_edited=is_edited)
        self.scanned: set[str] = set()
        """The prefixes of the blocks that were looked into. What lies deeper goes with its step."""
        self.kept: set[str] = set()
        self.redone: dict[str, Redo] = {}
        self.report: dict[str, e.Alignment] = {}

    def align(self, root: Frame) -> Task[None]:
        yield from self._block(root.flow.body, root, _Cursor())

    def redo(self, points: list[str], why: str, dropped: Container[str]) -> None:
        """Marks those steps, and all that follow them, to run again. Call it after `align`."""
        cx = self._cx
        for point in points:
            self.redone.setdefault(point, Redo("mutatingReexec", why))
        for key, point in reruns.steps_after(cx, points):
            if key not in dropped:
                after = Redo("positionalReplay", f"it comes after `{keys.shown(point)}`")
                self.redone.setdefault(key, after)
        for point in points:
            for holder in cx.program.trail(point)[:-1]:
                if holder.key in dropped or holder.key in self.redone:
                    break
                if (it := cx.state.instances[holder.key]).exit or it.verdict:
                    self._reopen(holder.step, it, "descend")
                    self._note(it.key, "continued", "it goes on with the steps inside it")

    def _block(self, steps: ir.Steps, frame: Frame, cursor: _Cursor) -> Task[None]:
        self.scanned.add(frame.prefix)
        for step in steps:
            key = f"{frame.prefix}/{step.step_id}"
            it = self._cx.state.instances.get(key)
            has_new_list = False
            if it is None or it.passed_over:
                moved = self._mover.carry_over(step, frame, key, knows_values=cursor.knows_values)
                self._changes += moved is not None
                it = moved or it
            elif isinstance(step, ir.ForeachStep) and _edit(step, it) and cursor.knows_values:
                old, it = it, self._mover.restart_loop(step, frame, it)
                self._changes += it is not old
                has_new_list = it.inputs.get("items") != old.inputs.get("items")
            if it is None or it.passed_over:
                self._note(key, "new", "it has not run")
            elif cursor.point:
                why = f"it comes after `{keys.shown(cursor.point)}`"
                edit = _edit(step, it)
                self.redone[key] = edit or Redo("positionalReplay", why)
            elif redo := (yield from self._step(Site(self._cx, frame, step, it), cursor)):
                self.redone[key] = redo
            else:
                self.kept.add(key)
                if not (it.exit or isinstance(step, ir.IfStep | ir.ForeachStep)):
                    cursor.is_unsettled |= not (it.verdict and it.verdict.status == "pass")
                if not has_new_list:  # which changes what the loop gives to later steps
                    continue
            self._changes += 1
            cursor.point = cursor.point or key

    def _step(self, site: Site, cursor: _Cursor) -> Task[Redo | None]:
        step, it = site.step, site.it
        is_enterable = isinstance(step, ir.CallStep) and it.kind == "call" and not _is_done(it)
        follows_a_move = self._mover.has_moved
        if not is_enterable and (edit := _edit(step, it)):
            if not (follows_a_move and self._mover.is_only_respelt(site)):
                return edit
            site.emit(e.StepMoved(it.key, step.effect_hash))
        if follows_a_move or isinstance(step, ir.CallStep | ir.HumanStep):
            if not it.input_error and self._mover.inputs_changed(site):
                return Redo("mutatingReexec", "the values that it is given have changed")
        if not it.is_rearranged:
            if it.order < cursor.order:
                return Redo("orderInvalidated", "it now comes after a step that it ran before")
            cursor.order = it.order
        fate, why = ("kept", "unchanged") if it.exit else ("continued", "under way")
        origin = self._mover.came_from.get(it.key, keys.shown(it.key))
        self._note(it.key, fate, why if origin == keys.shown(it.key) else f"it was `{origin}`")
        self._void_changed_handler(site)
        if it.halts and self._retries_failures and self._is_now_excused(site):
            self._reopen(site.step, site.it, "handle")
            self._note(it.key, "continued", "it failed, and its handler now lets the flow go on")
        is_retried = it.halts and self._retries_failures
        output: Any = UNSET
        if it.input_error:
            if is_retried or _edit(step, it):
                return Redo("mutatingReexec", "its inputs could not be worked out")
        elif isinstance(step, ir.IfStep | ir.ForeachStep | ir.CallStep):
            output = yield from self._descend(site, cursor, is_retried=is_retried)
        elif redo := (yield from self._leaf(site, is_retried=is_retried)):
            return redo
        site.frame.publish(step, it, output)
        return None

    def _leaf(self, site: Site, *, is_retried: bool) -> Task[Redo | None]:
        step, it = site.step, site.it
        if is_retried:
            ended = "aborted the run" if it.exit and it.exit.state == "aborted" else "failed"
            redo = Redo("mutatingReexec", f"it {ended}", is_unchanged=True)
            if not (isinstance(step, ir.ActionStep) and it.has_acted):
                return redo
            if it.checks_hash != self._cx.program.checks_hash(step):
                yield from self._judge_again(site, "rejudge", "its checks changed")
                if it.verdict is None or it.verdict.status == "pass":
                    return None
            yield from self._judge_again(site, "observe", f"it {ended} after it had acted")
            if it.verdict is None or it.verdict.status == "pass":
                return None
            return replace(redo, why=f"it still {_RESULTS[it.verdict.status]} on a fresh look")
        if it.checks_hash == self._cx.program.checks_hash(step):
            return None
        is_judged = it.exit is not None or it.verdict is not None
        if not is_judged or not (it.has_acted or isinstance(step, ir.AssertStep)):
            return None
        yield from self._judge_again(site, "rejudge", "its checks changed")
        if it.verdict and it.verdict.status == "fail":
            handler = handlers.handler_for(site, "onFail", None)
            if handler is None or isinstance(handler.action, ir.Abort):
                return Redo("mutatingReexec", "it fails its changed checks")
        return None

    def _judge_again(self, site: Site, to: Literal["observe", "rejudge"], why: str) -> Task[None]:
        step, it, looks = site.step, site.it, self._cx.looks
        self._reopen(site.step, site.it, to)
        if isinstance(step, ir.AssertStep):
            yield from judge_assert(site, step)
        elif isinstance(step, ir.ActionStep):
            yield from judge_action(site, step)
        result = _RESULTS[it.verdict.status] if it.verdict else "is unverified"
        if self._cx.looks == looks:
            how = f"on the archive it {result}"
        elif self._is_preview:
            how = "its probes will look now, and if it fails it runs again"
        else:
            how = f"on a fresh look it {result}"
        self._note(it.key, "rejudged", f"{why}; {how}")

    def _descend(self, site: Site, cursor: _Cursor, *, is_retried: bool) -> Task[Any]:
        """Aligns the steps inside a call, a branch or a loop. Gives a loop's output."""
        cx, step, it = self._cx, site.step, site.it
        is_edited = step.effect_hash != it.effect_hash
        # Its own verdict is settled, or in a handler's hands. What it left undone stays so.
        is_settled = it.verdict is not None and not (is_retried or is_edited)
        changes, inner = self._changes, replace(cursor) if is_settled else cursor
        rounds: list[Results] = []
        if isinstance(step, ir.CallStep):
            if is_settled or _is_done(it):
                return UNSET
            callee, prefix = cx.program.callee(step.flow_ref), keys.of_call(it.key, it.attempt)
            yield from self._block(callee.body, cx.frame(callee, prefix, it.inputs), inner)
        elif isinstance(step, ir.IfStep):
            taken, other = branches(step, it)
            self.kept.update(filter(self._is_skipped, (f"{it.key}/{s.step_id}" for s in other)))
            yield from self._block(taken, replace(site.frame, prefix=it.key), inner)
        elif isinstance(step, ir.ForeachStep):
            yield from self._rounds(site, step, inner, rounds)
        is_changed = self._changes > changes and not is_settled and not it.halts
        if is_retried or is_edited or (is_changed and it.exit):
            self._reopen(site.step, site.it, "descend")
            self._note(it.key, "continued", "it goes on with the steps inside it")
        return loop_output(rounds) if isinstance(step, ir.ForeachStep) else UNSET

    def _rounds(
        self, site: Site, step: ir.ForeachStep, cursor: _Cursor, rounds: list[Results]
    ) -> Task[None]:
        key, start = site.it.key, replace(cursor, point=None)
        for index, item in enumerate(site.it.inputs["items"]):
            is_rearranged = site.it.is_rearranged
            prefix = keys.of_round(key, index)
            if prefix not in self._begun and not (is_rearranged and self._mover.strays):
                self._changes += 1
                cursor.point = cursor.point or prefix
                continue
            own: Results = {}
            rounds.append(own)
            # Parallel rounds do not follow one another, so each has a resume point of its own.
            # Nor do those that an edit of the list has put in another order.
            inner = cursor if step.is_in_order and not is_rearranged else replace(start)
            yield from self._block(step.body, site.frame.round(step, key, index, item, own), inner)
            cursor.order, cursor.point = max(cursor.order, inner.order), cursor.point or inner.point
            cursor.is_unsettled |= inner.is_unsettled

    def _is_skipped(self, key: str) -> bool:
        it = self._cx.state.instances.get(key)
        return it is not None and it.passed_over == "skipped"

    def _is_now_excused(self, site: Site) -> bool:
        if (verdict := site.it.verdict) is None or verdict.status == "pass":
            return False
        handler = handlers.handler_for(site, handlers.hook_of(verdict), verdict.error)
        return handler is not None and isinstance(handler.action, ir.Continue)

    def _void_changed_handler(self, site: Site) -> None:
        """Stops a handler that is at work, if the edited flow no longer has it."""
        it = site.it
        if it.exit or not it.handling:
            return
        known = map(handlers.handler_hash, handlers.handlers_of(site.step, site.frame.flow))
        is_moot = bool(it.preflight) and not (it.is_cleared or site.step.preflight)
        if is_moot or it.handling.handler_hash not in known:
            self._reopen(site.step, site.it, "handle")

    def _reopen(
        self, step: ir.Step, it: Instance, to: Literal["rejudge", "observe", "handle", "descend"]
    ) -> None:
        self._changes += 1
        effect_hash = step.effect_hash if to == "descend" else it.effect_hash
        checks_hash = it.checks_hash if to == "handle" else self._cx.program.checks_hash(step)
        triggers, handling = it.triggers, it.handling
        self._cx.emit(it.key, e.StepReopened(to, effect_hash, checks_hash))
        # A repair's record goes if it is broken off, or if its trigger can come again.
        for hook, count in triggers.items():
            again = range(it.triggers.get(hook, 0) + 1, count + 1)
            self.scanned.update(keys.of_repair(it.key, hook, trigger) for trigger in again)
        if handling:
            self.scanned.add(keys.of_repair(it.key, handling.hook, handling.trigger))

    def _note(self, key: str, fate: Any, why: str) -> None:
        self.report[key] = e.Alignment(keys.shown(key), fate, why)


def _edit(step: ir.Step, it: Instance) -> Redo | None:
    return Redo("mutatingReexec", "it was edited") if step.effect_hash != it.effect_hash else None


def _is_done(it: Instance) -> bool:
    return it.exit is not None and not it.halts
