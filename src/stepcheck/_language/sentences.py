"""Cuts a Markdown message into the sentences that its author stands behind.

Code blocks, quotations, open boxes, a plan in `<proposed_plan>` and the `::git-` lines that Codex
writes for its app are left out. A table's row reads as one sentence.
"""

from collections.abc import Iterator
from enum import StrEnum
from itertools import pairwise

from msgspec import Struct

from stepcheck._language.checkboxes import checkbox
from stepcheck._util.patterns import holds_any, lazy

_LONGEST = 600
_ITEM = lazy(r"(?:[-*+•]|\d{1,3}[.)])\s+")
_EMPHASIS = lazy(
    r"(?<!\S)_(?=[A-Za-z]+ )|(?<=[a-z.!])_(?=[.,!]?(?:\s|$))|~~[^~]*~~|"
    r"__(?=[A-Z])|(?<=[a-z:.])__(?!\w|\.\w)|(?<![\w*`])\*(?=\w)|(?<=\w)\*(?![\w*`])"
)
_LINK = lazy(r"\[([^\[\]\n]{1,200})\]\(([^()\s]{1,400})\)")
_STOP = lazy(r"[.!?…][*\s]|[。！？]")
_PIECES = lazy(
    r"(?=[`~eiv.!?…。！？])(?:`[^`\n]{1,400}`|~~[^~]{1,400}~~|\b(?:e\.g|i\.e|vs|etc)\.|"
    r"([.!?…]++\**+(?:\s+|$)|[。！？]++\**+)|[.!?…]++)"
)
_NOT_NOW = frozenset("before baseline previous previously was expected goal".split())
_FENCE = lazy(r"(`{3,}+|~{3,}+)[^`]*$")
_COMMAND = lazy(r"(?:\$ )?[a-z.][\w./-]{0,40}(?: [^`#]{1,200})?")
_RAN = lazy(r"(?i)\b(?:verified|verification|validated|validation|passed|ran)\b")
_CHECK_MARKS = ("✓", "✔", "✅")
_PLAIN_CHARACTERS = (("\xa0", " "), ("\u202f", " "), ("\u2019", "'"), ("\u2011", "-"))


class Shape(StrEnum):
    PROSE = "prose"
    HEADING = "heading"
    ITEM = "item"  # the first sentence of an item of a list
    TICKED = "ticked"
    ROW = "row"


class Sentence(Struct, frozen=True):
    """A sentence without its markup, and what stands around it."""

    text: str
    shape: Shape = Shape.PROSE
    heading: str = ""
    """The heading or the lead-in that it stands under."""
    previous: str = ""
    """The sentence before it in its paragraph."""
    columns: str = ""
    """The header of its table."""
    span: tuple[int, int] = (0, 0)
    """Where it stands in the message."""
    is_bare_command: bool = False
    """A line of a code block, which may be the reader's to run."""


def sentences(message: str) -> Iterator[Sentence]:
    section = lead = header = ""
    is_due = False  # a lead-in has introduced nothing yet
    has_list = False  # a paragraph after a section's list is seldom about its heading
    for (start, raw, is_code), (_, following, _) in pairwise((*_own_lines(message), (0, "", 0))):
        line = raw.strip()
        start += len(raw) - len(raw.lstrip())
        span, heading = (start, start + len(line)), lead or section
        is_first_row, header = not header, (header or line) if line.startswith("|") else ""
        if is_code:
            yield from _account(line, heading, span)
        elif line.startswith("#") and line.lstrip("#").startswith(" "):
            section, lead, has_list = _plain(line.lstrip("# ")), "", False
            yield Sentence(section, Shape.HEADING, span=span)
        elif header:
            if not _is_rule(line) and not (is_first_row and _is_rule(following)):
                columns = "" if is_first_row else _plain(header)
                yield Sentence(_row(line, header), Shape.ROW, heading, "", columns, span)
        elif (item := _ITEM.match(line)) or line.startswith(_CHECK_MARKS) or checkbox(line):
            text, has_list = line[item.end() :] if item else line, True
            yield from _item(text, heading, span[1])
            if _leads_in(text) and not raw[0].isspace() and following[:1].isspace():
                lead = f"{lead[-60:]} {_plain(text)}" if is_due else _plain(text)
        else:
            above = heading if is_due else "" if has_list else section
            found = list(_cut(line, Shape.PROSE, above, span[1]))
            is_label = line.startswith("**") and line.endswith("**")
            lead = found[-1].text if found and (_leads_in(line) or is_label) else ""
            is_due = bool(lead)
            yield from found
            continue
        is_due = False


def _own_lines(message: str) -> Iterator[tuple[int, str, bool]]:
    """Each line with its offset, and whether it is in a block of code."""
    fence, is_plan, end = "", False, 0
    for raw in message.split("\n"):
        start, end, line = end, end + len(raw) + 1, raw.strip()
        if line.startswith(("```", "~~~")) and (mark := _FENCE.match(line)):
            fence = mark[1] if not fence else "" if mark[1].startswith(fence) else fence
            yield start, "", True
        elif line.startswith(("<proposed_plan>", "</proposed_plan>")):
            is_plan = not line.endswith("</proposed_plan>")
        elif line and not is_plan and not line.startswith((">", "<!--", "::git-")):
            yield start, raw, bool(fence)


def _leads_in(line: str) -> bool:
    return line.rstrip("*").endswith((":", "："))


def _is_rule(line: str) -> bool:
    return "-" in line and not line.strip("|-: \r")


def _row(line: str, header: str) -> str:
    """Without the columns that say how things were, or ought to be."""
    titles = header[: 4 * _LONGEST].lower().strip("|").split("|")
    aside = {column for column, title in enumerate(titles) if title.strip(" *") in _NOT_NOW}
    cells = enumerate(line[: 4 * _LONGEST].strip("|").split("|"))
    return _plain(" | ".join(cell.strip() for column, cell in cells if column not in aside))


def _item(text: str, heading: str, end: int) -> Iterator[Sentence]:
    box = checkbox(text)
    if box is None or (box.is_symbol and box.state == "done"):
        yield from _cut(text, Shape.ITEM, heading, end)
    elif box.state == "done":
        yield from _cut(box.text, Shape.TICKED, heading, end)


def _account(line: str, heading: str, span: tuple[int, int]) -> Iterator[Sentence]:
    """Agents lay out a short account of their checks in a block of code."""
    if holds_any(line, _CHECK_MARKS):
        command, _, rest = line[:_LONGEST].replace("✔", "✓").replace("✅", "✓").partition("✓")
        if 0 < len(command.split()) <= 5 and not any(sign in command for sign in "=(\"'`"):
            yield Sentence(f"`{command.strip(' $#')}` ✓{rest}", Shape.ITEM, heading, span=span)
    elif _COMMAND.fullmatch(line) and _RAN.search(heading):
        command = f"`{line.removeprefix('$ ')}`"
        yield Sentence(command, Shape.ITEM, heading, span=span, is_bare_command=True)


def _plain(text: str) -> str:
    text = text[: 4 * _LONGEST].replace("**", "")
    if "](" in text:
        text = _LINK.sub(
            lambda link: f"{link[1]} {link[2]}" if "/pull/" in link[2] else link[1], text
        )
    if not text.isascii():
        for fancy, simple in _PLAIN_CHARACTERS:
            text = text.replace(fancy, simple)
    if holds_any(text, ("*", "__", " _", "~~")) or text.startswith("_"):
        text = _EMPHASIS.sub("", text)
    return text.strip()[:_LONGEST]


def _cut(line: str, shape: Shape, heading: str, line_end: int) -> Iterator[Sentence]:
    ends = [p.end() for p in _PIECES.finditer(line) if p[1]] if _STOP.search(line) else []
    previous, offset = "", line_end - len(line)
    for start, end in pairwise((0, *ends, len(line))):
        if text := _plain(line[start:end]):
            yield Sentence(text, shape, heading, previous, span=(offset + start, offset + end))
            previous, shape = text, Shape.PROSE
