"""`stepcheck grade`: grades the rows of a JSONL file, or the steps of a Markdown plan."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from stepcheck._terminal.diagnostics import Painter, Place, diagnostic, quoted
from stepcheck._terminal.escaping import one_line
from stepcheck._util.inputs import Input
from stepcheck.cli import argument_types
from stepcheck.cli.terminal import complain, wants_colour, write
from stepcheck.errors import InputError
from stepcheck.items import texts
from stepcheck.items.grading.model import Receipt, Skipped
from stepcheck.items.grading.pipeline import Pipeline, pipeline
from stepcheck.items.grading.rows import BadRow, Row, holds_rows, read_rows

_KINDS = "give rows as JSON Lines, or a Markdown plan with a list of steps or `Step 1` headings"


def configure_grade(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=argument_types.path,
        metavar="FILE",
        help="rows, a plan or a task list; - for standard input",
    )
    add_grader_option(parser)
    parser.add_argument(
        "--expect",
        action="store_true",
        help="compare with each row's `expected`, and exit 1 only if one is missed",
    )
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each row")


def run_grade(arguments: argparse.Namespace) -> int:
    grader = chosen_pipeline(arguments.grader)
    name = "<stdin>" if arguments.file == "-" else arguments.file
    counts: Counter[str] = Counter()
    for row in _rows(arguments.file, name, labelled=arguments.expect):
        place = f"{name}:{row.line}"
        if isinstance(row, BadRow):
            complain(f"{name}: line {row.line}: {row.message}", row.help)
            counts["unreadable"] += 1
            continue
        result = grader.grade(row.submission)
        if isinstance(result, Skipped):
            complain(f"{name}: line {row.line}: skipped: {result.reason}", result.help)
        fields = _fields(row, result)
        counts[fields["grade"]] += 1
        counts["missed"] += "miss" in fields
        if arguments.json:
            write(sys.stdout, json.dumps(fields, ensure_ascii=False) + "\n", utf8=True)
        elif "miss" in fields if arguments.expect else fields["grade"] == "fail":
            write(sys.stdout, _finding(row, place, fields))
    if not counts:
        raise InputError(f"{name}: holds no rows and no open steps", _KINDS)
    if not arguments.json:
        write(sys.stdout, _summary(counts, labelled=arguments.expect))
    if counts["unreadable"] or counts["skipped"]:
        return 2
    return 1 if counts["missed" if arguments.expect else "fail"] else 0


def _rows(file: str, name: str, *, labelled: bool) -> Iterator[Row | BadRow]:
    try:
        with Input.open(None if file == "-" else Path(file)) as source:
            if source.is_binary:
                raise InputError("not a text file", _KINDS)
            if holds_rows(source.peek()):
                yield from read_rows(source.lines(), labelled=labelled)
            elif labelled:
                raise InputError("holds no labelled rows", "leave out --expect to grade a plan")
            else:
                yield from _markdown_rows(source.whole(texts.LARGEST_LIST_MIB, "split it"), name)
    except InputError as error:
        raise InputError(f"{name}: {error.message}", error.help) from None


def _markdown_rows(data: bytearray, name: str) -> Iterator[Row | BadRow]:
    """A list's tasks are graded as the items would be that `add --from` makes of them."""
    from stepcheck.items.clarifying import submission_of
    from stepcheck.items.events import Words
    from stepcheck.items.grading.plans import read_plan
    from stepcheck.items.lists.reading import read_list
    from stepcheck.items.state import Item

    found = read_list(data.decode(errors="replace"))
    if found.is_plan:
        yield from read_plan(bytes(data).splitlines(keepends=True))
        return
    for message in found.omissions(name):
        complain(message, level="warning")
    for task in (task for task in found.tasks if task.is_open):
        try:
            item = Item("", Words(texts.checked("the task", task.text)))
        except InputError as error:
            yield BadRow(task.line, error.message, error.help or "")
        else:
            yield Row(str(task.line), task.line, submission_of(item))


def _fields(row: Row, result: Receipt | Skipped) -> dict[str, Any]:
    if isinstance(result, Skipped):
        return {"id": row.id, "grade": "skipped", "failedCriteria": [], "reason": result.reason}
    grade = result.grade
    fields: dict[str, Any] = {
        "id": row.id,
        "grade": "pass" if grade.passes else "fail",
        "failedCriteria": grade.failed_criteria,
        "reason": grade.reason,
    }
    if grade.request:
        fields |= {"request": grade.request.text, "gapType": grade.request.gap_type}
    if grade.notes:
        fields["notes"] = grade.notes
    if row.expected and (miss := row.expected.miss(grade)):
        fields["miss"] = miss
    return fields


def _finding(row: Row, place: str, fields: dict[str, Any]) -> str:
    candidate = row.submission.candidate
    criteria = f"[{', '.join(fields['failedCriteria'])}]" if fields["failedCriteria"] else ""
    details = {
        "id": str(row.id) if row.id != str(row.line) else None,
        "next action": candidate.next_action,
        "done when": candidate.done_condition,
        "question": fields.get("request"),
        "miss": fields.get("miss"),
    }
    paint = Painter(wants_colour(sys.stdout))
    style = {"pass": "good", "fail": "error"}.get(fields["grade"], "unknown")
    remarks = [(label, one_line(text)) for label, text in details.items() if text]
    label, headline = fields["grade"] + criteria, one_line(fields["reason"])
    first, *rest = diagnostic(paint, style, label, headline, remarks=remarks)
    lines = [first, *quoted([Place(one_line(place))], paint, "  "), *rest]
    return "\n".join(lines) + "\n\n"


def _summary(counts: Counter[str], *, labelled: bool) -> str:
    graded = counts["pass"] + counts["fail"]
    parts = [f"{counts['pass']} passed", f"{counts['fail']} failed"]
    if labelled:
        parts = [f"{graded - counts['missed']} as expected", f"{counts['missed']} missed"]
    rest = "".join(f"; {counts[kind]} {kind}" for kind in ("skipped", "unreadable") if counts[kind])
    return f"{graded} graded: {', '.join(parts)}{rest}\n"


def add_grader_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--grader",
        choices=("rules", "model"),
        help="rules need no model, and grade the words as given (default: model, if one is set)",
    )


def chosen_pipeline(choice: Literal["rules", "model"] | None) -> Pipeline:
    grading = pipeline(choice, start=Path.cwd())
    for warning in grading.warnings:
        complain(warning, level="warning")
    return grading
