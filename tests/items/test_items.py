"""Items through the command line, with no model."""

import codecs
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from dispatching import eventually
from hypothesis import given
from hypothesis import strategies as st
from running import lines, touch, until
from support import process

from stepcheck.items.texts import LONGEST, split_done

VAGUE = "Sort out the backups"
ACTION, DONE = "List the backup jobs", "backups.md lists each job with its schedule"
LIST = "# Week\n\n- [x] Pay rent\n- [ ] Call the café\n  - Done: a table is booked\n- [ ] Pack\n"


@pytest.fixture
def do(runner):
    return runner.command


@pytest.fixture
def asked(do):
    do("add", VAGUE)
    assert do("clarify").question["id"] == "q1"


def ids(rows):
    return [row["id"] for row in rows]


def test_add_and_show_print_the_item_itself(do):
    expected = {"schema": 1, "id": "i1", "state": "captured", "actor": "operator"}
    expected |= {"next_action": None, "done_condition": None}
    for result in (do("add", VAGUE), do("show", "i1")):
        assert result.exit == 0
        assert json.loads(result.out).items() >= expected.items()


def test_a_newcomer_is_clarified_in_two_answers_and_all_is_kept(do, asked):
    assert do("answer", "q1", ACTION).state == "captured"
    assert do("clarify").exit == 3
    assert do("answer", "q2", f"Done when {DONE}", "--clarify").exit == 0
    item = do("show", "i1")
    assert (item.state, item.next_action, item.done_condition) == ("clarified", ACTION, DONE)
    assert [one["answer"] for one in item.exchanges] == [ACTION, f"Done when {DONE}"]
    assert [(one["grader"], one["verdict"]) for one in item.receipts] == [
        ("rules", verdict) for verdict in ("fail", "fail", "pass")
    ]
    assert do("ledger", "verify").sound


def test_one_answer_can_give_both_parts(do, asked):
    assert do("answer", "q1", f"{ACTION}. Done: {DONE}", "--clarify").state == "clarified"


@pytest.mark.parametrize(
    "opening",
    ["I need to", "TODO:", "Next:", "The next step is to", "OK, we should", "Remember to"],
)
def test_an_intention_is_taken_as_an_order(do, asked, opening):
    said = f"{opening} l{ACTION[1:]}\nDone: {DONE}"
    assert do("answer", "q1", said, "--clarify").next_action == ACTION
    do("add", said)
    assert do("clarify").items[0]["next_action"] == ACTION


def test_news_of_an_obstacle_does_not_become_the_action(do):
    action = "Deploy the app to staging"
    do("add", f"{action}\nWe are waiting for Bob to approve it.", "--done", "/health returns 200")
    assert do("clarify").exit == 3
    item = do("answer", "q1", "Bob has approved it", "--clarify")
    assert (item.state, item.next_action) == ("clarified", action)


def test_clarifying_loads_no_markdown_parser(do):
    do("add", f"{ACTION}. Done: {DONE}")
    script = "import sys, stepcheck.cli as c; c.main(['clarify']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "clarified i1" in printed
    assert "markdown_it" not in printed


def test_a_question_that_comes_again_says_what_was_wrong(do, asked):
    again = do("answer", "q1", "look into it", "--clarify")
    assert again.exit == 3
    assert "look into it" in again.question["hint"]
    assert again.question["reason"]
    assert do("answer", "q2", ACTION, "--clarify").question["hint"] is None


@pytest.mark.parametrize(
    ("words", "done"),
    [
        ((VAGUE, "--next", ACTION, "--done", DONE), DONE),
        ((f"{ACTION}, done when {DONE}",), DONE),
        ((f"{ACTION} (done when {DONE})",), DONE),
        ((f"{ACTION}; finished when {DONE}",), DONE),
        ((f"{ACTION}, complete once {DONE}",), DONE),
        ((f"{ACTION}\nThere are many.\n- **Done:** {DONE}",), DONE),
        ((f"List the backup\njobs\nDone: {DONE}",), DONE),
        ((ACTION, "--check", "test -s backups.md"), "`test -s backups.md` exits 0"),
        ((ACTION, "--artifact", "backups.md"), "backups.md exists"),
    ],
)
def test_the_operators_words_are_the_candidate(do, words, done):
    do("add", *words)
    assert do("clarify").exit == 0
    item = do("show", "i1")
    assert (item.next_action, item.done_condition) == (ACTION, done)


@pytest.mark.parametrize(
    "text", ["Get the taxes done when possible", "Read `echo Done: 5`", "Verify: the backups"]
)
def test_what_only_looks_like_a_done_clause_is_not_split_off(do, text):
    do("add", text)
    candidate = do("clarify").items[0]["receipt"]["candidate"]
    assert (candidate["next_action"], candidate["done_condition"]) == (text, "")


@given(st.lists(st.sampled_from(["Done:", "done when", "`", "(", ")", " ", "\n", "a", "it's"])))
def test_splitting_adds_no_words(pieces):
    before, done = split_done(text := "".join(pieces))
    assert text.startswith(before)
    assert done in text[len(before) :]


def test_clarifying_again_by_id_opens_no_second_question(do, asked):
    assert do("clarify", "i1", "i1").exit == 3
    assert ids(do("todo").questions) == ["q1"]
    assert len(do("show", "i1").receipts) == 2


def test_a_receipt_and_its_question_are_written_together_or_not_at_all(do):
    do("add", VAGUE)
    before = do("show", "i1").out
    with closing(sqlite3.connect(os.environ["STEPCHECK_LEDGER"])) as database:
        refusal = "BEFORE INSERT ON questions BEGIN SELECT RAISE(ABORT, 'no room'); END"
        database.execute(f"CREATE TRIGGER refusal {refusal}")
    assert do("clarify").exit == 2
    assert do("show", "i1").out == before


def test_a_limit_takes_the_oldest_and_an_unknown_id_stops_all(do):
    for _ in range(3):
        do("add", VAGUE)
    assert do("clarify", "i3", "i9").is_refusal("no item `i9`")
    do("clarify", "--limit", "2")
    assert [one["state"] for one in do("todo").items] == [*["question_open"] * 2, "captured"]


def test_of_two_racing_answers_one_is_recorded(runner, do, asked):
    racers = [runner.spawn("answer", "q1", text) for text in ("one", "two")]
    won, lost = sorted((racer.wait() for racer in racers), key=lambda result: result.exit)
    assert won.exit == 0
    assert lost.is_refusal("already answered")
    assert [one["answer"] for one in do("show", "i1").exchanges] == [won.next_action]


def test_the_same_answer_twice_succeeds_and_is_recorded_once(runner, do, asked):
    racers = [runner.spawn("answer", "q1", "one") for _ in range(2)]
    assert [racer.wait().exit for racer in racers] == [0, 0]
    assert do("answer", "q1", " one ").exit == 0
    assert [one["answer"] for one in do("show", "i1").exchanges] == ["one"]


def test_an_answer_that_loses_between_reading_and_writing_is_refused(do, asked, monkeypatch):
    def overtaken():
        monkeypatch.setattr("stepcheck.items.journal.now_ms", lambda: 1)
        assert process("answer", "q1", "one").status == 0
        return 1

    monkeypatch.setattr("stepcheck.items.journal.now_ms", overtaken)
    assert do("answer", "q1", "two").is_refusal("already answered")
    assert do("show", "i1").next_action == "one"


def test_todo_lists_all_that_waits_and_reads_no_events(runner, do, asked):
    do("add", ACTION, "--done", DONE)
    do("clarify")
    do("add", "Pack")
    runner.run("steps:\n  - {id: ship, human: Ship it?}")
    with closing(sqlite3.connect(os.environ["STEPCHECK_LEDGER"])) as database:
        database.execute("DROP TABLE events")
    waiting = do("todo")
    assert [one["command"] for one in waiting.items[1:]] == [
        "stepcheck done i2",
        "stepcheck clarify i3",
    ]
    assert ids(waiting.questions) == ["q1", "q2"]
    assert waiting.questions[1]["text"] == "Ship it?"
    text = runner.text("todo").out
    assert all(words in text for words in ("answer q1", "Ship it?", "yes, no", DONE, "clarify i3"))


def test_a_deferred_question_stays_open_but_out_of_sight(do, asked):
    assert do("defer", "q1").state == "question_open"
    assert (do("todo").items, do("todo").questions) == ([], [])
    assert ids(do("todo", "--all").questions) == ["q1"]
    assert not do("defer", "i1", "--undo").deferred
    do("defer", "i1")
    assert not do("answer", "q1", ACTION).deferred


def test_a_deferral_runs_out(do, monkeypatch):
    do("add", VAGUE)
    until_ms = do("defer", "i1", "--until", "3d").until_ms
    assert do("clarify").items == []
    monkeypatch.setattr("stepcheck.items.operations.now_ms", lambda: until_ms)
    assert ids(do("todo").items) == ids(do("clarify").items) == ["i1"]


@pytest.mark.parametrize(
    ("when", "hours"), [("90m", 1.5), ("in 2 days", 48), ("1w", 168), ("36 hours", 36)]
)
def test_a_deferral_takes_the_durations_that_other_flags_do(do, monkeypatch, when, hours):
    do("add", VAGUE)
    monkeypatch.setattr("time.time", lambda: 4_000_000_000)
    assert do("defer", "i1", "--until", when).until_ms == (4_000_000_000 + hours * 3600) * 1000


def test_only_an_edit_of_substance_withdraws_the_question(do, asked):
    assert do("edit", "i1", "--text", VAGUE.replace(" ", "  ")).state == "question_open"
    assert do("edit", "i1", "--next", ACTION).state == "captured"
    assert do("todo").questions == []
    assert do("answer", "q1", "late").is_refusal("no longer being asked")


def test_an_edit_takes_the_place_of_an_answer(do, asked):
    do("answer", "q1", f"{ACTION}. Done: {DONE}", "--clarify")
    item = do("edit", "i1", "--next", "Print backups.md", "--done", "")
    assert (item.state, item.next_action, item.done_condition) == (
        "captured",
        "Print backups.md",
        None,
    )


@pytest.mark.parametrize(("command", "cause"), [("drop", "was dropped"), ("done", "already done")])
def test_closing_withdraws_the_question_and_holds_until_reopened(do, asked, command, cause):
    assert do(command, "i1").exit == 0
    assert (do("todo").items, do("todo").questions) == ([], [])
    assert ids(do("todo", "--all").items) == ["i1"]
    for words in (["done"], ["drop"], ["defer"], ["clarify"], ["edit", "--next", ACTION]):
        assert do(*words, "i1").is_refusal(cause)
    assert "stepcheck reopen i1" in do("done", "i1").err
    assert do("reopen", "i1").state == "captured" and ids(do("todo").items) == ["i1"]


def test_with_no_check_done_rests_on_the_operators_word(runner, do):
    do("add", VAGUE)
    assert do("done", "i1").basis == "word"
    assert "the operator's word" in runner.text("show", "i1").out


def test_the_check_decides_in_the_folder_where_the_item_was_added(runner, do, monkeypatch):
    do("add", ACTION, "--check", "echo looking; test -e backups.md")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    touch("backups.md")
    failed = do("done", "i1")
    assert (failed.exit, failed.state) == (1, "captured")
    assert runner.text("show", "i1", "--evidence", "stdout").out == "looking\n"
    touch("../backups.md")
    passed = do("done", "i1")
    assert (passed.exit, passed.state, passed.basis) == (0, "done", "check")
    types = [event["type"] for event in do("show", "i1", "--events").events]
    assert types == ["item.added", "item.checked", "item.checked", "item.closed"]


@pytest.mark.parametrize(
    ("check", "timeout"),
    [("sleep 60", 0.1), ("sleep 60", "100ms"), ("no-such-program", "5m"), ("kill -9 $$", "9999d")],
)
def test_a_check_that_cannot_tell_closes_nothing(do, check, timeout):
    do("add", ACTION, "--check", check)
    result = do("done", "i1", "--timeout", timeout)
    assert (result.exit, result.state) == (4, "captured")
    assert do("show", "i1").history[-1]["payload"]["verdict"] == "unknown"


def test_a_pass_does_not_close_an_item_that_was_edited_meanwhile(runner, do):
    do("add", ACTION, "--check", f"touch began; {until('go')}")
    live = runner.spawn("done", "i1")
    eventually(Path("began").exists)
    assert do("done", "i1").is_refusal("another process is checking")
    do("edit", "i1", "--check", "false")
    touch("go")
    result = live.wait()
    assert (result.exit, result.state) == (4, "captured")


def test_an_interrupted_check_is_ended_and_recorded(runner, do):
    do("add", ACTION, "--check", "echo $$ > pid; sleep 60")
    live = runner.spawn("done", "i1")
    eventually(lambda: lines("pid"))
    live.process.terminate()
    assert live.wait().exit == 130
    assert do("show", "i1").history[-1]["payload"]["message"] == "it was interrupted"
    with pytest.raises(ProcessLookupError):
        os.kill(int(lines("pid")[0]), 0)


@pytest.mark.parametrize(
    "data",
    [
        LIST.encode(),
        codecs.BOM_UTF8 + LIST.replace("\n", "\r\n").encode(),
        LIST.encode("utf-16"),
        "".join(f"\x1b[32m{line}\x1b[0m\n" for line in LIST.splitlines()).encode(),
        LIST.replace("- [ ]", "☐").replace("- [x]", "☑").encode(),
        f"{LIST}- [ ] ~~Sell the car~~\n".encode(),
    ],
)
def test_a_list_as_people_save_it_gives_its_open_boxes(do, data):
    Path("week.md").write_bytes(data)
    texts = ["Call the café\n- Done: a table is booked", "Pack"]
    assert [one["text"] for one in do("add", "--from", "week.md").items] == texts
    piped = json.loads(process("add", "-", "--json", stdin=data).out)
    assert [one["text"] for one in piped["items"]] == texts


def test_what_a_list_leaves_out_or_repeats_is_told(do):
    Path("week.md").write_text(f"{LIST}- Ring the bank\n", encoding="utf-8")
    first, second = do("add", "--from", "week.md"), do("add", "--from", "week.md")
    assert "week.md:7: left out 1 list item" in first.err
    assert [one["outcome"] for one in second.items] == ["unchanged"] * 2


@pytest.mark.parametrize("rest", ["- socks", "✓ 12 passed", "- ~~hats~~"])
def test_other_text_on_standard_input_is_one_item(do, rest):
    assert process("add", "-", stdin=f"Pack\r\n{rest}\r\n".encode()).status == 0
    assert do("show", "i1").text == f"Pack\n{rest}"


@pytest.mark.parametrize("text", ["This week\n- [x] Pack", "☒ Pack"])
def test_a_finished_list_on_standard_input_is_no_item(text):
    refused = process("add", "-", stdin=text.encode())
    assert refused.status == 2 and "no open box" in refused.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"- [ ] Pack\n- [ ] " + b"x" * (LONGEST + 1), "week.md:2"),
        (b"- [ ] Pack\n- [ ] caf\xe9", "line 2"),
        (b"- [x] Pack", "no open box"),
    ],
    ids=["long", "not-utf-8", "ticked"],
)
def test_a_bad_list_adds_nothing(do, content, cause):
    Path("week.md").write_bytes(content)
    assert do("add", "--from", "week.md").is_refusal(cause)
    assert do("todo").items == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("add", " \u200b\n"), "the text is blank"),
        (("add", "x" * (LONGEST + 1)), "the limit is 10,000"),
        (("add", "caf\udce9"), "not text"),
        (("add", VAGUE, "--check", " "), "the check is blank"),
        (("add",), "TEXT or --from"),
        (("add", "--from", "absent.md"), "absent.md: no such file"),
        (("answer", "q1", " "), "the answer is blank"),
        (("answer", "q1", "x" * (LONGEST + 1)), "the limit is 10,000"),
        (("answer", "q9", "yes"), "no question `q9`"),
        (("edit", "i1"), "nothing to change"),
        (("edit", "i1", "--text", ""), "the text is blank"),
        (("defer", "i1", "--until", "soon"), "not a time"),
        (("defer", "i1", "--until", "2001-01-01"), "not in the future"),
        (("defer", "i1", "--until", "9999999w"), "too far off"),
        *((("done", "i1", "--timeout", word), "out of range") for word in ("nan", "0s", "10000d")),
        (("done", "i1", "--timeout", "soon"), "not a duration"),
        *(((command, "i9"), "no item `i9`") for command in ("show", "done", "drop", "defer")),
    ],
)
def test_bad_input_is_refused_with_its_cause(do, asked, words, cause):
    before = do("todo").out
    assert do(*words).is_refusal(cause)
    assert do("todo").out == before


def test_text_stays_text(runner):
    text = "Sort \x1b[2J\x1b]0;title\x07 out\u202e\rthe\n::error::backups"
    steps = [("add", text, "--check", f"printf '{text}'; false"), ("clarify",), ("todo",)]
    steps += [("answer", "q1", text, "--clarify"), ("done", "i1"), ("show", "i1")]
    for words in steps:
        out = runner.text(*words).out
        assert "Sort" in out
        assert not set(out) & set("\x1b\x07\u202e\r")
        assert not any(line.lstrip().startswith("::") for line in out.splitlines())
