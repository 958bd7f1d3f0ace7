"""Visits every step of a flow: nested ones, and those that handlers escalate to."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from msgspec.structs import replace

from stepcheck.flows.ir.model import (
    ActionStep,
    Assertion,
    AssertStep,
    Escalate,
    Flow,
    ForeachStep,
    Handler,
    IfStep,
    Step,
)

_Owner = TypeVar("_Owner", bound=Flow | Step)
# The fields that hold steps: the attribute, and its key in the JSON.
_BLOCKS: dict[type, dict[str, str]] = {
    Flow: {"body": "body"},
    ForeachStep: {"body": "body"},
    IfStep: {"then": "then", "otherwise": "else"},
}


def kind_of(step: Step) -> str:
    return str(step.__struct_config__.tag)


def steps_of(flow: Flow) -> Iterator[tuple[str, Step]]:
    """Every step of a flow with its JSON Pointer, in the order written, parents first."""
    return _steps_below(flow, "")


def assertions_of(step: Step) -> tuple[Assertion, ...]:
    done_if = step.done_if if isinstance(step, ActionStep) else ()
    own = step.assertions if isinstance(step, ActionStep | AssertStep) else ()
    return (*(step.preflight or ()), *(done_if or ()), *own)


def with_steps_changed(owner: _Owner, change: Callable[[Step], Step]) -> _Owner:
    """A copy in which `change` has been applied to every step below `owner`."""

    def changed(step: Step) -> Step:
        return change(with_steps_changed(step, change))

    def handled(handler: Handler) -> Handler:
        if not isinstance(handler.action, Escalate):
            return handler
        return replace(handler, action=replace(handler.action, human=changed(handler.action.human)))

    fields: dict[str, Any] = {
        name: tuple(map(changed, steps))
        for name in _BLOCKS.get(type(owner), ())
        if (steps := getattr(owner, name))
    }
    if owner.handlers:
        fields["handlers"] = tuple(map(handled, owner.handlers))
    return replace(owner, **fields) if fields else owner


def _steps_below(owner: Flow | Step, pointer: str) -> Iterator[tuple[str, Step]]:
    children: list[tuple[str, Step]] = [
        (f"{pointer}/{key}/{index}", step)
        for name, key in _BLOCKS.get(type(owner), {}).items()
        for index, step in enumerate(getattr(owner, name) or ())
    ]
    for index, handler in enumerate(owner.handlers or ()):
        if isinstance(handler.action, Escalate):
            children.append((f"{pointer}/handlers/{index}/action/human", handler.action.human))
    for place, step in children:
        yield place, step
        yield from _steps_below(step, place)
