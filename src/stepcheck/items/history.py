"""All that happened to an item, with the receipt of each grade."""

from collections.abc import Iterator
from typing import assert_never

import msgspec

from stepcheck._terminal.diagnostics import Painter
from stepcheck._util.words import plural
from stepcheck.errors import InputError, choose_from
from stepcheck.flows.views.details import event_data, moment
from stepcheck.flows.views.text import clean
from stepcheck.items import events as e
from stepcheck.items.operations import NAMES
from stepcheck.items.state import Item
from stepcheck.items.summary import Data, question_data
from stepcheck.items.views import BASES, GRADERS, facts
from stepcheck.ledger.model import Attachment

_INDEPENDENCE = {
    "rules": "by rules: no model judged",
    "prompt": "by prompt: one model wrote and judged, in separate calls",
    "model": "by model: the model that judged did not write it",
}
Description = tuple[str, list[tuple[str, str | None]]]
"""A headline, and labelled details, of which the empty ones are not shown."""


def as_data(item: Item) -> list[Data]:
    return [event_data(n, (at_ms, "", event)) for n, (at_ms, event) in enumerate(item.history, 1)]


def records(item: Item) -> Data:
    events = [event for _, event in item.history]
    return {
        "exchanges": [
            question_data(item, one) | {"answer": one.answer, "open": one.is_open}
            for one in item.questions
        ],
        "receipts": [receipt_data(event) for event in events if isinstance(event, e.GradeRecorded)],
        "history": as_data(item),
    }


def receipt_data(verdict: e.GradeRecorded) -> Data:
    return {
        "verdict": "pass" if verdict.receipt.grade.passes else "fail",
        **msgspec.to_builtins(verdict.receipt),
        "candidate": verdict.candidate,
        "proposal": verdict.proposal,
    }


def evidence(item: Item, word: str) -> Attachment:
    """Finds an item's evidence by the start of its hash, or the latest of that name."""
    keepers = (it for _, it in item.history if isinstance(it, e.Checked | e.Returned))
    kept = [one for it in keepers for one in it.evidence]
    digits = word.lower().rpartition(":")[2]
    for one in reversed(kept):
        if one.name == word or (digits and one.hash.rpartition(":")[2].startswith(digits)):
            return one
    help = choose_from(word, sorted({one.name for one in kept})) if kept else "it kept none"
    raise InputError(f"item {item.id} has no evidence `{word}`", help)


def lines(item: Item, paint: Painter) -> Iterator[str]:
    for at_ms, event in item.history:
        headline, details = described(event)
        yield f"{paint('faint', moment(at_ms))}  {clean(headline)}"
        yield from facts(details, paint)


def described(event: e.Payload) -> Description:
    match event:
        case e.Added():
            return f"added by {event.by}", []
        case e.Edited():
            changes = [(NAMES[n], getattr(event.words, n) or "(none)") for n in event.restated]
            after = ("after", ", ".join(event.words.after))
            return f"edited by {event.by}{', from its list' * event.by_list}", [*changes, after]
        case e.Listed():
            return f"read from {event.file or 'standard input'}", [("label", event.label)]
        case e.GradeRecorded():
            return _verdict(event)
        case e.QuestionOpened():
            asked = [("question", event.request.text), ("asked by", event.model)]
            return f"{event.question} opened: {event.request.gap_type}", asked
        case e.QuestionAnswered():
            return f"{event.question} answered by {event.by}", [("answer", event.answer)]
        case e.QuestionWithdrawn():
            return f"{event.question} withdrawn", []
        case e.CheckOffered():
            return "a check was offered", [("offered check", event.command)]
        case e.CheckAccepted():
            return f"{event.by} accepted the offered check", [("check", event.command)]
        case e.Deferred():
            until = moment(event.until_ms) if event.until_ms else None
            return f"deferred by {event.by}", [("until", until)]
        case e.Recalled():
            return f"brought back by {event.by}", []
        case e.Checked():
            ran = [("command", event.command), ("result", event.message), ("doubt", event.doubt)]
            return f"checked: {event.verdict}", [*ran, *_kept(event.evidence)]
        case e.Handed():
            return f"handed to an agent by {event.by}", [("agent", event.agent), ("run", event.run)]
        case e.Returned():
            files = None if event.files is None else ", ".join(event.files) or "nothing"
            ending = [("result", event.message), ("the agent changed", files)]
            return f"run {event.run} ended: {event.status}", [*ending, *_kept(event.evidence)]
        case e.Closed():
            return f"closed by {event.by}", [("rests on", BASES[event.basis])]
        case e.Dropped():
            return f"dropped by {event.by}", []
        case e.Reopened():
            return f"reopened by {event.by}", []
        case _:
            assert_never(event)


def _kept(evidence: tuple[Attachment, ...]) -> list[tuple[str, str]]:
    return [("evidence", f"{one.name}, {plural(one.size, 'byte')}, {one.hash}") for one in evidence]


def _verdict(event: e.GradeRecorded) -> Description:
    receipt, grade, proposal = event.receipt, event.receipt.grade, event.proposal
    return f"graded by {GRADERS[receipt.grader]}: {'pass' if grade.passes else 'fail'}", [
        ("next action", event.candidate.next_action),
        ("done when", event.candidate.done_condition),
        ("written by", proposal.model if proposal else "the operator"),
        ("its justification", proposal.justification if proposal else None),
        ("its confidence", proposal.confidence if proposal else None),
        ("failed", ", ".join(grade.failed_criteria)),
        ("reason", grade.reason),
        *(("note", note) for note in grade.notes),
        ("route", receipt.route),
        ("model", receipt.model and f"{receipt.model} (profile {receipt.profile})"),
        ("independence", _INDEPENDENCE[receipt.independence]),
        ("prompt sha256", receipt.prompt_sha256),
        ("input sha256", receipt.input_sha256),
    ]
