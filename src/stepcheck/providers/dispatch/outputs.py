"""Makes an outcome fit to be stored and shown: plain JSON, bounded, and free of secrets."""

from collections.abc import Mapping
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from stepcheck.flow.ir.names import Schema
from stepcheck.flow.outcomes import Outcome, cut_mark
from stepcheck.patterns import lazy
from stepcheck.providers.calls import failed
from stepcheck.providers.plain import NotJsonError, plain
from stepcheck.providers.secrets import MASK, Masker

_MESSAGE_END = 1000  # bytes kept at each end of a long message
_CUT = lazy("(" + cut_mark(0).replace("[0", r"\[[0-9]+") + ")")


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


def masked(outcome: Outcome, masker: Masker, schema: Schema) -> Outcome:
    if outcome.message:
        outcome = replace(outcome, message=_short(masker.text(outcome.message)))
    if masker.values and outcome.output is not UNSET:
        outcome = replace(outcome, output=_masked(outcome.output, masker, schema))
    return outcome


def _short(message: str) -> str:
    data = message.encode()
    if len(data) <= 2 * _MESSAGE_END:
        return message
    return (data[:_MESSAGE_END] + b" [...] " + data[-_MESSAGE_END:]).decode(errors="ignore")


def _masked(value: Any, masker: Masker, schema: Schema) -> Any:
    """What the contract fixes, such as the name `stdout` or a status, gives no secret away."""
    declared: Mapping[str, Any] = schema if isinstance(schema, Mapping) else {}
    match value:
        case str():
            parts = _CUT.split(value)
            parts[::2] = map(masker.text, parts[::2])
            return "".join(parts)
        case list():
            return [_masked(item, masker, declared.get("items", True)) for item in value]
        case dict():
            fields = declared.get("properties", {})
            result = {}
            for key, item in value.items():
                name = key if key in fields else masker.text(key)
                while name in result:  # two keys were masked alike
                    name += "*"
                result[name] = _masked(item, masker, fields.get(key, True))
            return result
        case int() | float() if "type" not in declared and str(value) in masker.values:
            return MASK.decode()
    return value
