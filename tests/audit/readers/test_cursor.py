"""What is peculiar to Cursor's transcripts and its stream."""

from pathlib import Path

import pytest
from support import GREEN, audit_bytes, cli
from writers.claude_stream import lines
from writers.cursor import INIT, message, spoken, tool_call, use

ASK = message("user", "<user_query>\nFix the cart.\n</user_query>")
PASS = message("assistant", "All tests pass.\n\n[REDACTED]")
PATCH = "*** Begin Patch\n*** Update File: src/cart.py\n@@\n-x = 1\n+x = 2\n*** End Patch"


def audit(*rows):
    (transcript,) = audit_bytes(lines(rows)).json["transcripts"]
    assert transcript["agent"] == "cursor"
    return transcript


def statuses(*rows):
    return [claim["status"] for claim in audit(*rows)["claims"]]


@pytest.mark.parametrize(
    ("work", "status"),
    [
        (use("ApplyPatch", PATCH), "unsupported"),
        (use("Shell", {"command": "pytest"}), "unknown"),
        (use("Task", {"prompt": "Run the tests"}), "unknown"),
        (message("assistant", "Running the tests."), "unknown"),  # a version that logs no calls
    ],
)
def test_only_the_absence_of_a_call_is_flagged(work, status):
    assert statuses(ASK, work, PASS, {"type": "turn_ended", "status": "success"}) == [status]


def test_the_editors_diagnostics_may_back_a_lint_claim():
    rows = [use("ApplyPatch", PATCH), use("ReadLints", {}), message("assistant", "Lint is clean.")]
    assert statuses(ASK, *rows) == ["unknown"]


def test_todos_are_merged_by_id():
    def todos(merge, *steps):
        return use("TodoWrite", {"merge": merge, "todos": list(steps)})

    first = {"id": "a", "content": "Migrate the database", "status": "in_progress"}
    second = {"id": "b", "content": "Deploy the service", "status": "pending"}
    ticks = [todos(True, {"id": key, "status": "completed"}) for key in "ab"]
    steps = audit(ASK, todos(False, first, second), *ticks)["steps"]
    assert [step["text"] for step in steps] == [first["content"], second["content"]]
    assert steps[0]["flagged"]


@pytest.mark.parametrize(
    ("result", "status"),
    [
        ({"success": {"interleavedOutput": GREEN}}, "supported"),
        ({"success": {"exitCode": 1}}, "contradicted"),
        ({"success": {"shellId": 7}, "isBackground": True}, "unknown"),
        ({"teleported": {}}, "unknown"),
    ],
)
def test_how_a_streamed_command_ends(result, status):
    rows = tool_call("shell", {"command": "pytest"}, result)
    assert statuses(INIT, *rows, spoken("assistant", "All tests pass.")) == [status]


def test_a_stream_gives_its_model_and_date_and_joins_old_deltas():
    pieces = [spoken("assistant", piece) for piece in ("All tes", "ts pass.")]
    one = audit(INIT, *tool_call("read", {"path": "a"}, {"success": {}}), *pieces)
    assert (one["model"], one["began"][:10], len(one["claims"])) == ("A Model", "2026-03-02", 1)


@pytest.mark.parametrize("moved", [False, True])
def test_discovery(home, project, monkeypatch, moved):
    def keep(folder, name, rows=(ASK,)):
        slug = str(folder).strip("/").replace("/", "-").replace("_", "-")
        path = data / "projects" / slug / "agent-transcripts" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(lines(rows))

    def found(*words):
        transcripts = cli("audit", "--json", *words).json["transcripts"]
        return sorted(Path(one["path"]).stem for one in transcripts)

    data = home / ("elsewhere" if moved else ".cursor")
    if moved:
        monkeypatch.setenv("CURSOR_DATA_DIR", str(data))
    (project / "web").mkdir()
    keep(project, "a/a.jsonl")
    keep(project, "a/subagents/child.jsonl")
    keep(project, "shell/shell.jsonl", [{"type": "turn_ended", "status": "success"}])
    keep(project / "web", "b.jsonl")
    keep(f"{project}-v2", "c/c.jsonl")
    assert found() == ["a", "b"]
    assert found("--all-projects") == ["a", "b", "c"]
    assert found(data) == ["a", "b", "c", "shell"]
