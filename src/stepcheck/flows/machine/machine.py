"""The machine as a driver sees it: give it the time and results, and take events and commands."""

import heapq
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any, Literal

from msgspec import UNSET, Struct
from msgspec.structs import replace

from stepcheck.flows.calls import Outcome
from stepcheck.flows.machine import commands as c
from stepcheck.flows.machine import events as e
from stepcheck.flows.machine import resuming, walking
from stepcheck.flows.machine.consent import Consent
from stepcheck.flows.machine.context import Context
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.marks import Vault, shown

_STATUSES: dict[str, Literal["passed", "failed", "unknown"]] = {
    "pass": "passed",
    "fail": "failed",
    "unknown": "unknown",
}


class _Strand:
    __slots__ = ("children", "group", "parent", "task")

    def __init__(self, task: c.Task[None], parent: "_Strand | None" = None) -> None:
        self.task, self.parent = task, parent
        self.group: c.Together | None = None
        self.children = 0


class _Strands:
    """Takes turns among a run's strands: the main one, and one for each parallel round."""

    def __init__(self, main: c.Task[None]) -> None:
        self._ready: deque[tuple[_Strand, Any]] = deque([(_Strand(main), None)])

    def wake(self, strand: _Strand, result: Any = None) -> None:
        self._ready.append((strand, result))

    def run(self) -> Iterator[tuple[_Strand, c.Wait]]:
        """Runs each strand that can go on, and gives what it then waits for."""
        while self._ready:
            strand, result = self._ready.popleft()
            if strand.group and not self._fill(strand, strand.group):
                continue
            try:
                wait = strand.task.send(result)
            except StopIteration:
                if parent := strand.parent:
                    parent.children -= 1
                    self._look_at(parent)
                continue
            if isinstance(wait, c.Together):
                strand.group = wait
                self._look_at(strand)
            else:
                yield strand, wait

    def _look_at(self, parent: _Strand) -> None:
        # Last in line, so that a round which is about to fail does so before another starts.
        if not any(strand is parent for strand, _ in self._ready):
            self.wake(parent)

    def _fill(self, parent: _Strand, group: c.Together) -> bool:
        """Starts one more task if there is room. True once all have ended."""
        if parent.children < group.most and (task := next(group.tasks, None)):
            parent.children += 1
            self.wake(_Strand(task, parent))
            self.wake(parent)
        elif not parent.children:
            parent.group = None
            return True
        return False


class Turn(Struct, frozen=True):
    """What one call of `Machine.advance` asks of the driver."""

    events: list[e.Draft]
    """They must be in the ledger before any of the commands is begun."""
    commands: list[tuple[int, c.Command]]
    """Each with the ticket under which its result is delivered."""


class Machine:
    """Runs a flow without any I/O: `advance` says what to do, and `deliver` takes results."""

    def __init__(
        self,
        program: Program,
        state: RunState,
        opening: e.RunStarted | e.RunResumed | None,
        *,
        vault: Vault | None = None,
        is_preview: bool = False,
    ) -> None:
        """`state` is the fold of the run's events so far. With no opening, it is only cancelled."""
        resumed = opening if isinstance(opening, e.RunResumed) else None
        consent = Consent(program, resumed.consent, resumed.start) if resumed else Consent(program)
        self.state, self._is_preview = state, is_preview
        self._cx = Context(program, state, consent, vault or Vault())
        self._cx.run_flow = walking.run_flow
        self._strands = _Strands(self._main(opening))
        self._tickets = count()
        self._out: dict[int, tuple[_Strand, c.Command]] = {}
        self._results: list[tuple[int, Any]] = []
        self._sleeping: list[tuple[int, int, _Strand]] = []
        self._asking: dict[_Strand, c.Await] = {}
        self._held: c.Hold | None = None
        self._ending: tuple[str, e.RunFinished | e.RunSuspended] | None = None
        self._is_reconciling = True
        self.plan: resuming.Plan | None = None
        self.is_planning = isinstance(opening, e.RunResumed)
        """Its events so far are to be held back: if consent is lacking, they are thrown away."""
        self.is_takeover = False
        """Unless so: nothing can then be refused, and the last driver must be shut out."""
        self.is_over = False

    @property
    def wake_at_ms(self) -> int | None:
        deadlines = [wait.asked.request.deadline_at_ms for wait in self._asking.values()]
        deadlines += [self._sleeping[0][0]] if self._sleeping else []
        return min(filter(None, deadlines), default=None)

    @property
    def is_idle(self) -> bool:
        """Only a person, or a later resume, can move it on."""
        return not (self._out or self._sleeping or self._ending or self.is_over)

    @property
    def is_single(self) -> bool:
        """Nothing can happen until the one command that is out has its result."""
        return len(self._out) == 1 and not (self._sleeping or self._asking)

    def deliver(self, ticket: int, result: Any) -> None:
        self._results.append((ticket, result))

    def suspend(self) -> None:
        """Stops the run until a resume. Use it when the run is idle and nobody can be asked."""
        held = self._held
        self._end(*((held.key, held.why) if held else ("", e.RunSuspended("question"))))

    def interrupt(self) -> None:
        """Stops the run once the commands that are out have their results."""
        self._end("", e.RunSuspended("interrupted"))

    def advance(self, now_ms: int) -> Turn:
        cx = self._cx
        cx.now_ms = max(now_ms, cx.now_ms)
        self._take_results()
        if self._sleeping or self._asking:
            self._wake_those_due()
        if self.state.cancellation and not self._is_reconciling:
            self._cancel()
        commands: list[tuple[int, c.Command]] = []
        for strand, wait in self._strands.run() if not self._ending else ():
            if isinstance(wait, c.Command):
                self._out[ticket := next(self._tickets)] = strand, wait
                commands.append((ticket, wait))
            else:
                self._park(strand, wait)
            if self._ending:
                break
        if self._ending and not self._out and not self.is_over:
            cx.emit(*self._ending)
            self.is_over = True
        events, cx.drafts = cx.drafts, []
        return Turn(events, commands)

    def _main(self, opening: e.RunStarted | e.RunResumed | None) -> c.Task[None]:
        cx, state = self._cx, self.state
        is_edited = isinstance(opening, e.RunResumed) and opening.ir_hash != state.ir_hash
        retries_failures = isinstance(opening, e.RunResumed) and (
            isinstance(state.stop, e.RunFinished)
            or is_edited
            or bool(opening.consent or opening.start)
        )
        if opening:
            self.is_takeover = bool(opening.driver) and not (state.stop or retries_failures)
            cx.emit("", opening)
        yield from resuming.reconcile(cx)
        self._is_reconciling = False
        if state.cancellation:
            self.is_planning = False
            return self._cancel()
        root = cx.program.root
        # An edit may have added a param, which then takes its default.
        defaults = {p.name: None if p.default is UNSET else p.default for p in root.params}
        params = defaults | state.started.params_snapshot
        if self.is_planning:
            self.plan = yield from resuming.plan(
                cx,
                cx.frame(root, "", params),
                is_edited=is_edited,
                retries_failures=retries_failures,
                is_preview=self._is_preview,
            )
            if self.plan.needs or self._is_preview:
                return self._end("", e.RunSuspended("consent", "a repeat needs consent"))
            self.is_planning = False
        returned = yield from walking.run_flow(cx, cx.frame(root, "", params))
        verdict = returned.verdict or e.Verdict("pass")
        outputs = shown(returned.outputs or {})
        return self._end("", e.RunFinished(_STATUSES[verdict.status], outputs, verdict.summary))

    def _take_results(self) -> None:
        for ticket, result in self._results:
            strand, command = self._out.pop(ticket)
            if isinstance(command, c.Dispatch | c.Reconcile):
                self._settle(command.key, result)
            self._strands.wake(strand, result)
        self._results.clear()

    def _settle(self, key: str, outcome: Outcome) -> None:
        if outcome.error == "transport_lost":  # which is no outcome at all
            outcome = replace(outcome, status="lost")
        call_id = self.state.instances[key].tries[-1].intent.call_id
        self._cx.emit(key, e.ActionSettled(call_id, outcome))

    def _wake_those_due(self) -> None:
        now_ms = self._cx.now_ms
        while self._sleeping and self._sleeping[0][0] <= now_ms:
            self._strands.wake(heapq.heappop(self._sleeping)[2])
        for strand, wait in list(self._asking.items()):
            if self._is_settled(wait):
                del self._asking[strand]
                self._strands.wake(strand)

    def _is_settled(self, wait: c.Await) -> bool:
        return not wait.asked.is_open or wait.asked.is_late(self._cx.now_ms)

    def _park(self, strand: _Strand, wait: c.Wait) -> None:
        match wait:
            case c.Sleep() if wait.until_ms > self._cx.now_ms:
                heapq.heappush(self._sleeping, (wait.until_ms, next(self._tickets), strand))
            case c.Await() if not self._is_settled(wait):
                self._asking[strand] = wait
            case c.Hold():
                self._held = self._held or wait
            case c.Pause():
                wait.enlist(partial(self._strands.wake, strand))
            case c.EndRun():
                if self.state.instances[wait.key].exit is None:
                    self._cx.emit(wait.key, e.StepExited("aborted", wait.message))
                self._end(wait.key, e.RunFinished("failed", message=wait.message))
            case _:
                self._strands.wake(strand)

    def _cancel(self) -> None:
        if cancellation := self.state.cancellation:
            message = f"{cancellation.actor} cancelled the run"
            self._ending = "", e.RunFinished("cancelled", message=message)

    def _end(self, key: str, event: e.RunFinished | e.RunSuspended) -> None:
        self._ending = self._ending or (key, event)
