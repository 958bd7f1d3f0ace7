"""What a step's logic can see and do: its run, its place in a flow, and its own record."""

from collections import ChainMap
from collections.abc import Callable, MutableMapping
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from stepcheck.flows.calls import Request
from stepcheck.flows.compiler.checks.validation import Validators
from stepcheck.flows.ir.model import Flow, ForeachStep, Step
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.commands import Task
from stepcheck.flows.machine.conditions import RunScope
from stepcheck.flows.machine.consent import Consent
from stepcheck.flows.machine.events import Draft, Payload, Verdict, VerdictRecorded
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.marks import Vault

Results = MutableMapping[str, dict[str, Any]]


class Tally:
    """Folds the verdicts of one flow's steps into the flow's. A call counts as one step."""

    def __init__(self) -> None:
        self.unverified = 0
        self._first: dict[str, str] = {}
        self._is_degraded = False

    def add(self, it: Instance) -> None:
        self.unverified += it.unverified
        if it.verdict:
            self._first.setdefault(it.verdict.status, it.key)
            self._is_degraded |= it.verdict.degraded
        elif it.kind == "action":
            self.unverified += 1

    def verdict(self, flow: Flow) -> Verdict | None:
        if key := self._first.get("fail"):
            return Verdict("fail", f"step `{keys.shown(key)}` failed")
        if key := self._first.get("unknown"):
            return Verdict("unknown", f"the result of step `{keys.shown(key)}` is unknown")
        if self.unverified and flow.verdict_policy == "strict":
            steps = "a step is" if self.unverified == 1 else f"{self.unverified} steps are"
            return Verdict("unknown", f"{steps} unverified, which `strict` does not accept")
        return Verdict("pass", degraded=self._is_degraded) if self._first else None


class Frame(Struct, frozen=True, kw_only=True):
    """A block of steps, as it runs."""

    flow: Flow
    prefix: str
    scope: RunScope
    results: Results
    """The scope's `steps`."""
    variables: MutableMapping[str, Any]
    """The scope's `vars`."""
    tally: Tally
    deadline_ms: int | None = None
    """From the `timeout` of a step that holds this block."""

    def round(self, step: ForeachStep, key: str, index: int, item: Any, own: Results) -> "Frame":
        results, variables = ChainMap(own, self.results), ChainMap({}, self.variables)
        items = {**self.scope.iter, step.item_name: item}
        scope = replace(self.scope, steps=results, vars=variables, iter=items)
        prefix = keys.of_round(key, index)
        return replace(self, prefix=prefix, scope=scope, results=results, variables=variables)

    def publish(self, step: Step, it: Instance, output: Any = UNSET) -> None:
        """Lets expressions see what came of a step. No reference can reach `key`."""
        result: dict[str, Any] = {"key": it.key}
        if (output := it.output if output is UNSET else output) is not UNSET:
            result["output"] = output
        if it.verdict:
            result["verdict"] = it.verdict.status
        self.results[step.step_id] = result
        if it.kind == "let" and not it.input_error:
            self.variables.update(it.inputs)


class Returned(Struct, frozen=True):
    """What came of a whole flow."""

    verdict: Verdict | None
    outputs: dict[str, Any] | None
    unverified: int


class Context:
    """What all the steps of a run share: its program, its state, the time and the new events."""

    run_flow: "Callable[[Context, Frame], Task[Returned]]"
    """Set by the machine, because steps and handlers each call the other."""

    def __init__(self, program: Program, state: RunState, consent: Consent, vault: Vault) -> None:
        self.program, self.state, self.consent, self.vault = program, state, consent, vault
        self.now_ms = 0
        self.drafts: list[Draft] = []
        self.validators = Validators()
        self.looks = 0
        self.lanes: set[str] = set()
        """The prefixes of the parallel rounds in flight."""
        self.ended_lanes: list[str] = []

    def emit(self, key: str, event: Payload) -> None:
        self.state.apply(self.now_ms, key, event)
        self.drafts.append((self.now_ms, key, event))

    def frame(
        self, flow: Flow, prefix: str, params: dict[str, Any], deadline_ms: int | None = None
    ) -> Frame:
        results: Results = {}
        variables: dict[str, Any] = {}
        platform = self.state.started.platform
        run_id = self.state.started.first_id or self.state.run_id
        env = {"runId": run_id, "deviceId": "local", "platform": platform}
        return Frame(
            flow=flow,
            prefix=prefix,
            scope=RunScope(params=params, env=env, vars=variables, steps=results, vault=self.vault),
            results=results,
            variables=variables,
            tally=Tally(),
            deadline_ms=deadline_ms,
        )


class Site(Struct, frozen=True):
    """One instance of a step, while it is being worked on."""

    cx: Context
    frame: Frame
    step: Step
    it: Instance

    def emit(self, event: Payload) -> None:
        self.cx.emit(self.it.key, event)

    def judge(self, verdict: Verdict) -> None:
        self.emit(VerdictRecorded(_under_policy(verdict, self.frame.flow)))

    def on_its_page(self, request: Request) -> Request:
        """Tells the browser whose page to use, and which pages are needed no more."""
        if request.provider != "browser":
            return request
        cx, lane = self.cx, self.it.key
        while lane and lane not in cx.lanes:
            lane = keys.prefix_of(lane)
        ended, cx.ended_lanes = tuple(cx.ended_lanes), []
        return replace(request, lane=lane, ended_lanes=ended)

    def is_too_late(self, at_ms: int = 0) -> bool:
        """Whether by then, or by now, the `timeout` of a step that holds this one has passed."""
        deadline_ms = self.frame.deadline_ms
        return deadline_ms is not None and max(at_ms, self.cx.now_ms) >= deadline_ms

    def within_deadline(self, timeout_ms: int | None) -> int | None:
        if self.frame.deadline_ms is None:
            return timeout_ms
        left = max(1, self.frame.deadline_ms - self.cx.now_ms)
        return min(left, timeout_ms or left)


def _under_policy(verdict: Verdict, flow: Flow) -> Verdict:
    if verdict.degraded and verdict.status == "pass" and flow.verdict_policy == "strict":
        summary = "it passed on weaker evidence, which `strict` does not accept"
        return replace(verdict, status="unknown", summary=summary)
    return verdict
