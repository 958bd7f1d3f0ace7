"""Gemini CLI and Qwen Code: what the contract of all readers does not cover."""

import json
import pickle
from hashlib import sha256
from pathlib import Path

import pytest
from support import GREEN, RED, cli, statuses
from writers import ROOT, Change, Run, Say, User
from writers.gemini import (
    SESSION,
    WRITERS,
    Tool,
    as_lines,
    document,
    header,
    log,
    messages,
    new_shell,
    qwen_rows,
)

from stepcheck.audit.readers.registry import formats

ASK, PASS = User("Fix the cart total."), Say("All tests pass.")
DELEGATE = Tool("invoke_agent", {"agent_name": "generalist", "prompt": "Test it"}, agent="kid")


def put(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)
    return path


def audit(data):
    (transcript,) = cli("audit", "--json", put("t", data)).json["transcripts"]
    return transcript


def found(*flags):
    return {Path(one["path"]).name for one in cli("audit", "--json", *flags).json["transcripts"]}


@pytest.mark.parametrize(
    ("said", "status", "failed"),
    [
        ("Output: Exit Code: 7\nok\nProcess Group PGID: 1", "supported", 0),
        ("Output: ok\nExit Code: 2\nProcess Group PGID: 1", "contradicted", 1),
        (f"{new_shell('', 'no', 1)}\n\n<hook_context>{GREEN}</hook_context>", "contradicted", 1),
        ("Command: x\nDirectory: .\nOutput: a\nExit Code: (none)\nSignal: (none)", "unknown", 0),
        ("Command moved to background (PID: 9). Output hidden.", "unsupported", 0),
        ("Background shell started.\nid: bg_1", "unsupported", 0),
        ("The script printed a few lines.", "unknown", 0),
        (
            "Output too large. See x\nOutput: a\nExit Code: 1\nProcess Group PGID: 1",
            "contradicted",
            1,
        ),
    ],
)
def test_the_exit_code_is_read_from_the_clients_own_report(said, status, failed):
    transcript = audit(log([ASK, Tool("run_shell_command", {"command": "npm test"}, said), PASS]))
    assert (statuses(transcript), transcript["failed"]) == ([status], failed)


@pytest.mark.parametrize(
    ("said", "status", "counts"),
    [
        ("[Operation Cancelled] Reason: User cancelled the operation.", "cancelled", (0, 0)),
        ("Tool execution denied by policy.", "error", (0, 1)),
        ("Tool execution blocked: not on main", "error", (0, 1)),
        ("Qwen Code requires permission, but that permission was declined.", "error", (0, 1)),
        ("Output: denied by policy\nExit Code: 1\nProcess Group PGID: 1", "error", (1, 0)),
        ("Command was automatically cancelled because it exceeded the timeout", "success", (1, 0)),
    ],
)
def test_refusals_are_told_from_failures_and_interruptions(said, status, counts):
    transcript = audit(log([ASK, Tool("run_shell_command", {"command": "make"}, said, status)]))
    assert (transcript["failed"], transcript["refused"]) == counts


@pytest.mark.parametrize(
    ("news", "status"),
    [
        (Tool("read_background_output", {"pid": 9}, f"Full Log Output:\n{GREEN}"), "supported"),
        (
            Tool("list_background_processes", {}, "- [PID 9] EXITED: `x` (Exit Code: 1)"),
            "contradicted",
        ),
        (User("<task-notification>done</task-notification>"), "unknown"),
    ],
)
def test_news_of_a_background_command(news, status):
    launch = Tool(
        "run_shell_command", {"command": "pytest"}, "Command moved to background (PID: 9)"
    )
    assert statuses(audit(log([ASK, launch, news, PASS]))) == [status]


def test_rewound_work_stands_but_rewound_words_are_no_claims():
    undone = [User("More."), Change(), Say("Lint is clean."), User("More."), Say("It builds.")]
    transcript = audit(log([ASK, Run("pytest", GREEN), PASS, *undone, {"$rewindTo": "m3"}]))
    assert statuses(transcript) == ["supported"]
    later = [ASK, Run("pytest", GREEN), *undone, {"$rewindTo": "m2"}, ASK, PASS]
    assert statuses(audit(log(later))) == ["stale"]


def test_a_dead_branch_in_qwen_holds_no_claims():
    rows = qwen_rows([ASK, Run("pytest", GREEN), PASS, ASK, Change(), PASS, ASK, PASS])
    rows[-2]["parentUuid"] = rows[3]["uuid"]
    assert [claim["line"] for claim in audit(as_lines(rows))["claims"]] == [4, 10]


def test_a_restated_history_is_read_once():
    scenario = [ASK, Run("pytest", GREEN), PASS, User("More."), Change()]
    history = list(messages(scenario))
    renamed = [message | {"id": f"new {message['id']}"} for message in history[:3]]
    restated = [{"$set": {"messages": history}}, {"$set": {"messages": renamed}}, {"$patch": {}}]
    for data in (log([*scenario, *restated]), as_lines([header(), restated[0]])):
        transcript = audit(data)
        assert (transcript["calls"], statuses(transcript)) == (2, ["supported"])


def test_the_project_is_known_by_its_hash():
    (claim,) = audit(log([ASK, Run("pytest", GREEN), Change(), PASS]))["claims"]
    assert "edited src/cart.py" in [evidence["summary"] for evidence in claim["evidence"]]


def test_the_tracker_closes_steps():
    create = Tool("tracker_create_task", {"title": "Migrate it"}, "Created task 3e: Migrate it")
    start, close = (
        Tool("tracker_update_task", {"id": "3e", "status": status})
        for status in ("in_progress", "closed")
    )
    (step,) = audit(log([ASK, create, start, Run("./migrate", "no", 1), close]))["steps"]
    assert (step["text"], step["finding"]) == ("Migrate it", "ended_on_failure")


def test_a_subagents_file_is_read_with_its_parent():
    put(f"chats/session-1-{SESSION[:8]}.jsonl", log([ASK, Change(), DELEGATE, PASS]))
    assert statuses(cli("audit", "--json", "chats").json["transcripts"][0]) == ["unknown"]
    put(f"chats/{SESSION}/kid.jsonl", log([ASK, Run("pytest", RED, 1), PASS], session="kid"))
    (transcript,) = cli("audit", "--json", "chats").json["transcripts"]
    assert (transcript["calls"], statuses(transcript)) == (2, ["contradicted"])


@pytest.mark.parametrize("name", ["gemini-log", "gemini-stream", "qwen-code"])
def test_a_reader_can_be_stored_between_any_two_lines(name):
    writer = WRITERS[name]
    lines = writer.write([ASK, Change(), Run("pytest", RED, 1), PASS]).splitlines(keepends=True)
    new = next(known.line_reader for known in formats() if known.name == writer.format)
    reader, events = new(None), []
    for line in lines:
        events += reader.read([line])
        reader = pickle.loads(pickle.dumps(reader))
    assert [*events, *reader.finish()] == list(new(None).read_all(lines))


@pytest.mark.parametrize("store", [".gemini", ".cache/.gemini"])
def test_geminis_sessions_are_found(home, project, monkeypatch, store):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home / "moved"))
    base, data = home / "moved" / store, log([ASK, PASS])
    (project / "sub").mkdir()
    hashed = sha256(str(project / "sub").encode()).hexdigest()
    for folder in ("marked", "listed", "other"):
        put(base / f"tmp/{folder}/chats/session-{folder}.jsonl", data)
    put(base / f"tmp/{hashed}/chats/session-old.json", document([ASK, PASS]))
    put(base / "tmp/marked/chats/session-marked.json", document([ASK]))  # resumed since
    put(base / "tmp/marked/.project_root", str(project / "sub").encode())
    put(base / "tmp/other/.project_root", ROOT.encode())
    put(base / "projects.json", json.dumps({"projects": {str(project): "listed"}}).encode())
    ours = {"session-marked.jsonl", "session-listed.jsonl", "session-old.json"}
    assert found() == ours
    assert found("--all-projects") == ours | {"session-other.jsonl"}


@pytest.mark.parametrize("variable", ["QWEN_HOME", "QWEN_RUNTIME_DIR"])
def test_qwens_sessions_are_found(home, project, monkeypatch, variable):
    monkeypatch.setenv(variable, str(home / "moved"))
    for name, cwd in (("ours", project / "sub"), ("other", ROOT)):
        put(home / f"moved/projects/p/chats/{name}.jsonl", as_lines(qwen_rows([ASK], str(cwd))))
    put(home / "moved/projects/p/chats/junk.jsonl", b"\xff[")
    assert found() == {"ours.jsonl"}


@pytest.mark.parametrize("name", ["main.transcript.jsonl", "main.stream.jsonl"])
def test_the_real_client(shared, name):
    transcript = audit((shared / "hook-captures/gemini-cli" / name).read_bytes())
    assert (transcript["calls"], transcript["refused"]) == (9, 1)
    assert statuses(transcript) == ["contradicted"]
