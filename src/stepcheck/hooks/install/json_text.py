"""Edits JSON, which may have comments, in place: all other text stays as it is.

The json module does the parsing. This only finds where each value lies.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from stepcheck._util.patterns import lazy

Keys = tuple[str | int, ...]
_STRING_OR_COMMENT = lazy(r'(?s)"(?:[^"\\\n]|\\.)*"?|//[^\r\n]*|/\*.*?(?:\*/|(?P<open>\Z))')
_GAP = lazy(r"[\s,:]*")
_INDENT = lazy(r"[ \t]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    key: str | int
    start: int
    """Of its key, if it has one."""
    value: int
    end: int


def at(data: Any, keys: Keys) -> Any:
    """The value under these keys, or None if there is none."""
    for key in keys:
        try:
            data = data[key] if isinstance(data, dict | list) else None  # type: ignore[index]
        except (LookupError, TypeError):
            return None
    return data


class JsonText:
    """A JSON text whose values can be read, added, replaced and removed by their keys."""

    def __init__(self, text: str) -> None:
        """Raises ValueError or RecursionError if it is not JSON."""
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._load(text)
        first = next(self._items(self._find(())), None) if isinstance(self.data, dict) else None
        self._is_one_line = first is not None and "\n" not in self._bare.strip()
        self._step = (first and self._indent(first.start)) or "  "

    @property
    def has_comments(self) -> bool:
        return self._bare != self.text

    def get(self, keys: Keys) -> Any:
        return at(self.data, keys)

    def source(self, keys: Keys) -> str:
        item = self._find(keys)
        return self.text[item.value : item.end]

    def is_hollow(self, keys: Keys) -> bool:
        """An object or a list with nothing in it, not even a comment."""
        return self.get(keys) in ({}, []) and not self.source(keys)[1:-1].strip()

    def replace(self, keys: Keys, source: str) -> None:
        item = self._find(keys)
        self._splice((item.value, item.end, source))

    def add(self, keys: Keys, key: str | None, value: object) -> None:
        """At the end of an object, or with no key, of a list."""
        parent = self._find(keys)
        items, close = list(self._items(parent)), parent.end - 1
        label = "" if key is None else f"{json.dumps(key)}: "
        if self._is_one_line or (items and "\n" not in self._bare[parent.value : close]):
            place = items[-1].end if items else close
            self._splice((place, place, (", " if items else "") + label + json.dumps(value)))
            return
        outer = self._newline + self._indent(parent.start)
        inner = self._newline + self._indent(items[-1].start) if items else outer + self._step
        new = inner + label + json.dumps(value, indent=self._step).replace("\n", inner)
        # After any comment, which belongs to what is before it.
        place = self._end_of_text_before(close)
        if items:
            self._splice((items[-1].end, items[-1].end, ","), (place, place, new))
        else:
            self._splice((place, place, new if "\n" in self.text[place:close] else new + outer))

    def remove(self, keys: Keys) -> None:
        item, items = self._find(keys), list(self._items(self._find(keys[:-1])))
        start = self._end_of_text_before(item.start)
        if self.text[start - 1] != self._bare[start - 1]:  # a comment needs its line's end
            if not self.text[item.end :].lstrip(" \t,").startswith(("\r", "\n")):
                start = item.start
        cuts = [(start, item.end, "")]
        if len(items) > 1:
            comma = self._bare.index(",", items[min(items.index(item), len(items) - 2)].end)
            cuts.append((comma, comma + 1, ""))
        self._splice(*cuts)

    def _load(self, text: str) -> None:
        self._bare: str = _STRING_OR_COMMENT.sub(_without_comment, text)
        self.data: Any = _parsed(self._bare)
        self.text = text

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in sorted(edits, key=lambda edit: edit[0])[::-1]:
            text = text[:start] + new + text[end:]
        self._load(text)

    def _find(self, keys: Keys) -> _Item:
        start = self._skip(0)
        item = _Item("", start, start, len(self._bare.rstrip()))
        for key in keys:  # of two equal keys, the last counts
            item = [child for child in self._items(item) if child.key == key][-1]
        return item

    def _items(self, parent: _Item) -> Iterator[_Item]:
        start, rank = self._skip(parent.value + 1), 0
        while start < parent.end - 1:
            key, value = rank, start
            if self._bare[parent.value] == "{":
                key, end = _DECODER.raw_decode(self._bare, start)
                value = self._skip(end)
            end = _DECODER.raw_decode(self._bare, value)[1]
            yield _Item(key, start, value, end)
            start, rank = self._skip(end), rank + 1

    def _skip(self, place: int) -> int:
        gap = _GAP.match(self._bare, place)
        return gap.end() if gap else place

    def _indent(self, place: int) -> str:
        indent = _INDENT.match(self.text, self.text.rfind("\n", 0, place) + 1)
        return indent[0] if indent else ""

    def _end_of_text_before(self, place: int) -> int:
        """Spaces that end a line stay on it."""
        end = len(self.text[:place].rstrip())
        line_end = re.search(r"\r?\n", self.text[end:place])
        return end + line_end.start() if line_end else end


def _without_comment(match: re.Match[str]) -> str:
    """One that is never closed stays, for the parser to refuse."""
    is_comment = not match[0].startswith('"') and match["open"] is None
    return re.sub(r"[^\r\n]", " ", match[0]) if is_comment else match[0]


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        # Before Python 3.13, the message for this commonest slip does not name it.
        before = text[: error.pos].rstrip()
        if before.endswith(",") and text[error.pos :].startswith(("}", "]")):
            raise json.JSONDecodeError("trailing comma", text, len(before) - 1) from None
        raise
