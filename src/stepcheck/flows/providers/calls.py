"""What a provider is given and gives back, and how a plug-in declares one.

Plug-ins are written against this. The compiler's own types stay private.
"""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Event
from typing import Any, Literal, Protocol

from msgspec import UNSET, Struct

from stepcheck.flows.calls import Outcome
from stepcheck.flows.ir.model import ErrorClass
from stepcheck.flows.providers.capture import Capture
from stepcheck.flows.providers.secrets import Masker
from stepcheck.ledger.model import Attachment


class Call(Struct, frozen=True, kw_only=True):
    """One action or probe to perform."""

    action: str
    """With its provider's prefix, as in `shell.run`."""
    args: Mapping[str, Any]
    """They fit the action's input schema."""
    folder: Path
    """Where the run started."""
    run_id: str
    call_id: str
    path: str
    idempotency_key: str
    deadline: float | None
    """By `time.monotonic`."""
    secrets: Mapping[str, str]
    """The value of each secret that `args` names."""
    stop: Event
    """Set when the run is interrupted or cancelled."""
    show: Callable[[str], None]
    """Passes text on to whoever is watching, with secrets masked. It is not stored."""
    attach: Callable[[str, bytes, str], Attachment]
    """Stores evidence, given a name, its content and its media type. Secrets are masked."""
    masker: Masker = Masker()
    watched: bool = True
    """False if nobody sees what `show` is given."""
    lane: str = ""
    ended_lanes: tuple[str, ...] = ()

    def capture(self, *, live: bool = False) -> Capture:
        """Keeps a text of any length within bounds. With `live`, it is shown as it arrives."""
        return Capture(self.masker, self.show if live and self.watched else None)

    def cut_short(self, *, gone: bool = True) -> Outcome:
        """The outcome of a call that the stop or the deadline has ended."""
        if self.stop.is_set():
            return Outcome("lost", message="it was interrupted", gone=gone)
        return Outcome("timedOut", message="it did not finish in time", gone=gone)

    def is_over(self) -> bool:
        """Whether the stop or the deadline has come."""
        return self.stop.is_set() or self.seconds_left() == 0

    def seconds_left(self) -> float | None:
        """The time until the deadline, or None if there is no deadline."""
        return None if self.deadline is None else max(0.0, self.deadline - time.monotonic())


class Provider(Protocol):
    """Performs a plug-in's actions and probes.

    One is made for each driver of a run, on first use. Parallel rounds call it from threads.
    """

    def perform(self, call: Call) -> Outcome:
        """Do the call. Return soon after the deadline or a stop, with all that it started ended."""

    def close(self) -> None:
        """Release what it holds, when the driver stops."""


def bounded(call: Call, text: str) -> str:
    """The text for an output, with its middle cut out if it is too long to keep."""
    capture = call.capture()
    capture.feed(text.encode(errors="replace"))
    return capture.exact()


def succeeded(output: Any, message: str = "") -> Outcome:
    """Report a call that worked. `output` must fit the action's output schema."""
    return Outcome("succeeded", output, message)


def failed(
    message: str, *, retryable: bool = False, details: Any = UNSET, sent: bool = True
) -> Outcome:
    """Report a call that did not work. `sent=False` says that nothing can have been changed."""
    error: ErrorClass = "action_failed_retryable" if retryable else "action_failed_final"
    return Outcome("failed", details, message, error, sent)


def invalid(message: str) -> Outcome:
    """The arguments cannot be used, and nothing was tried."""
    return Outcome("failed", UNSET, message, "bind_arguments_invalid", sent=False)


def seen(holds: bool, what: str) -> Outcome:
    """Report whether a probe's condition holds, and what it saw. If unsure, use `failed`."""
    return succeeded({"holds": holds}, what)


class Action(Struct, frozen=True, kw_only=True):
    """Something that a step can do."""

    name: str
    """With its provider's prefix, as in `queue.push`."""
    arguments: dict[str, Any]
    """A JSON Schema for the object under `with`."""
    output: dict[str, Any]
    """A JSON Schema for what it gives on success."""
    effect: Literal["mutating", "readonly", "varies"] = "mutating"
    """One that `varies` is mutating unless the step says `effect: readonly`."""


class Probe(Struct, frozen=True, kw_only=True):
    """Something that a check can look at. It changes nothing, and answers with `seen`."""

    name: str
    arguments: dict[str, Any]


class Plugin(Struct, frozen=True, kw_only=True):
    """A provider, to be named by a `stepcheck.providers` entry point."""

    version: str
    """Of these declarations, not of the package: it is part of the hash of flows that use them."""
    offers: tuple[Action | Probe, ...]
    start: Callable[[], Provider]
    """Called once in each process that drives a run, when a step first needs the provider."""
