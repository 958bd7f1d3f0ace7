"""How another package declares a provider. The compiler's own types stay private."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from stepcheck.flows.providers.calls import Provider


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
