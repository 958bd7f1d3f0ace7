"""Recognises a step that an edit renamed or moved, so that what it did is not done again.

`Strays` finds the record that certainly belongs to a step, while a resume is planned.
`likely_twin` finds an effect that may be the same as a step's, just before that step acts.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from stepcheck._util.canonical_json import canon
from stepcheck.flows.ir import steps as ir
from stepcheck.flows.ir.walk import steps_of
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.context import Context, Site
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.orphans import Orphan, script_words, spelt_out
from stepcheck.flows.machine.program import kind_of

_HOLDERS = ("if", "foreach")
_ALIKE = 0.8
"""The share of two scripts' words that they must have in common."""


class Strays:
    """The records of steps that the flow no longer has in the same place."""

    def __init__(self, cx: Context, *, is_edited: bool) -> None:
        self._cx, self._left = cx, set[int]()
        self._kinds: set[str] = set()
        self._by_id: dict[tuple[str, ...], list[Instance]] = defaultdict(list)
        self._by_work: dict[tuple[str, ...], list[Instance]] = defaultdict(list)
        self._ids = {
            (flow.flow_id, s.step_id) for flow in cx.program.flows for _, s in steps_of(flow)
        }
        if is_edited:
            self.add(it for key, it in cx.state.instances.items() if not cx.program.find(key))
        recorded = set(map(keys.id_of, cx.state.instances)) if self else ()
        self._newcomers = Counter(
            (step.effect_hash, step.judge_hash if isinstance(step, ir.AssertStep) else "")
            for step in (cx.program.steps() if self else ())
            if step.step_id not in recorded
        )

    def __bool__(self) -> bool:
        return bool(self._left)

    def add(self, instances: Iterable[Instance]) -> None:
        for it in instances:
            if not (it.passed_over or it.kind in _HOLDERS or keys.is_in_repair(it.key)):
                place = (*self._place(it.key), it.kind)
                self._left.add(it.order)
                self._kinds.add(it.kind)
                self._by_id[*place, keys.id_of(it.key)].append(it)
                self._by_work[*place, canon(it.inputs)].append(it)

    def may_belong_in(self, holder: ir.IfStep | ir.ForeachStep) -> bool:
        """Whether a branch or a loop has a step of a kind that some record is of."""
        return not self._kinds.isdisjoint(kind_of(step) for step in _inside(holder))

    def take(self, flow_id: str, step: ir.Step, key: str, inputs: Any) -> Instance | None:
        """The record of the step with this id, or else of the only one that did the same work.

        Either must be of a round with the same items. `inputs` is None if they are not yet known.
        """
        place = (*self._place(key), kind_of(step))
        found = self._remaining(self._by_id.get((*place, step.step_id), ()))
        if not found and inputs is not None:
            found = [
                it
                for it in self._remaining(self._by_work.get((*place, canon(inputs)), ()))
                if (flow_id, keys.id_of(it.key)) not in self._ids and is_same_work(step, it)
            ]
            checks = step.judge_hash if isinstance(step, ir.AssertStep) else ""
            if checks:  # they are all that an `assert` does
                found = [it for it in found if it.checks_hash == self._cx.program.checks_hash(step)]
            names = {keys.id_of(it.key) for it in found}
            if len(names) > 1 or self._newcomers[step.effect_hash, checks] > 1:
                return None
        if found:
            self._left.remove(found[0].order)
        return found[0] if found else None

    def _remaining(self, instances: Iterable[Instance]) -> list[Instance]:
        return [it for it in instances if it.order in self._left]

    def _place(self, key: str) -> tuple[str, str]:
        """The call that a step is in, if any, and the items of the loops around it."""
        instances, inner = self._cx.state.instances, key
        while (outer := keys.parent_of(inner)) and instances[outer].kind != "call":
            inner = outer
        return keys.prefix_of(inner) if outer else "", self._cx.state.items_around(key)


def _inside(step: ir.Step) -> Iterator[ir.Step]:
    blocks = [step.body] if isinstance(step, ir.ForeachStep) else []
    blocks += [step.then, step.otherwise or ()] if isinstance(step, ir.IfStep) else []
    for inner in (one for block in blocks for one in block):
        yield inner
        yield from _inside(inner)


def is_same_work(step: ir.Step, it: Instance) -> bool:
    """Whether the step would do what the record did, given the same inputs."""
    if step.effect_hash == it.effect_hash:
        return True
    if isinstance(step, ir.ActionStep):
        tries = (*it.earlier_tries, *it.tries)
        return bool(tries) and tries[0].intent.action_name == step.binding.attempts[0].action_name
    return isinstance(step, ir.LetStep | ir.IfStep) and kind_of(step) == it.kind


def likely_twin(site: Site, step: ir.ActionStep) -> int | None:
    """The number of an orphaned effect that this step may be about to make again."""
    it, state = site.it, site.cx.state
    own, action = keys.effect_key(it.key), step.binding.attempts[0].action_name
    items, rounds = state.items_around(it.key), keys.rounds_of(it.key)
    same = state.orphans.alike_in("work", spelt_out(it.inputs))
    for number, orphan in sorted(same, key=lambda pair: pair[1].items != items):
        if orphan.effect.action == action and (orphan.key != own or orphan.items != items):
            return number
    # A new item in the place of one that is gone may be that one, corrected.
    near = state.orphans.alike_in("items", items) + state.orphans.alike_in("rounds", rounds)
    for number, orphan in () if step.idempotent else near:
        is_gone = orphan.key != own and site.cx.program.find(orphan.key) is None
        if is_gone and orphan.effect.action == action and _resembles(orphan, step, it):
            return number
    return None


def _resembles(orphan: Orphan, step: ir.ActionStep, it: Instance) -> bool:
    """Whether the step may be the orphan's, edited as well as renamed or moved."""
    before, now = orphan.effect.inputs, it.inputs
    if keys.id_of(orphan.key) == step.step_id or orphan.effect.effect_hash == step.effect_hash:
        return True
    if "script" not in before or "script" not in now:  # then it is known by what it acts on
        targets = [name for name in ("url", "path", "to", "call", "css") if name in before]
        return bool(targets) and all(before[name] == now.get(name) for name in targets)
    old, new = set(script_words(before)), set(script_words(now))
    return old <= new or new <= old or 2 * len(old & new) >= _ALIKE * (len(old) + len(new))
