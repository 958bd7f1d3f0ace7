"""What a step's logic waits for. The logic is written as generators that yield these."""

from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

from msgspec import Struct

from stepcheck.flows.calls import Request
from stepcheck.flows.machine.events import RunSuspended
from stepcheck.flows.machine.instances import Asked


class Dispatch(Struct, frozen=True):
    """Perform an action, once its intent is durable. Gives an `Outcome`."""

    key: str
    request: Request


class Look(Struct, frozen=True):
    """Perform a probe. Gives an `Outcome`."""

    request: Request


class Reconcile(Struct, frozen=True):
    """Gives the `Outcome` of an earlier driver's dispatch, once that can act no more."""

    key: str
    call_id: str


class NameQuestion(Struct, frozen=True):
    """Asks for a new question's id."""


Command = Dispatch | Look | Reconcile | NameQuestion
"""For the driver. The machine itself sees to those below."""


class Sleep(Struct, frozen=True):
    until_ms: int


class Await(Struct, frozen=True):
    """Waits until the question is answered, or its time is up."""

    asked: Asked


class Hold(Struct, frozen=True):
    """Suspends this strand until the next resume."""

    key: str
    why: RunSuspended


class Pause(Struct, frozen=True):
    """Waits for another strand. `enlist` is handed the function that ends the wait."""

    enlist: Callable[[Callable[[], None]], None]


class EndRun(Struct, frozen=True):
    """Aborts the whole run, which fails."""

    key: str
    message: str


class Together(Struct, frozen=True):
    """Runs tasks side by side until all have ended. The next is taken only when there is room."""

    tasks: "Iterator[Task[None]]"
    most: int


_Result = TypeVar("_Result")
Wait = Command | Sleep | Await | Hold | Pause | EndRun | Together
Task = Generator[Wait, Any, _Result]
