"""The names that are visible at one point of a flow."""

from typing import Generic, NamedTuple, TypeVar

from stepcheck.flows.ir.names import Schema
from stepcheck.flows.ir.steps import Step

_Entry = TypeVar("_Entry")


class Value(NamedTuple):
    pointer: str
    """Where it is declared."""
    type: Schema


class Result(NamedTuple):
    """What a step leaves for later ones."""

    pointer: str
    step: Step
    output: Schema | None
    """None if the step gives none."""
    in_doubt: bool = False
    """An error already reported may hide what the step gives, so anything may be read from it."""


class Names(Generic[_Entry]):
    """A table whose newest entries can be taken out again, at a cost of only their number."""

    def __init__(self) -> None:
        self.visible: dict[str, _Entry] = {}

    def mark(self) -> int:
        return len(self.visible)

    def take_since(self, mark: int) -> dict[str, _Entry]:
        taken = [self.visible.popitem() for _ in range(len(self.visible) - mark)]
        return dict(reversed(taken))


class Scope:
    def __init__(self, params: dict[str, Value]) -> None:
        self.params = params
        self.steps: Names[Result] = Names()
        self.vars: Names[Value] = Names()
        self.items: Names[Value] = Names()
