"""Readers of values that hold no expression.

Each gives None for an entry that is absent, or that is wrong and has been reported.
"""

import math
from collections.abc import Sequence as Many
from decimal import Decimal
from typing import Any, Literal

from stepcheck._util.canonical_json import canon
from stepcheck._util.patterns import lazy
from stepcheck._util.words import listed
from stepcheck.errors import choose_from
from stepcheck.flows.compiler.document.nodes import (
    Entry,
    Mapping,
    Node,
    Plain,
    Refused,
    Scalar,
    Sequence,
)
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.ir.base import ID, SEGMENT, Schema
from stepcheck.flows.ir.wire import below

NameKind = Literal["name", "id", "flow_id"]
NAMES: dict[NameKind, tuple[str, int, str]] = {
    "name": (ID, 128, "letters, digits and `_`"),
    "id": (SEGMENT, 128, "letters, digits, `_` and `-`"),
    "flow_id": (r"[A-Za-z_][A-Za-z0-9_.-]*", 256, "letters, digits, `_`, `-` and `.`"),
}
DURATION = r"([0-9]{1,7}(?:\.[0-9]{1,6})?) ?(ms|s|m|h|d)"
_NAMES = {kind: lazy(pattern) for kind, (pattern, _, _) in NAMES.items()}
_NOT_IN_NAMES = lazy(r"[^A-Za-z0-9_]+")
_DURATION = lazy(DURATION)
_MILLISECONDS = {"ms": 1, "s": 1_000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_OLD_BOOLEANS = {"yes": "true", "on": "true", "no": "false", "off": "false"}


def shown(text: str) -> str:
    """Short enough, and on one line, to be quoted in a message."""
    line = text.strip().partition("\n")[0][:60]
    return line if line == text.strip() else f"{line}..."


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.value is None


def refuse(cx: Context, entry: Entry, wanted: str, help: str) -> None:
    match node := entry.value:
        case Refused():
            return
        case Scalar(text=""):
            found = "but it is empty"
        case Scalar():
            quoted = "the text " if node.style else ""
            found = f"not {quoted}`{shown(node.text)}`"
        case Sequence():
            found = "not a list" if node.items else "not an empty list"
        case Mapping():
            found = "not a mapping" if node.entries else "not an empty mapping"
    cx.report("wrong-value", f"`{shown(entry.key.text)}` takes {wanted}, {found}", node.span, help)


def scalar(cx: Context, entry: Entry | None, *, may_be_empty: bool = False) -> Scalar | None:
    """Reads a single value. Its `text` is as written, so `1.10` and `no` keep their meaning."""
    if entry is None:
        return None
    node = entry.value
    if isinstance(node, Scalar) and node.value is not None and (may_be_empty or node.text.strip()):
        return node
    is_blank = isinstance(node, Scalar) and not node.text.strip()
    help = "write its value" if is_blank else "if this is meant as text, put it in quotes"
    refuse(cx, entry, "text", help)
    return None


def name(cx: Context, entry: Entry | None, kind: NameKind) -> str | None:
    node = scalar(cx, entry)
    return node.text if node and is_name(cx, node, kind) else None


def is_name(cx: Context, node: Scalar, kind: NameKind) -> bool:
    _, longest, characters = NAMES[kind]
    if len(node.text) > longest:
        help = f"shorten it to {longest} characters"
    elif _NAMES[kind].fullmatch(node.text):
        return True
    else:
        mended = _NOT_IN_NAMES.sub("_", node.text).strip("_")
        help = f"use {characters}, and start with a letter or `_`"
        help += f", as in `{mended}`" if mended[:1].isalpha() else ""
    cx.report("bad-name", f"`{shown(node.text)}` cannot be a name", node.span, help)
    return False


def word(cx: Context, entry: Entry | None, words: Many[str], wanted: str = "") -> str | None:
    if entry is None:
        return None
    written = entry.value.text if isinstance(entry.value, Scalar) else ""
    if written in words:
        return written
    refuse(cx, entry, wanted or listed(words, "or", most=None), choose_from(shown(written), words))
    return None


def flag(cx: Context, entry: Entry | None) -> bool | None:
    if entry is None:
        return None
    node = entry.value
    if isinstance(node, Scalar) and isinstance(node.value, bool):
        return node.value
    meant = _OLD_BOOLEANS.get(node.text.lower()) if isinstance(node, Scalar) else None
    help = f"write `{meant}`" if meant else "write one of the two, without quotes"
    refuse(cx, entry, "`true` or `false`", help)
    return None


def count(cx: Context, entry: Entry | None) -> int | None:
    found = number(cx, entry, least=1, whole=True)
    return None if found is None else int(found)


def number(cx: Context, entry: Entry | None, *, least: int, whole: bool = False) -> float | None:
    if entry is None:
        return None
    node = entry.value
    value = node.value if isinstance(node, Scalar) else None
    if isinstance(value, int | float) and not isinstance(value, bool) and least <= value < 2**53:
        if value == int(value):
            return int(value)
        if not whole:
            return value
    wanted = f"a {'whole ' if whole else ''}number from {least} up"
    help = "write the number itself, without quotes or `${{ }}`"
    if isinstance(value, int | float):
        help = f"write such a number, as in `{least + 1}`, or leave `{entry.key.text}` out"
    refuse(cx, entry, wanted, help)
    return None


def duration(cx: Context, entry: Entry | None, *, least: int = 1) -> int | None:
    """Reads a duration, in milliseconds."""
    if entry is None:
        return None
    written = entry.value.text if isinstance(entry.value, Scalar) else ""
    help = "write one number and one unit, as in `500ms`, `30s`, `5m`, `2h` or `7d`"
    if found := _DURATION.fullmatch(written):
        milliseconds = Decimal(found[1]) * _MILLISECONDS[found[2]]
        if milliseconds >= least and milliseconds == int(milliseconds):
            return int(milliseconds)
        help = f"make it a whole number of milliseconds, at least `{least}ms`"
    elif _DURATION.fullmatch(f"{written}s"):
        help = f"add a unit, as in `{written}s` or `{written}ms`"
    refuse(cx, entry, "a duration", help)
    return None


def items(entry: Entry | None) -> list[Entry]:
    """The items of a list, each under the list's key. Any other value is a list of one."""
    if entry is None:
        return []
    nodes = entry.value.items if isinstance(entry.value, Sequence) else (entry.value,)
    return [Entry(entry.key, node) for node in nodes]


def pairs(cx: Context, entry: Entry | None) -> dict[str, Entry] | None:
    """Reads a mapping.

    Sorted, so that the order in which keys are written never reaches an array.
    """
    if entry is None or is_null(entry.value):
        return {}
    if isinstance(entry.value, Mapping):
        return dict(sorted(entry.value.entries.items()))
    refuse(cx, entry, "a mapping", "write `NAME: value` on indented lines below it")
    return None


def plain(cx: Context, node: Scalar, at: str) -> Plain:
    """Reads a scalar where a value of any type is allowed."""
    value = node.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    written = shown(node.text)
    quote = f'for text, write `"{written}"`'
    if not math.isfinite(value):
        cx.report("wrong-value", f"`{written}` is not a number that JSON has", node.span, quote)
        cx.broken.add(at)
        return None
    if (printed := canon(value)) != node.text:
        message = f"`{written}` is read as the number {printed}"
        help = f"{quote}; for the number, write `{printed}`"
        cx.report("ambiguous-number", message, node.span, help, severity="warning")
    return value


def lacks_quotes(cx: Context, node: Node, wanted: Schema) -> bool:
    """Reports a number or a boolean where a schema wants a string."""
    if not (isinstance(wanted, dict) and wanted.get("type") == "string"):
        return False
    if not (isinstance(node, Scalar) and isinstance(node.value, int | float)):
        return False
    written, kind = shown(node.text), "boolean" if isinstance(node.value, bool) else "number"
    message = f"`{written}` is read as a {kind}, but a string is wanted"
    cx.report("wrong-value", message, node.span, f'write `"{written}"`')
    return True


def data(cx: Context, node: Node, at: str) -> Any:
    cx.spans[at] = node.span
    match node:
        case Scalar():
            return plain(cx, node, at)
        case Sequence():
            return [data(cx, item, f"{at}/{index}") for index, item in enumerate(node.items)]
        case Mapping():
            entries = sorted(node.entries.items())
            return {key: data(cx, entry.value, below(at, key)) for key, entry in entries}
    cx.broken.add(at)
    return None


def schema(cx: Context, entry: Entry, at: str) -> Schema:
    node = entry.value
    if isinstance(node, Mapping) or (isinstance(node, Scalar) and isinstance(node.value, bool)):
        broken_before = len(cx.broken)
        found: Schema = data(cx, node, at)
        if len(cx.broken) == broken_before:
            return found
    else:
        types = ("string", "integer", "number", "boolean", "array", "object")
        meant = node.text if isinstance(node, Scalar) and node.text in types else "string"
        refuse(cx, entry, "a JSON Schema", f"write, for instance, `{{type: {meant}}}`")
    cx.broken.add(at)
    return True
