"""Follows the boxes of each Markdown file, and tells when an edit ticks one."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import starmap

from msgspec import Struct

from stepcheck._language.checkboxes import checkbox
from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import FileEdit, Mode
from stepcheck.audit.languages import base_name, extension
from stepcheck.audit.work.history import file_names

_MOST_BOXES = 20_000  # that are remembered, of all files together
_READ_OF_SCRIPT = 20_000
_MOST_WARNINGS = 20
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
    return boxes


def _flipped(old: list[Box], new: list[Box]) -> Iterator[Box]:
    """The boxes whose state changed. A box that first appears ticked is a report, not a tick."""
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


def _completed_from(part: Box, known: list[Box], everywhere: bool) -> list[Box]:
    """The boxes that an edit's fragment stands for."""
    fits = [b for b in known if b.done != part.done and b.text.startswith(part.text)]
    found = [Box(box.text, part.done) for box in (fits if everywhere else fits[:1])]
    return found or ([part] if part.text else [])


class Checklists:
    def __init__(self) -> None:
        self._files: dict[str, list[Box]] = {}
        self.quoted: set[str] = set()
        """The words, file names among them, of the scripts that ticked boxes."""
        self._glimpse: tuple[set[str], list[Box]] = (set(), [])
        self._cut: set[str] = set()
        self.warnings: dict[str, None] = {}

    def is_whole(self, path: str) -> bool:
        """Whether no box of the file had to be forgotten."""
        return path not in self._cut

    def waiting(self, path: str) -> list[str]:
        return [box.text for box in self._files.get(path, []) if not box.done]

    def listed(self, path: str) -> set[str]:
        return {box.text for box in self._files.get(path, [])}

    def glimpse(self, command: str, output: str) -> bool:
        """Keep the boxes that a search or a pager showed, until an edit tells whose they are."""
        if "[ ]" not in output and "[x]" not in output:
            return False
        names = set(filter(may_hold_boxes, file_names(command)))
        boxes = boxes_in(output) if names else []
        if boxes:
            self._glimpse = (names, boxes[: _MOST_BOXES + 1])
        return bool(boxes)

    def knows(self, path: str) -> bool:
        return bool(self._files.get(path))

    def see(self, path: str, text: str) -> list[Box]:
        """Take note of a file, or a part of it, as it was read."""
        boxes = boxes_in(text)
        if boxes:
            seen = {box.text for box in boxes}
            others = [box for box in self._files.pop(path, []) if box.text not in seen]
            self._remember(path, others + boxes)
        return boxes

    def _remember(self, path: str, boxes: list[Box]) -> None:
        """Past the limit, the lists that were used longest ago go first."""
        self._files[path] = boxes
        excess = sum(map(len, self._files.values())) - _MOST_BOXES
        while excess > 0:
            oldest, held = next(iter(self._files.items()))
            self._files[oldest] = held[: max(len(held) - excess, 0)]
            if not self._files[oldest]:
                del self._files[oldest]
            excess -= len(held)
            if len(self._cut) < _MOST_BOXES:
                self._cut.add(oldest)
            self._warn(oldest, f"the session's checklists hold more than {_MOST_BOXES:,} boxes")

    def _warn(self, path: str, cause: str) -> None:
        warning = f"ticks in {base_name(path)} may be missing: {cause}"
        keep(self.warnings, warning, None, _MOST_WARNINGS)

    def apply(self, edit: FileEdit, before: str | None) -> list[Box]:
        """The boxes whose state the edit changed, as they now are."""
        known = None
        if before is not None:
            self._files.pop(edit.path, None)
            known = self.see(edit.path, before)
        elif not self.knows(edit.path) and base_name(edit.path) in self._glimpse[0]:
            self._remember(edit.path, self._glimpse[1])
        known = known or self._files.get(edit.path, [])
        new = edit.new or ""
        if edit.mode is Mode.SCRIPT:
            changed = list(_ticked_by_script(new[:_READ_OF_SCRIPT], known))
            if _OPEN_IN_PATTERN.search(new[_READ_OF_SCRIPT:]):
                self._warn(edit.path, f"a script is longer than {_READ_OF_SCRIPT:,} characters")
        elif edit.mode is Mode.REPLACE and before and edit.old and edit.old in before:
            new = before.replace(edit.old, new, -1 if edit.everywhere else 1)
            changed = list(_flipped(known, boxes_in(new)))
        elif edit.mode is Mode.REPLACE:
            fragments = _flipped(boxes_in(edit.old or ""), boxes_in(new))
            changed = [
                box for part in fragments for box in _completed_from(part, known, edit.everywhere)
            ]
        else:
            changed = list(_flipped(known, boxes_in(new))) if edit.mode is Mode.WRITE else []
        if edit.mode is not Mode.SCRIPT:
            self.see(edit.path, new)
        elif changed:
            self.quoted |= file_names(new[:2_000]) - {base_name(edit.path)}
        states = {box.text: box.done for box in changed}
        for box in known:
            box.done = states.get(box.text, box.done)
        return changed


_SUBSTITUTION = lazy(
    r"(?:/(?P<address>(?:[^/\\]|\\.){1,300}+)/\s*|(?P<first>\d{1,6})(?:,(?P<last>\d{1,6}|\$))?\s*)?"
    r"s(?P<mark>[/|#@,])(?P<old>(?:(?!(?P=mark))[^\\]|\\.){0,300}+)(?P=mark)"
    r"(?P<new>(?:(?!(?P=mark))[^\\]|\\.){0,300}+)(?P=mark)"
)
_WILDCARD = lazy(r"\.[*+]|\\[sdw][*+]?|\\?[()^$]|\[[^\]]{1,20}\][*+]?|\\[{].{1,6}\\[}]")
_OPEN_IN_PATTERN = lazy(r"\\?\[[ .]\\?\]")
_TICKED_LITERAL = lazy(r"\[[xX]\] ?([^'\"\n\\]{0,200})")
_DIGIT_CLASS = lazy(r"\[\d[\d-]{0,12}\](?![*+{]|\\[+{])")
_QUOTED = lazy(r"""['"]([^'"\n]{2,200})(?=['"])""")
_TICKS_ALL = lazy(r"""\[[xX]\] ?['"](?:\)|, [a-z])""")


def _ticked_by_script(script: str, known: list[Box]) -> Iterator[Box]:
    """Read a sed, perl or Python edit by its literal words; its patterns are never run."""
    is_open = [box for box in known if not box.done]
    substitutions = [
        match for match in _SUBSTITUTION.finditer(script) if _OPEN_IN_PATTERN.search(_sought(match))
    ]
    for match in substitutions:
        if "x" not in match["new"].lower():
            continue
        pattern = _OPEN_IN_PATTERN.split(_sought(match), maxsplit=1)[1]
        choices = [_literals(part) for part in _spelled_out(pattern)]
        address = _literals(_OPEN_IN_PATTERN.split(match["address"] or "")[-1])
        fits = [
            box
            for box in is_open
            if _on_lines(box, match["first"], match["last"])
            and any(all(word in box.text for word in address + words) for words in choices)
        ]
        if script[: match.start()].endswith("0,"):  # sed's way to say "the first only"
            fits = fits[:1]
        text = " ".join(address + choices[0])
        yield from [Box(box.text, True) for box in fits] if known or not text else [Box(text, True)]
    if not substitutions and _OPEN_IN_PATTERN.search(script):
        yield from _ticked_by_program(script, is_open)


def _sought(substitution: re.Match[str]) -> str:
    """In sed, an empty pattern repeats the address."""
    return substitution["old"] or substitution["address"] or ""


def _spelled_out(pattern: str) -> list[str]:
    """The alternatives that a pattern stands for: `T[1-3]` and `T1|T2|T3` are three each."""
    choices = []
    for part in re.split(r"\\?\|", pattern):
        digits = _DIGIT_CLASS.search(part)
        if digits is None:
            choices.append(part)
            continue
        ranges = re.findall(r"(\d)(?:-(\d))?", digits[0])
        numbers = {n for low, high in ranges for n in range(int(low), int(high or low) + 1)}
        choices += [f"{part[: digits.start()]}{n}{part[digits.end() :]}" for n in sorted(numbers)]
    return choices or [pattern]


def _ticked_by_program(script: str, is_open: list[Box]) -> Iterator[Box]:
    for literal in map(str.strip, _TICKED_LITERAL.findall(script)):
        if literal and "{" not in literal:
            yield from _completed_from(Box(literal, True), is_open, everywhere=True)
            continue
        # The text is filled in from a list, or left out to tick them all.
        quoted = [text for text in _QUOTED.findall(script) if "[" not in text]
        listed = [box for box in is_open if any(box.text.startswith(text) for text in quoted)]
        if listed or (not literal and _TICKS_ALL.search(script)):
            yield from (Box(box.text, True) for box in listed or is_open)


def _literals(pattern: str) -> list[str]:
    pieces = (piece.replace("\\", "").strip() for piece in _WILDCARD.split(pattern))
    return [piece for piece in pieces if piece]


def _on_lines(box: Box, first: str | None, last: str | None) -> bool:
    if first is None:
        return True
    end = float("inf") if last == "$" else int(last or first)
    return box.line is not None and int(first) <= box.line <= end
