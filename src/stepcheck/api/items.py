"""Adds, clarifies, lists, does and closes items from a program. Nothing is printed or asked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from stepcheck.api.runs import Run, _folder, _handed_back, _help_for_python, _name, _opened
from stepcheck.errors import InputError, choose_from
from stepcheck.flows.providers.agent.clients import CLIENTS
from stepcheck.items import clarifying, operations, state, summary
from stepcheck.items.backlog import starting as backlogs
from stepcheck.items.doing import finishing, starting
from stepcheck.items.doing.item_flow import MOST_JOBS, MOST_TRIES, AgentOptions
from stepcheck.items.doing.settling import settle
from stepcheck.items.events import Words
from stepcheck.items.grading.model import Skipped
from stepcheck.items.grading.pipeline import pipeline
from stepcheck.ledger.stamps import now_ms

__all__ = ["Item", "add_item", "clarify_item", "close_item", "do_backlog", "do_item", "list_items"]

_MOST_SECONDS = 9_999 * 86_400


@dataclass(frozen=True, kw_only=True)
class Item:
    """An item, as it stood when the call returned.

    `question` is the text of its open question, and `offer` the check that it is offered.
    """

    id: str
    state: str
    title: str
    text: str
    folder: str
    next_action: str | None
    done_condition: str | None
    check: str | None
    offer: str | None
    question: str | None
    deferred: bool
    dropped: bool
    basis: str | None


@_help_for_python()
def add_item(
    text: str,
    *,
    check: str | None = None,
    after: Iterable[str] = (),
    folder: str | PathLike[str] | None = None,
    ledger: str | PathLike[str] | None = None,
) -> Item:
    """Capture a task. Its `check` runs in `folder`, or the current one.

    `after` has the ids of the items that must close first.
    """
    check = None if check is None else _name("check", check)
    words = Words(_name("text", text), check=check, after=tuple(_names("after", after)))
    words, place = operations.checked(words), _folder(folder)
    with _opened(ledger, create=True) as opened:
        for earlier in words.after:
            operations.look(opened, earlier)  # which says if there is none
        return _published(operations.add(opened, [words], place)[0])


@_help_for_python()
def clarify_item(
    item_id: str,
    *,
    answer: str | None = None,
    accept: str | None = None,
    ledger: str | PathLike[str] | None = None,
) -> Item:
    """Grade an item, after recording any `answer` to its open question.

    Or pass its `offer` as `accept`, once a person has said yes, to make that its check.
    """
    if answer is not None and accept is not None:
        raise InputError("`answer` and `accept` do not go together", "give one of them")
    with _opened(ledger, create=False) as opened:
        operations.refuse_if_closed(item := operations.look(opened, _name("item_id", item_id)))
        if accept is not None:
            return _published(clarifying.accept(opened, item.id, _name("accept", accept)))
        if answer is not None:
            if item.open_question is None:
                raise InputError(f"item {item.id} has no open question", "leave out `answer`")
            operations.answer(opened, item.open_question.id, _name("answer", answer))
        item, result = clarifying.clarify(opened, item.id, pipeline(start=Path.cwd()))
    if isinstance(result, Skipped):
        raise InputError(f"item {item.id} was not clarified: {result.reason}", result.help)
    return _published(item)


@_help_for_python()
def list_items(
    *, everything: bool = False, ledger: str | PathLike[str] | None = None
) -> list[Item]:
    """The open items, oldest first. `everything` adds the deferred, done and dropped ones."""
    with _opened(ledger, create=False) as opened:
        rows = operations.todo(opened, everything=everything).items
        return [_published(operations.look(opened, row["id"])) for row in rows]


@_help_for_python()
def do_item(
    item_id: str,
    agent: str | Sequence[str],
    *,
    tries: int = 3,
    timeout_s: int = 3600,
    ledger: str | PathLike[str] | None = None,
) -> Run:
    """Have an agent do a clarified item, which closes if the run passes.

    `agent` is a client's name, or the words of a command that reads its task on standard input.
    """
    options = _agent(agent, tries, timeout_s)
    with _opened(ledger, create=False) as opened:
        snapshot = starting.start(opened, _name("item_id", item_id), options)
        settle(opened, snapshot)
    return _handed_back(snapshot)


@_help_for_python()
def do_backlog(
    agent: str | Sequence[str],
    *,
    jobs: int = 1,
    tries: int = 3,
    timeout_s: int = 3600,
    setup: str = "",
    regression: str = "",
    ledger: str | PathLike[str] | None = None,
) -> Run | None:
    """Do as `stepcheck do --all` does in the current folder. None if no item is ready."""
    options = backlogs.BacklogOptions(
        agent=_agent(agent, tries, timeout_s),
        timeout_ms=timeout_s * 1000,
        jobs=_count("jobs", jobs, MOST_JOBS),
        setup=_name("setup", setup),
        regression=_name("regression", regression),
    )
    with _opened(ledger, create=False) as opened:
        if not (backlog := backlogs.look_over(opened, Path.cwd(), options)).choice.taken:
            return None
        settle(opened, snapshot := backlogs.start(opened, backlog, options, Path.cwd()))
    return _handed_back(snapshot)


@_help_for_python()
def close_item(
    item_id: str, *, timeout_s: int = 600, ledger: str | PathLike[str] | None = None
) -> Item:
    """Do as `stepcheck done` does: run the item's check, or with none take your word.

    Its `state` is `done` only if it closed.
    """
    timeout_ms = _count("timeout_s", timeout_s, _MOST_SECONDS) * 1000
    with _opened(ledger, create=False) as opened:
        return _published(finishing.done(opened, _name("item_id", item_id), timeout_ms).item)


def _published(item: state.Item) -> Item:
    asked, offer = item.open_question, item.offer
    texts = {"question": asked and asked.opened.request.text, "offer": offer and offer.command}
    return msgspec.convert(summary.as_data(item, now_ms()) | texts, Item)


def _agent(agent: str | Sequence[str], tries: int, timeout_s: int) -> AgentOptions:
    who: dict[str, Any]
    if isinstance(agent, str):
        if agent not in CLIENTS:
            raise InputError(f"there is no client `{agent}`", choose_from(agent, list(CLIENTS)))
        who = {"client": agent}
    elif (words := _names("agent", agent)) and words[0]:
        who = {"command": words}
    else:
        raise InputError("`agent` is empty", 'give a command\'s words, as in ["./agent", "--fast"]')
    timeout = f"{_count('timeout_s', timeout_s, _MOST_SECONDS)}s"
    return AgentOptions(who, _count("tries", tries, MOST_TRIES), timeout)


def _names(argument: str, given: Iterable[str]) -> list[str]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"`{argument}` is not a list", "give a list of texts")
    return [_name(argument, one) for one in given]


def _count(argument: str, given: object, most: int) -> int:
    if type(given) is not int or not 1 <= given <= most:
        raise InputError(f"`{argument}` is {given!r}", f"give a whole number from 1 to {most:,}")
    return given
