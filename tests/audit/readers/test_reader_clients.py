"""Tools, records and wordings that the clients' own code and documents name."""

import json

import pytest
from support import GREEN, RED, Session, audit_bytes
from writers import Change, Plan, Run, Say, User, writers
from writers.claude_stream import INIT, lines, result, streamed
from writers.codex import Rollout, stream
from writers.cursor import INIT as CURSOR
from writers.cursor import spoken, tool_call

PASS, TEST = "All tests pass.", {"command": "./run_tests.sh"}
ASK, CLAIM = {"role": "user", "content": "Fix it"}, {"role": "assistant", "content": PASS}
WRITERS = writers()


def audit(data):
    outcome = audit_bytes(data if isinstance(data, bytes) else lines(data))
    (transcript,) = outcome.json["transcripts"]
    assert transcript["warnings"] == []
    return transcript


def statuses(data):
    return [claim["status"] for claim in audit(data)["claims"]]


@pytest.mark.parametrize("name", WRITERS)
def test_a_command_that_is_not_shown_may_have_been_the_test_run(name):
    data = WRITERS[name].write([User("Fix it"), Change(), Run("", "Finished."), Say(PASS)])
    assert statuses(data) == ["unknown"]


@pytest.mark.parametrize(
    ("tool", "given", "status"),
    [
        ("Monitor", TEST, "unknown"),
        ("Workflow", {"name": "release"}, "unknown"),
        ("WebSearch", {"query": "pytest"}, "unsupported"),
    ],
)
def test_claude_codes_other_ways_to_run_things(tool, given, status):
    assert statuses(Session().edit().use(tool, given).result("Started.").say(PASS).rows) == [status]


def test_a_servers_shell_tool_succeeds_whatever_its_command_does():
    session = Session().edit().use("mcp__box__shell", TEST).result("Exit code: 2\nboom")
    assert statuses(session.say(PASS).rows) == ["contradicted"]


def test_qwen_prints_claude_codes_stream_with_its_own_tools():
    session = Session(None).use("run_shell_command", {"command": "pytest"}).result(GREEN)
    session.use("edit", {"file_path": "src/cart.py", "old_string": "1", "new_string": "2"})
    session.result("Done.").use("todo_write", {"todos": [{"content": "A", "status": "pending"}]})
    rows = [INIT | {"qwen_code_version": "0.15"}, *streamed(session.result("Done.").say(PASS))]
    transcript = audit(rows)
    assert (transcript["agent"], transcript["claims"][0]["status"]) == ("qwen-code", "stale")
    silent = Session(None).use("run_shell_command", TEST).result("boom").say(PASS)
    assert statuses([rows[0], *streamed(silent)]) == ["unknown"]


@pytest.mark.parametrize(("whole", "status"), [(900, "unknown"), (30, "unsupported")])
def test_a_resumed_claude_stream_is_known_by_its_counts(whole, status):
    counts = {"modelUsage": whole, "model_usage_since_last_result": 30}
    usage = {key: {"a-model": {"outputTokens": count}} for key, count in counts.items()}
    assert statuses([INIT, *streamed(Session(None).say(PASS)), result(PASS, **usage)]) == [status]


@pytest.mark.parametrize(
    ("work", "written", "status"),
    [([], 2_000, "unknown"), ([], 510, "unsupported"), ([Change()], 2_000, "unsupported")],
)
def test_a_resumed_codex_stream_has_written_more_than_it_shows(work, written, status):
    *rows, end = map(json.loads, stream([User("Go on"), *work, Say(PASS)]).splitlines())
    usage = {"output_tokens": written, "reasoning_output_tokens": 500}
    assert statuses([*rows, end | {"usage": usage}]) == [status]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    ("rollbacks", "left"), [([], 3), ([1], 2), ([2], 1), ([1, 1], 1), ([9], 0), ([0], 3)]
)
def test_words_in_codex_turns_that_were_rolled_back_are_no_claims(rollbacks, left, indent):
    rollout, said = Rollout(), [PASS, "Lint is clean.", "The build succeeds."]
    for words in said:
        rollout.user().change().say(words)
    for turns in rollbacks:
        rollout.event("thread_rolled_back", num_turns=turns)
    rows = rollout.user().say("I pushed the branch.").rows
    claims = audit("".join(f"{json.dumps(row, indent=indent)}\n" for row in rows).encode())[
        "claims"
    ]
    assert [claim["kind"] for claim in claims] == [*["tests", "lint", "build"][:left], "push"]


@pytest.mark.parametrize(
    ("call", "words", "status"),
    [
        (("prManagement", {"createPr": {}}, {"success": {}}), "I opened a PR.", "supported"),
        (("applyAgentDiff", {}, {"success": {}}), "I updated `src/cart.py`.", "unknown"),
        (("truncated", {}, {"success": {}}), PASS, "unknown"),
        (("sendFinalSummary", {}, {"success": {}}), PASS, "unsupported"),
        (
            ("shell", {"command": "pytest | cat"}, {"success": {"outputTail": RED}}),
            PASS,
            "contradicted",
        ),
    ],
)
def test_cursors_stream(call, words, status):
    edit = tool_call("edit", {"path": "src/tax.py"}, {"success": {}})
    assert statuses([CURSOR, *edit, *tool_call(*call), spoken("assistant", words)]) == [status]


def test_a_cursor_edit_whose_result_does_not_repeat_its_path():
    started, ended = tool_call("edit", {"path": "src/cart.py"}, None)
    ended["tool_call"] = {"editToolCall": {"result": {"success": {"afterFullFileContent": "x"}}}}
    claim = spoken("assistant", "I updated `src/cart.py`.")
    assert statuses([CURSOR, started, ended, claim]) == ["supported"]


@pytest.mark.parametrize(
    "error",
    [
        "Command 'npm test' is blocked by permission rules",
        'Permission denied by hook for "run_shell_command"',
        'Plan mode is active. The tool "run_shell_command" cannot be executed',
        '{"type":"sandbox_expansion","command":"npm test"}',
    ],
)
def test_refusals_of_gemini_and_qwen(error):
    call = {"id": "c", "name": "run_shell_command", "args": TEST, "status": "error"}
    call["result"] = [{"functionResponse": {"response": {"error": error}}}]
    message = {"id": "1", "type": "gemini", "content": "", "toolCalls": [call]}
    transcript = audit([{"sessionId": "s", "projectHash": "h"}, message])
    assert (transcript["refused"], transcript["failed"]) == (1, 0)


def test_copilots_exit_code_beside_the_text():
    start = {"toolCallId": "c", "toolName": "bash", "arguments": TEST}
    end = {"toolCallId": "c", "success": True, "shellExecution": {"exitCode": 2}}
    said = {"messageId": "m", "content": PASS}
    rows = {
        "tool.execution_start": start,
        "tool.execution_complete": end,
        "assistant.message": said,
    }
    assert statuses([{"type": kind, "data": data} for kind, data in rows.items()]) == [
        "contradicted"
    ]


@pytest.mark.parametrize(("output", "status"), [(GREEN, "supported"), (RED, "contradicted")])
def test_a_client_that_openhands_drives(output, status):
    call = {"kind": "ACPToolCallEvent", "source": "agent", "tool_call_id": "c"}
    call |= {"tool_kind": "execute", "raw_input": {"command": "pytest"}, "status": "in_progress"}
    said = {"kind": "MessageEvent", "source": "agent", "llm_message": {"content": PASS}}
    transcript = audit([call, call | {"status": "completed", "raw_output": output}, said])
    assert (transcript["calls"], transcript["claims"][0]["status"]) == (1, status)


def shell_items(*outcomes):
    printed = [{"stdout": "", "stderr": "", "outcome": outcome} for outcome in outcomes]
    commands = [*["cd app"] * (len(outcomes) - 1), TEST["command"]]
    return [
        {"type": "shell_call", "call_id": "s", "action": {"commands": commands}},
        {"type": "shell_call_output", "call_id": "s", "output": printed},
    ]


def patch_items(status):
    operation = {"type": "update_file", "path": "src/cart.py", "diff": "@@\n-x = 1\n+x = 2\n"}
    return [
        {"type": "apply_patch_call", "call_id": "p", "operation": operation},
        {"type": "apply_patch_call_output", "call_id": "p", "status": status},
    ]


def blocks(*content, role="assistant"):
    return {"role": role, "content": list(content)}


def server_tool(name, given, content):
    use = {"type": "server_tool_use", "id": name, "name": name, "input": given}
    return [use, {"type": f"{name}_tool_result", "tool_use_id": name, "content": content}]


EXITED, BROKE = ({"type": "exit", "exit_code": code} for code in (0, 2))
RAN = server_tool("bash_code_execution", TEST, {"stdout": "", "return_code": 0})
REPLACE = {"command": "str_replace", "path": "src/cart.py", "old_str": "1", "new_str": "2"}
BEDROCK_RESULT = {"toolUseId": "b", "content": [{"json": {"exit_code": 2}}]}
LISTS = {
    "several commands": (shell_items(EXITED, BROKE), "contradicted"),
    "a time limit": (shell_items({"type": "timeout"}), "unsupported"),
    "a patch": (shell_items(EXITED) + patch_items("completed"), "stale"),
    "a failed patch": (shell_items(EXITED) + patch_items("failed"), "supported"),
    "items as blocks": ([blocks(*shell_items(EXITED))], "supported"),
    "code": ([{"type": "code_interpreter_call", "id": "c", "code": "test()"}], "unknown"),
    "a compaction": ([{"type": "compaction", "encrypted_content": "x"}], "unknown"),
    "a compaction block": ([blocks({"type": "compaction", "content": "So far"})], "unknown"),
    "the server's editor": (
        [blocks(*RAN, *server_tool("text_editor_code_execution", REPLACE, {}))],
        "stale",
    ),
    "Bedrock": (
        [
            blocks({"toolUse": {"toolUseId": "b", "name": "shell", "input": TEST}}),
            blocks({"toolResult": BEDROCK_RESULT}, role="user"),
        ],
        "contradicted",
    ),
}


@pytest.mark.parametrize(("work", "status"), LISTS.values(), ids=LISTS)
def test_message_lists(work, status):
    assert statuses([[ASK, *work, CLAIM]]) == [status]


def test_a_step_that_is_spaced_differently_is_the_same_step():
    start, tick = Plan({"Migrate  it": "in_progress"}), Plan({"Migrate it ": "completed"})
    data = WRITERS["claude-code"].write([User("Go"), start, Run("./migrate", "ok"), tick])
    assert [step["finding"] for step in audit(data)["steps"]] == ["landed"]


def test_a_status_that_is_not_known_is_no_failure():
    data = WRITERS["gemini-stream"].write([Change(), Say("I updated `src/cart.py`.")])
    assert b'"success"' in data
    assert statuses(data.replace(b'"success"', b'"done"')) == ["supported"]
