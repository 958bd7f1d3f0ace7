"""Finds the records of steps that an edit renamed or moved, so that they are not run again.

Only a certain match is carried over. `acting` deals with effects that are merely alike.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from stepcheck._util.canonical_json import canon
from stepcheck.flows.expressions.evaluate import Failure
from stepcheck.flows.ir import model as ir
from stepcheck.flows.ir.walk import kind_of, steps_of
from stepcheck.flows.machine import events as e
from stepcheck.flows.machine import inputs, keys
from stepcheck.flows.machine.conditions import INCOMPLETE
from stepcheck.flows.machine.context import Context, Frame, Site
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.judging import gives_the_same

_HOLDERS = ("if", "foreach")


class Mover:
    """Carries records over to the steps that an edit renamed or moved, as a resume is planned."""

    def __init__(self, cx: Context, *, is_edited: bool) -> None:
        self._cx, self._moves_before = cx, cx.state.moves
        self.strays = _Strays(cx, is_edited=is_edited)
        self.came_from: dict[str, str] = {}
        """The old path of each record that was carried over, by its new key."""

    @property
    def has_moved(self) -> bool:
        """Whether this resume has moved a record yet, which may change later steps' inputs."""
        return self._cx.state.moves > self._moves_before

    def carry_over(
        self, step: ir.Step, frame: Frame, key: str, *, knows_values: bool
    ) -> Instance | None:
        """Gives a step the record that it had under another name, or in another place."""
        cx = self._cx
        if not self.strays or keys.effect_key(key) in cx.state.effects:
            return None
        values = inputs.resolve(cx, step, frame.scope) if knows_values else None
        given = None if isinstance(values, Failure) else values
        if isinstance(step, ir.IfStep | ir.ForeachStep):
            is_worth_it = given is not None and self.strays.may_belong_in(step)
            return self._enter_early(step, key, given) if given and is_worth_it else None
        if it := self.strays.take(frame.flow.flow_id, step, key, given):
            self.came_from[key] = keys.shown(it.key)
            cx.emit(key, e.StepMoved(it.key, it.effect_hash))
        return it

    def restart_loop(self, step: ir.ForeachStep, frame: Frame, it: Instance) -> Instance:
        """Sets the rounds of an edited loop aside, for each to be found again by its item."""
        cx, key = self._cx, it.key
        if it.kind != "foreach" or isinstance(
            given := inputs.resolve(cx, step, frame.scope), Failure
        ):
            return it
        cx.emit(keys.set_aside(key, cx.state.moves), e.StepMoved(key, it.effect_hash))
        self.strays.add(cx.state.within(it.key))
        return self._enter_early(step, key, given)

    def _enter_early(self, step: ir.Step, key: str, given: inputs.Values) -> Instance:
        hashes = step.effect_hash, self._cx.program.checks_hash(step)
        self._cx.emit(key, e.StepEntered(kind_of(step), *hashes, given, rearranged=True))
        return self._cx.state.instances[key]

    def inputs_changed(self, site: Site) -> bool:
        """Whether its inputs differ from those recorded. A lost secret is no sign of that."""
        values = inputs.resolve(self._cx, site.step, site.frame.scope)
        is_hidden = isinstance(values, Failure) and values.code == INCOMPLETE
        return not is_hidden and values != site.it.inputs

    def is_only_respelt(self, site: Site) -> bool:
        """Whether an edited step does and gives just what it did, as when a name in it changed."""
        step, it = site.step, site.it
        if (
            not _is_same_work(step, it)
            or inputs.resolve(self._cx, step, site.frame.scope) != it.inputs
        ):
            return False
        return not isinstance(step, ir.ActionStep) or gives_the_same(site, step)


class _Strays:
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

    def take(self, flow_id: str, step: ir.Step, key: str, given: Any) -> Instance | None:
        """The record of the step with this id, or else of the only one that did the same work.

        Either must be of a round with the same items. `given` is None if they are not yet known.
        """
        place = (*self._place(key), kind_of(step))
        found = self._remaining(self._by_id.get((*place, step.step_id), ()))
        if not found and given is not None:
            found = [
                it
                for it in self._remaining(self._by_work.get((*place, canon(given)), ()))
                if (flow_id, keys.id_of(it.key)) not in self._ids and _is_same_work(step, it)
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


def _is_same_work(step: ir.Step, it: Instance) -> bool:
    """Whether the step would do what the record did, given the same inputs."""
    if step.effect_hash == it.effect_hash:
        return True
    if isinstance(step, ir.ActionStep):
        tries = (*it.earlier_tries, *it.tries)
        return bool(tries) and tries[0].intent.action_name == step.binding.attempts[0].action_name
    return isinstance(step, ir.LetStep | ir.IfStep) and kind_of(step) == it.kind
