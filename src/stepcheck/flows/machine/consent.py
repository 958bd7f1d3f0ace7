"""The user's consent to repeat effects. It names each step, and lasts for one resume."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from stepcheck.flows.ir.model import ActionStep, CallStep
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.instances import Effect
from stepcheck.flows.machine.program import Program

Cause = Literal["mutatingReexec", "positionalReplay", "orderInvalidated", "frontierUnknown"]


class Need(Struct, frozen=True):
    """A repeat that nobody has allowed."""

    path: str
    cause: Cause
    why: str


class Consent:
    """Decides which effects `--repeat` and `--from` allow a resume to make again."""

    def __init__(
        self, program: Program, names: Iterable[str] = (), start: str | None = None
    ) -> None:
        """`names` are those of `--repeat`, and `start` is that of `--from`."""
        self._program, self.names, self.start = program, frozenset(names), start
        self.effects: dict[str, Effect] = {}
        """Those made before this resume. A later one is for the step's own `done_if` to find."""

    def names_step(self, key: str) -> bool:
        if self.start and any(self.start in own_names(at.key) for at in self._program.trail(key)):
            return True
        return bool(self.names) and not self.names.isdisjoint(names_of(self._program, key))

    def allows(self, key: str, effect: Effect) -> bool:
        return self.effects.get(keys.effect_key(key)) is effect and self.names_step(key)


def names_of(program: Program, key: str) -> Iterator[str]:
    """The path or the id of an action, or of a call that it is in."""
    for located in program.trail(key):
        step = located.step
        if isinstance(step, CallStep) or (isinstance(step, ActionStep) and located.key == key):
            yield from own_names(located.key)


def own_names(key: str) -> tuple[str, ...]:
    """A step's id, and its path with and without the numbers of calls' attempts."""
    return keys.id_of(key), keys.shown(key), keys.shown(keys.effect_key(key))
