"""OpenCode: what the contract of all readers does not cover."""

import json
import pickle
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from support import GREEN, RED, REPOSITORY, cli, statuses
from writers import Change, Run, Say, User
from writers.opencode import SCHEMA, SCHEMA_2, START, export, messages, store, store_2, tool

from stepcheck.audit.readers.opencode.messages import Messages

ASK, PASS = User("Fix the cart total."), Say("All tests pass.")
TASK = tool("task", {"description": "Test it"}, "All tests pass.", sessionId="ses_kid")


@pytest.fixture
def folder(home):
    path = home / ".local/share/opencode"
    path.mkdir(parents=True)
    return path


@pytest.fixture
def database(folder):
    """In use by its client, with all its rows still in the write-ahead log."""
    with closing(sqlite3.connect(folder / "opencode.db")) as connection:
        connection.executescript(f"PRAGMA journal_mode = WAL; {SCHEMA}")
        yield connection


def audit(*words):
    return cli("audit", "--json", *words).json["transcripts"]


def audit_export(document):
    Path("t").write_text(json.dumps(document))
    (transcript,) = audit("t")
    return transcript


def test_a_child_session_is_a_subagent(database, folder):
    store(database, "ses_1", [ASK, Change(), TASK, PASS])
    assert [statuses(one) for one in audit(folder)] == [["unknown"]]
    store(database, "ses_kid", [ASK, Run("pytest", RED, 1), PASS], "ses_1", start=START + 2_100)
    (transcript,) = audit(folder)
    assert (transcript["calls"], statuses(transcript)) == (2, ["contradicted"])


def test_only_the_wanted_sessions_are_read(database, project):
    now = int(time.time() * 1_000)
    store(database, "ses_old", [ASK, Run("ls")], directory=str(project))
    store(database, "ses_new", [ASK, Run("ls"), Run("ls")], None, str(project / "sub"), now)
    store(database, "ses_other", [ASK], directory=f"{project}-other", start=1)
    store(database, "ses_empty", [], directory=str(project))
    for flags, calls in (
        ([], [1, 2]),
        (["--last", "1"], [2]),
        (["--since", "1h"], [2]),
        (["--all-projects"], [0, 1, 2]),
    ):
        assert [one["calls"] for one in audit(*flags)] == calls


def test_reading_leaves_a_database_as_it_was(database, folder, project):
    store(database, "ses_1", [ASK, Run("pytest", GREEN), PASS])
    for name in ("opencode.db", "opencode.db-wal"):
        shutil.copy(folder / name, project)
    database.close()
    for place in (folder, project):
        before = {path: path.read_bytes() for path in place.glob("opencode*")}
        assert [statuses(one) for one in audit(place / "opencode.db")] == [["supported"]]
        assert {path: path.read_bytes() for path in place.glob("opencode*")} == before


def test_a_database_of_another_kind_is_a_stray_file():
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE session (id)")
    assert "not OpenCode's" in cli("audit", "other.db").err
    audit_export(export([ASK]))
    assert cli("audit", ".").status == 0


def test_a_damaged_row_is_reported(database, folder):
    store(database, "ses_1", [ASK, Change(), Run("pytest", GREEN), PASS])
    database.execute("UPDATE part SET data = '{' WHERE data LIKE '%pytest%'")
    database.commit()
    (transcript,) = audit(folder)
    assert (statuses(transcript), len(transcript["warnings"])) == (["unknown"], 1)


@pytest.mark.parametrize(
    ("remark", "failed"),
    [("shell tool terminated command after exceeding timeout", 1), ("User aborted the command", 0)],
)
def test_a_command_that_was_stopped_backs_nothing(remark, failed):
    output = f"..\n\n<shell_metadata>\n{remark}\n</shell_metadata>"
    stopped = tool("bash", {"command": "pytest"}, output, exit=None)
    transcript = audit_export(export([ASK, stopped, PASS]))
    assert transcript["failed"] == failed
    assert statuses(transcript) != ["supported"]


def test_summaries_and_undone_messages_hold_no_claims():
    document = export([ASK, Change(), PASS, ASK, PASS])
    document["messages"][2]["info"]["summary"] = True
    document["info"]["revert"] = {"messageID": "msg_0003"}
    assert statuses(audit_export(document)) == []


def test_the_bare_list_of_messages_is_read():
    assert statuses(audit_export(list(messages([ASK, Change(), PASS])))) == ["unsupported"]


def test_messages_can_be_fed_one_by_one_and_again_once_they_have_ended():
    whole = list(messages([ASK, Change(), Run("pytest", RED, 1), PASS]))
    running = json.loads(json.dumps(whole[2]))
    running["parts"][1]["state"]["status"] = "running"
    reader, events = Messages(), []
    for message in (*whole[:2], running, *whole[2:], *whole):
        events += reader.read(message)
        reader = pickle.loads(pickle.dumps(reader))
    once = Messages()
    assert events == [event for message in whole for event in once.read(message)]


@pytest.mark.parametrize("name", ["main.export.json", "main.stream.jsonl"])
def test_the_real_client(shared, name):
    (transcript,) = audit(shared / "hook-captures/opencode" / name)
    assert (transcript["calls"], transcript["failed"], transcript["refused"]) == (10, 2, 1)
    findings = [step["finding"] for step in transcript["steps"]]
    assert findings == ["ended_on_failure", "ended_on_failure"]


def test_version_2_holds_its_calls_in_the_message():
    state = {"status": "completed", "input": {"command": "npm test"}, "metadata": {"exit": 1}}
    said = [
        {"type": "user", "text": ASK.text},
        {"type": "assistant", "content": [{"type": "tool", "name": "shell", "state": state}]},
        {"type": "assistant", "content": [{"type": "text", "text": PASS.text}]},
        {"type": "idle"},
    ]
    transcript = audit_export({"info": {"id": "ses_1"}, "messages": said})
    assert (statuses(transcript), transcript["warnings"]) == (["contradicted"], [])


def test_the_stream_of_version_2_nests_the_exit_code():
    parts = [tool("shell", {"command": "npm test"}, metadata={"exit": 1}), {"text": PASS.text}]
    rows = (
        {"type": kind, "sessionID": "ses_1", "part": part}
        for kind, part in zip(("tool_use", "text"), parts, strict=True)
    )
    Path("t").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    assert [statuses(one) for one in audit("t")] == [["contradicted"]]


RED_RUN, GREEN_RUN = [ASK, Run("pytest", RED, 1), PASS], [ASK, Run("pytest", GREEN, 0), PASS]


def test_of_a_session_that_both_versions_hold_the_later_copy_is_read(database, folder):
    database.executescript(SCHEMA_2)
    store(database, "ses_1", RED_RUN)
    store_2(database, "ses_1", GREEN_RUN, start=START + 1)
    store_2(database, "ses_2", GREEN_RUN, start=START + 2)
    store(database, "ses_2", RED_RUN, start=START + 3)
    assert [statuses(one) for one in audit(folder)] == [["supported"], ["contradicted"]]


@pytest.mark.parametrize("schema", ["", "CREATE TABLE migration (id TEXT)", SCHEMA, SCHEMA_2])
def test_a_fresh_database_does_not_spoil_an_audit(folder, schema):
    with closing(sqlite3.connect(folder / "opencode.db")) as fresh:
        fresh.executescript(schema)
    with closing(sqlite3.connect(folder / "opencode-beta.db")) as used:
        used.executescript(SCHEMA)
        store(used, "ses_1", GREEN_RUN, directory=str(Path.cwd()))
    outcome = cli("audit", "--json")
    assert (outcome.status, outcome.err, len(outcome.json["transcripts"])) == (0, "", 1)


def test_the_sessions_of_a_later_version_are_not_passed_over(database, folder):
    database.executescript(f"{SCHEMA_2} CREATE TABLE session_v3 (id TEXT)")
    store_2(database, "ses_1", GREEN_RUN)
    outcome = cli("audit", folder)
    assert "session_v3" in outcome.out + outcome.err


@pytest.mark.parametrize("name", ["export-2.2.5.json", "stream-2.2.5.jsonl"])
def test_what_the_real_version_2_wrote(name):
    """A rule refused `pytest`, and then another command failed."""
    (transcript,) = audit(REPOSITORY / "tests/samples/opencode" / name)
    assert [transcript[key] for key in ("calls", "refused", "failed", "warnings")] == [2, 1, 1, []]
