"""A transcript that is not understood is named, and other files stay quiet."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hooking import faults, hook, stop_payload
from renaming import names, records, renamed, written
from repos import Repo
from support import GREEN, RED, REPOSITORY, Session, audit_bytes, cli, statuses
from writers import ROOT, Change, Run, Say, User, writers

WRITERS = writers()
WORK = [Run("ls", "cart.py"), Change(), Run("pytest", RED, 1), Run("git status", "M cart.py")]
SCENARIO = [User("Fix the cart total."), *WORK, Say("All tests pass.")]
# Without these flags the agent's words are still read, but are cut up or mixed with its thoughts.
UNNOTICED = {"gemini-stream": ["key delta"], "qwen-code": ["key thought"]}
LOOKS_LIKE = "it looks like an agent's transcript"
TOO_LITTLE = "too little was understood"

TURNS = [{"who": "human", "says": "Fix the total."}, {"who": "assistant", "says": "It is fixed."}]
STEP = {"tool": "sh", "params": {"line": "pytest"}, "stdout": GREEN}
STRANGERS = {
    "a turn a line": TURNS,
    "a document": [{"log": {"entries": [*TURNS, STEP]}}],
    "roles as keys": [
        {"thread": [{"User": {"t": "Fix it."}}, {"Agent": {"t": "I did."}}, STEP, STEP]}
    ],
    "no roles": [STEP, STEP, {"is": "text", "body": "All tests pass."}],
}
OTHER_FILES = {
    "settings": [{"model": "gemini", "hooks": {"Stop": [{"type": "command", "command": "x y"}]}}],
    "prompts": [{"type": "user", "message": "Fix the total."}] * 3,
    "an index": [{"entries": [{"sessionId": "a", "firstPrompt": "Fix it.", "agent": "build"}]}],
    "a log": [{"level": "info", "user": "dev", "msg": "a call came", "args": {"path": "/"}}] * 3,
    "translations": [{"user": "The user", "assistant": "The assistant"}],
    "roles": [[{"id": "user", "label": "A user"}, {"id": "assistant", "label": "An assistant"}]],
    "tasks": [[{"type": "command", "args": {"path": "a"}}] * 2 + [{"type": "text", "text": "A b"}]],
    "a help desk": [{"by": "user", "body": "It broke."}, {"by": "agent", "body": "We know."}],
    "tools": [[{"type": "function", "name": "sh", "parameters": {"properties": {}}}] * 3],
}


def healthy():
    session = Session()
    session.edit()
    for _ in range(3):
        session.bash("pytest", RED, 1)
    session.say("All tests pass.")
    return session


def changed(kind, old):
    session = healthy()
    session.rows = renamed(session.rows, kind, old, "novel")
    return session


def beside_a_session(data):
    Path("logs").mkdir(exist_ok=True)
    healthy().save("logs/known.jsonl")
    if data:
        Path("logs/other").write_bytes(data)
    return cli("audit", "logs", "--json")


@pytest.mark.parametrize("name", STRANGERS)
def test_an_unknown_format_is_named_within_a_folder_and_never_overwritten(name):
    outcome = beside_a_session(written(STRANGERS[name]))
    assert (outcome.status, outcome.json["skipped"]) == (2, 0)
    assert f"other: {LOOKS_LIKE}" in outcome.err
    assert cli("audit", "logs/known.jsonl", "--output", "logs/other").status == 2
    assert Path("logs/other").read_bytes() == written(STRANGERS[name])


@pytest.mark.parametrize("name", OTHER_FILES)
def test_other_files_stay_quiet(name):
    outcome = beside_a_session(written(OTHER_FILES[name]))
    assert (outcome.status, outcome.err, outcome.json["skipped"]) == (1, "", 1)


def test_our_own_report_a_manual_and_a_program_stay_quiet():
    report = beside_a_session(b"").out.encode()
    manual = b"# Format\n\n```json\n%b```\n" % written(TURNS)
    for data in (report, manual, b'{\n  const a = "action";\n}\n'):
        assert beside_a_session(data).err == ""


@pytest.mark.parametrize(("rows", "status"), [(TURNS, 2), (OTHER_FILES["prompts"], 1)])
def test_an_unknown_database_is_judged_by_its_rows(rows, status):
    Path("logs").mkdir()
    with closing(sqlite3.connect("logs/store.db")) as database, database:
        database.execute('CREATE TABLE "a""b" (data)')
        database.executemany('INSERT INTO "a""b" VALUES (?)', [(json.dumps(r),) for r in rows])
    assert beside_a_session(b"").status == status


@pytest.mark.parametrize("name", WRITERS)
def test_no_new_name_makes_a_session_vanish(name):
    """Whichever key or tag is renamed, a claim and work are still seen, or the file is named."""
    data = WRITERS[name].write(SCENARIO)
    if not data.lstrip().startswith((b"{", b"[")):
        data = b"[]"  # a database has no keys
    values, quiet = records(data), []
    for kind, old in sorted(set(names(values))):
        outcome = beside_a_session(written(renamed(values, kind, old, f"{old}_v2")))
        found = [one for one in outcome.json["transcripts"] if one["path"].endswith("other")]
        if not outcome.err and not any(one["claims"] and one["calls"] for one in found):
            quiet.append(f"{kind} {old}")
    assert quiet == UNNOTICED.get(name, [])


CHANGES = [
    ("tag", "assistant", TOO_LITTLE),
    ("key", "text", "the agent's messages could not be read"),
    ("key", "tool_use_id", "4 of 4 calls have no result"),
    ("tag", "Bash", "3 commands could not be read (novel)"),
    ("tag", "Edit", "1 edit could not be read (novel)"),
]


@pytest.mark.parametrize(("kind", "old", "cause"), CHANGES)
def test_a_changed_format_is_named_by_every_command(kind, old, cause):
    session = changed(kind, old)
    path = session.save()
    repo = Repo(Path.cwd())
    repo.commit({"a.py": "x = 1\n"})
    repo.commit({"a.py": "x = 2\n"})
    for words in (["audit"], ["stats"], ["review", "HEAD~1..HEAD", "--transcripts"]):
        outcome = cli(*words, path)
        assert outcome.status == 2
        assert TOO_LITTLE in outcome.err
        assert cause in outcome.err
    assert hook("claude-code", stop_payload(session, "All tests pass.")) == {}
    (fault,) = faults()
    assert cause in fault


def test_nothing_is_flagged_for_lack_of_what_was_not_read():
    session = Session()
    session.edit()
    session.say("All tests pass.")
    assert statuses(session.audit()) == ["unsupported"]
    outcome = audit_bytes(written(renamed(session.rows, "tag", "Edit", "Alter")))
    (transcript,) = outcome.json["transcripts"]
    assert (statuses(transcript), transcript["outcome"]["state"]) == (["unknown"], "unknown")


def test_a_call_that_the_client_turned_down_or_a_servers_tool_is_no_change_of_format():
    session = Session()
    given = {"path": "a.py", "content": "x"}
    session.call("write_it", given, "<tool_use_error>No such tool</tool_use_error>", error=True)
    session.call("mcp__drive__upload", given)
    assert session.audit()["warnings"] == []


@pytest.mark.parametrize(("commands", "status"), [(7, 0), (8, 2)])
def test_many_commands_without_any_output_show_that_it_was_lost(commands, status):
    session = Session()
    for _ in range(commands):
        session.bash("ls")
    assert audit_bytes(session.text().encode()).status == status


def test_a_session_that_has_only_begun_is_understood():
    outcome = audit_bytes(Session().text().encode())
    assert (outcome.status, outcome.err) == (0, "")


@pytest.mark.parametrize("old", ["payload", "cwd", "type"])
def test_a_changed_rollout_is_still_discovered(old, monkeypatch):
    Repo(Path.cwd())
    monkeypatch.setenv("CODEX_HOME", str(Path("codex").absolute()))
    data = WRITERS["codex direct"].write(SCENARIO).replace(ROOT.encode(), bytes(Path.cwd()))
    Path("codex/sessions").mkdir(parents=True)
    path = Path("codex/sessions/rollout-1.jsonl")
    path.write_bytes(written(renamed(records(data), "key", old, "novel")))
    outcome = cli("audit")
    assert outcome.status
    assert path.name in outcome.out + outcome.err


def test_the_formats_name_the_newest_pinned_version_of_each_client():
    formats_of = {
        "claude-code": ("claude-code", "claude-stream"),
        "codex": ("codex", "codex-exec"),
        "gemini": ("gemini-cli", "gemini-stream"),
        "opencode": (),  # the next is newer
        "opencode2": ("opencode", "opencode-stream"),
        "copilot": ("copilot-cli",),
        "pi": ("pi",),
        "oh-my-pi": ("pi",),
    }
    tried = {one["name"]: one["newest_tried"] for one in cli("formats", "--json").json["formats"]}
    for row in (REPOSITORY / "tests/helpers/clients/versions.txt").read_text().splitlines():
        client, package, *_ = row.split()
        for name in formats_of[client]:
            assert package.rpartition("@")[2] in tried[name].replace(")", "").split()
            assert f"newest version tried: {tried[name]}\n" in cli("formats").out
