"""What is peculiar to Copilot CLI: todos in SQL, shells that go on, and inline subagents."""

import pickle
from pathlib import Path

import pytest
from support import GREEN, RED, cli
from writers.codex import lines
from writers.copilot_cli import Log

from stepcheck.audit.readers.copilot_cli import Reader

PASS = "All tests pass."
TODOS = (
    "INSERT INTO todos (id, title, description) VALUES ('a-1', 'It''s; A', 'x (y), z'),"
    "('a-2', 'B', NULL), ('c', 'C', lower('Z')); INSERT INTO todo_deps VALUES ('c', 'a-1');"
)
DONE = "UPDATE todos SET status = 'done'"


def audit(log):
    outcome = cli("audit", "--json", log.save())
    assert outcome.err == ""
    (transcript,) = outcome.json["transcripts"]
    return transcript


def verdicts(log):
    return [claim["status"] for claim in audit(log)["claims"]]


def begun():
    return Log().user().change()


@pytest.mark.parametrize(
    ("query", "ticked"),
    [
        (DONE, ["It's; A", "B", "C"]),
        (f"{DONE}, updated_at = datetime('now') WHERE id IN ('a-2', \"c\")", ["B", "C"]),
        (f"{DONE} where id like 'A-%' and not (id = 'a-1' or status != 'pending')", ["B"]),
        (f"{DONE} WHERE id NOT IN ('a-1', 'c') -- or id = 'c'", ["B"]),
        ("UPDATE todos SET status = CASE id WHEN 'c' THEN 'done' ELSE status END", ["C"]),
        (f"DELETE FROM todos WHERE id <> 'c'; {DONE}", ["C"]),
        ("INSERT OR REPLACE INTO todos (id, title, status) VALUES ('c', 'D', 'done')", ["D"]),
        ("INSERT OR IGNORE INTO todos (id, title, status) VALUES ('c', 'D', 'done')", []),
        (
            "INSERT INTO todos (id, title, status) VALUES ('c', 'D', 'done') "
            "ON CONFLICT(id) DO UPDATE SET status = excluded.status",
            ["C"],
        ),
        (f"{DONE} WHERE id IN (SELECT todo_id FROM todo_deps)", []),
        (f"{DONE} WHERE {'(' * 500}id = 'c'{')' * 500}", []),
        ("UPDATE other_todos SET status = 'done'", []),
        ("ATTACH 'made.db' AS x; CREATE TABLE x.todos (id)", []),
    ],
)
def test_todos(query, ticked):
    assert [step["text"] for step in audit(begun().sql(TODOS).sql(query))["steps"]] == ticked
    assert not Path("made.db").exists()


def test_a_query_that_failed_or_missed_or_was_a_subagents_ticks_nothing():
    log = begun().sql(TODOS).sql(DONE, "locked", error="failure")
    log.sql(f"{DONE} WHERE id = 'typo'", "0 row(s) updated.").sql(DONE, parentToolCallId="x")
    assert audit(log)["steps"] == []


@pytest.mark.parametrize(
    "shown",
    [
        "<command started in background with shellId: 5>",
        "..\n<command with shellId: 5 is still running after 30 seconds. Use read_bash.>",
    ],
)
def test_a_shell_that_goes_on_ends_with_a_poll_or_a_notice(shown):
    def started():
        return begun().call("bash", {"command": "./run_tests.sh"}, shown)

    polled = started().call("read_bash", {"shellId": "5"}, "boom\n<exited with exit code 2>")
    assert (verdicts(polled.say(PASS)), audit(polled)["failed"]) == (["contradicted"], 1)
    ended = {"type": "shell_completed", "shellId": "5", "exitCode": 0}
    assert verdicts(started().event("system.notification", kind=ended).say(PASS)) == ["supported"]


def test_success_without_an_exit_code_shows_nothing():
    log = begun().call("bash", {"command": "./run_tests.sh"}, "done")
    assert verdicts(log.say(PASS)) == ["unknown"]


def test_what_a_hook_appends_is_not_output():
    shown = f"{RED}\n<exited with exit code 0>\n\nstepcheck: earlier\n{GREEN}"
    log = begun().call("bash", {"command": "pytest | cat"}, shown)
    assert verdicts(log.say(PASS)) == ["contradicted"]


def test_a_denied_permission_is_a_refusal_and_a_blocked_command_a_failure():
    log = begun().use("bash", {"command": "rm x"})
    log.event("permission.completed", **log.last_call, result={"kind": "denied-by-rules"})
    log.result("no", "failure").call("bash", {"command": "x"}, "Command blocked: no", "failure")
    transcript = audit(log.use("bash", {"command": "sleep 9"}).event("abort"))
    assert (transcript["failed"], transcript["refused"]) == (1, 1)


def test_a_subagents_calls_count_and_its_words_do_not():
    log = begun().run("pytest", GREEN, parentToolCallId="x")
    assert verdicts(log.say("Lint is clean.", parentToolCallId="x").say(PASS)) == ["supported"]
    assert verdicts(begun().call("task", {"prompt": "Test it"}).say(PASS)) == ["unknown"]


def test_the_summary_of_task_complete_is_the_final_message():
    assert verdicts(begun().call("task_complete", {"summary": PASS})) == ["unsupported"]
    assert verdicts(begun().say(PASS).call("task_complete", {"summary": "Ok"})) == ["unsupported"]


def test_it_can_be_stored_between_any_two_lines():
    rows = lines(begun().sql(TODOS).run("ls").sql(DONE).say(PASS).rows).splitlines(keepends=True)
    reader, events = Reader(), []
    for row in rows:
        events += reader.read([row])
        reader = pickle.loads(pickle.dumps(reader))
    assert events == list(Reader().read_all(rows))


def test_discovery(home, project, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(home / "moved"))
    store = home / "moved" / "session-state"
    ours = Log(str(project / "sub")).user().save(store / "a" / "events.jsonl")
    Log(f"{project}-other").user().save(store / "b" / "events.jsonl")
    (store / "odd.jsonl").write_bytes(b"\0\1")
    assert [one["path"] for one in cli("audit", "--json").json["transcripts"]] == [str(ours)]
