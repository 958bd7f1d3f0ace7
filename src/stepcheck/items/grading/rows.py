"""Rows to grade: JSON objects, one to a line, pretty-printed or in an array, and their labels."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from stepcheck.items.grading.model import (
    Actor,
    Candidate,
    Criterion,
    Exchange,
    Grade,
    Submission,
    TaskSource,
)

_MAX_ROW = 128 << 10

_SHAPE = (
    'write a row as {"source": {"raw_input": "..."}, '
    '"candidate": {"next_action": "...", "done_condition": "..."}}'
)
_OPENING = re.compile(rb"\s*(?:\{|\[\s*(?:\{|\]?\s*$))")
_STRING_OR_BRACE = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[{}]')
_BETWEEN_ROWS = re.compile(rb"(?:[\s,\[\]]|\xef\xbb\xbf)*+")  # joined files keep their BOMs


class Expected(Struct, frozen=True, rename="camel"):
    """A row's label: the grade that it should get."""

    grade: Literal["pass", "fail"]
    failed_criteria: tuple[Criterion, ...] = ()

    def miss(self, grade: Grade) -> str | None:
        """How the grade falls short of the golden contract, if it does."""
        if grade.passes != (self.grade == "pass"):
            return f"expected a {self.grade}"
        if unnamed := [one for one in self.failed_criteria if one not in grade.failed_criteria]:
            return f"expected it to name {', '.join(unnamed)}"
        question = grade.request.text if grade.request else ""
        if not grade.passes and (question.count("?") != 1 or not question.endswith("?")):
            return "expected one question"
        return None


class Row(NamedTuple):
    """One submission to grade, and where it stands in its file."""

    id: str | int
    line: int
    submission: Submission
    expected: Expected | None = None


class BadRow(NamedTuple):
    """A row that cannot be read, and why."""

    line: int
    message: str
    help: str = _SHAPE


class _RowSource(Struct):
    title: str | None = None
    raw_input: str | None = None
    current_next_action: str | None = None
    current_done_condition: str | None = None
    expected_artifact: str | None = None
    check: str | None = None
    question: str | None = None
    answer: str | None = None


class _Candidate(Struct):
    next_action: str
    done_condition: str | None
    actor: Actor | None = None


class _Row(Struct):
    source: _RowSource
    candidate: _Candidate
    id: str | int | None = None


class _Label(Struct):
    expected: Expected


def holds_rows(lines: Iterable[bytes]) -> bool:
    """Whether the input is rows and not Markdown. A damaged first row does not hide the rest."""
    for index, line in enumerate(islice(filter(bytes.strip, lines), 5)):
        if line.lstrip().startswith((b"```", b"~~~")):
            return index == 0 and b"json" in line
        if line.startswith(b'{"') if index else _OPENING.match(line):
            return True
    return False


def read_rows(lines: Iterable[bytes], *, labelled: bool = False) -> Iterator[Row | BadRow]:
    for found in _objects(lines):
        yield found if isinstance(found, BadRow) else _row(*found, labelled)


def _row(line: int, data: bytes, labelled: bool) -> Row | BadRow:
    if len(data) > _MAX_ROW:
        return BadRow(
            line, f"the row is over the limit of {_MAX_ROW >> 10} KiB", "shorten its text"
        )
    try:
        row = msgspec.json.decode(data.decode(), type=_Row)
    except UnicodeError:
        return BadRow(line, "the row is not UTF-8", "save the file as UTF-8")
    except (msgspec.DecodeError, RecursionError) as error:
        return BadRow(line, f"not a row: {_cause(error)}")
    try:
        expected = msgspec.json.decode(data, type=_Label).expected if labelled else None
    except msgspec.DecodeError as error:
        help = 'give it "expected": {"grade": "pass" or "fail", "failedCriteria": [...]}'
        return BadRow(line, f"the row has no usable label: {_cause(error)}", help)
    given, proposed = row.source, row.candidate
    source = TaskSource(
        title=given.title or "",
        raw_input=given.raw_input or "",
        current_next_action=given.current_next_action,
        current_done_condition=given.current_done_condition,
        expected_artifact=given.expected_artifact,
        check=given.check,
        exchanges=(Exchange(given.question or "", given.answer),) if given.answer else (),
    )
    candidate = Candidate(
        proposed.next_action, proposed.done_condition or "", proposed.actor or "operator"
    )
    name = str(line) if row.id is None or row.id == "" else row.id
    return Row(name, line, Submission(candidate, source), expected)


def _cause(error: Exception) -> str:
    text = str(error).replace("`$.", "`")
    return text if text.startswith("JSON") else text[:1].lower() + text[1:]


def _objects(lines: Iterable[bytes]) -> Iterator[tuple[int, bytes] | BadRow]:
    """Each outermost object with its first line. A JSON parser could not go on past a bad one."""
    held = bytearray()
    first = indent = depth = arrays = number = 0
    for number, line in enumerate(lines, 1):
        if not depth and line.startswith(b"```"):  # as a chat gives them
            continue
        margin = len(line) - len(line.lstrip())
        if depth and margin <= indent and line.startswith(b"{", margin):
            yield BadRow(first, "the row is cut short", "close its quotes and braces")
            depth = 0
        at = 0
        while at < len(line):
            if not depth:
                gap = found[0] if (found := _BETWEEN_ROWS.match(line, at)) else b""
                at += len(gap)
                if at < len(line) and not line.startswith(b"{", at):
                    yield BadRow(number, "not a row: expected a JSON object")
                    break
                arrays += gap.count(b"[") - gap.count(b"]")
                first, indent, held = number, max(margin, at * (at < 4)), bytearray()
            end, depth = _scan(line, at, depth)
            if len(held) <= _MAX_ROW:
                held += line[at:end]
            if held and not depth:
                yield first, bytes(held)
            at = end
    if depth:
        yield BadRow(first, "the row is cut short", "close its quotes and braces")
    elif arrays > 0:
        yield BadRow(number, "the array is cut short", "check that no row is lost, and add `]`")


def _scan(line: bytes, start: int, depth: int) -> tuple[int, int]:
    """Where the object or else the line ends, and the depth there."""
    for token in _STRING_OR_BRACE.finditer(line, start):
        depth += (token[0] == b"{") - (token[0] == b"}")
        if not depth:
            return token.end(), 0
    return len(line), depth
