"""A flow with all that it calls, and the way from an instance key to its step."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from stepcheck.flows.ir.hashes import judge_hash
from stepcheck.flows.ir.model import (
    CallStep,
    Flow,
    FlowRef,
    ForeachStep,
    IfStep,
    Repair,
    Step,
    Steps,
)
from stepcheck.flows.ir.walk import steps_of
from stepcheck.flows.machine import keys


class Located(NamedTuple):
    key: str
    flow: Flow
    step: Step


class Program:
    """A compiled flow with the flows that it calls, and their source text."""

    def __init__(
        self, root: Flow, callees: Mapping[str, Flow], sources: Mapping[str, str], file: str = ""
    ) -> None:
        """`sources` has each file's text by the name that spans give it. `file` is absolute."""
        self.root, self.callees, self.sources, self.file = root, callees, sources, file
        self._by_id: dict[int, dict[str, Step]] = {}
        self._checks_hashes: dict[int, str] = {}

    @cached_property
    def flows(self) -> tuple[Flow, ...]:
        return (self.root, *self.callees.values())

    def callee(self, reference: FlowRef) -> Flow:
        return self.callees[reference.flow_id]

    def steps(self) -> Iterator[Step]:
        return (step for flow in self.flows for _, step in steps_of(flow))

    def checks_hash(self, step: Step) -> str:
        """The hash of a step's checks, without its preflight.

        An edit of `preflight` alone must not have a finished step judged again.
        """
        if not step.preflight:
            return step.judge_hash
        if id(step) not in self._checks_hashes:
            self._checks_hashes[id(step)] = judge_hash(replace(step, preflight=UNSET))
        return self._checks_hashes[id(step)]

    def trail(self, key: str) -> list[Located]:
        """The steps from the root down to the key's, or to the last that this program has."""
        trail: list[Located] = []
        flow, reached = self.root, ""
        blocks = [flow.body]
        for segment in key.split("/")[1:]:
            if segment.startswith("hook:") and trail:
                if (repair := self._repair(trail[-1], segment.split(":")[1])) is None:
                    break
                flow, blocks = repair, [repair.body]
            else:
                name = segment.partition("[")[0].partition("#")[0]
                step = next(filter(None, (self._index(b).get(name) for b in blocks)), None)
                if step is None:
                    break
                trail.append(Located(f"{reached}/{name}", flow, step))
                if isinstance(step, CallStep):
                    flow = self.callee(step.flow_ref)
                blocks = [flow.body] if isinstance(step, CallStep) else _blocks(step, segment)
            reached += f"/{segment}"
        return trail

    def find(self, key: str) -> Located | None:
        trail = self.trail(key)
        return trail[-1] if trail and trail[-1].key == key else None

    def position(self, key: str) -> float:
        """Among the steps of its flow, as they are written."""
        located = self.find(key)
        return self._positions[id(located.step)] if located else math.inf

    def in_order(self, recorded: Iterable[str]) -> list[str]:
        """Sorts keys as the flow lists them, whenever they ran. What it no longer has comes last.

        Each key must come after its parent's.
        """
        places: dict[str, tuple[float, ...]] = {}
        for key in recorded:
            parent = keys.parent_of(key)
            above = places[parent] if parent else ()
            places[key] = (*above, *keys.rank_below(parent, key), self.position(key))
        return sorted(places, key=places.__getitem__)

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {id(step): position for position, step in enumerate(self.steps())}

    def _repair(self, host: Located, hook: str) -> Flow | None:
        for handler in (*(host.step.handlers or ()), *(host.flow.handlers or ())):
            if handler.hook == hook and isinstance(handler.action, Repair):
                return self.callee(handler.action.flow_ref)
        return None

    def _index(self, block: Steps) -> dict[str, Step]:
        if id(block) not in self._by_id:
            self._by_id[id(block)] = {step.step_id: step for step in block}
        return self._by_id[id(block)]


def _blocks(step: Step, segment: str) -> list[Steps]:
    if isinstance(step, ForeachStep):
        return [step.body] if "[" in segment else []
    if isinstance(step, IfStep) and "[" not in segment:
        return [step.then, *([step.otherwise] if step.otherwise else [])]
    return []
