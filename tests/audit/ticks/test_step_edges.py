"""Ticks whose judgement turns on one small condition, each beside the case that lacks it."""

import pytest
from support import ROOT, Session
from test_steps import CAP, EDIT, FAIL, MISS, NO_EDIT, PASS, READ, by_todos, do, piped, play, say

CRASH = 'Traceback (most recent call last):\n  File "seed.py", line 1, in <module>\nKeyError: 3'
REJECTED = " ! [rejected] main -> main (fetch first)\nerror: failed to push some refs"


def failed_tool(name, **given):
    return do("call", name, given, "it went wrong", error=True)


@pytest.mark.parametrize(
    ("step", "moves", "expected"),
    [
        ("Round the total", [READ, NO_EDIT, say("It is already rounded.")], "ended-on-refusal"),
        ("Round the total", [EDIT, failed_tool("mcp__chat__post", text="hi")], "other-work"),
        ("Close the ticket", [EDIT, failed_tool("mcp__desk__close_ticket")], "ended-on-failure"),
        ("Fix cart.py", [EDIT, do("edit", "src/tax.py", error=True)], "other-work"),
        ("Fix cart.py", [do("edit", "src/tax.py"), MISS], "ended-on-failure"),
        ("Seed it", [piped("python seed.py", CRASH)], "ended-on-failure"),
        ("Investigate the rounding", [do("bash", "./app", "no", 1), READ], "landed"),
        ("Update the user on progress", [READ], "landed"),
        ("Push the branch", [do("bash", "git push", REJECTED, 1), EDIT], "ended-on-failure"),
        ("Run the tests", [FAIL, EDIT], "landed"),
        ("Run the linter", [do("bash", "python tools/sweep.py")], "landed"),
        ("Delete legacy.py", [do("bash", "rm -r src/old")], "landed"),
        ("Delete legacy.py", [do("bash", "rm src/other.py")], "untouched-file"),
    ],
)
def test_one_step(step, moves, expected):
    assert by_todos(step, moves, []).ticks() == [expected]


@pytest.mark.parametrize(
    ("moves", "step", "expected"),
    [
        ([EDIT, FAIL], "Run the tests", "earlier-work"),
        ([EDIT, FAIL], "Get the tests passing", "null"),
        ([EDIT, PASS], "Run the tests", "earlier-work"),
        ([EDIT, PASS, do("edit", "src/tax.py")], "Run the tests", "null"),
    ],
)
def test_an_empty_step_after_a_run(moves, step, expected):
    assert play(Session(), *moves).todos(f"> {step}").todos(f"x {step}").ticks() == [expected]


def test_a_step_of_an_earlier_turn_takes_no_work_of_this_one():
    first, second = "x Cap the retry delay", "Handle the edge case"
    session = by_todos(first[2:], [CAP], []).say("Done.").user("Go on.").edit()
    session.todos(first, f"> {second}").todos(first, f"x {second}")
    assert session.ticks() == ["landed", "earlier-work"]


@pytest.mark.parametrize(("lost", "expected"), [("", "ended-on-failure"), ('{"type": "as\n', None)])
def test_a_damaged_line_may_hold_the_edit_that_landed(lost, expected):
    session = by_todos("Round the total", [MISS, READ], [])
    whole = session.text().splitlines(keepends=True)
    session.text = lambda: "".join([*whole[:5], lost, *whole[5:]])
    assert session.audit()["steps"][0].get("code") == expected


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("I migrated the orders yesterday.", "user-did-it"),
        ("I migrated the users yesterday.", "null"),
    ],
)
def test_one_shared_word_does_not_make_a_step_the_users(prompt, expected):
    step = "Migrate the orders table"
    assert Session(prompt).todos(f"> {step}").todos(f"x {step}").ticks() == [expected]


def test_a_list_is_known_from_the_text_that_an_edit_replaced():
    before = "- [ ] Cap the backoff\n- [ ] Migrate the orders\n"
    session = Session().edit(f"{ROOT}/PLAN.md", "[ ] Cap", "[x] Cap", before=before)
    assert [step["text"] for step in session.audit()["steps"]] == ["Cap the backoff"]


def test_a_second_box_of_the_same_text_is_no_tick_of_another():
    before = "- [x] Cap the backoff twice\n- [ ] Cap the backoff\n"
    after = "- [x] Cap the backoff twice\n- [x] Cap the backoff twice\n"
    assert Session().write("PLAN.md", after, before=before).ticks() == []
