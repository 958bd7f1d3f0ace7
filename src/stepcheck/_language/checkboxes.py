"""Reads the checkbox that a list item starts with."""

from typing import Literal, NamedTuple

from stepcheck._util.patterns import lazy

_OPEN, _DONE, _DROPPED = "☐□◻⬜⏳🔲", "☑☒✓✔✅", "~-"
SYMBOLS = _OPEN + _DONE
_BOX = lazy(rf"\[([ />xX✓✔~-])\](?![(\[])(?:\\?\*(?=[\s\d]))?|\[\](?= +\S)|([{SYMBOLS}])\ufe0f?")


class Checkbox(NamedTuple):
    state: Literal["open", "done", "dropped"]
    text: str
    is_symbol: bool
    """Drawn as one character, which also serves as a mere sign of success."""


def ticked(line: str) -> str | None:
    """The line with its first box ticked, if it has one."""
    if not (found := _BOX.search(line)):
        return None
    if found[2]:
        return line[: found.start()] + "☑✅"[found[2] in "⬜⏳🔲"] + line[found.end(2) :]
    return f"{line[: found.start()]}[x{line[line.index(']', found.start()) :]}"


def checkbox(item: str) -> Checkbox | None:
    """The box and the text after it, for an item without its bullet."""
    if not (found := _BOX.match(item)):
        return None
    mark, text = found[1] or found[2] or " ", item[found.end() :].strip()
    if mark in _DROPPED:
        return Checkbox("dropped", text, False)
    return Checkbox("done" if mark in f"xX{_DONE}" else "open", text, bool(found[2]))
