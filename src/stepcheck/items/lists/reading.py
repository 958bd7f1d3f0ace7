"""Reads a task list, as spec-kit, Kiro, OpenSpec or a person writes it. It does no I/O.

Where a file has boxes, they are its tasks. Where it has none, its tasks are a plan's steps.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stepcheck._language.checkboxes import checkbox
from stepcheck._util.words import plural
from stepcheck.items.grading.markdown import Block, blocks, lines_of, one_line, walk
from stepcheck.items.grading.plans import MAX_STEPS, steps

_MOST_NAMED = 8
_NUMBER = r"\d{1,4}(?:\.\d{1,4}){0,5}[a-z]?"
ID = rf"(?:T|TASK)-?{_NUMBER}"
_TAG = r"\[(?P<tag>[^\[\]`]{1,30})\](?!\()|\((?P<p>P)\)"
_LABEL = re.compile(
    rf"(?P<bold>\*\*|`)?(?:\[?(?P<id>{ID}|TXXX)\]?(?![\w'-])|"
    rf"(?i:task|step) #?(?P<named>{_NUMBER})\b|"
    rf"(?P<number>{_NUMBER}(?=[.):](?:\s|\*\*))|(?=\d+\.\d){_NUMBER}(?=\s|\*\*))|"
    r"\[?(?P<key>[A-Z]{1,8}-\d+)(?:\]|(?=:|\*\*))|"
    rf"{_TAG})(?:[.):](?=\s|\*\*|$))?(?P<shut>\*\*|`)?:?\s*(?:[-\u2013\u2014]\s+)?"
)
_HEADED = re.compile(rf"\W*{ID}\b")
_ENDS_PARALLEL = re.compile(r" \[P\]$")
_OPTIONAL = re.compile(r"\[.?\]\\?\*[\s\d]")
_FIELD = re.compile(r"\s*[*_]{0,2}[A-Z][\w -]{0,25}[*_]{0,2}:[*_]{0,2}(?:\s|$)")
"""A line such as `Files: a.py`, which is no wrapped part of the title above it."""
_OPEN_BOX = re.compile(r"[\s>#|]*(?:[-*+]|\d+[.)])?\s*\[ ?\][\s*]")
_FINISHED = re.compile(r"\W*(?:done|completed?|finished)\W*$", re.I)
_PHASE = re.compile(r"\W*(?:phase|stage|wave)\s+(?:\d|[A-Z]\b|[IVX]+\b)", re.I)


@dataclass(eq=False)
class Task:
    """One task of a list, open or not."""

    line: int
    title: str
    written: str = ""
    """The title with its labels."""
    label: str = ""
    """Such as `T005` or `1.1`."""
    tags: tuple[str, ...] = ()
    """Such as `P`, `US1` or `optional`."""
    details: str = ""
    is_open: bool = True
    has_box: bool = True
    section: str = ""
    """The heading, and the list items, that it stands under."""
    heading: int = 0
    """The line of that heading."""
    phase: int = 0
    """The line of the `Phase` heading that it stands under."""
    parent: "Task | None" = None
    twin: int = 0
    """How many tasks before it have its section and its title."""

    @property
    def text(self) -> str:
        """The title, and under it the specification."""
        return f"{self.title}\n{self.details}".strip()


class TaskList(NamedTuple):
    tasks: list[Task]
    unboxed: list[int]
    """The lines of the list items that are in no task."""
    unread: list[int]
    """The lines of open boxes that are no task: empty, or in code or a comment."""
    is_plan: bool
    """Mostly numbered steps or headings, which `grade` holds to the plan as a whole."""

    def omissions(self, place: str) -> Iterator[str]:
        """Says what looks like a task, and was not taken for one."""
        for lines, what, why in (
            (self.unboxed, "list item", "with no box"),
            (self.unread, "open task", "with no text, or in code or a comment"),
        ):
            if lines:
                where = f" (lines {some(lines)})" * (len(lines) > 1)
                yield f"{place}:{lines[0]}: left out {plural(len(lines), what)} {why}{where}"


def some(names: Sequence[object]) -> str:
    """The first few, for a message."""
    return ", ".join(map(str, names[:_MOST_NAMED])) + ", …" * (len(names) > _MOST_NAMED)


def read_list(text: str) -> TaskList:
    lines = lines_of(text)
    found = _with_sections(blocks(text), len(lines))
    every = [one for top in found for one in walk(top)]
    boxes = [one for one in every if one.box and one.text and _has_box(one)]
    marked = [one for one in found if one.box == "closed" and one.text]
    headed = [one for one in found if one.kind == "heading" and _HEADED.match(one.text)]
    planned = headed or list(steps(found))
    chosen = {one.line: one for one in [*([] if boxes else planned), *boxes, *marked]}
    places = list(_places(found, chosen))
    numbered = sum(bool(_labelled(task.title, numbers=True)[0]) for task in places)
    taken: set[int] = set()
    twins: Counter[tuple[str, str]] = Counter()
    for task in reversed(places):  # so that a nested task has taken its lines before its parent
        _fill(task, chosen[task.line], lines, taken, numbers=2 * numbered >= len(places))
    tasks = [task for task in places if task.title]
    for task in tasks:
        task.twin = twins[task.section, task.title]
        twins[task.section, task.title] += 1
    _nest_by_number(tasks)
    rest = (one for one in every if one.kind == "item" and one.text and one.line not in taken)
    unboxed = [one.line for one in rest if not any(it.line in chosen for it in walk(one))]
    boxed = (n for n, line in enumerate(lines, 1) if n not in taken and _OPEN_BOX.match(f"{line} "))
    unread = sorted({*boxed, *(task.line for task in places if not task.title)} - {*unboxed})
    formal = sum(not one.box and (one.is_numbered or one.kind != "item") for one in planned)
    is_plan = formal > len(boxes) and not (boxes and numbered) and not headed
    return TaskList(tasks, unboxed, unread, is_plan or (not boxes and len(planned) > MAX_STEPS))


def _with_sections(found: list[Block], last: int) -> list[Block]:
    """Lets each heading end where its section does, since a heading may be a task."""
    ends, extended = [last] * 7, []
    for block in reversed(found):
        extended.append(block._replace(end=ends[block.level]) if block.level else block)
        if block.level:
            ends[block.level :] = [block.line - 1] * (7 - block.level)
    return extended[::-1]


def _has_box(block: Block) -> bool:
    """A bullet that is struck out or marked ✅ does not make the others any less tasks."""
    box = checkbox(block.source)
    return box is not None and not (box.is_symbol and box.state == "done")


def _places(found: list[Block], chosen: dict[int, Block]) -> Iterator[Task]:
    """The tasks in the file's order, each with where it stands."""
    heading = phase = Block("heading", 0, "")

    def within(block: Block, section: str, parent: Task | None) -> Iterator[Task]:
        if (step := chosen.get(block.line)) and step.text == block.text:
            is_open = block.box == "open" if block.box else not _FINISHED.match(heading.text)
            parent = Task(block.line, block.text, is_open=is_open, section=section, parent=parent)
            parent.heading, parent.phase = heading.line, phase.line
            yield parent
        for child in block.children:
            yield from within(child, f"{section} > {block.text[:80]}".removeprefix(" > "), parent)

    for block in found:
        if block.kind == "heading" and block.line not in chosen:
            heading = block
            if _PHASE.match(block.text) or (phase.line and block.level <= phase.level):
                phase = block if _PHASE.match(block.text) else Block("heading", 0, "")
        yield from within(block, heading.text[:200], None)


def _fill(task: Task, block: Block, lines: list[str], taken: set[int], *, numbers: bool) -> None:
    """Gives a task its labels and its specification: the lines under it that no other has taken."""
    head = block.source.split("\n")
    count = next((n for n, line in enumerate(head) if n and _FIELD.match(line)), len(head))
    box = checkbox(title := one_line(" ".join(head[:count])))
    task.written = box.text if box else title
    task.label, task.tags, task.title = _labelled(task.written, numbers=numbers)
    task.tags += ("optional",) * bool(_OPTIONAL.match(title))
    task.has_box = box is not None
    # Kiro marks a task that is under way with `[-]`, and one that is queued with `[~]`.
    task.is_open |= bool(box and box.state == "dropped" and task.label[:1].isdigit())
    span = range(block.line, _last_line(block, lines) + 1)
    under = [lines[n - 1].rstrip() for n in span[count:] if n not in taken]
    if lines[block.line - 1].lstrip().startswith(">"):
        under = [line.lstrip().removeprefix(">") for line in under]
    cells = [f"- {one.text}" for one in block.children if one.line == block.line]
    task.details = textwrap.dedent("\n".join(cells + under)).strip("\n")
    if not task.title:  # as under a bare `Step 1`
        task.title, _, task.details = task.details.lstrip("-* ").partition("\n")
    taken.update(span)


def _last_line(block: Block, lines: list[str]) -> int:
    """People indent a sub-bullet by less than Markdown asks for, as under `10. [ ]`."""
    last = min(max(one.end for one in walk(block)), len(lines))
    margin = _margin(lines[block.line - 1])
    while block.kind == "item" and last < len(lines) and _margin(lines[last]) > margin + 1:
        last += 1
    return last


def _margin(line: str) -> int:
    return len(line := line.expandtabs(4).rstrip()) - len(line.lstrip())


def _labelled(title: str, *, numbers: bool) -> tuple[str, tuple[str, ...], str]:
    """The label, the tags and the rest. "2.0 needs notes" has no label unless its fellows do."""
    label, tags, opened = "", list[str](), ""
    while found := _LABEL.match(title):
        name = found["id"] or found["named"] or found["number"] or found["key"]
        is_code = found["bold"] == "`" and not (found["id"] and found["shut"] == "`")
        if is_code or (name and label) or (found["number"] and not numbers):
            break
        label = name or label
        tags += [] if name else [found["tag"] or found["p"]]
        title = title[found.end() :]
        opened = "" if found["shut"] else found["bold"] or opened
        if found["shut"] == "`" and not found["bold"]:
            title = f"`{title}"
    if opened or re.fullmatch(r"\*\*[^*]+\*\*", title):
        title = title.removeprefix("**").replace("**", "", 1)
    title, is_parallel = _ENDS_PARALLEL.subn("", title)
    return label, (*tags, *["P"] * is_parallel), title.strip()


def _nest_by_number(tasks: list[Task]) -> None:
    """Kiro often writes `2.1` beside its parent `2`, and not under it."""
    line: list[Task] = []
    for task in filter(lambda one: one.label, tasks):
        while line and not task.label.startswith(f"{line[-1].label}."):
            line.pop()
        task.parent = task.parent or (line[-1] if line else None)
        line.append(task)
