"""What a format cannot show. Whatever rests on that is unknown, and never a flag."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

from msgspec.structs import replace

from stepcheck.audit.events import Call, Event, PlanChange, Reply, Status, StepStatus


class Missing(StrEnum):
    RESULTS = "results"
    EXIT_CODES = "exit codes"
    """A command's success does not mean that it exited 0. A code that is shown still counts."""
    REFUSALS = "refusals"
    PLANS = "plans"
    STEP_START = "a step's start"


def as_seen(events: Iterable[Event], blind: frozenset[Missing]) -> Iterator[Event]:
    """The events, with nothing in them that the format could not have shown."""
    for event in events:
        if Missing.RESULTS in blind and isinstance(event, Reply):
            continue
        if Missing.STEP_START in blind and isinstance(event, PlanChange):
            steps = (
                replace(step, status=StepStatus.PENDING)
                if step.status is StepStatus.IN_PROGRESS
                else step
                for step in event.steps
            )
            event = replace(event, steps=tuple(steps))
        yield event
        if Missing.RESULTS in blind and isinstance(event, Call):
            yield Reply(event.at, event.id, Status.UNSEEN)
