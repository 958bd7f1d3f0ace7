"""Lays a run's record over its flow as it now is: what is kept, judged again, and run again."""

from typing import Any, Literal

from msgspec import UNSET, Struct
from msgspec.structs import replace

from stepcheck.flow.ir import steps as ir
from stepcheck.runner.machine import events as e
from stepcheck.runner.machine import handlers, inputs, keys
from stepcheck.runner.machine.commands import Task
from stepcheck.runner.machine.consent import Cause
from stepcheck.runner.machine.context import Context, Frame, Results, Site
from stepcheck.runner.machine.instances import Instance
from stepcheck.runner.machine.judging import judge_action, judge_assert
from stepcheck.runner.machine.walking import branches, loop_output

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


class Aligner:
    def __init__(self, cx: Context, *, retries_failures: bool, is_preview: bool) -> None:
        """After a mere crash a failure stands, so that the run ends as it would have."""
        self._cx, self._retries_failures, self._is_preview = cx, retries_failures, is_preview
        self._begun = {keys.prefix_of(key) for key in cx.state.instances}
        self._changes = 0
        self.scanned: set[str] = set()
        """The prefixes of the blocks that were looked into. What lies deeper goes with its step."""
        self.kept: set[str] = set()
        self.redone: dict[str, Redo] = {}
        self.report: dict[str, e.Alignment] = {}

    def align(self, root: Frame) -> Task[None]:
        yield from self._block(root.flow.body, root, _Cursor())

    def _block(self, steps: ir.Steps, frame: Frame, cursor: _Cursor) -> Task[None]:
        self.scanned.add(frame.prefix)
        for step in steps:
            key = f"{frame.prefix}/{step.step_id}"
            it = self._cx.state.instances.get(key)
            if it is None or it.passed_over:
                self._note(key, "new", "it has not run")
            elif cursor.point:
                why = f"it comes after `{keys.shown(cursor.point)}`"
                edit = self._edit(step, it)
                self.redone[key] = edit or Redo("positionalReplay", why)
            elif redo := (yield from self._step(Site(self._cx, frame, step, it), cursor)):
                self.redone[key] = redo
            else:
                self.kept.add(key)
                continue
            self._changes += 1
            cursor.point = cursor.point or key

    def _edit(self, step: ir.Step, it: Instance) -> Redo | None:
        is_edited = step.effect_hash != it.effect_hash
        return Redo("mutatingReexec", "it was edited") if is_edited else None

    def _step(self, site: Site, cursor: _Cursor) -> Task[Redo | None]:
        step, it = site.step, site.it
        is_enterable = isinstance(step, ir.CallStep) and it.kind == "call" and not _is_done(it)
        if not is_enterable and (edit := self._edit(step, it)):
            return edit
        if isinstance(step, ir.CallStep | ir.HumanStep) and not it.input_error:
            if inputs.resolve(self._cx, step, site.frame.scope) != it.inputs:
                return Redo("mutatingReexec", "the values that it is given have changed")
        if it.order < cursor.order:
            return Redo("orderInvalidated", "it now comes after a step that it ran before")
        cursor.order = it.order
        self._note(it.key, *(("kept", "unchanged") if it.exit else ("continued", "under way")))
        self._void_changed_handler(site)
        if it.halts and self._retries_failures and self._is_now_excused(site):
            self._reopen(site, "handle")
            self._note(it.key, "continued", "it failed, and its handler now lets the flow go on")
        is_retried = it.halts and self._retries_failures
        output: Any = UNSET
        if it.input_error:
            if is_retried or self._edit(step, it):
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
        self._reopen(site, to)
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
        """Gives a loop's output."""
        cx, step, it = self._cx, site.step, site.it
        is_edited = step.effect_hash != it.effect_hash
        # Its own verdict is settled, or in a handler's hands. What it left undone stays so.
        is_settled = it.verdict is not None and not (is_retried or is_edited)
        changes, inner = self._changes, _Cursor(cursor.order) if is_settled else cursor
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
            self._reopen(site, "descend")
            self._note(it.key, "continued", "it goes on with the steps inside it")
        return loop_output(rounds) if isinstance(step, ir.ForeachStep) else UNSET

    def _rounds(
        self, site: Site, step: ir.ForeachStep, cursor: _Cursor, rounds: list[Results]
    ) -> Task[None]:
        key, start = site.it.key, cursor.order
        for index, item in enumerate(site.it.inputs["items"]):
            if (prefix := keys.of_round(key, index)) not in self._begun:
                self._changes += 1
                cursor.point = cursor.point or prefix
                continue
            own: Results = {}
            rounds.append(own)
            # Parallel rounds do not follow one another, so each has a resume point of its own.
            inner = _Cursor(start) if step.parallel else cursor
            yield from self._block(step.body, site.frame.round(step, key, index, item, own), inner)
            cursor.order, cursor.point = max(cursor.order, inner.order), cursor.point or inner.point

    def _is_skipped(self, key: str) -> bool:
        it = self._cx.state.instances.get(key)
        return it is not None and it.passed_over == "skipped"

    def _is_now_excused(self, site: Site) -> bool:
        if (verdict := site.it.verdict) is None or verdict.status == "pass":
            return False
        handler = handlers.handler_for(site, handlers.hook_of(verdict), verdict.error)
        return handler is not None and isinstance(handler.action, ir.Continue)

    def _void_changed_handler(self, site: Site) -> None:
        """Its question, or its repair, is no longer the one that the flow asks for."""
        it = site.it
        if it.exit or not it.handling:
            return
        known = map(handlers.handler_hash, handlers.handlers_of(site.step, site.frame.flow))
        is_moot = bool(it.preflight) and not (it.is_cleared or site.step.preflight)
        if is_moot or it.handling.handler_hash not in known:
            self._reopen(site, "handle")

    def _reopen(self, site: Site, to: Literal["rejudge", "observe", "handle", "descend"]) -> None:
        self._changes += 1
        step, it = site.step, site.it
        effect_hash = step.effect_hash if to == "descend" else it.effect_hash
        checks_hash = it.checks_hash if to == "handle" else self._cx.program.checks_hash(step)
        triggers, handling = it.triggers, it.handling
        site.emit(e.StepReopened(to, effect_hash, checks_hash))
        # A repair's record goes if it is broken off, or if its trigger can come again.
        for hook, count in triggers.items():
            again = range(it.triggers.get(hook, 0) + 1, count + 1)
            self.scanned.update(keys.of_repair(it.key, hook, trigger) for trigger in again)
        if handling:
            self.scanned.add(keys.of_repair(it.key, handling.hook, handling.trigger))

    def _note(self, key: str, fate: Any, why: str) -> None:
        self.report[key] = e.Alignment(keys.shown(key), fate, why)


def _is_done(it: Instance) -> bool:
    return it.exit is not None and not it.halts
