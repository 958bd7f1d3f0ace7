"""How a driver keeps a person informed, and asks one who is at hand."""

from collections.abc import Callable, Sequence

from stepcheck.flows.machine.events import Draft
from stepcheck.flows.machine.instances import Asked
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.resuming import Plan
from stepcheck.flows.machine.state import RunState


class Watcher:
    """Is told of a run's progress. This base class shows nothing, and has nobody to ask."""

    wants_output = False
    can_ask = False
    """Whether a person is at hand."""

    def begin(self, program: Program, state: RunState, plan: Plan | None) -> None:
        """Called before the first events or question. The state is the driver's, and changes."""

    def recorded(self, events: Sequence[Draft]) -> None:
        """They are in the ledger."""

    def output(self, path: str, text: str) -> None:
        """What a step prints, as it does so, if `wants_output`. Called from any thread."""

    def remark(self, text: str) -> None:
        """Why nothing is happening."""

    def ask(self, asked: Asked, is_moot: Callable[[], bool]) -> str | None:
        """Gives an answer that `values.response_to` accepts, or None to leave it open.

        While it waits it must call `is_moot` often, and give up once that is true.
        """
        return None

    def end(self) -> None:
        """Called if `begin` was, however the driver ends."""
