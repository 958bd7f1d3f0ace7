"""Follows the Markdown task boxes of each file, and tells when an edit ticks one."""

import re
from collections.abc import Iterator

from msgspec import Struct

from stepcheck.record.actions import FileEdit, Mode
from stepcheck.runs.reach import extension

_KEPT_FILES = 200
_MAX_BOXES = 2_000
# A viewer may number the lines; an edit's fragment may start at the bracket.
_BOX = re.compile(
    r"^(?:[ \t]*+(\d++)[→\t:|])?[ \t>]*+(?:(?:[-*+]|\d++[.)]|#++)[ \t]++)?\[([ xX])\](?![(\[])(.*)$"
)
_SUBSTITUTION = re.compile(
    r"(?:/(?P<address>(?:[^/\\]|\\.){1,300}+)/\s*|(?P<first>\d{1,6})(?:,(?P<last>\d{1,6}|\$))?\s*)?"
    r"s(?P<mark>[/|#@,])(?P<old>(?:(?!(?P=mark))[^\\]|\\.){1,300}+)(?P=mark)"
    r"(?P<new>(?:(?!(?P=mark))[^\\]|\\.){0,300}+)(?P=mark)"
)
_WILDCARD = re.compile(r"\.[*+]|\\[sdw][*+]?|\\?[()^$]|\[[^\]]{1,20}\][*+]?|\\[{].{1,6}\\[}]")
_OPEN_IN_PATTERN = re.compile(r"\\?\[[ .]\\?\]")
_TICKED_LITERAL = re.compile(r"\[[xX]\] ?([^'\"\n\\]{0,200})")


class Box(Struct):
    text: str
    done: bool
    line: int | None = None


def may_hold_boxes(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return extension(name) in ("md", "markdown", "mdx", "txt") or name in ("todo", "plan", "tasks")


def boxes_in(text: str) -> list[Box]:
    if "[ ]" not in text and "[x]" not in text and "[X]" not in text:
        return []
    boxes: list[Box] = []
    fenced = False
    for number, line in enumerate(text.split("\n"), 1):
        if "```" in line[:20]:
            fenced = not fenced
        elif not fenced and "[" in line and (match := _BOX.match(line)):
            boxes.append(Box(match[3].strip(), match[2] != " ", int(match[1] or number)))
    return boxes[:_MAX_BOXES]


class Checklists:
    def __init__(self) -> None:
        self._files: dict[str, list[Box]] = {}

    def knows(self, path: str) -> bool:
        return bool(self._files.get(path))

    def see(self, path: str, text: str) -> list[Box]:
        """Take note of a file, or a part of it, as it was read."""
        boxes = boxes_in(text)
        if boxes:
            seen = {box.text for box in boxes}
            others = [box for box in self._files.pop(path, []) if box.text not in seen]
            self._files[path] = (others + boxes)[-_MAX_BOXES:]
            if len(self._files) > _KEPT_FILES:
                del self._files[next(iter(self._files))]
        return boxes

    def apply(self, edit: FileEdit, before: str | None) -> list[Box]:
        """The boxes whose state the edit changed, as they now are."""
        if before is not None:
            self._files.pop(edit.path, None)
            self.see(edit.path, before)
        known = self._files.get(edit.path, [])
        new = edit.new or ""
        if edit.mode is Mode.SCRIPT:
            changed = list(_ticked_by_script(new, known))
        elif edit.mode is Mode.REPLACE and before and edit.old and edit.old in before:
            new = before.replace(edit.old, new, -1 if edit.everywhere else 1)
            changed = list(_flipped(known, boxes_in(new)))
        elif edit.mode is Mode.REPLACE:
            fragments = _flipped(boxes_in(edit.old or ""), boxes_in(new))
            changed = [box for part in fragments for box in _whole(part, known, edit.everywhere)]
        else:
            changed = list(_flipped(known, boxes_in(new))) if edit.mode is Mode.WRITE else []
        if edit.mode is not Mode.SCRIPT:
            self.see(edit.path, new)
        states = {box.text: box.done for box in changed}
        for box in known:
            box.done = states.get(box.text, box.done)
        return changed


def _flipped(old: list[Box], new: list[Box]) -> Iterator[Box]:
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


def _whole(part: Box, known: list[Box], everywhere: bool) -> list[Box]:
    """The boxes that an edit's fragment stands for."""
    fits = [b for b in known if b.done != part.done and b.text.startswith(part.text)]
    found = [Box(box.text, part.done) for box in (fits if everywhere else fits[:1])]
    return found or ([part] if part.text else [])


def _ticked_by_script(script: str, known: list[Box]) -> Iterator[Box]:
    """Read a sed, perl or Python edit by its literal words; its patterns are never run."""
    script = script[:20_000]
    is_open = [box for box in known if not box.done]
    substitutions = [m for m in _SUBSTITUTION.finditer(script) if _OPEN_IN_PATTERN.search(m["old"])]
    for match in substitutions[:50]:
        if "x" not in match["new"].lower():
            continue
        pattern = _OPEN_IN_PATTERN.split(match["old"], maxsplit=1)[1]
        choices = [_literals(part) for part in re.split(r"\\?\|", pattern)]
        address = _literals(_OPEN_IN_PATTERN.split(match["address"] or "")[-1])
        fits = [
            box
            for box in is_open
            if _on_lines(box, match["first"], match["last"])
            and any(all(word in box.text for word in address + words) for words in choices)
        ]
        text = " ".join(address + choices[0])
        yield from [Box(box.text, True) for box in fits] if known or not text else [Box(text, True)]
    if not substitutions and "[ ]" in script:
        for literal in _TICKED_LITERAL.findall(script)[:50]:
            if literal.strip() or ".replace(" in script:
                yield from _whole(Box(literal.strip(), True), known, everywhere=True)


def _literals(pattern: str) -> list[str]:
    pieces = (piece.replace("\\", "").strip() for piece in _WILDCARD.split(pattern))
    return [piece for piece in pieces if piece]


def _on_lines(box: Box, first: str | None, last: str | None) -> bool:
    if first is None:
        return True
    end = float("inf") if last == "$" else int(last or first)
    return box.line is not None and int(first) <= box.line <= end
