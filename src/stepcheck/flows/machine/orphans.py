"""The effects of steps whose records a resume dropped. They are still in the world."""

from typing import Any

from msgspec import Struct

from stepcheck._util.canonical_json import canon
from stepcheck.flows.machine import keys, wording
from stepcheck.flows.machine.instances import Effect


class Orphan(Struct, frozen=True):
    key: str
    items: str
    """Those of the loops around it."""
    effect: Effect
    identity: dict[str, Any]
    """What its idempotency key was made of."""
    is_stale: bool
    """It was made of what a step gave that the user has since had run again."""


class Orphans(Struct):
    """The orphaned effects by number, which can be looked up without reading them all."""

    by_number: dict[int, Orphan] = {}
    latest: dict[str, int] = {}
    """By the key at which it was made."""
    index: dict[tuple[str, str], list[int]] = {}
    count: int = 0

    def __bool__(self) -> bool:
        return bool(self.by_number)

    def add(self, orphan: Orphan) -> None:
        if (known := self.of(orphan.key, orphan.effect)) is not None:
            if orphan.is_stale and not known.is_stale:
                self.by_number[self.latest[orphan.key]] = orphan
            return
        self.count += 1
        self.by_number[self.count], self.latest[orphan.key] = orphan, self.count
        work, rounds = spelt_out(orphan.effect.inputs), keys.rounds_of(orphan.key)
        for entry in (("work", work), ("items", orphan.items), ("rounds", rounds)):
            self.index.setdefault(entry, []).append(self.count)

    def of(self, key: str, effect: Effect) -> Orphan | None:
        orphan = self.by_number.get(self.latest.get(key, 0))
        return orphan if orphan and orphan.effect is effect else None

    def supersede(self, key: str, inputs: dict[str, Any]) -> None:
        """Forget the effect at that key, if its step is now making the same one again."""
        orphan = self.by_number.get(number := self.latest.get(key, 0))
        if orphan and orphan.effect.inputs == inputs:
            del self.by_number[number]

    def alike_in(self, respect: str, value: str) -> list[tuple[int, Orphan]]:
        """Those with that `work`, those `items`, or those numbers of `rounds`."""
        numbers = self.index.get((respect, value), ())
        return [(number, self.by_number[number]) for number in numbers if number in self.by_number]


def spelt_out(inputs: dict[str, Any]) -> str:
    """A step's inputs, the same whether a script's values are written in it or passed to it."""
    if not isinstance(inputs.get("script"), str):
        return canon(inputs)
    rest = {name: value for name, value in inputs.items() if name not in ("script", "env")}
    own = {name: value for name, value in inputs.get("env", {}).items() if "_VALUE_" not in name}
    return canon([script_words(inputs), own, rest])


def script_words(inputs: dict[str, Any]) -> list[str]:
    return wording.script(inputs).replace('"', "").replace("'", "").split()
