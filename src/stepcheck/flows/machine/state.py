"""A run's state, which is a fold of its events and nothing else."""

from collections.abc import Iterator
from typing import Any, Literal, assert_never

from msgspec import UNSET
from msgspec.structs import replace

from stepcheck._util.canonical_json import canon
from stepcheck.flows.ir.model import Hook
from stepcheck.flows.machine import events as e
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.instances import Asked, Effect, Instance, Orphan, Orphans, Start, Try
from stepcheck.ledger.model import Attachment

RunStatus = Literal["running", "waiting", "passed", "failed", "unknown", "cancelled"]
_FAILURES = ("onFail", "onError")
_LEFT: dict[str, Literal["made", "failed", "doubt"]] = {
    "succeeded": "made",
    "timedOut": "made",
    "failed": "failed",
}


class RunState:
    """All that is known of a run. Only `apply` should add to it, one event at a time."""

    started: e.RunStarted
    program: Attachment
    """The flow as it was last started or resumed."""
    ir_hash: str

    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        self.began_ms = 0
        self.supervision: e.Supervision | None = None
        self.instances: dict[str, Instance] = {}
        """A step comes before those that it holds."""
        self.earlier: dict[str, list[Instance]] = {}
        """The records that resumes have replaced, oldest first. They are only for showing."""
        self.starts: list[Start] = []
        self.effects: dict[str, Effect] = {}
        self.orphans = Orphans()
        self.questions: dict[str, Asked] = {}
        self.open_questions: dict[str, Asked] = {}
        self.dispatches = self.resumes = 0
        self.driver: str | None = None
        self.dispatcher: str | None = None
        """The last driver to have dispatched. Any call that is still open is that one's."""
        self.stop: e.RunSuspended | e.RunFinished | None = None
        self.cancellation: e.CancelRequested | None = None
        self.moves = self._entered = 0
        self._identities: dict[str, dict[str, Any]] = {}
        self._children: dict[str, list[str]] | None = None
        """Kept only while a resume moves records."""
        self._spent_triggers: dict[str, dict[Hook, int]] = {}

    @property
    def status(self) -> RunStatus:
        if isinstance(self.stop, e.RunFinished):
            return self.stop.status
        return "waiting" if self.is_held or self.open_questions else "running"

    @property
    def is_held(self) -> bool:
        """It waits for something other than an answer."""
        stop = self.stop
        return isinstance(stop, e.RunSuspended) and stop.reason not in ("question", "interrupted")

    def current(self) -> Iterator[Instance]:
        """Its steps, less repairs and calls' earlier attempts."""
        superseded: set[str] = set()
        for key, it in self.instances.items():
            parent = self.instances.get(keys.parent_of(key))
            is_old = (
                parent is not None
                and parent.kind == "call"
                and (keys.prefix_of(key) != keys.of_call(parent.key, parent.attempt))
            )
            if is_old or keys.is_in_repair(key) or (parent and parent.key in superseded):
                superseded.add(key)
            else:
                yield it

    def within(self, key: str) -> list[Instance]:
        """The step's record, followed by those of all the steps inside it."""
        if self._children is None:
            self._children = {}
            for child in self.instances:
                self._children.setdefault(keys.parent_of(child), []).append(child)
        found = [self.instances[key]]
        for it in found:
            below = dict.fromkeys(self._children.get(it.key, ()))
            found += (self.instances[child] for child in below if child in self.instances)
        return found

    def items_around(self, key: str) -> str:
        """The items of the loops' rounds that a step is in, as JSON."""
        items = []
        while outer := keys.parent_of(key):
            if keys.prefix_of(key).endswith("]"):
                items.append(self.instances[outer].inputs["items"][keys.rank_below(outer, key)[1]])
            key = outer
        return canon(items)

    def identity(self, it: Instance) -> dict[str, Any]:
        """What a step's idempotency key is made of. It goes with the step if that is moved."""
        key = keys.effect_key(it.key)
        return {"instance": key, "effectHash": it.effect_hash} | self._identities.get(key, {})

    def apply(self, at_ms: int, key: str, event: e.Payload) -> None:
        match event:
            case e.StepEntered():
                it = self._add(at_ms, key, event.kind)
                it.effect_hash, it.checks_hash = event.effect_hash, event.checks_hash
                it.inputs, it.input_error = event.resolved_inputs, event.error
                it.is_rearranged = event.rearranged
                if key in self._spent_triggers:
                    it.triggers = self._spent_triggers.pop(key)
            case _ if isinstance(event, e.StepEvent):
                self._apply_to_step(at_ms, self.instances[key], event)
            case e.StepMoved():
                self._move(event.source, key).effect_hash = event.effect_hash
            case e.StepPassedOver():
                self._add(at_ms, key, event.kind).passed_over = event.state
            case e.HumanResponded():
                if asked := self.open_questions.pop(event.request_id, None):
                    asked.answer = event
            case e.HumanClosed():
                # It wins over an answer that reached the ledger while it was being written.
                asked = self.questions[event.request_id]
                self.open_questions.pop(event.request_id, None)
                asked.closed = event.why
            case _:
                self._apply_to_run(at_ms, event)

    def _apply_to_run(self, at_ms: int, event: e.RunEvent) -> None:
        match event:
            case e.RunStarted():
                self.started, self.began_ms = event, at_ms
                self.starts.append(Start(at_ms, False, ()))
                self._open(event)
            case e.RunResumed():
                self.starts.append(Start(at_ms, event.ir_hash != self.ir_hash, event.consent))
                self._open(event)
                for it in self.instances.values():
                    if it.kind == "action" and not (it.tries or it.handling) and it.attempt == 1:
                        it.is_cleared = it.is_waived  # the world may have moved meanwhile
            case e.RunAligned():
                self._spent_triggers = {
                    key: {h: n for h, n in self.instances[key].triggers.items() if h in _FAILURES}
                    for key in event.failed
                }
                stale = set(event.stale)
                for dropped in event.dropped:
                    self._orphan(self.instances[dropped], is_stale=dropped in stale)
                for dropped in event.dropped:
                    self._put_question_away(it := self.instances.pop(dropped))
                    self.earlier.setdefault(dropped, []).append(it)
                for asked in self.questions.values():
                    asked.is_outdated |= asked.key not in self.instances
            case e.RunSuspended():
                self.stop = self.starts[-1].stop = event
            case e.RunFinished():
                self.stop = self.starts[-1].stop = event
                for asked in list(self.open_questions.values()):
                    self._put_question_away(self.instances[asked.key])
            case e.CancelRequested():
                self.cancellation = event
            case _:
                assert_never(event)

    def _apply_to_step(self, at_ms: int, it: Instance, event: e.StepEvent) -> None:
        match event:
            case e.ActionIntent():
                self._intend(it, event)
            case e.ActionSettled():
                self._settle(at_ms, it, event)
            case e.StepExited():
                it.exit, it.ended_ms = event, at_ms
                self._put_question_away(it)
            case e.VerdictRecorded():
                it.verdict = event.verdict
                if event.verdict.actor:
                    it.handling = None
                self._put_question_away(it)
            case e.ObservationRecorded():
                it.after = it.after | event.observation
            case e.OutputRecorded():
                it.output, it.unverified, it.is_projected = event.output, event.unverified, True
            case e.PreflightProbed():
                it.preflight, it.before = event.checks, event.observation
                it.is_cleared = all(check.result == "pass" for check in event.checks)
                if it.is_cleared and it.handling:
                    self._end_handler(it)
            case e.StepCleared(of="supervision"):
                it.is_approved = True
                self._put_question_away(it)
            case e.StepCleared():
                it.is_cleared = it.is_waived = True
                self._end_handler(it)
            case e.EffectInherited():
                orphan, key = self.orphans.by_number[event.orphan], keys.effect_key(it.key)
                self.effects[key] = replace(orphan.effect, orphan=event.orphan)
                it.has_inherited = True
                if orphan.effect.idempotent and orphan.items == self.items_around(it.key):
                    self._identities[key] = orphan.identity
            case e.EffectSought():
                self._decide(it, event)
            case e.HandlerTriggered():
                it.handling, it.retries = event, 0
                it.triggers[event.hook] = event.trigger
                self._put_question_away(it)
            case e.StepRetried():
                self._retry(it)
            case e.HandlerEnded():
                self._end_handler(it)
            case e.StepReopened():
                self._reopen(it, event)
            case e.HumanRequested():
                self._put_question_away(it)
                it.question = Asked(it.key, event, at_ms)
                self.questions[event.request_id] = it.question
                self.open_questions[event.request_id] = it.question
            case _:
                assert_never(event)

    def _open(self, event: e.RunStarted | e.RunResumed) -> None:
        self.program, self.ir_hash = event.program, event.ir_hash
        self.supervision, self.stop = event.supervise_policy, None
        self.driver, self._children = event.driver, None
        self.resumes += isinstance(event, e.RunResumed)

    def _add(self, at_ms: int, key: str, kind: str) -> Instance:
        self._entered += 1
        self.instances[key] = it = Instance(key=key, kind=kind, order=self._entered, began_ms=at_ms)
        if self._children is not None:
            self._children.setdefault(keys.parent_of(key), []).append(key)
        return it

    def _move(self, source: str, target: str) -> Instance:
        self.moves += 1
        moved, old_effects = self.within(source), {}
        for it in moved:
            old, new = keys.effect_key(it.key), target + it.key.removeprefix(source)
            if old not in old_effects:  # a call's attempts share one
                old_effects[old] = keys.effect_key(new), self.identity(it)
            if new != it.key:
                self._rekey(it, new)
        for old, (new, identity) in old_effects.items():
            if old in self.effects:
                self.effects[new] = self.effects.pop(old)
                # Another step may come to have the old key, and must not pass for this one.
                self._identities[old] = {"instance": keys.set_aside(old, self.moves)}
                self._identities[new] = identity
        return moved[0]

    def _rekey(self, it: Instance, key: str) -> None:
        assert self._children is not None
        self.instances[key] = self.instances.pop(it.key)
        self._children.setdefault(keys.parent_of(key), []).append(key)
        if it.key in self.earlier:
            self.earlier[key] = self.earlier.pop(it.key)
        it.key = key
        if it.question and it.question.is_open:  # the ledger lists it under its old path
            self._put_question_away(it)
        elif it.question:
            it.question.key = key

    def _orphan(self, it: Instance, *, is_stale: bool) -> None:
        key = keys.effect_key(it.key)
        if (effect := self.effects.get(key)) and effect.orphan is None:
            if not keys.is_in_repair(key):
                items, identity = self.items_around(it.key), self.identity(it)
                self.orphans.add(Orphan(key, items, effect, identity, is_stale))

    def _intend(self, it: Instance, intent: e.ActionIntent) -> None:
        self.dispatches, self.dispatcher = self.dispatches + 1, self.driver
        key = keys.effect_key(it.key)
        it.tries.append(Try(intent, self.effects.get(key)))
        it.output = UNSET
        if intent.effect != "readonly":
            idempotent = intent.effect == "idempotent"
            action = it.tries[0].intent.action_name
            self.effects[key] = Effect("doubt", it.effect_hash, it.inputs, idempotent, action)
            self.orphans.supersede(key, it.inputs)

    def _settle(self, at_ms: int, it: Instance, event: e.ActionSettled) -> None:
        last, outcome = it.tries[-1], event.outcome
        last.outcome, last.ended_ms, last.counts = outcome, at_ms, outcome.status != "lost"
        it.output = outcome.output if outcome.status in ("succeeded", "failed") else UNSET
        if last.intent.effect == "readonly":
            return
        key = keys.effect_key(it.key)
        if outcome.sent:
            kind = _LEFT.get(outcome.status, "doubt")
            output = outcome.output if outcome.status == "succeeded" else UNSET
            effect = self.effects[key]
            self.effects[key] = replace(effect, kind=kind, gone=outcome.gone, output=output)
        elif last.effect_before:
            self.effects[key] = last.effect_before
        else:
            del self.effects[key]

    def _decide(self, it: Instance, event: e.EffectSought) -> None:
        key = keys.effect_key(it.key)
        effect = self.effects.pop(key)
        if it.tries:
            last = it.tries[-1]
            last.sought = event
            if event.decision == "repeat" and last.outcome and last.outcome.status == "timedOut":
                last.counts = False
        if event.decision == "adopt":
            it.adoption, it.output = event, UNSET
            made = Effect("made", it.effect_hash, it.inputs, effect.idempotent, effect.action)
            self.effects[key] = made
            if effect.orphan is not None:  # it is this step's now, and so is what it gave
                self.orphans.by_number.pop(effect.orphan, None)
                it.output = effect.output
        elif event.decision == "repeat" and effect.output is not UNSET:
            # With the old key, a server would only replay its answer.
            self._identities[key] = self._identities.get(key, {}) | {"repeat": self.dispatches}
        if it.handling and it.handling.hook == "onResumeDrift":
            it.handling = None
        self._put_question_away(it)

    def _retry(self, it: Instance) -> None:
        it.retries += 1
        self._put_question_away(it)
        if it.handling and it.handling.hook != "onResumeDrift":
            it.attempt += 1
            it.earlier_tries += it.tries
            it.tries, it.after, it.output = [], {}, UNSET
            it.adoption = it.verdict = None
            it.is_projected = it.is_late = False

    def _reopen(self, it: Instance, event: e.StepReopened) -> None:
        if it.verdict and event.to != "handle":  # its tries stay with the step
            self.earlier.setdefault(it.key, []).append(replace(it, tries=[], earlier_tries=[]))
        it.effect_hash, it.checks_hash = event.effect_hash, event.checks_hash
        it.exit = it.ended_ms = None
        self._end_handler(it)
        # A new verdict gets its own hearing, but a failure gets no further retries.
        is_failure = event.to in ("observe", "descend")
        it.triggers = {h: n for h, n in it.triggers.items() if is_failure and h in _FAILURES}
        if event.to != "handle":
            it.verdict, it.is_late = None, event.to == "rejudge"
        if event.to == "observe":
            it.after = {}
        elif event.to == "descend":
            it.output, it.is_projected = UNSET, False

    def _end_handler(self, it: Instance) -> None:
        it.handling = None
        self._put_question_away(it)

    def _put_question_away(self, it: Instance) -> None:
        if asked := it.question:
            it.question = None
            if self.open_questions.pop(asked.request.request_id, None):
                asked.closed = "withdrawn"
