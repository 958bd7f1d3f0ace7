"""The fields of a line that are read. The decoder skips all others without building them."""

from typing import Any

from msgspec import Raw, Struct, field


class Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class Message(Struct, gc=False):
    content: str | list[Block] | None = None
    id: str | None = None
    model: str | None = None


class Data(Struct, rename="camel", gc=False):
    type: str = ""
    agent_id: str | None = None
    message: "Row | str | None" = None


class Row(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    message: Message | str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    tool_denial_kind: str | None = None
    tool_use_result: Raw = Raw()
    """Often a whole file, so it is decoded only for the tools whose details matter."""
    attachment: Raw = Raw()
    data: Data | str | None = None
    parent_tool_use_id: str | None = field(default=None, name="parentToolUseID")
