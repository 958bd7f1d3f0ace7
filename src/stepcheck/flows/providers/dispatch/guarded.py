"""Runs a provider on a thread that can be left behind, should it ignore its deadline."""

from collections.abc import Callable
from contextlib import suppress
from threading import Thread

from stepcheck.errors import InputError
from stepcheck.flows.calls import Outcome
from stepcheck.flows.providers.calls import Call, Provider, failed

_TICK = 0.05
_GRACE = 2.0  # seconds


def broke(error: BaseException) -> Outcome:
    """For an exception out of a provider, which may have acted first."""
    if isinstance(error, InputError):
        return failed("; ".join(filter(None, (error.message, error.help))))
    return failed(f"its provider raised {type(error).__name__}: {error}")


class Guarded:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider

    def perform(self, call: Call) -> Outcome:
        outcomes: list[Outcome] = []

        def work() -> None:
            try:
                outcomes.append(self._provider.perform(call))
            except BaseException as error:
                outcomes.append(broke(error))

        thread = _started(work)
        while thread.is_alive() and not call.is_over():
            thread.join(_TICK)
        thread.join(_GRACE)
        return outcomes[0] if outcomes else call.cut_short(gone=False)

    def close(self) -> None:
        def work() -> None:
            with suppress(BaseException):  # the run's result is settled
                self._provider.close()

        _started(work).join(5 * _GRACE)


def _started(work: Callable[[], None]) -> Thread:
    thread = Thread(target=work, daemon=True)
    thread.start()
    return thread
