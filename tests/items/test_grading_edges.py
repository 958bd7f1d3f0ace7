"""Grades and plans that turn on one small condition, each beside the case that lacks it."""

import pytest

from stepcheck.items.grading.model import Candidate, Submission, TaskSource
from stepcheck.items.grading.plans import read_plan
from stepcheck.items.grading.rules import grade

PASSES = "The test in test_login.py passes"


def rows_of(plan):
    return [row.submission for row in read_plan(plan.encode().splitlines(keepends=True))]


@pytest.mark.parametrize(
    ("action", "done", "criterion", "fails"),
    [
        ("pytest", "It exits 0", "concrete-verb", False),
        ("Delete", "It is gone", "concrete-verb", True),
        ("Add a test to test_login.py", "Try 6 is refused", "no-invented-facts", False),
        ("Add a test to test_login.py", "Try 9 is refused", "no-invented-facts", True),
        ("Add 1 test to test_login.py", PASSES, "no-invented-facts", False),
        ("Make the lock in login.py last 1 hour", PASSES, "no-invented-facts", True),
        ("Run `loginctl test_login.py`", "It exits 0", "no-invented-facts", False),
        ("Run `loginctl purge`", "It exits 0", "no-invented-facts", True),
    ],
)
def test_criteria(action, done, criterion, fails):
    said = "login.py locks after 5 tries; see test_login.py, pytest and loginctl"
    graded = grade(Submission(Candidate(action, done), TaskSource(raw_input=said)))
    assert (criterion in graded.failed_criteria) is fails


@pytest.mark.parametrize(
    ("plan", "actions"),
    [
        ("## Step 1\n\nAdd the route to app.py\n", ["Add the route to app.py"]),
        ("## Step 1: The route\n\nIt goes in app.py.\n", ["The route"]),
        ("1. **Test**: Add a case to test_app.py\n", ["Add a case to test_app.py"]),
        ("1. **Add a case**: check the total\n", ["Add a case: check the total"]),
        ("- Add the route\n- Notes:\n  - Keep it short\n", ["Add the route"]),
        ("- Add the route\n- Done when: it answers\n", ["Add the route"]),
    ],
)
def test_the_action_of_a_step(plan, actions):
    assert [row.candidate.next_action for row in rows_of(plan)] == actions


def test_small_words_relate_no_passage_to_a_step():
    (row,) = rows_of(
        "Billing waits, with that approval from legal.\n\n1. Tag it with that name from git\n"
    )
    assert "legal" not in row.source.raw_input
