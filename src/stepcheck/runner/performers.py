"""Who performs a driver's commands: this machine's providers, or for a preview nobody."""

import threading
from functools import partial
from pathlib import Path

from stepcheck.flow.offers import Contracts
from stepcheck.flow.outcomes import Outcome, Request
from stepcheck.ledger.evidence import fetch
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.opening import scratch_folder
from stepcheck.providers.dispatcher import Dispatcher
from stepcheck.runner.machine.commands import Command, Look, Reconcile
from stepcheck.runner.watching import Watcher

_CUT_OFF = "it was cut off before its result was recorded"


class Local:
    def __init__(
        self,
        ledger: Ledger,
        run_id: str,
        folder: Path,
        contracts: Contracts,
        secret_names: set[str],
        watcher: Watcher,
    ) -> None:
        self.stop = threading.Event()
        self._ledger = ledger
        self._dispatcher = Dispatcher(
            run_id=run_id,
            folder=folder,
            scratch=scratch_folder(ledger, run_id),
            contracts=contracts,
            secret_names=secret_names,
            stop=self.stop,
            keep=ledger.keep,
            show=watcher.output if watcher.wants_output else None,
        )
        self._is_clear = self._dispatcher.reap()

    def perform(self, request: Request) -> Outcome:
        if request.snapshot:
            return _from_archive(self._ledger, request)
        return self._dispatcher.perform(request)

    def close(self) -> None:
        self._dispatcher.close()

    def recall(self, call_id: str) -> Outcome:
        return Outcome("lost", message=_CUT_OFF, gone=self._is_clear)


def _from_archive(ledger: Ledger, request: Request) -> Outcome:
    from stepcheck.providers.browser.archive import look_back

    return look_back(request, partial(fetch, ledger))


def previewed(ledger: Ledger, command: Command) -> Outcome:
    """An archived snapshot is only read, so even a preview can judge it."""
    if isinstance(command, Look) and command.request.snapshot:
        return _from_archive(ledger, command.request)
    return supposed(command)


def supposed(command: Command) -> Outcome:
    """A preview performs nothing, and supposes that each probe would pass."""
    if isinstance(command, Reconcile):
        return Outcome("lost", message=_CUT_OFF)
    return Outcome("succeeded", {"holds": True})
