"""Adds, lists, edits, defers and closes items. The to-do list also holds stalled runs."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

from msgspec.structs import asdict, replace

from stepcheck._util.bounded import shortened
from stepcheck.errors import InputError, choose_from
from stepcheck.flows.runner import journal as run_journal
from stepcheck.flows.runner.guard import refuse_in_agent_step
from stepcheck.flows.views.details import note
from stepcheck.items import KIND, summary, texts
from stepcheck.items import events as e
from stepcheck.items.grading.model import Actor
from stepcheck.items.journal import Journal
from stepcheck.items.state import Item
from stepcheck.items.summary import Data
from stepcheck.ledger.model import Ledger, Stream
from stepcheck.ledger.stamps import actor, now_ms

NAMES = {
    "text": "the text",
    "next_action": "the next action",
    "done_condition": "the done-condition",
    "check": "the check",
    "actor": "the actor",
    "artifact": "the artifact",
}
BACKLOG_FLOW = "do-all"
ENDED_BADLY = ("failed", "unknown")
_OPEN = ("captured", "question_open", "clarified")


class Todo(NamedTuple):
    """All that waits for the operator."""

    items: list[Data]
    questions: list[Data]
    """Those of items and of runs."""
    put_off: int
    """How many deferred items were left out."""
    runs: list[Data]
    """Those that have failed, died or are held, and ask nothing."""


def checked(words: e.Words) -> e.Words:
    """Validates and trims an item's words. It needs no ledger."""
    if words.actor not in (None, *get_args(Actor)):
        help = choose_from(str(words.actor), get_args(Actor))
        raise InputError(f"`{words.actor}` is not an actor", help)
    given = {name: text for name, text in asdict(words).items() if isinstance(text, str)}
    trimmed: dict[str, Any] = {name: texts.checked(NAMES[name], given[name]) for name in given}
    return replace(words, **trimmed, after=tuple(dict.fromkeys(words.after)))


def check_after(ledger: Ledger, after: Sequence[str], item_id: str | None = None) -> None:
    """Refuses to let an item wait for one that is not there, or in the end for itself."""
    for name in after:
        look(ledger, name)
    if item_id in after:
        raise InputError(f"item {item_id} cannot come after itself", "name another item")
    if item_id and after:
        from stepcheck.items.lists.order import cycle_in

        graph = {row["id"]: row["after"] for row in all_items(ledger)} | {item_id: after}
        if circle := cycle_in(graph):
            message = f"that would make a cycle: {shortened(' after '.join(circle), 200)}"
            raise InputError(message, "take one of these waits away first, with `edit --after`")


def add(ledger: Ledger, tasks: Sequence[e.Words], folder: Path) -> list[Item]:
    """Adds the tasks as items. If one is refused, none is added."""
    refuse_agents_check(tasks)
    place, by, items = place_of(folder), actor(), list[Item]()
    check_after(ledger, [one for words in tasks for one in words.after])
    for words in [checked(words) for words in tasks]:
        # Syncing the last syncs all. A run can take any id, even one that was just given out.
        event, is_last = e.Added(words, place, by), len(items) + 1 == len(tasks)
        while not (journal := Journal(ledger, ledger.next_id("i"))).append([event], sync=is_last):
            pass
        items.append(journal.item)
    return items


def refuse_agents_check(tasks: Iterable[e.Words]) -> None:
    """A check runs with all the person's rights, so an agent may add only tasks without one."""
    if any(words.check for words in tasks):
        refuse_in_agent_step("give an item a check")


def look(ledger: Ledger, item_id: str) -> Item:
    """Reads an item from the ledger."""
    return Journal.load(ledger, item_id).item


def past_dropped(ledger: Ledger, item: Item) -> Item:
    """The item, waiting also for what its dropped predecessors waited for."""
    after, pending = dict.fromkeys(item.words.after), [*item.words.after]
    while pending:
        if (stream := ledger.stream(pending.pop())) and stream.listing.status == "dropped":
            more = [one for one in stream.listing.summary.get("after", ()) if one not in after]
            after |= dict.fromkeys(more)
            pending += more
    return replace(item, words=replace(item.words, after=tuple(after)))


def todo(ledger: Ledger, *, everything: bool = False) -> Todo:
    """Lists what waits, oldest first. It reads the ledger's index, and no events."""
    rows = all_items(ledger) if everything else open_items(ledger)
    hidden = set() if everything else {row["id"] for row in rows if row["deferred"]}
    questions = [
        {"id": question.id, "text": question.text, **question.details}
        for question in ledger.open_questions()
        if question.stream not in hidden
    ]
    by_flow = {flow_of(row["id"]): row for row in rows}
    stalled = []
    for run in _stalled_runs(ledger, {asked.get("run", "") for asked in questions}):
        if run["flow"] == BACKLOG_FLOW and run["status"] in ENDED_BADLY:
            continue  # its items stand for it
        name = run["flow"].removeprefix(flow_of(""))
        is_items = name != run["flow"] and (it := ledger.stream(name)) and it.kind == KIND
        if not (is_items and run["status"] in ENDED_BADLY):
            stalled.append(run)
        elif row := by_flow.get(run["flow"]):  # the item stands for its run
            known = row.get("progress") or {"tries": 0, "check": None}
            if "progress" not in row or known.get("run") == run["run"]:
                row["progress"] = known | {"run": run["run"], "status": run["status"]}
    shown = [{"progress": None} | row for row in rows if row["id"] not in hidden]
    return Todo(shown, questions, len(hidden), stalled)


def flow_of(item_id: str) -> str:
    """The name of the flows in which an agent does an item."""
    return f"do-{item_id}"


def open_items(ledger: Ledger) -> list[Data]:
    """The rows of the open items, oldest first, with the deferred ones."""
    return _rows(ledger, _OPEN)


def all_items(ledger: Ledger) -> list[Data]:
    """The rows of all items, oldest first."""
    return _rows(ledger, ())


def captured(ledger: Ledger) -> list[str]:
    """The ids of the items that wait to be clarified, oldest first."""
    return [row["id"] for row in _rows(ledger, ("captured",)) if not row["deferred"]]


def answer(ledger: Ledger, question_id: str, text: str) -> Item:
    """Records the answer. The one that the question already has is accepted, and adds nothing."""
    refuse_in_agent_step("answer a question")
    if (row := ledger.question(question_id)) is None:
        raise InputError(f"there is no question `{question_id}`", "`stepcheck todo` lists them")
    event = e.QuestionAnswered(question_id, texts.checked("the answer", text), actor())

    def decide(item: Item) -> list[e.Payload]:
        question = next(one for one in item.questions if one.id == question_id)
        if question.is_open:
            return [event]
        if question.answer == event.answer:
            return []
        cause = "was already answered" if question.answer else "is no longer being asked"
        help = f"`stepcheck show {item.id}` shows where the item stands"
        raise InputError(f"question {question_id} {cause}", help)

    return Journal.load(ledger, row.stream).change(decide)


def edit(
    ledger: Ledger, item_id: str, changes: Mapping[str, Any], folder: Path | None = None
) -> Item:
    """Changes an item. `changes` holds fields of `Words`, and None clears one."""
    refuse_in_agent_step("edit an item")
    if folder and not folder.is_dir():
        raise InputError(f"there is no folder {folder}", "name the folder that the check runs in")
    check_after(ledger, changes.get("after", ()), item_id)

    def decide(item: Item) -> list[e.Payload]:
        refuse_if_closed(item)
        return edits(item, changes, place_of(folder) if folder else item.folder)

    return Journal.load(ledger, item_id).change(decide)


def edits(
    item: Item, changes: Mapping[str, Any], place: str, *, by_list: bool = False
) -> list[e.Payload]:
    """The events that make these changes, if they are any. A new order restates nothing."""
    words, said = checked(replace(item.words, **changes)), (one for one in changes if one in NAMES)
    restated = tuple(name for name in said if _is_restated(item, name, getattr(words, name)))
    if not restated and (words, place) == (item.words, item.folder):
        return []
    edited = e.Edited(words, place, restated, actor(), by_list)
    return [*(withdrawal(item) if restated else ()), edited]


def defer(ledger: Ledger, name: str, until_ms: int | None = None) -> Item:
    """Puts an item off.

    `name` is an item's id, or its open question's. The question stays open.
    """
    return _put(ledger, name, e.Deferred(actor(), until_ms))


def recall(ledger: Ledger, name: str) -> Item:
    """Brings a deferred item back."""
    return _put(ledger, name, e.Recalled(actor()))


def drop(ledger: Ledger, item_id: str) -> Item:
    """Closes an item without doing it, or takes a failed run off the to-do list."""
    refuse_in_agent_step("drop an item")
    if (stream := ledger.stream(item_id)) and stream.listing.status in ENDED_BADLY:
        return _drop_run(ledger, stream)

    def decide(item: Item) -> list[e.Payload]:
        refuse_if_closed(item)
        return [*withdrawal(item), e.Dropped(actor())]

    return Journal.load(ledger, item_id).change(decide)


def reopen(ledger: Ledger, item_id: str) -> Item:
    refuse_in_agent_step("reopen an item")

    def decide(item: Item) -> list[e.Payload]:
        refuse_if_open(item)
        return [e.Reopened(actor())]

    return Journal.load(ledger, item_id).change(decide)


def open_ones(ledger: Ledger, names: Sequence[str]) -> list[str]:
    """The names without repeats. Of several, an unknown or closed one is refused at the start."""
    unique = list(dict.fromkeys(names))
    for name in unique if len(unique) > 1 else ():
        stream, question = ledger.stream(name), ledger.question(name)
        if not question and not (stream and stream.listing.status in ENDED_BADLY):
            refuse_if_closed(look(ledger, name))
    return unique


def refuse_if_open(item: Item) -> None:
    if not item.ending:
        help = f"`stepcheck show {item.id}` shows where it stands"
        raise InputError(f"item {item.id} is already open", help)


def refuse_if_closed(item: Item) -> None:
    if item.ending:
        cause = "is already done" if item.state == "done" else "was dropped"
        help = f"`stepcheck reopen {item.id}` opens it again"
        raise InputError(f"item {item.id} {cause}", help)


def withdrawal(item: Item) -> list[e.Payload]:
    """The event that withdraws the item's open question, if it has one."""
    return [e.QuestionWithdrawn(item.open_question.id)] if item.open_question else []


def _put(ledger: Ledger, name: str, event: e.Deferred | e.Recalled) -> Item:
    question = ledger.question(name)
    if question and "item" not in question.details:
        message = f"question {name} is a run's, and only an item's can be deferred"
        raise InputError(
            message, f"answer it, or end the run: `stepcheck cancel {question.stream}`"
        )
    if question and not question.is_open:
        raise InputError(f"question {name} is closed", f"name its item, {question.stream}")

    def decide(item: Item) -> list[e.Payload]:
        refuse_if_closed(item)
        return [event] if item.deferral or isinstance(event, e.Deferred) else []

    return Journal.load(ledger, question.stream if question else name).change(decide)


def _rows(ledger: Ledger, statuses: Sequence[str]) -> list[Data]:
    streams, now = ledger.streams(KIND, statuses=statuses), now_ms()
    return [summary.as_of(stream.listing.summary, now) for stream in reversed(streams)]


def _is_restated(item: Item, name: str, text: str | None) -> bool:
    """Spacing is of no substance, except in a command."""
    parts = {"next_action": item.own_next_action, "done_condition": item.own_done_condition}
    before = parts.get(name, getattr(item.words, name))
    if name == "check" or before is None or text is None:
        return before != text
    return before.split() != text.split()


def place_of(folder: Path) -> str:
    """A folder as an item holds it."""
    texts.checked("the folder's name", place := str(folder.absolute()))
    return place


def closure(item: Item, basis: e.Basis) -> list[e.Payload]:
    """The events that make an item done, whether `done` or a run of `do` gives the basis."""
    return [*withdrawal(item), e.Closed(basis, actor())]


def close(
    ledger: Ledger, judged: Item, basis: e.Basis | None, grounds: Sequence[e.Payload] = ()
) -> Item:
    """Records the grounds, and with them the closing, unless there is no basis for one.

    `judged` is the item as it was when the grounds were sought. They say nothing of one that has
    been edited since, and so that stays open.
    """

    def decide(item: Item) -> list[e.Payload]:
        if (
            basis is None
            or item.ending
            or (replace(item.words, after=judged.words.after), item.folder)
            != (judged.words, judged.folder)
        ):
            return [*grounds]
        return [*grounds, *closure(item, basis)]

    return Journal.load(ledger, judged.id).change(decide)


def _stalled_runs(ledger: Ledger, asking: set[str]) -> list[Data]:
    """The runs that have failed, died or are held, and ask nothing.

    Oldest first, from the ledger's index. `asking` has the runs whose questions are open.
    """
    rows = []
    for stream in reversed(
        ledger.streams(run_journal.KIND, statuses=(*ENDED_BADLY, "running", "waiting"))
    ):
        status = stream.listing.status
        if stream.id in asking and status == "waiting":
            continue
        if (mark := ledger.stream(_drop_marker_id(stream))) and mark.listing.status == "dropped":
            continue
        if status not in ENDED_BADLY and ledger.is_locked(stream.id):
            continue
        row = {"run": stream.id, "flow": stream.listing.title, "status": status}
        rows.append(row | {"note": note(row | stream.listing.summary | {"live": False})})
    return rows


def _drop_run(ledger: Ledger, stream: Stream) -> Item:
    """Takes a run that ended badly off the to-do list, by recording it as a dropped item."""
    words = e.Words(f"Go on with run {stream.id} of {stream.listing.title}")
    added = e.Added(words, stream.listing.summary["folder"], actor())

    def decide(item: Item) -> list[e.Payload]:
        return [] if item.ending else [*[added] * (not item.history), e.Dropped(actor())]

    return Journal(ledger, _drop_marker_id(stream)).change(decide)


def _drop_marker_id(stream: Stream) -> str:
    """It holds the run's length, so that a run which is resumed and fails anew is listed anew."""
    return f"{stream.id}@{stream.head.length}"
