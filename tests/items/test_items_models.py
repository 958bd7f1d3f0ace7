"""Items through the command line, with a scripted model."""

import json
import os
from pathlib import Path

import pytest
from model_server import http, says
from support import process

TASK = "the invoice is overdue, remind accounts"
ACTION, DONE = "Email accounts a reminder about the invoice", "The sent folder holds the reminder"
PASS = json.dumps({"grade": "pass", "failedCriteria": [], "reason": "It can be seen."})


def drafts(action=ACTION):
    draft = {"verdict": "clarified", "nextAction": action, "doneCondition": DONE}
    return json.dumps(draft | {"source": "my own excuse", "confidence": "high"})


def asks(question="Which invoice is overdue?"):
    fields = {"verdict": "question_open", "gapType": "missing-definition"}
    return json.dumps(fields | {"question": question})


@pytest.fixture
def do(runner):
    runner.command("add", TASK)
    return runner.command


def test_a_pass_is_adopted_with_a_receipt_that_names_the_model(runner, do, model):
    server = model(drafts(), PASS)
    assert do("clarify").exit == 0
    item = do("show", "i1")
    assert (item.state, item.next_action, item.done_condition) == ("clarified", ACTION, DONE)
    assert [event["type"] for event in item.history] == ["item.added", "clarify.grader.verdict"]
    (receipt,), text = item.receipts, runner.text("show", "i1").out
    hashes = receipt["prompt_sha256"], receipt["input_sha256"]
    assert all(words in text for words in (server.url, "scripted", "by prompt", *hashes))


def test_an_answer_is_kept_with_its_question_and_apart_from_the_justification(do, model):
    server = model(asks(), drafts(), PASS, drafts(), PASS)
    do("clarify")
    assert do("answer", "q1", "the one from March", "--clarify").state == "clarified"
    do("clarify", "i1")
    for prompt in server.prompts[1:]:
        assert "Which invoice is overdue?" in prompt
        assert "the one from March" in prompt
        assert "my own excuse" not in prompt
    item = do("show", "i1")
    assert item.exchanges[0]["answer"] == "the one from March"
    assert item.receipts[0]["proposal"]["justification"] == "my own excuse"


def test_an_adopted_action_never_becomes_source(do, model):
    server = model(drafts(), PASS, asks())
    do("clarify")
    assert do("clarify", "i1").items[0]["next_action"] is None
    assert ACTION not in server.prompts[-1]
    assert DONE not in server.prompts[-1]


def test_a_question_that_quotes_an_invented_path_does_not_vouch_for_it(do, model):
    model(asks("Is it docs/invoice.md?"), drafts("Email accounts the file docs/invoice.md"), PASS)
    assert "docs/invoice.md" in do("clarify").question["text"]
    assert do("answer", "q1", "I have no idea", "--clarify").exit == 3
    (receipt,) = do("show", "i1").receipts
    assert receipt["grader"] == "lint"
    assert receipt["grade"]["failed_criteria"] == ["no-invented-facts"]


def test_a_new_question_takes_the_place_of_the_open_one(do, model):
    model(asks(), asks("Who is in accounts?"))
    do("clarify")
    do("clarify", "i1")
    assert do("todo").question["text"] == "Who is in accounts?"
    assert [one["open"] for one in do("show", "i1").exchanges] == [False, True]


def test_a_skipped_item_is_as_it_was_and_the_batch_goes_on(do, model):
    do("add", TASK)
    before = do("show", "i1").out
    model(http(400), asks())
    result = do("clarify")
    assert result.exit == 4
    assert [one["outcome"] for one in result.items] == ["skipped", "question_open"]
    assert do("show", "i1").out == before


def test_a_grade_of_an_item_that_was_edited_meanwhile_is_refused(do, model):
    def edits_first(handler):
        process("edit", "i1", "--text", "Pay the invoice")
        says(PASS)(handler)

    model(drafts(), edits_first)
    result = do("clarify")
    assert result.exit == 4
    assert "changed" in result.items[0]["reason"]
    item = do("show", "i1")
    assert (item.state, item.text, item.receipts) == ("captured", "Pay the invoice", [])


def test_a_preview_writes_nothing_and_remembers_nothing(do, model):
    ledger = Path(os.environ["STEPCHECK_LEDGER"])
    before = ledger.read_bytes()
    model(asks(), drafts(), PASS)
    assert do("clarify", "--preview").exit == 3
    assert do("clarify", "--preview").items[0]["next_action"] == ACTION
    assert ledger.read_bytes() == before
    assert do("show", "i1").state == "captured"


def test_an_answer_is_kept_when_clarifying_fails(runner, do, model):
    model(asks(), http(400))
    do("clarify")
    result = runner.text("answer", "q1", "the one from March", "--clarify")
    assert result.exit == 4
    assert "stepcheck clarify i1" in result.out
    assert do("show", "i1").exchanges[0]["answer"] == "the one from March"


def test_the_rules_can_be_chosen_over_a_model(do, model):
    server = model(drafts())
    assert do("clarify", "--grader", "rules").items[0]["receipt"]["grader"] == "rules"
    assert not server.requests
