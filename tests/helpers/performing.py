"""Performs one call as the runner would, in the current folder."""

from pathlib import Path
from threading import Event

from msgspec.structs import replace

from stepcheck.flows.calls import Request
from stepcheck.flows.marks import shown
from stepcheck.flows.providers.dispatcher import Dispatcher
from stepcheck.flows.providers.plugins import all_contracts

KEY = "sha256:key"


def perform(action, *, ms=20_000, stop=None, **args):
    dispatcher = Dispatcher(
        run_id="r1",
        folder=Path.cwd(),
        scratch=Path.home() / "scratch",
        contracts=all_contracts(),
        secret_names=(),
        stop=stop or Event(),
        keep=lambda content: "unused",
    )
    request = Request(
        call_id="c1",
        path="step",
        provider=action.partition(".")[0],
        action=action,
        args=args,
        timeout_ms=ms,
        idempotency_key="" if action.endswith(".check") else KEY,
    )
    try:
        outcome = dispatcher.perform(request)
        return replace(outcome, output=shown(outcome.output))
    finally:
        dispatcher.close()


def kind(outcome):
    """As in `retryable`, or `final, unsent`; for a probe that could tell, whether it holds."""
    if outcome.status == "succeeded":
        return outcome.output.get("holds", "succeeded")
    word = outcome.error.removeprefix("action_failed_") if outcome.error else outcome.status
    return word if outcome.sent else f"{word}, unsent"
