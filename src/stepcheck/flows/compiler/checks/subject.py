"""The flow that is being checked, with helpers that several checks share."""

from collections.abc import Iterator
from functools import cached_property
from typing import TypeVar

from msgspec import UnsetType

from stepcheck.flows.compiler.checks.validation import Validators
from stepcheck.flows.compiler.draft import Draft
from stepcheck.flows.ir.model import (
    ActionStep,
    Assertion,
    AssertStep,
    Attempt,
    Flow,
    Handler,
    Probe,
    Step,
)
from stepcheck.flows.ir.offers import Contracts, Offer, find_offer
from stepcheck.flows.ir.walk import steps_of

_Item = TypeVar("_Item")


class Subject:
    """The flow that is being checked, with its steps and what its providers offer."""

    def __init__(self, draft: Draft, contracts: Contracts) -> None:
        self.draft, self.flow, self.contracts = draft, draft.flow, contracts
        self.steps = list(steps_of(draft.flow))
        self.validators = Validators()

    def provider_of(self, use: Attempt | Probe) -> str:
        return use.provider or self.flow.provider.name

    def offer_for(self, use: Attempt | Probe) -> Offer | None:
        return find_offer(self.contracts, self.provider_of(use), use.action_name)

    def is_broken(self, pointer: str) -> bool:
        return bool(self.draft.broken) and self.draft.is_broken(pointer)

    def is_damaged(self, pointer: str) -> bool:
        """It is a stand-in or holds one, so what it lacks may have been written after all."""
        return pointer in self._holders or self.is_broken(pointer)

    def handlers(self) -> Iterator[tuple[str, Handler]]:
        for pointer, step in self.steps:
            yield from handlers_of(step, pointer)
        yield from handlers_of(self.flow, "")

    @cached_property
    def _holders(self) -> set[str]:
        return {
            pointer[:end]
            for pointer in self.draft.broken
            for end, character in enumerate(pointer)
            if character == "/"
        }


def placed(items: tuple[_Item, ...] | UnsetType, pointer: str) -> list[tuple[str, _Item]]:
    """Pairs each item of a list with its JSON Pointer."""
    return [(f"{pointer}/{index}", item) for index, item in enumerate(items or ())]


def handlers_of(owner: Step | Flow, pointer: str) -> list[tuple[str, Handler]]:
    return placed(owner.handlers, f"{pointer}/handlers")


def attempts_of(step: ActionStep, pointer: str) -> list[tuple[str, Attempt]]:
    return placed(step.binding.attempts, f"{pointer}/binding/attempts")


def checks_of(step: Step, pointer: str) -> list[list[tuple[str, Assertion]]]:
    """Each of the step's lists of checks."""
    lists = [placed(step.preflight, f"{pointer}/preflight")]
    if isinstance(step, ActionStep | AssertStep):
        lists.append(placed(step.assertions, f"{pointer}/assertions"))
    if isinstance(step, ActionStep):
        lists.append(placed(step.done_if, f"{pointer}/doneIf"))
    return lists
