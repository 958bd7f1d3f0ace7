"""The recent clean landings of one plan, which a step's size is compared with."""

from collections.abc import Collection

from stepcheck._util.bounded import keep

_KEPT = 20


class Baseline:
    def __init__(self) -> None:
        self._calls: dict[str, int] = {}

    def add(self, step: str, calls: int) -> None:
        keep(self._calls, step, calls, _KEPT)

    def keep_only(self, listed: Collection[str]) -> None:
        self._calls = {step: calls for step, calls in self._calls.items() if step in listed}

    def without(self, steps: Collection[str]) -> list[tuple[str, int]]:
        """Oldest first."""
        return [(step, calls) for step, calls in self._calls.items() if step not in steps]
