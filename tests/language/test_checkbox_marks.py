"""The audit and the grader read the same checkboxes."""

import pytest

from stepcheck.audit.ticks.checklists import boxes_in
from stepcheck.items.grading.markdown import blocks


@pytest.mark.parametrize(
    ("mark", "is_done", "graded_as"),
    [
        *((mark, False, "open") for mark in ("[ ]", "[]", "[/]", "[>]")),
        *((mark, True, "closed") for mark in ("[x]", "[X]", "[✓]", "[✔]")),
        *((mark, False, "closed") for mark in ("[-]", "[~]")),
    ],
)
def test_a_mark_in_brackets(mark, is_done, graded_as):
    text = f"- {mark} Pack"
    assert [(box.text, box.done) for box in boxes_in(text)] == [("Pack", is_done)]
    assert [(block.text, block.box) for block in blocks(text)] == [("Pack", graded_as)]


@pytest.mark.parametrize("text", ["- [x](a.md)", "- [x][1]", "- []", "- [1] Pack"])
def test_other_brackets_are_no_box(text):
    assert (boxes_in(text), blocks(text)[0].box) == ([], None)
