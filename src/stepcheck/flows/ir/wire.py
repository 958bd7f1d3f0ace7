"""The IR to and from JSON values."""

from collections.abc import Callable
from typing import Any

from msgspec import UNSET

from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.ir.envelope import Flow
from stepcheck.flows.ir.expr import Fn, Lit, Ref
from stepcheck.flows.ir.names import Node


def to_json(value: Any, adjust: Callable[[Node], Node] | None = None) -> Any:
    """A flow, or any part of one. `adjust` may stand another node in for each."""
    if isinstance(value, str | int):
        return value
    if isinstance(value, Node):
        node = adjust(value) if adjust else value
        config = node.__struct_config__
        written: dict[str, Any] = {config.tag_field: config.tag} if config.tag_field else {}
        for name, key in zip(node.__struct_fields__, node.__struct_encode_fields__, strict=True):
            if (field := getattr(node, name)) is not UNSET:
                written[key] = to_json(field, adjust)
        return written
    match value:
        case Lit():
            return {"lit": to_json(value.lit)}
        case Ref():
            return {"ref": value.ref}
        case Fn():
            return {"fn": value.fn, "args": to_json(value.args)}
        case tuple() | list():
            return [to_json(item, adjust) for item in value]
        case dict():
            return {key: to_json(item, adjust) for key, item in value.items()}
    return value


def from_json(value: Any) -> Flow | list[Fault]:
    """The flow, or every fault in its shape. Hashes and references are not looked into."""
    from stepcheck.flows.ir.decoding import decode  # it needs the table of functions

    return decode(value)
