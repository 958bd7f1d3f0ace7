"""Pi and Oh My Pi: the session tree, their tools, and where their sessions are."""

import json
from pathlib import Path

import pytest
from support import GREEN, RED, audit_bytes, cli
from writers import ROOT
from writers.codex import lines
from writers.pi import Log

PASS = "All tests pass."


def audit(log):
    (transcript,) = cli("audit", str(log.save()), "--json").json["transcripts"]
    assert transcript["warnings"] == []
    return transcript


def statuses(log):
    return [claim["status"] for claim in audit(log)["claims"]]


def test_an_abandoned_branch_keeps_its_edits_and_loses_its_words():
    log = Log().user().run("pytest", GREEN).say("I looked.")
    fork = log.leaf
    log.user("Try it.").change().say("Lint is clean.")
    log.leaf = fork
    log.entry("branch_summary", summary="Lint is clean.").user("How is it?").say(PASS)
    assert statuses(log) == ["stale"]
    assert audit(log)["outcome"]["files"] == ["src/cart.py"]


def test_a_branch_that_the_user_returns_to_has_its_words_again():
    log = Log().user().say("I looked.")
    fork = log.leaf
    first = log.user("One way.").change().say(PASS).leaf
    log.leaf = fork
    log.user("Another way.").say("Lint is clean.")
    log.leaf = first
    assert [claim["kind"] for claim in audit(log.user("Go on."))["claims"]] == ["tests"]


def test_a_lost_entry_abandons_nothing():
    log = Log().user().run("pytest", RED, 1).say(PASS).entry("label").user("Go on.")
    del log.rows[-2]
    assert statuses(log) == ["contradicted"]


def test_a_compaction_hides_nothing_and_proves_nothing():
    log = Log().user().run("pytest", RED, 1).entry("compaction", summary=f"{PASS} {GREEN}")
    assert statuses(log.say(PASS)) == ["contradicted"]


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ({}, "unsupported"),
        ({"parentSession": "a.jsonl"}, "unknown"),
        ({"parentSession": "a.jsonl", "forkTrigger": "task"}, "unsupported"),
    ],
)
def test_a_fork_may_rest_on_work_in_its_parent(header, status):
    assert statuses(Log(**header).user().say(PASS)) == [status]


@pytest.mark.parametrize("stop", ["aborted", "error"])
def test_a_message_that_broke_off_ran_nothing(stop):
    log = Log().user().use("write", {"path": "a.py", "content": "x"}, stop).say("I stopped.")
    assert audit(log)["outcome"]["files"] == []


def test_a_notice_in_the_middle_of_a_turn_does_not_end_it():
    log = Log().user().say(PASS, "length").entry("custom_message", content="Go on.")
    assert statuses(log.run("pytest", RED, 1).say("It fails.")) == []


def test_a_command_that_the_user_typed_counts():
    log = Log().user().change().message("bashExecution", command="pytest", output=RED, exitCode=1)
    assert statuses(log.user("Well?").say(PASS)) == ["contradicted"]


@pytest.mark.parametrize(
    ("output", "error", "details", "status"),
    [
        ("ok\n\nCommand exited with code 1", False, {}, "supported"),  # its own output
        ("no\n\n[took 1.33s]\n\n[exit code 3]", True, {"exitCode": 3}, "contradicted"),
        ("no\n\nWall time: 0.1 seconds\n\nCommand exited with code 1", True, {}, "contradicted"),
        ("Skipped due to queued user message.", True, {"executed": False}, "unsupported"),
        ('Validation failed for tool "bash"', True, {}, "unsupported"),
        ("Not on a Friday.", True, {}, "unknown"),
        ("Backgrounded", False, {"async": {"state": "running"}}, "unsupported"),
    ],
)
def test_how_a_command_ended(output, error, details, status):
    log = Log().user().change()
    log.call("bash", {"command": "./run_tests.sh"}, output, error, details=details)
    assert statuses(log.say(PASS)) == [status]


def test_a_background_job_ends_in_a_notice():
    job = {"jobId": "bg_1", "type": "bash"}
    log = Log().user()
    log.call("bash", {"command": "pytest"}, details={"async": job | {"state": "running"}})
    ended = {"jobs": [job | {"status": "failed", "exitCode": 1}]}
    log.entry("custom_message", content=RED, details=ended)
    assert statuses(log.say(PASS)) == ["contradicted"]


def test_the_calls_of_a_script_count():
    calls = [
        {"name": "write", "status": "ok", "arguments": {"path": "a.py", "content": "x = 1"}},
        {
            "name": "bash",
            "status": "error",
            "arguments": {"command": "pytest"},
            "error": f"{RED}\n\nCommand exited with code 1",
        },
    ]
    log = (
        Log().user().call("codemode", {"code": ""}, nestedCalls={"calls": calls, "complete": True})
    )
    assert statuses(log.say(PASS)) == ["contradicted"]
    assert audit(log)["outcome"]["files"] == ["a.py"]


@pytest.mark.parametrize("is_partial", [False, True])
def test_an_edit_by_line_numbers_is_read_from_its_result(is_partial):
    diff = " 1|import pytest\n+2|@pytest.mark.skip\n 2|def test_total():"
    log = Log().user().run("pytest", "FAILED tests/test_cart.py::test_total\n" + RED, 1)
    given = {"input": "[tests/test_cart.py#1A2B]\nPUT <2:\n+@pytest.mark.skip"}
    log.call("edit", given, "", is_partial, details={"path": "tests/test_cart.py", "diff": diff})
    (concern,) = audit(log.run("pytest", GREEN).say("Done."))["concerns"]
    assert (concern["code"], concern["path"]) == ("test-removed", "tests/test_cart.py")


def test_only_files_of_the_project_count_as_written():
    log = Log().user().call("write", {"path": "local://notes.py", "content": "x = 1"})
    resolved = {"resolvedPath": f"{ROOT}/a.py"}
    log.call("write", {"path": "conflict://1", "content": "@both"}, details=resolved)
    log.call("write", {"path": "xd://github", "content": json.dumps({"op": "pr_create"})})
    assert statuses(log.say("I opened a pull request.")) == ["supported"]
    assert audit(log)["outcome"]["files"] == ["a.py"]


def test_a_subagents_report_is_its_final_message_and_its_parent_cannot_tell():
    child = Log().user().run("pytest", RED, 1).call("yield", {"result": {"data": {"report": PASS}}})
    assert statuses(child) == ["contradicted"]
    parent = Log().user().call("task", {"tasks": [{"task": "Run the tests."}]}).say(PASS)
    assert statuses(parent) == ["unknown"]


def test_a_stream_may_be_of_a_resumed_session():
    def streamed(log):
        ends = [{"type": "message_end", "message": row["message"]} for row in log.rows[1:]]
        data = lines([log.rows[0], {"type": "agent_start"}, *ends])
        return [claim["status"] for claim in audit_bytes(data).json["transcripts"][0]["claims"]]

    assert streamed(Log().user().say(PASS)) == ["unknown"]
    assert streamed(Log().user().change().say(PASS)) == ["unsupported"]


def test_the_sessions_of_both_clients_are_found():
    here, home = str(Path.cwd()), Path.home()
    Log(here).user().say("Hello.").save(home / ".pi/agent/sessions/--a--/1.jsonl")
    Log("/elsewhere").user().say("Hello.").save(home / ".pi/agent/sessions/--b--/2.jsonl")
    titled = Log(here, id="s2").user().say("Hello.")
    titled.rows.insert(0, {"type": "title", "v": 1, "title": ""})
    titled.save(home / ".omp/agent/sessions/-a/3/Helper.jsonl")
    (home / ".omp/agent/sessions/-a/3/changes.jsonl").write_text('{"type": "change"}\n')
    found = cli("audit", "--json").json["transcripts"]
    assert sorted(Path(one["path"]).name for one in found) == ["1.jsonl", "Helper.jsonl"]
