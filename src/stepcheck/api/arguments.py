"""Checks what a caller hands in, and brings it into the shape that the readers know."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import get_args

from stepcheck._terminal.escaping import storable
from stepcheck.audit.readers.fields import Json
from stepcheck.audit.readers.harness.tools import Role
from stepcheck.audit.readers.messages.dialects import is_response
from stepcheck.audit.rules import Rules
from stepcheck.audit.rules_file import rules_in
from stepcheck.errors import InputError, choose_from
from stepcheck.settings.files import read_settings

_MESSAGE_MARKS = {"role", "type", "choices"}
_ONE_MESSAGE = (
    "give a dict with `role` and `content`, or an OpenAI, Anthropic or LangChain message; "
    "give the items of a list one by one"
)


def rules_of(config: str | PathLike[str] | None) -> Rules:
    """Only the named file counts: a library must not change with the folder that it runs in."""
    audit = read_settings(None if config is None else Path(config)).table("audit")
    return rules_in(lambda key: audit if key in audit else None)


def roles_of(tools: Mapping[str, Role] | None) -> dict[str, Role]:
    roles = dict(tools or {})
    for name, role in roles.items():
        if role not in get_args(Role):
            cause = f"tools: `{name}` cannot be `{role}`"
            raise InputError(cause, choose_from(str(role), get_args(Role)))
    return roles


def record_of(message: object, position: int) -> Json:
    """A copy as plain data, so that the caller may go on to change the message."""
    try:
        record = _plain(message)
    except RecursionError:
        cause = f"message {position} holds itself, or is nested too deeply"
        raise InputError(cause, "give it as it is sent to the model") from None
    match message, record:
        case tuple(), [str(role), str() | list() as content]:  # LangChain's shorthand
            record = {"type": role, "content": content}
    if not isinstance(record, dict) or not (_MESSAGE_MARKS & record.keys() or is_response(record)):
        cause = f"message {position}: this `{type(message).__name__}` is not a message"
        raise InputError(cause, _ONE_MESSAGE)
    return record


def _plain(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, Mapping):
        return {storable(str(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    # The SDKs' objects and LangChain's are all pydantic models.
    dump = getattr(value, "model_dump", None)
    return _plain(dump() if callable(dump) else str(value))
