"""Items, their questions and the to-do list, for a terminal. They are drawn from plain data."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from stepcheck.items.operations import Todo
from stepcheck.items.summary import Data
from stepcheck.reports.as_text import Painter
from stepcheck.reports.wording import plural
from stepcheck.runner.views.commands import Commands
from stepcheck.runner.views.details import moment
from stepcheck.runner.views.text import clean, remark, value_text

BASES = {"check": "its check, which passed", "word": "the operator's word; nothing was checked"}
GRADERS = {"rules": "the rules", "lint": "the lint", "model": "a model"}
_CLARIFIED, _CAPTURED, _DEFERRED, _CLOSED = range(4)
"""The order of the to-do list."""
_EXTRAS = {
    "criteria": "to weigh",
    "draft_ask": "you might send",
    "decomposition": "a possible part",
}


def facts(pairs: Iterable[tuple[str, str | None]], paint: Painter) -> Iterator[str]:
    """In full: a carriage return or an escape sequence must hide no part of a command."""
    for label, text in pairs:
        if text:
            shown = text.replace("\r", "\\r").replace("\x1b", "\\x1b")
            yield from remark(label, shown, paint, most=None)


def heading(row: Data, paint: Painter) -> str:
    label = "dropped" if row["dropped"] else "deferred" if row["deferred"] else row["state"]
    style = "good" if label in ("clarified", "done") else "note"
    return f"{paint(style, label.replace('_', ' '))} {row['id']}: {clean(row['title'])}"


def item(row: Data, paint: Painter) -> Iterator[str]:
    yield heading(row, paint)
    text, action = row.get("text"), row["next_action"]
    pairs = [
        ("text", text if text != row["title"] else None),
        ("next action", action if action != row["title"] else None),
        ("done when", row["done_condition"]),
        ("actor", row["actor"] if row["actor"] != "operator" else None),
        ("artifact", row.get("artifact")),
        ("check", row["check"]),
        ("until", row["until_ms"] and moment(row["until_ms"])),
        ("rests on", BASES.get(row["basis"], row["basis"])),
    ]
    yield from facts(pairs, paint)


def question(asked: Data, paint: Painter, *, names_item: bool = True) -> Iterator[str]:
    label = paint("note", f"question {asked['id']}".rstrip())
    yield f"{label}: {paint('bold', clean(asked['text']))}"
    if "item" not in asked:
        # A person must see all that they approve.
        whole = asked["text"] if asked["text"] != clean(asked["text"]) else None
        where = ("run", f"{asked['run']}, step {asked['path']}")
        shown = [("shown", value_text(value)) for value in asked["shown"]]
        choices = ("choices", ", ".join(asked["choices"]))
        pairs = [("in full", whole), where, ("reason", asked["reason"]), *shown, choices]
        yield from facts(pairs, paint)
        return
    extras = [(_EXTRAS.get(k, k), text) for k, texts in asked["extras"].items() for text in texts]
    about = ("item", f"{asked['item']}, {asked['title']}" if names_item else None)
    yield from facts([about, ("why", asked["reason"]), ("hint", asked["hint"]), *extras], paint)


def answer_command(asked: Data, ledger: str | None) -> str:
    commands = Commands(asked["id"], ledger)
    if "item" in asked:
        return commands.about("answer", "YOUR ANSWER", "--clarify")
    return commands.about("answer", "VALUE")


def next_command(row: Data, ledger: str | None) -> str | None:
    """The one that moves an item on."""
    commands = Commands(row["id"], ledger)
    if row["dropped"] or row["state"] == "done":
        return None
    if row["deferred"]:
        return commands.about("defer", "--undo")
    if row["question"]:
        return answer_command({"id": row["question"], "item": row["id"]}, ledger)
    if row["state"] != "clarified":
        return commands.about("clarify")
    is_for_agent = row["actor"] == "coding-agent"
    return commands.about("do", "--agent", "CLIENT") if is_for_agent else commands.about("done")


def then(command: str | None, paint: Painter) -> list[str]:
    return [f"  {paint('margin', '=')} next: {paint('bold', command)}"] if command else []


def todo(waiting: Todo, ledger: str | None, paint: Painter) -> Iterator[Iterable[str]]:
    """Blocks of lines: the questions, the next actions, what is captured, and then the rest."""
    for asked in waiting.questions:
        yield [*question(asked, paint), *then(answer_command(asked, ledger), paint)]
    rows = [row for row in waiting.items if row["deferred"] or not row["question"]]
    for rank, alike in groupby(sorted(rows, key=_rank), _rank):
        group = list(alike)
        if rank == _CAPTURED and len(group) > 1:  # one command moves them all on
            lines = [line for row in group for line in item(row, paint)]
            yield [*lines, *then(Commands("", ledger).plain("clarify"), paint)]
        else:
            yield from (
                [*item(row, paint), *then(next_command(row, ledger), paint)] for row in group
            )
    if not waiting.items and not waiting.questions:
        yield ["nothing waits for you; `stepcheck add TEXT` captures a task"]
    if waiting.put_off:
        yield [f"… and {plural(waiting.put_off, 'deferred item')}, which --all lists"]


def _rank(row: Data) -> int:
    if row["dropped"] or row["state"] == "done":
        return _CLOSED
    if row["deferred"]:
        return _DEFERRED
    return _CLARIFIED if row["state"] == "clarified" else _CAPTURED
