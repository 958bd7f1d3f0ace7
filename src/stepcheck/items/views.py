"""Items, their questions and the to-do list, for a terminal. They are drawn from plain data."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from stepcheck._terminal.diagnostics import Painter, remarked
from stepcheck._util.words import plural
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.details import moment
from stepcheck.flows.views.text import clean, remark, value_text
from stepcheck.items.operations import ENDED_BADLY, Todo
from stepcheck.items.summary import Data

BASES = {"check": "its check, which passed", "word": "the operator's word; nothing was checked"}
GRADERS = {"rules": "the rules", "lint": "the lint", "model": "a model"}
_VERDICTS = {"pass": "passed, unconfirmed", "fail": "failed", "unknown": "could not tell"}
_ENDINGS = {"unknown": "could not tell", "cancelled": "was cancelled", "stopped": "ended first"}
_WEAK_OFFER = "it is only the project's tests; if they pass already, `do` asks you to confirm"
_MOST_IDS = 8
_MOST_RUNS = 10
_CLARIFIED, _CAPTURED, _DEFERRED, _CLOSED = range(4)
"""The order of the to-do list."""
_EXTRAS = {
    "criteria": "to weigh",
    "draft_ask": "you might send",
    "decomposition": "a possible part",
}


def facts(pairs: Iterable[tuple[str, str | None]], paint: Painter) -> Iterator[str]:
    """Renders labelled texts in full.

    A carriage return or an escape sequence must hide no part of a command.
    """
    for label, text in pairs:
        if text:
            shown = text.replace("\r", "\\r").replace("\x1b", "\\x1b")
            yield from remark(label, shown, paint, most=None)


def heading(row: Data, paint: Painter) -> str:
    label = "dropped" if row["dropped"] else "deferred" if row["deferred"] else row["state"]
    style = "good" if label in ("clarified", "done") else "note"
    name = f"{row['id']} ({clean(row['label'])})" if row.get("label") else row["id"]
    return f"{paint(style, label.replace('_', ' '))} {name}: {clean(row['title'])}"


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
        *offer(row),
        ("after", ", ".join(row["after"])),
        ("tags", ", ".join(row["tags"]) if text else None),
        ("so far", progress(row)),
        ("until", row["until_ms"] and moment(row["until_ms"])),
        ("rests on", BASES.get(row["basis"], row["basis"])),
    ]
    yield from facts(pairs, paint)


def offer(row: Data) -> list[tuple[str, str | None]]:
    """The whole of the offered check, as labelled texts."""
    if not (it := row.get("offer")):
        return []
    return [("offered check", it["command"]), ("note", None if it["is_specific"] else _WEAK_OFFER)]


def accepting(rows: Iterable[Data], ledger: str | None, paint: Painter) -> list[str]:
    """The lines that say how to accept the checks that these items are offered."""
    if not (ids := [row["id"] for row in rows if row.get("offer") and not row["deferred"]]):
        return []
    command = Commands("", ledger).plain("accept", *(ids if len(ids) <= _MOST_IDS else ["--all"]))
    said = f"a check is offered for {plural(len(ids), 'item')} with none; only your yes sets it"
    return [said, *then(command, paint)]


def progress(row: Data) -> str | None:
    """What came of the latest attempt at an open item."""
    if not (it := row.get("progress")) or row["dropped"] or row["state"] == "done":
        return None
    verdict = _VERDICTS.get(it["check"])
    check = f"its check {verdict}" if verdict else None
    if it["run"] is None:
        return check
    if it["status"] is None:
        return f"run {it['run']} is not finished"
    tries = f" after {it['tries']} {'try' if it['tries'] == 1 else 'tries'}" * bool(it["tries"])
    ending = _ENDINGS.get(it["status"], it["status"])
    return "; ".join(filter(None, (f"run {it['run']} {ending}{tries}", check)))


def run_command(run: Data, ledger: str | None) -> str:
    commands = Commands(run["run"], ledger)
    return commands.show() if run["status"] in ENDED_BADLY else commands.resume()


def _run(run: Data, ledger: str | None, paint: Painter) -> Iterator[str]:
    has_ended = run["status"] in ENDED_BADLY
    label = paint("warning", "stopped" if run["status"] == "running" else run["status"])
    yield f"{label} run {clean(run['run'])}: {clean(run['flow'])}"
    giving_up = Commands(run["run"], ledger).about("drop" if has_ended else "cancel")
    yield from facts([("why", clean(run["note"])), ("to give it up", giving_up)], paint)
    yield from then(run_command(run, ledger), paint)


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
    """The command that moves an item on, unless it is closed."""
    commands = Commands(row["id"], ledger)
    if row["dropped"] or row["state"] == "done":
        return None
    if row["deferred"]:
        return commands.about("defer", "--undo")
    if row["question"]:
        return answer_command({"id": row["question"], "item": row["id"]}, ledger)
    if row["state"] != "clarified":
        return commands.about("clarify")
    run = (tried := row.get("progress") or {}).get("run")
    if run and tried["status"] is None:
        return Commands(run, ledger).show()
    if row.get("offer"):
        return commands.about("accept")
    is_for_agent = row["actor"] == "coding-agent" or run
    return commands.about("do", "--agent", "CLIENT") if is_for_agent else commands.about("done")


def then(command: str | None, paint: Painter) -> list[str]:
    """The line that suggests a next command."""
    return [*remarked("next", paint("bold", command), paint)] if command else []


def todo(waiting: Todo, ledger: str | None, paint: Painter) -> Iterator[Iterable[str]]:
    """Blocks of lines: questions, stalled runs, next actions, what is captured, and the rest."""
    by_question = {row["question"]: row for row in waiting.items}
    for asked in waiting.questions:
        offered = facts(offer(by_question.get(asked["id"], {})), paint)
        yield [*question(asked, paint), *offered, *then(answer_command(asked, ledger), paint)]
    yield from (_run(run, ledger, paint) for run in waiting.runs[-_MOST_RUNS:])
    if (more := len(waiting.runs) - _MOST_RUNS) > 0:
        yield [f"… and {plural(more, 'older run')}, which --json lists"]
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
    if lines := accepting(waiting.items, ledger, paint):
        yield lines
    if not (waiting.items or waiting.questions or waiting.runs):
        yield ["nothing waits for you; `stepcheck add TEXT` captures a task"]
    if waiting.put_off:
        yield [f"… and {plural(waiting.put_off, 'deferred item')}, which --all lists"]


def _rank(row: Data) -> int:
    if row["dropped"] or row["state"] == "done":
        return _CLOSED
    if row["deferred"]:
        return _DEFERRED
    return _CLARIFIED if row["state"] == "clarified" else _CAPTURED
