"""Finds Markdown task boxes, and those that differ between two versions of a text."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import starmap

from msgspec import Struct

from stepcheck._language.checkboxes import checkbox
from stepcheck._util.patterns import lazy
from stepcheck.audit.work.invalidation import extension

MOST_BOXES = 2_000
# A viewer may number the lines; an edit's fragment may start at the bracket.
_ITEM = lazy(r"^(?:[ \t]*+(\d++)[→\t:|])?[ \t>]*+(?:(?:[-*+]|\d++[.)]|#++)[ \t]++)?(\[.*)")


class Box(Struct):
    text: str
    done: bool
    line: int | None = None


def may_hold_boxes(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return extension(name) in ("md", "markdown", "mdx", "txt") or name in ("todo", "plan", "tasks")


def boxes_in(text: str) -> list[Box]:
    if "[" not in text:
        return []
    return list(starmap(Box, _found_in(text)))


@lru_cache(maxsize=2)  # a file as one edit leaves it is the file before the next
def _found_in(text: str) -> list[tuple[str, bool, int]]:
    boxes = []
    fenced = False
    for number, line in enumerate(text.split("\n"), 1):
        if "```" in line and "```" in line[:20]:
            fenced = not fenced
        elif "]" in line and not fenced and (item := _ITEM.match(line)):
            if box := checkbox(item[2]):
                boxes.append((box.text, box.state == "done", int(item[1] or number)))
    return boxes[:MOST_BOXES]


def flipped(old: list[Box], new: list[Box]) -> Iterator[Box]:
    """A box that first appears ticked is a report, not a tick."""
    earlier: dict[str, list[Box]] = {}
    for box in old:
        earlier.setdefault(box.text, []).append(box)
    texts = {box.text for box in new}
    reworded = [box for box in old if box.text not in texts][:50]
    for index, box in enumerate(new):
        was = earlier[box.text].pop(0) if earlier.get(box.text) else None
        if was is None and box.text not in earlier:
            # Ticking often adds a remark, or strikes the text through.
            was = next((other for other in reworded if other.text in box.text), None)
            if was is None and len(old) == len(new) and old[index].text[:12] == box.text[:12]:
                was = old[index]
        if was is not None and was.done != box.done:
            yield box


def completed_from(part: Box, known: list[Box], everywhere: bool) -> list[Box]:
    """The boxes that an edit's fragment stands for."""
    fits = [b for b in known if b.done != part.done and b.text.startswith(part.text)]
    found = [Box(box.text, part.done) for box in (fits if everywhere else fits[:1])]
    return found or ([part] if part.text else [])
