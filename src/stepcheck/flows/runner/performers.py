"""Who performs a driver's commands: this machine's providers, or for a preview nobody."""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from stepcheck.flows.calls import Outcome, Request
from stepcheck.flows.machine.commands import Command, Look, Reconcile
from stepcheck.flows.providers.dispatcher import Dispatcher
from stepcheck.flows.providers.plugins import all_contracts
from stepcheck.flows.runner.watching import Watcher
from stepcheck.ledger.chain import fetch
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.opening import scratch_folder

if TYPE_CHECKING:
    from stepcheck.flows.providers.processes.identity import Identity

_CUT_OFF = "it was cut off before its result was recorded"


class Performer(Protocol):
    """Carries out a driver's calls. Any thread may use it."""

    stop: threading.Event
    """Once it is set, every call returns soon."""

    @property
    def is_draining(self) -> bool:
        """The calls that are out may finish, but no more are to begin."""

    def perform(self, request: Request, *, is_alone: bool = False) -> Outcome:
        """`is_alone` says that the run has nothing else to do meanwhile."""

    def recall(self, call_id: str) -> Outcome:
        """How a dispatch of an earlier driver ended."""

    def leave(self) -> None:
        """Every call returns soon. Those on other workers go on, for the next driver to collect."""

    def close(self) -> None: ...


class LocalPerformer:
    """Performs every call in this process, through the dispatcher."""

    is_draining = False

    def __init__(
        self,
        ledger: Ledger,
        run_id: str,
        folder: Path,
        secret_names: Iterable[str] = (),
        nonce: str = "",
        watcher: Watcher | None = None,
        earlier: str | None = None,
    ) -> None:
        """`earlier` is the process that drove the run before, if the ledger is shared."""
        self.stop = threading.Event()
        self.folder, self.secret_names, self.nonce = folder, tuple(secret_names), nonce
        self._ledger = ledger
        self._dispatcher = Dispatcher(
            run_id=run_id,
            folder=folder,
            scratch=_scratch(ledger, run_id),
            contracts=all_contracts(),
            secret_names=self.secret_names,
            nonce=nonce,
            stop=self.stop,
            keep=ledger.keep,
            show=watcher.output if watcher and watcher.wants_output else None,
        )
        self.vault = self._dispatcher.vault
        if earlier:
            from stepcheck.flows.providers.processes.identity import Identity

            self._is_clear = is_gone(run_id, Identity.parse(earlier))
        else:  # only a lock on this machine proves that its last holder has ended
            self._is_clear = not ledger.is_shared and self._dispatcher.reap()

    def perform(self, request: Request, *, is_alone: bool = False) -> Outcome:
        if request.snapshot:
            return _from_archive(self._ledger, request)
        return self._dispatcher.perform(request)

    def leave(self) -> None:
        self.stop.set()

    def close(self) -> None:
        self._dispatcher.close()

    def recall(self, call_id: str) -> Outcome:
        return Outcome("lost", message=_CUT_OFF, gone=self._is_clear)


def this_driver(ledger: Ledger) -> str | None:
    """This process's identity, which is recorded only in a shared ledger."""
    if not ledger.is_shared:
        return None
    from stepcheck.flows.providers.processes.identity import Identity

    return Identity.own().text


def is_gone(run_id: str, process: "Identity") -> bool:
    """If that process is known to be dead, ends what it left at work for this run."""
    from stepcheck.flows.providers.processes.process_tree import reap

    if not process.is_dead():
        return False
    folders = list(Path(process.notes).glob(f"{_stem(process, run_id)}*"))
    gone = [reap(folder) for folder in folders]
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
    return all(gone)


def _scratch(ledger: Ledger, run_id: str) -> Path:
    if not ledger.is_shared:
        return scratch_folder(ledger, run_id)
    from stepcheck.flows.providers.processes.identity import Identity

    own = Identity.own()  # it may be at work on one run several times over
    return Path(own.notes, _stem(own, run_id) + os.urandom(4).hex())


def _stem(process: "Identity", run_id: str) -> str:
    return sha256(f"{process.text}\n{run_id}".encode()).hexdigest()[:24] + "-"


def _from_archive(ledger: Ledger, request: Request) -> Outcome:
    from stepcheck.flows.providers.browser.needs import look_back

    return look_back(request, partial(fetch, ledger))


def previewed(ledger: Ledger, command: Command) -> Outcome:
    """Answers a command in a preview.

    An archived snapshot is only read, so even a preview can judge it.
    """
    if isinstance(command, Look) and command.request.snapshot:
        return _from_archive(ledger, command.request)
    return supposed(command)


def supposed(command: Command) -> Outcome:
    """A preview performs nothing, and supposes that each probe would pass."""
    if isinstance(command, Reconcile):
        return Outcome("lost", message=_CUT_OFF)
    return Outcome("succeeded", {"holds": True})
