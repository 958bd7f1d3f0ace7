"""`clarify` on a real pseudo-terminal, where it asks in place."""

import pytest
from terminals import Terminal


@pytest.fixture
def asking(runner):
    runner.command("add", "Sort out the backups")
    terminal = Terminal("clarify")
    terminal.expect("answer: ")
    yield terminal
    terminal.close()


def test_the_exchange_goes_on_until_the_item_is_clarified(runner, asking):
    asking.type("look into it\n")
    asking.expect('hint: "look into it" did not settle it')
    asking.expect("answer: ")
    asking.type("List the backup jobs\n")
    asking.expect("answer: ")
    asking.type("backups.md lists each job with its schedule\n")
    asking.expect("stepcheck done i1")
    assert asking.finish() == 0
    assert runner.command("show", "i1").state == "clarified"


@pytest.mark.parametrize("keys", ["\n", "\x04"])
def test_no_answer_leaves_the_question_open(runner, asking, keys):
    asking.type(keys)
    asking.expect("stepcheck answer q1")
    assert asking.finish() == 3
    assert runner.command("todo").question["id"] == "q1"


def test_an_answer_from_elsewhere_moves_the_exchange_on(runner, asking):
    runner.command("answer", "q1", "List the backup jobs")
    asking.expect("question q2")
