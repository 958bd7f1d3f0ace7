import json
import random

import pytest
from support import REPOSITORY

from stepcheck.items.grading.model import Candidate, Exchange, Submission, TaskSource
from stepcheck.items.grading.rules import grade, one_question

SAMPLES = REPOSITORY / "tests" / "samples/next_actions.txt"
ROWS = [line.split("|") for line in SAMPLES.read_text("utf-8").splitlines() if line[0] != "#"]


def own_words(action, done, said="", answers=()):
    source = TaskSource(
        raw_input=said,
        current_next_action=action,
        current_done_condition=done,
        exchanges=tuple(Exchange("What?", answer) for answer in answers),
    )
    return grade(Submission(Candidate(action, done), source))


@pytest.mark.parametrize(("expected", "said", "action", "done"), ROWS)
def test_kinds_of_fault(expected, said, action, done):
    graded = grade(Submission(Candidate(action, done), TaskSource(raw_input=said)))
    assert graded.passes if expected == "pass" else expected in graded.failed_criteria


def test_golden_rows(shared):
    for line in (shared / "clarify/golden.jsonl").read_text().splitlines():
        row = json.loads(line)
        source = row["source"]
        asked = (
            [Exchange(source.pop("question"), source.pop("answer"))] if "answer" in source else []
        )
        graded = grade(
            Submission(Candidate(**row["candidate"]), TaskSource(**source, exchanges=asked))
        )
        assert graded.passes == (row["expected"]["grade"] == "pass"), row["id"]
        assert set(row["expected"]["failedCriteria"]) <= set(graded.failed_criteria), row["id"]


@pytest.mark.parametrize(
    ("action", "done"),
    [
        ("Make the tests pass", "the tests pass"),
        ("Merge the PR", "PR is merged"),
        ("Send the email", "I've sent the email"),
        ("email Bob about the leak", "I've sent the email"),
        ("run the backup script", "backup.tar.gz exists in /srv"),
        ("Fix the import", "`pytest -q` exits 0"),
        ("I'll call the bank", "the card is unblocked"),
        ("git push origin main", "CI is green"),
    ],
)
def test_natural_answers_pass(action, done):
    assert own_words(action, done).passes


def test_the_action_is_asked_for_before_its_finish():
    assert own_words("Sort out the backups", "").request.part == "next_action"
    request = own_words("List the backups", "").request
    assert (request.part, request.gap_type) == ("done_condition", "missing-success-criteria")


def test_an_answer_lifts_an_obstacle():
    step = ("Run the migration", "The new column exists", "still waiting for access")
    assert own_words(*step).request.gap_type == "missing-external-input"
    assert not own_words(*step, answers=["not granted"]).passes
    assert own_words(*step, answers=["it was granted"]).passes
    assert own_words(*step, answers=["Run the migration"]).passes


@pytest.mark.parametrize(("answer", "passes"), [("green", True), ("still arguing", False)])
def test_a_plain_answer_is_the_choice(answer, passes):
    asked = (Exchange("Which colour will it be?", answer),)
    source = TaskSource(raw_input="we can't decide on the hall's paint", exchanges=asked)
    candidate = Candidate("Order the paint", "An order confirmation is in the inbox")
    assert grade(Submission(candidate, source)).passes is passes


@pytest.mark.parametrize(
    ("actor", "said", "action", "passes"),
    [
        ("coding-agent", "the badges are at reception", "Collect the badges from reception", False),
        ("operator", "the badges are at reception", "Collect the badges from reception", True),
        ("coding-agent", "kitchen screen is jumbled", "Sort the kitchen screen by time", True),
        ("coding-agent", "no receipts", "Send a receipt when the payment is approved", True),
        ("operator", "no receipts", "Send a receipt when the payment is approved", False),
        ("external-party", "the printer hasn't sent the proofs", "Send the proofs", True),
        ("external-party", "we haven't given them the artwork", "Send the proofs", False),
    ],
)
def test_what_can_start_depends_on_the_actor(actor, said, action, passes):
    candidate = Candidate(action, "The notes show the outcome", actor)
    assert grade(Submission(candidate, TaskSource(raw_input=said))).passes is passes


def test_a_question_is_no_action():
    assert "one-missing-item" in own_words("Which disk? Who owns it?", "").failed_criteria


def test_an_unsourced_url_is_a_note():
    candidate = Candidate("Read https://example.com/v2/a.html", "The notes list its steps")
    graded = grade(Submission(candidate, TaskSource(raw_input="read the guide")))
    assert graded.passes
    assert "https://example.com/v2/a.html" in graded.notes[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Which quarter does the filing cover?", True),
        ("Is it the lodge or the hotel?", True),
        ("Who signs the terms and conditions?", True),
        ("", False),
        ("?", False),
        ("Name the file.", False),
        ("Which file? Which line?", False),
        ("Which file? Tell me.", False),
        ("Who owns it and when is it due?", False),
        ("Who owns it, and do you have access?", False),
        ("Can you give:\n- the file\n- the line?", False),
        ("What are the name, date and amount?", False),
        ("You should split this up. Which part is first?", False),
        ("What would meet observable-done?", False),
    ],
)
def test_one_question(text, expected):
    assert one_question(text) is expected


def test_any_text_gets_a_pass_or_exactly_one_question():
    rng = random.Random(0)
    odd = [*'?？"`\n;\x1b/.İßŉ²', "and why", "9" * 5000, "Decision ", "one", "2)", "\\"]
    pieces = [word for row in ROWS for word in " ".join(row[1:]).split()][:400] + odd * 8
    for _ in range(500):
        said, action, done = (
            rng.choice(["", " ", " "]).join(rng.choices(pieces, k=rng.randrange(7)))
            for _ in range(3)
        )
        graded = grade(Submission(Candidate(action, done), TaskSource(raw_input=said)))
        assert graded.request is None if graded.passes else one_question(graded.request.text)
