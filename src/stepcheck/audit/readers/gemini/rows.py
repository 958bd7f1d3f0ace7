"""The fields of a session's rows that are read, and the parts that Gemini's API speaks in."""

from typing import Any

from msgspec import Raw, Struct, field

from stepcheck.audit.readers.fields import Json, mapping, text

_NOT_TYPED = ("<session_context>", "<hook_context>", "<system-reminder>", "<state_snapshot>")
_ATTACHED = "--- Content from referenced files ---"


class ToolCall(Struct, rename="camel", gc=False):
    id: str | None = None
    name: str = ""
    args: Any = None
    status: str | None = None
    result: Any = None
    agent_id: str | None = None
    result_display: Raw = Raw()
    """Often two copies of a file or a whole screen, so it is decoded only where it matters."""


class Row(Struct, rename="camel", gc=False):
    """A header, a message, or a change to those before it."""

    id: str | None = None
    type: str | None = None
    content: Any = None
    model: str | None = None
    tool_calls: list[ToolCall] | None = None
    session_id: str | None = None
    project_hash: str | None = None
    start_time: str | None = None
    messages: "list[Row] | None" = None
    update: "Row | None" = field(default=None, name="$set")
    rewind_to: str | None = field(default=None, name="$rewindTo")
    patch: Raw = field(default=Raw(), name="$patch")


def parts_of(content: object) -> list[Json]:
    """Content is a text, a part, or a list of either."""
    items = content if isinstance(content, list) else [content]
    return [{"text": item} if isinstance(item, str) else mapping(item) for item in items]


def spoken(parts: list[Json]) -> str:
    return "".join(text(part, "text") for part in parts if not part.get("thought"))


def typed(parts: list[Json]) -> str:
    """A user's row, without the context and the files that the client adds to it."""
    texts = (text(part, "text") for part in parts)
    own = "\n".join(words for words in texts if not words.lstrip().startswith(_NOT_TYPED))
    return own.partition(_ATTACHED)[0].strip()


def held(parts: list[Json], kind: str) -> list[Json]:
    """Each `functionCall`, or each `functionResponse`."""
    return [part[kind] for part in parts if isinstance(part.get(kind), dict)]
