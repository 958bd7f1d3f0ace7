"""Message lists, OpenHands, mini-swe-agent and ATIF: what the shared contract does not cover."""

import json
import pickle
from pathlib import Path

import pytest
from support import GREEN, RED, audit_bytes, cli
from writers import Change, Run, Say, User
from writers import harnesses as write
from writers.claude_stream import lines
from writers.harnesses import plain, tool_call

from stepcheck.audit.readers.messages import Conversation

ASK, PASS = User("Fix the cart."), Say("All tests pass.")
FAILING, PASSING = [ASK, Run("pytest", RED, 1), PASS], [ASK, Run("pytest", GREEN), PASS]


def audit(*values):
    return audit_bytes(lines(values)).json["transcripts"]


def statuses(*values):
    return [claim["status"] for one in audit(*values) for claim in one["claims"]]


def exchange(number, name, given, content):
    result = {"role": "tool", "tool_call_id": f"call_{number}", "content": content}
    return [tool_call(number, name, given), result]


def ending(*messages):
    return [plain("user", ASK.text), *messages, plain("assistant", PASS.text)]


@pytest.mark.parametrize(
    "spelling",
    [
        "Exit code: N\nWall time: 1 seconds\nOutput:\nover",
        "Chunk ID: a\nWall time: 1 seconds\nProcess exited with code N\nOutput:\nover",
        "Output: over\nExit Code: N\nProcess Group PGID: 7",
        "over\n[Command failed with exit code N]",
        "over\n<exited with exit code N>",
        "<returncode>N</returncode>\n<output>\nover</output>",
        '{"stdout": "over", "return_code": N}',
        '{"output": "over", "metadata": {"exit_code": N}}',
    ],
)
@pytest.mark.parametrize(("code", "status"), [("0", "supported"), ("2", "contradicted")])
def test_exit_codes_as_harnesses_spell_them(spelling, code, status):
    run = exchange(1, "run_command", {"cmd": "./run_tests.sh"}, spelling.replace("N", code))
    assert statuses(ending(*run)) == [status]


@pytest.mark.parametrize(
    "messages",
    [
        exchange(1, "bash", {"command": "./run_tests.sh"}, "a\nchild: exit code 1\nb"),
        exchange(1, "python", {"code": "check()"}, "None"),
        exchange(1, "task", {"description": "Test it"}, "Done."),
        [plain("assistant", "<do>pytest</do>"), plain("user", "OBSERVATION:\nfine")],
        [plain("user", "Here is a summary of the conversation to date: tests ran.")],
        [{"role": "tool", "tool_call_id": "gone", "content": "fine"}],
    ],
)
def test_what_a_list_does_not_show_is_unknown(messages):
    assert statuses(ending(*messages)) == ["unknown"]


def test_a_fenced_command_counts_once_the_harness_answers_it():
    asked = plain("assistant", "```bash\npytest\n```")
    assert statuses(ending(asked, plain("user", f"OBSERVATION:\n{RED}"))) == ["contradicted"]


def test_hook_context_is_no_output():
    run = exchange(1, "bash", {"command": "pytest"}, f"{RED}\nstepcheck: it once said\n{GREEN}")
    assert statuses(ending(*run)) == ["contradicted"]


def test_a_conversation_a_line_and_a_damaged_one():
    rows = [json.dumps({"messages": write.openai(one)}) for one in (FAILING, [ASK, Change(), PASS])]
    Path("t").write_text(f'{rows[0]}\n{{"messages": [\n{rows[1]}\n')
    first, second = cli("audit", "--json", "t").json["transcripts"]
    assert [one["claims"][0]["status"] for one in (first, second)] == [
        "contradicted",
        "unsupported",
    ]
    assert second["warnings"] == ["line 2 was skipped: not valid JSON"]


def test_a_logged_response_is_the_last_message():
    *messages, last = write.openai(FAILING)
    log = {"messages": messages, "response": {"choices": [{"message": last}]}}
    assert statuses(log) == ["contradicted"]


def test_a_conversation_can_be_stored_between_messages():
    messages = [*write.openai(FAILING), *write.anthropic(PASSING), *write.langchain(FAILING)]
    kept, stored = Conversation(), Conversation()
    for message in messages:
        stored = pickle.loads(pickle.dumps(stored))
        assert list(stored.feed(message)) == list(kept.feed(message)) != []


@pytest.mark.parametrize(
    "stray",
    [
        {"messages": ["hello"]},
        [{"role": "admin", "content": "x"}],
        {"messages": [plain("user", "only a prompt")]},
        {"steps": [{"source": "agent"}]},
        [{"action": "run", "args": {}}],
    ],
)
def test_lookalikes_are_stray_files(stray):
    assert audit(stray) == []


@pytest.mark.parametrize(
    ("value", "name"),
    [
        ({"resourceSpans": []}, "OpenTelemetry"),
        ({"context": {"span_id": "1"}, "attributes": {}}, "OpenTelemetry"),
    ],
)
def test_formats_refused_by_name_even_in_a_folder(value, name):
    Path("t.json").write_text(json.dumps(value))
    outcome = cli("audit", "--json", ".")
    (error,) = outcome.json["errors"]
    assert outcome.status == 2
    assert name in error["message"]
    assert "not read yet" in error["message"]


def test_openhands_conversations_are_found_by_their_workspace(home, project):
    for name, workspace in (("ours", project / "sub"), ("theirs", home)):
        events = home / ".openhands" / "conversations" / name / "events"
        events.mkdir(parents=True)
        state = {"workspace": {"working_dir": str(workspace)}}
        (events.parent / "base_state.json").write_text(json.dumps(state))
        for number, event in enumerate(write.sdk(FAILING)):
            (events / f"event-{number:05}-a-b.json").write_text(json.dumps(event, indent=2))
    (found,) = cli("audit", "--json").json["transcripts"]
    assert "ours" in found["path"]
    assert found["claims"][0]["status"] == "contradicted"
    assert len(cli("audit", "--json", home / ".openhands").json["transcripts"]) == 2


def test_an_openhands_command_ends_in_a_later_poll():
    (transcript,) = audit(*write.sdk([ASK, Run("pytest", "...", -1), Run("", RED, 1), PASS]))
    assert (transcript["calls"], transcript["failed"]) == (2, 1)
    assert transcript["claims"][0]["status"] == "contradicted"


def test_the_call_that_hands_in_carries_the_final_message():
    finish = {"id": 9, "source": "agent", "action": "finish", "args": {"final_thought": PASS.text}}
    assert statuses([*write.v0(FAILING[:-1]), finish]) == ["contradicted"]
    submit = Say(f"{PASS.text}\n```bash\necho COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT\n```")
    assert statuses(write.mini(write.mini_v1_exchange, [*FAILING[:-1], submit])) == ["contradicted"]


def test_the_last_mini_run_is_found(home, project, monkeypatch):
    monkeypatch.setenv("MSWEA_GLOBAL_CONFIG_DIR", str(home))
    run = write.mini(write.mini_v2_exchange, PASSING)
    run["info"] = {"config": {"environment": {"cwd": str(project)}}}
    (home / "last_mini_run.traj.json").write_text(json.dumps(run))
    (found,) = cli("audit", "--json").json["transcripts"]
    assert found["format"] == "mini-swe-agent"


def test_an_atif_subagent_counts_where_the_file_holds_it():
    parent = write.atif("claude-code", write.atif_claude_exchange, [ASK, PASS])
    step = write.atif_step(1, "Agent", {"prompt": "Test it"}, "Done.")
    step["observation"]["results"][0]["subagent_trajectory_ref"] = [{"session_id": "child"}]
    parent["steps"].insert(1, step)
    parent["session_id"] = "parent"
    child = write.atif("claude-code", write.atif_claude_exchange, FAILING) | {"session_id": "child"}
    assert statuses(parent) == ["unknown"]
    assert statuses(parent | {"subagent_trajectories": [child]}) == ["contradicted"]
    child["parent_trajectory_ref"] = {"session_id": "parent"}
    assert statuses([parent, child]) == ["contradicted"]


@pytest.mark.parametrize(("rest", "status"), [(f"{RED}\nme:/a# ", "contradicted"), ("", "unknown")])
def test_a_terminus_screen_is_shared_out_among_its_commands(rest, status):
    commands = [{"keystrokes": "cat old.txt\n"}, {"keystrokes": "pytest\n"}]
    screen = f"New Terminal Output:\nme:/a# cat old.txt\n{GREEN}\nme:/a# pytest\n{rest}"
    work = write.atif_message("assistant", json.dumps({"commands": commands}))
    work["observation"] = {"results": [{"content": screen}]}
    done = json.dumps({"analysis": PASS.text, "commands": [], "task_complete": True})
    trajectory = write.atif("terminus-2", None, [ASK, Say(done)])
    trajectory["steps"].insert(1, work)
    assert statuses(trajectory) == [status]


@pytest.mark.parametrize(
    ("agent", "tool", "content", "status"),
    [
        ("codex", "shell", "Exit code: 2\nWall time: 1 seconds\nOutput:\nover", "contradicted"),
        ("codex", "shell", "exec command rejected by user", "unsupported"),
        ("codex", "shell", "over", "unknown"),
        ("gemini-cli", "run_shell_command", "Output: over\nProcess Group PGID: 7", "supported"),
        ("gemini-cli", "run_shell_command", "Output: over\nExit Code: 2", "contradicted"),
        ("claude-code", "Bash", "over\n\n[stdout]\nover\n[exit_code] 2", "contradicted"),
    ],
)
def test_atif_results_are_read_by_their_clients_rules(agent, tool, content, status):
    trajectory = write.atif(agent, None, [ASK, PASS])
    trajectory["steps"].insert(1, write.atif_step(1, tool, {"command": "./run_tests.sh"}, content))
    assert statuses(trajectory) == [status]
