"""Makes an outcome fit to be stored and shown: plain JSON, bounded, and free of secrets."""

from msgspec import UNSET
from msgspec.structs import replace

from stepcheck.flows.calls import Outcome
from stepcheck.flows.ir.names import Schema
from stepcheck.flows.providers.calls import failed
from stepcheck.flows.providers.plain import NotJsonError, plain
from stepcheck.flows.providers.secrets import Masker
from stepcheck.flows.providers.vault import Vault

_MESSAGE_END = 1000  # bytes kept at each end of a long message


def sound(outcome: Outcome) -> Outcome:
    """An output that is not JSON fails the step. Details that are not are dropped."""
    if outcome.output is UNSET:
        return outcome
    try:
        return replace(outcome, output=plain(outcome.output))
    except NotJsonError as error:
        if outcome.status == "succeeded":
            return refused(outcome, f"its output {error}")
        return replace(outcome, output=UNSET, message=f"{outcome.message}\nits output {error}")


def refused(outcome: Outcome, message: str) -> Outcome:
    """The action was done, but what it gave cannot be used."""
    return replace(failed(message), gone=outcome.gone, evidence=outcome.evidence)


def stored(outcome: Outcome, vault: Vault, masker: Masker, schema: Schema) -> Outcome:
    """Mask its message, and put references in place of the secrets in its output."""
    if outcome.message:
        outcome = replace(outcome, message=_short(masker.text(outcome.message)))
    if outcome.output is UNSET:
        return outcome
    return replace(outcome, output=vault.stored(outcome.output, masker, schema))


def _short(message: str) -> str:
    data = message.encode()
    if len(data) <= 2 * _MESSAGE_END:
        return message
    return (data[:_MESSAGE_END] + b" [...] " + data[-_MESSAGE_END:]).decode(errors="ignore")
