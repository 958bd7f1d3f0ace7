"""What `clarify` makes of tasks as people write them, with no done-condition given."""

import random

import pytest

from stepcheck.items.grading.rules.results import drawn_from


@pytest.fixture
def clarified(runner):
    def clarify(text, *flags):
        runner.command("add", text, *flags)
        runner.command("clarify")
        return runner.command("show", "i1")

    return clarify


@pytest.mark.parametrize(
    ("text", "action", "done"),
    [
        ("make mypy --strict pass", None, "mypy --strict passing"),
        ("Add `to_csv` to `export.py`", None, "`to_csv` to `export.py`"),
        ("Remove the --legacy flag", None, "nothing left of the --legacy flag"),
        ("Add a refresh button", None, "a refresh button"),
        ("Show a toast when the upload finishes in `Uploader`", None, "a toast"),
        ("Call `notify()` after the order ships", None, "`notify()`"),
        ("Hide `Spinner` once the promise is resolved", None, "`Spinner`"),
        ("Stop guests from editing other people's bookings", None, "other people's bookings"),
        ("Confirm the theme survives a restart", None, "the theme survives a restart"),
        ("Optimize the search query to under 200 ms", None, "under 200 ms"),
        ("In `cli.py`, rename --out to --output", "Rename --out to --output in `cli.py`", "--out"),
        ("Checkpoint - Ensure all tests pass", "Ensure all tests pass", "all tests pass"),
        (
            "Contract test for /orders in tests/test_orders.py",
            "Implement this: Contract test for /orders in tests/test_orders.py",
            "tests/test_orders.py",
        ),
        (
            "Persistence layer\n- Create `InvoiceStore` in store.py\n- _Requirements: 1.2_",
            "Create `InvoiceStore` in store.py",
            "`InvoiceStore` in store.py",
        ),
        (
            "Add access control\n- Refuse users whose approval is still pending with a 403",
            "Add access control",
            "with a 403",
        ),
    ],
)
def test_a_task_that_names_its_result_needs_no_question(clarified, text, action, done):
    item = clarified(text)
    assert (item.state, item.next_action) == ("clarified", action or text)
    assert done in item.done_condition
    assert "Requirements" not in item.done_condition


def question(item):
    request = item.receipts[-1]["grade"]["request"]
    return request["part"] if "definition" in request["gap_type"] else request["gap_type"]


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("Improve performance", "next_action"),
        ("unicode support", "next_action"),
        ("Code cleanup and refactoring", "next_action"),
        ("Screen reader support", "next_action"),
        ("Documentation updates in docs/", "next_action"),
        ("Investigate the crash in `parse()`", "next_action"),
        ("Ensure the code is clean and readable", "next_action"),
        ("Update README.md", "missing-success-criteria"),
        ("Clean up app.py", "missing-success-criteria"),
        ("Add some examples", "missing-success-criteria"),
        ("Add caching", "missing-success-criteria"),
        ("Change `load()` to raise a more appropriate error", "missing-success-criteria"),
        ("Check whether the index is still used", "missing-success-criteria"),
        ("release 0.3 once #41 is merged", "missing-external-input"),
        ("Remove the shim in compat.py when upstream fixes the leak", "missing-external-input"),
        ("Add `sso.py`\n- Blocked on the client secret", "missing-external-input"),
        ("Add `to_yaml` to export.py once the schema is designed", "missing-external-input"),
        ("Create store.py after the API design is finalized", "missing-external-input"),
        ("Delete shim.py once the runtime issue is resolved", "missing-external-input"),
        ("Remove `to_json` from export.py after v2 ships", "missing-external-input"),
        ("Add a `--slow` flag, pending legal review", "missing-external-input"),
        ("Store sessions in Redis or Postgres (TBD)", "missing-decision"),
    ],
)
def test_any_other_task_gets_the_question_that_fits(clarified, text, asked):
    item = clarified(text)
    assert (item.state, question(item)) == ("question_open", asked)


def test_nonsense_is_no_done_condition(clarified):
    item = clarified("Add `to_csv` to `export.py`", "--done", "asdf qwerty")
    assert question(item) == "missing-success-criteria"


@pytest.mark.parametrize(
    ("answer", "state"), [("#41 was merged today", "clarified"), ("not yet", "question_open")]
)
def test_news_lifts_a_wait(runner, clarified, answer, state):
    clarified("Tag v0.3 once #41 is merged", "--done", "the tag v0.3 exists")
    assert runner.command("answer", "q1", answer, "--clarify").state == state


def test_any_lines_can_be_drawn_from():
    rng = random.Random(0)
    pieces = [*'`:-()?"*_', "Add", "verify", "run", "it", "so that", "a.py", "make", "pass", "In"]
    for _ in range(2000):
        title, *details = (" ".join(rng.choices(pieces, k=rng.randrange(7))) for _ in range(3))
        assert "\n" not in drawn_from(title, details).done_condition
