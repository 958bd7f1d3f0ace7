"""Task lists: reading them, their order, reading them again, and ticking their boxes."""

import codecs
import json
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli

from stepcheck.items.lists.order import cycle_in, waits
from stepcheck.items.lists.reading import read_list
from stepcheck.items.operations import look, past_dropped
from stepcheck.ledger.opening import open_ledger

SPEC_KIT = """\
# Tasks: Export

## Format: `[ID] [P?] [Story] Description`
- **[P]**: may be done side by side

## Phase 1: Setup
- [X] T001 Create the package
- [ ] T002 Add `csv` to `setup.cfg`

## Phase 2: Rows
- [ ] T003 [P] [US1] Add `to_csv` to `export.py`, so that
  the header comes first
  - Quote each field
    - even an empty one
- [ ] T004 [P] [US1] Improve things
- [ ] T005 [US1] Add `--csv` to `cli.py`

## Phase 3: Polish
- [ ] T006 [P] Write docs/csv.md (depends on T007)
- [ ] T007 [P] Run `make lint`
"""
KIRO = """\
- [ ] 1. Build the store
  - [-] 1.1 Write `store.py`
    - _Requirements: 2.1_

  - [ ]* 1.2 Test the store
- [ ] 2. Build the page
-[ ] 2.1 Write `page.py`
"""


@pytest.fixture
def do(runner):
    return runner.command


@pytest.fixture
def add(do):
    def add(text, *more):
        Path("tasks.md").write_bytes(text if isinstance(text, bytes) else text.encode())
        return do("add", "--from", "tasks.md", *more)

    return add


def column(result, field):
    return [row[field] for row in result.items]


def test_spec_kit_keeps_labels_apart_and_gives_the_nearest_predecessors(add):
    result = add(SPEC_KIT)
    assert column(result, "label") == [f"T00{n}" for n in range(2, 8)]
    assert column(result, "after") == [[], ["i1"], ["i1"], ["i2", "i3"], ["i4", "i6"], ["i4"]]
    assert result.items[1]["tags"] == ["P", "US1"]
    assert result.items[1]["text"] == (
        "Add `to_csv` to `export.py`, so that the header comes first\n"
        "- Quote each field\n  - even an empty one"
    )
    assert (result.skipped, result.left_out) == (1, [4]) and "tasks.md:4: left out" in result.err


def test_a_kiro_parent_waits_for_its_parts_however_they_are_indented(add):
    result = add(KIRO)
    assert column(result, "label") == ["1", "1.1", "1.2", "2", "2.1"]
    assert column(result, "after") == [["i3"], [], ["i2"], ["i5"], ["i1"]]
    assert column(result, "text")[:3] == [
        "Build the store",
        "Write `store.py`\n- _Requirements: 2.1_",
        "Test the store",
    ]
    assert result.items[2]["tags"] == ["optional"]


@pytest.mark.parametrize("bullet", ["- [ ] ", "* ", "[ ] ", "1. [ ] ", "-[] "])
def test_a_plain_list_has_no_order(add, bullet):
    titles = ["Fix the login", "2.0 needs notes", "UTF-8 names", "[Docs](a.md) are old"]
    text = "# TODO\n" + "".join(f"{bullet}{title}\n" for title in titles)
    result = add(f"{text}\n## Completed\n- Pay rent\n")
    assert (column(result, "text"), column(result, "after")) == (titles, [[]] * 4)


@pytest.mark.parametrize(
    ("written", "label", "title"),
    [
        ("**T001** [P] `make` it", "T001", "`make` it"),
        ("T001 `make` it", "T001", "`make` it"),
        ("**T001: Make it**", "T001", "Make it"),
        ("[T001] - Make it", "T001", "Make it"),
        ("[P] T001a Make it", "T001a", "Make it"),
        ("**Task 1.2**: Make it", "1.2", "Make it"),
        ("1.2 **Make** it", "1.2", "**Make** it"),
        ("BUG-12: Make it", "BUG-12", "Make it"),
        ("3 tests fail", "", "3 tests fail"),
        ("`[x]` is misread", "", "`[x]` is misread"),
    ],
)
def test_labels(written, label, title):
    (task,) = read_list(f"- [ ] {written}").tasks
    assert (task.label, task.title) == (label, title)


def test_code_fields_and_shallow_bullets_are_specification():
    text = "10. [ ] Make it\n  - soon\n\n- [ ] Run it\n  Files: a.py\n  ```\n  a  b\n  ```\n"
    expected = ["Make it\n- soon", "Run it\nFiles: a.py\n```\na  b\n```"]
    assert [task.text for task in read_list(text).tasks] == expected


@pytest.mark.parametrize("box", ["", "[ ] "])
def test_a_heading_that_is_a_task_has_its_section(box):
    text = f"# Tasks\n### {box}T1: Wash\nGently.\n- by hand\n### {box}T2: Dry\n## Notes\nNone."
    assert [task.text for task in read_list(text).tasks] == ["Wash\nGently.\n- by hand", "Dry"]


def test_a_stated_wait_wins_over_the_order_and_one_for_nothing_is_told(add):
    result = add("- [ ] T1 Pack (depends on T2)\n- [ ] T2 Wash, after T9\n")
    assert column(result, "after") == [["i2"], []]
    assert "T9, which is not there" in result.err and "does not wait for line 1" in result.err


@pytest.mark.parametrize("text", [SPEC_KIT, KIRO, "# TODO\n- Tidy up\n- Add `x` to `y.py`\n"])
def test_grade_agrees_with_clarify(do, add, text):
    add(text)
    graded = [json.loads(row) for row in cli("grade", "tasks.md", "--json").out.splitlines()]
    states = column(do("clarify"), "state")
    assert [row["grade"] == "pass" for row in graded] == [one == "clarified" for one in states]


def test_reading_again_updates_and_keeps_what_the_person_gave(do, add):
    add(SPEC_KIT)
    do("edit", "i1", "i3", "--check", "true")
    do("edit", "i6", "--after", "i4,i1")
    question = do("clarify", "i3").question["id"]
    do("answer", question, "Write hello in greeting.txt")
    assert column(do("clarify", "i1"), "state") == ["clarified"]
    assert set(column(add(SPEC_KIT), "outcome")) == {"unchanged"}
    edited = SPEC_KIT.replace("Improve things", "Improve rows").replace("[ ] T002", "[x] T002")
    again = add(edited.replace("- [ ] T005 [US1] Add `--csv` to `cli.py`", "- [ ] T008 Pack"))
    assert column(again, "id") == ["i1", "i2", "i3", "i7", "i5", "i6"]
    assert column(again, "outcome") == [*["unchanged"] * 2, "updated", "added", *["updated"] * 2]
    assert (again.ticked, again.gone, again.items[0]["state"]) == (["i1"], ["i4"], "clarified")
    kept = [again.items[2][field] for field in ("text", "check", "next_action")]
    assert kept == ["Improve rows", "true", "Write hello in greeting.txt"]
    assert again.items[5]["after"] == ["i1", "i7"] and do("ledger", "verify").sound


def test_renumbered_tasks_keep_their_items_and_a_reused_label_is_new_work(do, add):
    add("- [ ] 1. Wash\n- [ ] 2. Pack\n")
    assert column(add("- [ ] 1. Shop\n- [ ] 2. Wash\n- [ ] 3. Pack\n"), "id") == ["i3", "i1", "i2"]
    do("done", "i3")
    assert column(add("- [ ] 1. Sell the car\n"), "id") == ["i4"]
    assert do("tick", "i3").exit == 1


def test_a_text_that_the_person_gave_is_not_overwritten(do, add):
    add("- [ ] T1 Pack\n")
    do("edit", "i1", "--text", "Pack the tent")
    again = add("- [ ] T1 Pack up\n")
    assert column(again, "text") == ["Pack the tent"] and "keeps the text" in again.err


def test_a_list_is_the_same_when_moved_or_in_another_work_tree(do, add):
    add(KIRO)
    Path("tasks.md").rename("moved.md")
    assert set(column(do("add", "--from", "moved.md"), "outcome")) == {"unchanged"}
    script = "git init -q; git add moved.md; git -c user.name=a -c user.email=a@b commit -qm a"
    subprocess.run(f"{script}; git worktree add -q other", shell=True, check=True)
    assert set(column(do("add", "--from", "other/moved.md"), "outcome")) == {"unchanged"}


def test_the_items_of_a_removed_work_tree_move_to_where_the_list_is_added(do, monkeypatch):
    Path("tasks.md").write_text("- [ ] Create a.py\n")
    script = "git init -q; git add tasks.md; git -c user.name=a -c user.email=a@b commit -qm a"
    subprocess.run(f"{script}; git worktree add -q other", shell=True, check=True)
    with monkeypatch.context() as inside:
        inside.chdir("other")
        cli("add", "--from", "tasks.md", "--check", "test -s tasks.md")
    subprocess.run(["git", "worktree", "remove", "other"], check=True)
    assert column(do("add", "--from", "tasks.md"), "id") == ["i1"]
    assert do("done", "i1", "--tick").exit == 0
    assert Path("tasks.md").read_text() == "- [x] Create a.py\n"


def test_a_check_does_not_pass_to_other_work_under_the_same_label(do, add):
    subprocess.run(["git", "init", "-q"], check=True)
    add("- [ ] T001 Create src/a.py\n- [ ] T002 Create src/b.py\n")
    cli("clarify")
    assert cli("accept", "i1").status == cli("edit", "i2", "--check", "true").status == 0
    again = add("- [ ] T001 Create src/c.py\n- [ ] T002 Remove the login page\n")
    assert (column(again, "id"), column(again, "check")) == (["i1", "i3"], [None, None])


@pytest.mark.parametrize(
    ("mark", "codec", "end"),
    [
        (b"", "utf-8", "\n"),
        (b"", "utf-8", "\r"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\r\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\n"),
    ],
)
def test_a_tick_changes_one_character_of_a_file_that_has_been_edited(do, add, mark, codec, end):
    def saved(text):
        return mark + text.replace("\n", end).encode(codec)

    real = Path("real.md")
    Path("tasks.md").symlink_to(real)
    add(saved(KIRO))
    edited = "# Café \n\n" + KIRO.replace("Test the store", "Test the store well").rstrip()
    real.write_bytes(saved(edited))
    real.chmod(0o640)
    assert do("tick", "i3").is_refusal("not done")
    assert do("done", "i3", "--tick").exit == 0
    assert real.read_bytes() == saved(edited.replace("[ ]*", "[x]*"))
    assert Path("tasks.md").is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert column(do("tick"), "changed") == [False]


def test_the_right_one_of_two_twins_is_ticked(do, add):
    add("- [x] Wash\n- [ ] Wash\n- [] Wash\n☐ Dry\n")
    do("done", "i2", "i3")
    assert column(do("tick"), "line") == [3, 4]
    assert Path("tasks.md").read_text("utf-8") == "- [x] Wash\n- [ ] Wash\n- [x] Wash\n☑ Dry\n"
    Path("tasks.md").unlink()
    assert do("tick").exit == 1


def test_after_is_checked_shown_and_restates_nothing(do):
    do("add", "Wash")
    do("add", "Write hello in greeting.txt", "--check", "true", "--after", "i1")
    assert do("add", "Pack", "--after", "i9").is_refusal("no item `i9`")
    assert do("edit", "i1", "--after", "i1").is_refusal("itself")
    assert do("edit", "i1", "--after", "i2").is_refusal("i1 after i2 after i1")
    assert column(do("todo"), "after") == [[], ["i1"]]
    assert "after: i1" in cli("todo").out and "after: i1" in cli("show", "i2").out
    do("clarify", "i2")
    cleared = do("edit", "i2", "--after", "")
    assert (cleared.after, cleared.state) == ([], "clarified")


def test_dropping_a_task_keeps_the_order_of_those_around_it(do, add):
    add("- [ ] T1 Wash\n- [ ] T2 Dry\n- [ ] T3 Pack\n")
    do("drop", "i2")
    with closing(open_ledger(create=False)) as ledger:
        assert past_dropped(ledger, look(ledger, "i3")).words.after == ("i2", "i1")


def test_commands_take_several_ids_and_a_wrong_one_changes_nothing(do, add):
    add("- [ ] Wash\n- [ ] Dry\n- [ ] Pack\n")
    for command in ("done", "drop", "defer", "show"):
        assert do(command, "i1", "i9").is_refusal("no item `i9`")
    assert column(do("show", "i1", "i2", "i3"), "state") == ["captured"] * 3
    assert column(do("defer", "i1", "i2"), "deferred") == [True] * 2
    assert column(do("drop", "i1", "i2", "i1"), "dropped") == [True] * 2
    assert do("reopen", "i1", "i3").is_refusal("already open")
    assert column(do("reopen", "i1", "i2"), "dropped") == [False] * 2
    do("edit", "i1", "--check", "false")
    result = do("done", "i1", "i2")
    assert (result.exit, column(result, "state")) == (1, ["captured", "done"])


PIECES = ["- [ ] ", "- [x] ", "  ", "\n", "\n", "T1 ", "T2 ", "1. ", "1.1 ", "[P] ", "after ", "a "]


@given(st.lists(st.sampled_from([*PIECES, "## Phase 1\n", "```", "- ", "**"]), max_size=40))
def test_no_open_box_goes_unmentioned_and_no_order_is_a_circle(pieces):
    found = read_list(text := "".join(pieces))
    assert not cycle_in(waits(found.tasks, set(found.tasks), lambda *_: None))
    told = {*found.unboxed, *found.unread, *(task.line for task in found.tasks)}
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith("- [ ] ") and number not in told:
            assert any(line.strip() in task.details for task in found.tasks)
