"""Gives the messages of OpenCode 2 the shape of version 1: `{info, parts}`."""

from collections.abc import Iterable

from stepcheck.audit.readers.fields import Json, joined, mapping, mappings, text


def with_parts(message: object) -> object:
    """A message of version 2 holds its own content, and its type is its role. Others stay."""
    record = mapping(message)
    if "info" in record or "type" not in record:
        return message
    info = {key: value for key, value in record.items() if key != "content"}
    info |= {"role": record["type"], "modelID": mapping(record.get("model")).get("id")}
    parts = mappings(record.get("content")) or [{"type": "text", "text": record.get("text")}]
    return {"info": info, "parts": [_tool_part(p) if p.get("type") == "tool" else p for p in parts]}


def _tool_part(part: Json) -> Json:
    state = mapping(part.get("state"))
    state = state | {
        "status": "pending" if state.get("status") == "streaming" else state.get("status"),
        "output": joined(state.get("content")),
        "error": text(state, "error") or text(mapping(state.get("error")), "message"),
        "refused": text(mapping(state.get("error")), "type").startswith("permission."),
        "time": {"end": mapping(part.get("time")).get("completed")},
    }
    return {"type": "tool", "tool": part.get("name"), "callID": part.get("id"), "state": state}


def folder_of(holder: object) -> str:
    return text(mapping(mapping(holder).get("location")), "directory")


def first_folder(messages: Iterable[object], last_folder: str) -> str:
    """Where a session began. It can be moved, and then names only the folder that it ended in."""
    left = (folder_of(mapping(message).get("previous")) for message in messages)
    return next(filter(None, left), last_folder)
