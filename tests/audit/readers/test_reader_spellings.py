"""Less common ways in which the same facts are written, and what the readers share."""

import json
from pathlib import Path

import pytest
from support import audit_bytes, cli, statuses
from writers.claude_stream import lines

from stepcheck.audit.events import AgentMessage, Gap
from stepcheck.audit.readers.codex.reader import Reader
from stepcheck.audit.readers.subagent_file import SubagentFile

PASS, STEP, TEST = "All tests pass.", "Migrate the database", {"command": "npm test"}
HEADER = "Command: npm test\nChunk ID: a\nWall time: 1 seconds\nProcess "
META = {"type": "session_meta", "payload": {"id": "s"}}


def audit(*values):
    (transcript,) = audit_bytes(lines(values)).json["transcripts"]
    assert transcript["warnings"] == []
    return transcript


def atif(agent, *calls):
    steps = [
        {
            "source": "agent",
            "tool_calls": [{"tool_call_id": f"c{n}", "function_name": name, "arguments": given}],
            "observation": {"results": [{"source_call_id": f"c{n}", "content": output}]},
        }
        for n, (name, given, output) in enumerate(calls)
    ]
    steps = [{"source": "user", "message": "Fix it"}, *steps, {"source": "agent", "message": PASS}]
    return {"schema_version": "ATIF-v1.6", "agent": {"name": agent}, "steps": steps}


def chat(*calls):
    messages = [{"role": "user", "content": "Fix it"}]
    for n, (name, given, output) in enumerate(calls):
        call = {"id": f"c{n}", "function": {"name": name, "arguments": json.dumps(given)}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{n}", "content": output})
    return [*messages, {"role": "assistant", "content": PASS}]


def item(**payload):
    return {"type": "response_item", "payload": payload}


def gemini_log(given, output):
    result = [{"functionResponse": {"response": {"output": output}}}]
    call = {"name": "run_shell_command", "args": given, "status": "success", "result": result}
    return [
        {"sessionId": "s", "projectHash": "h"},
        {"id": "1", "type": "user", "content": "Fix it"},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [call]},
        {"id": "3", "type": "gemini", "content": PASS},
    ]


@pytest.mark.parametrize(
    ("agent", "tool", "words"),
    [
        ("opencode", "bash", "The user has specified a rule which prevents you from using this"),
        ("gemini-cli", "run_shell_command", "[Operation Cancelled] Reason: User denied execution."),
        (
            "qwen-code",
            "run_shell_command",
            'Qwen Code requires permission to use "shell", but that permission was declined.',
        ),
    ],
)
def test_a_clients_refusal_in_atif(agent, tool, words):
    transcript = audit(atif(agent, (tool, TEST, words)))
    assert (transcript["refused"], transcript["failed"]) == (1, 0)


@pytest.mark.parametrize(("code", "status"), [(0, "supported"), (1, "contradicted")])
def test_a_clients_exit_code_in_atif(code, status):
    for trajectory in (
        atif("claude-code", ("Bash", TEST, f"over\n[exit_code] {code}")),
        atif(
            "codex",
            ("exec_command", {"cmd": "npm test"}, f"{HEADER}running with session ID 5\nOutput:\n"),
            ("write_stdin", {"session_id": 5}, f"{HEADER}exited with code {code}\nOutput:\nover"),
        ),
        atif(
            "copilot-cli",
            ("bash", TEST, "<command with shellId: 1 is still running after 30 seconds.>"),
            ("read_bash", {"shellId": "1"}, f"over\n<exited with exit code {code}>"),
        ),
    ):
        assert statuses(audit(trajectory)) == [status]


@pytest.mark.parametrize(
    "value",
    [
        atif(
            "copilot-cli",
            ("sql", {"query": f"INSERT INTO todos (id, title) VALUES ('a', '{STEP}')"}, "ok"),
            ("sql", {"query": "UPDATE todos SET status = 'done' WHERE id = 'a'"}, "ok"),
        ),
        atif(
            "cursor-cli",
            ("TodoWrite", {"merge": False, "todos": [{"id": "1", "content": STEP}]}, "ok"),
            ("TodoWrite", {"merge": True, "todos": [{"id": "1", "status": "completed"}]}, "ok"),
        ),
        chat(
            ("TaskCreate", {"subject": STEP}, "Task #1 created successfully"),
            ("TaskUpdate", {"taskId": "1", "status": "completed"}, "Updated task #1"),
        ),
        chat(("write_todos", {"todos": json.dumps([{"content": STEP, "status": "done"}])}, "ok")),
    ],
)
def test_a_clients_plan_tool_outside_its_own_format(value):
    assert [step["text"] for step in audit(value)["steps"]] == [STEP]


@pytest.mark.parametrize(("answer", "ticks"), [("Plan updated", 1), ("not in Plan mode", 0)])
def test_a_plan_that_codex_turned_down_ticks_nothing_in_atif(answer, ticks):
    call = ("update_plan", {"plan": [{"step": STEP, "status": "completed"}]}, answer)
    assert len(audit(atif("codex", call))["steps"]) == ticks


@pytest.mark.parametrize(
    "output",
    [
        f"{HEADER}exited with code 1\nOutput:\nover",
        "Command failed with exit code 1: npm test",
        "Error: Command 'npm test' returned non-zero exit status 1.",
        "{'stdout': 'over', 'exit_code': 1}",
    ],
)
def test_a_failure_as_harnesses_pass_it_on(output):
    transcript = audit(chat(("bash", TEST, output)))
    assert (transcript["failed"], statuses(transcript)) == (1, ["contradicted"])


@pytest.mark.parametrize(("tool", "status"), [("verify", "unknown"), ("weather", "unsupported")])
def test_a_harness_tool_may_be_a_check(tool, status):
    assert statuses(audit(chat((tool, {"target": "all"}, "fine")))) == [status]


@pytest.mark.parametrize("end", [-1, None])
def test_a_logs_last_reply_as_plain_text_counts_once(end):
    messages = chat(("bash", TEST, "Exit code: 1"))[:end]
    assert statuses(audit({"messages": messages, "response": PASS})) == ["contradicted"]


def test_minis_exit_code_beside_plain_output():
    messages = chat(("bash", TEST, "over"))
    messages[2]["extra"] = {"returncode": 1}
    assert audit({"trajectory_format": "mini-swe-agent-1.1", "messages": messages})["failed"] == 1


@pytest.mark.parametrize(("code", "status"), [(0, "supported"), (1, "contradicted")])
def test_a_codex_command_counts_however_it_is_recorded(code, status):
    ran = {"type": "CommandExecution", "id": "i", "command": ["npm", "test"], "exit_code": code}
    report = {"type": "event_msg", "payload": {"type": "item_completed", "item": ran}}
    call = item(type="function_call", name="shell", call_id="c", arguments=json.dumps(TEST))
    output = json.dumps({"output": "over", "metadata": {"exit_code": code}}, indent=1)
    answer = item(type="function_call_output", call_id="c", output=output)
    for rows in ([report], [call, answer], [call, report, answer]):
        transcript = audit(META, *rows, item(type="message", role="assistant", content=PASS))
        assert (transcript["calls"], statuses(transcript)) == (1, [status])


def test_geminis_exit_code_before_a_last_newline():
    assert statuses(audit(*gemini_log(TEST, "Output: over\nExit Code: 1\n"))) == ["contradicted"]


def test_a_launch_in_the_background_is_no_pass():
    output = "Output: (empty)\nBackground PIDs: 5\nProcess Group PGID: 4"
    assert statuses(audit(*gemini_log(TEST | {"is_background": True}, output))) == ["unsupported"]


def test_geminis_log_in_a_list_is_no_list_of_messages():
    transcript = audit(gemini_log(TEST, "Output: over\nExit Code: 1"))
    assert (transcript["format"], statuses(transcript)) == ("gemini-cli", ["contradicted"])


def test_copilots_denial_counts_without_a_result():
    rows = {
        "session.start": {"sessionId": "s"},
        "tool.execution_start": {"toolCallId": "1", "toolName": "bash", "arguments": TEST},
        "permission.completed": {"toolCallId": "1", "result": {"kind": "denied-by-rules"}},
        "assistant.message": {"content": PASS},
    }
    assert audit(*({"type": kind, "data": data} for kind, data in rows.items()))["refused"] == 1


def test_a_followed_file_is_read_in_time_and_never_within_a_line():
    said = {"timestamp": "2026-02"} | item(type="message", role="assistant", content={"a": {}})
    line = json.dumps(said).replace('{"a": {}}', '[{"text": "Done"}]')
    file, torn = Path("child"), line.index("}") + 1
    followed = SubagentFile(file, Reader())
    file.write_text(line[:torn])
    assert list(followed.read()) == []
    file.write_text(f"{line}\n")
    assert list(followed.read("2026-01")) == []
    assert [
        event.text for event in followed.read("2026-03") if isinstance(event, AgentMessage)
    ] == ["Done"]
    file.unlink()
    assert [type(event) for _ in range(2) for event in followed.read("2026-04")] == [Gap]


def test_each_format_is_listed_once():
    names = [row["name"] for row in cli("formats", "--json").json["formats"]]
    assert len(names) == len(set(names))
    assert cli("formats").out.count("gemini-cli:") == 1
