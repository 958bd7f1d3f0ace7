"""Reads loosely typed JSON: a field of the wrong type is as good as absent."""

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
_LATEST_TIME_MS = 10**13  # centuries ahead


def text(record: Json, *keys: str) -> str:
    """The first of these fields that holds text."""
    for key in keys:
        value = record.get(key)
        if isinstance(value, str) and value:
            return value
    return ""


def optional_text(record: Json, *keys: str) -> str | None:
    """As `text`, where an empty text and none at all mean different things."""
    return next((record[key] for key in keys if isinstance(record.get(key), str)), None)


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def inside(value: object, *keys: str) -> Json:
    """The object that these keys lead to, each within the one before."""
    for key in keys:
        value = mapping(value).get(key)
    return mapping(value)


def mappings(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def texts_in(value: object, depth: int = 10) -> Iterator[str]:
    """The texts within a value, in order, down to that depth."""
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part, depth - 1)


def number(value: object) -> int | None:
    """A whole number, also as a data frame writes it (`1.0`) or in a text."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    if isinstance(value, str):
        return int(value) if len(value) < 20 and value.removeprefix("-").isdecimal() else None
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def iso_time(milliseconds: object) -> str | None:
    """A time since 1970, in ISO 8601."""
    time = number(milliseconds)
    if time is None or not 0 < time < _LATEST_TIME_MS:
        return None
    from datetime import UTC, datetime

    written = datetime.fromtimestamp(time / 1_000, UTC).isoformat(timespec="milliseconds")
    return written.replace("+00:00", "Z")


def local_path(place: str) -> str:
    """A path, be it given as such or as a file's URI."""
    if place.startswith("vscode-remote://"):
        place = f"file:///{place.removeprefix('vscode-remote://').partition('/')[2]}"
    if not place.startswith("file://"):
        return place
    from urllib.parse import unquote

    path = unquote(place.removeprefix("file://"))
    return path[1:] if path[2:3] == ":" else path


def joined(content: object) -> str:
    """The text of a message's content, be it a string or a list of parts."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    parts = [part if isinstance(part, str) else text(mapping(part), "text") for part in content]
    return "\n".join(filter(None, parts))
