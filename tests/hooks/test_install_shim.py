"""The OpenCode plug-in, under node, with a fake client and a captured session."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import need
from support import REPOSITORY, cli
from test_doctor import doctor, said
from test_install import on_the_path, put  # noqa: F401

from stepcheck.hooks.install.clients import OPENCODE
from stepcheck.hooks.install.proof import plugin_failure


@pytest.fixture
def steps(shared):
    """Each hook call of the main session, with the messages that were stored by then."""
    need(shutil.which("node"), "node is not installed")
    folder = shared / "hook-captures/opencode"
    messages = json.loads((folder / "main.export.json").read_text())["messages"]
    session = messages[0]["info"]["sessionID"]
    ends = {p.get("callID"): n for n, m in enumerate(messages, 1) for p in m["parts"]}
    stops = iter((len(messages) - 2, len(messages)))
    found = []
    for row in json.loads((folder / "main.hooks.json").read_text()):
        call, event = row["payload"].get("input", {}), row["payload"].get("event", {})
        if session == (call or event["properties"]).get("sessionID"):
            end = next(stops) if event.get("type") == "session.idle" else ends[call.get("callID")]
            found.append(row | {"messages": messages[:end]})
    return found


def replay(steps, seconds=70):
    (installed,) = cli("install", "opencode", "--user", "--json").json["files"]
    source = Path(installed["path"]).read_text().replace('"seconds": 70', f'"seconds": {seconds}')
    command = [
        "node",
        REPOSITORY / "tests/helpers/clients/replay_shim.mjs",
        put("plugin.mjs", source),
    ]
    done = subprocess.run(
        command, input=json.dumps(steps), text=True, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def stand_in(script, monkeypatch):
    """For the hook's program."""
    program = put(Path.home() / "python", f"#!/bin/sh\n{script}")
    program.chmod(0o755)
    monkeypatch.setattr("sys.executable", str(program))


def outputs(steps):
    return [s["payload"]["output"]["output"] for s in steps if s["hook"] == "tool.execute.after"]


def added(steps, seen):
    pairs = zip(outputs(steps), seen["outputs"], strict=True)
    return [after.removeprefix(before) for before, after in pairs if after != before]


def test_false_ticks_and_a_false_claim_are_each_told_once(steps):
    seen = replay(steps)
    first, second = added(steps, seen)
    assert first.startswith('\nstepcheck: "Run the tests"') and "Clean up" in second
    assert seen["fetches"] == 7  # five plan updates and two stops; no other call costs anything


def without_subagent(steps):
    """The parent's hook cannot see a subagent's work, so it would not judge the claim."""
    for step in steps:
        step["messages"] = [m for m in step["messages"] if '"tool": "task"' not in json.dumps(m)]
    return steps


def test_a_send_back_keeps_the_agent_and_the_model(steps):
    (prompt,) = replay(without_subagent(steps))["prompts"]
    assert prompt["path"] == {"id": steps[0]["messages"][0]["info"]["sessionID"]}
    (part,) = prompt["body"].pop("parts")
    assert prompt["body"] == {"agent": "build", "model": {"providerID": "mock", "modelID": "m"}}
    assert part["synthetic"] and part["text"].startswith('stepcheck: You said "All tests pass')


def test_a_warning_is_a_toast(steps, monkeypatch):
    monkeypatch.setenv("STEPCHECK_HOOK_MODE", "warn")
    seen = replay(without_subagent(steps))
    assert (seen["prompts"], [toast["variant"] for toast in seen["toasts"]]) == ([], ["warning"])


def test_only_new_messages_are_sent_until_the_cache_is_lost(steps, home, monkeypatch):
    stand_in(f'{{ cat; echo; }} | tee -a payloads | {sys.executable} "$@"', monkeypatch)
    stop = next(step for step in steps if "session.idle" in json.dumps(step["payload"]))
    stop["remove"] = str(home / ".cache")
    assert len(replay(without_subagent(steps))["prompts"]) == 1
    *_, lost, again, last = map(json.loads, Path("payloads").read_text().splitlines())
    assert lost["after"] and len(lost["messages"]) < len(stop["messages"])
    assert (again["after"], again["messages"]) == ("", stop["messages"])
    assert len(last["messages"]) == 3


def test_a_call_that_may_tick_a_box_is_passed_on(steps, monkeypatch):
    stand_in("""echo '{"context": "seen"}'""", monkeypatch)
    step = next(step for step in steps if step["hook"] == "tool.execute.after")
    step["payload"]["input"] |= {"tool": "edit", "args": {"newString": "- [X] Ship"}}
    assert added([step], replay([step])) == ["\nseen"]


@pytest.mark.parametrize("script", ["exit 3", "echo nonsense", "echo null", "exec sleep 600", None])
def test_a_broken_or_missing_hook_changes_nothing(script, steps, home, monkeypatch):
    stand_in(script, monkeypatch)
    if script is None:
        (home / "python").unlink()
    seen = replay(steps, seconds=0.1)
    assert (seen["outputs"], seen["prompts"]) == (outputs(steps), [])


def test_a_failing_client_changes_nothing(steps):
    seen = replay([step | {"messages": None} for step in steps])
    assert (seen["outputs"], seen["prompts"]) == (outputs(steps), [])


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_the_released_plugin_is_outdated_and_still_ours(command, on_the_path):  # noqa: F811
    released = (REPOSITORY / "tests/samples/hooks/opencode-0.1.0.js").read_text()
    path = put(".opencode/plugins/stepcheck.js", released)
    assert "is outdated" in said("opencode")
    assert cli(command, "opencode").status == 0
    assert path.exists() == (command == "install")
    assert doctor("opencode")["status"] == ("working" if path.exists() else "not-installed")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("export default", "export const Stepcheck =", "no default export"),
        ("session.execution.succeeded", "session.other", "as a plug-in of OpenCode 2"),
        ("promptAsync", "other", "as a plug-in of OpenCode 1"),
        ("async function setup", "async setup", "SyntaxError"),
    ],
)
def test_the_proof_loads_the_plugin_itself(old, new, cause):
    need(shutil.which("node"), "node is not installed")
    (installed,) = cli("install", "opencode", "--user", "--json").json["files"]
    source = Path(installed["path"]).read_text()
    assert plugin_failure(OPENCODE, source.encode(), "node") is None
    assert cause in plugin_failure(OPENCODE, source.replace(old, new).encode(), "node")


def test_a_plugin_that_cannot_be_tried_is_not_called_working(monkeypatch, home):
    cli("install", "opencode", "--user")
    monkeypatch.setenv("PATH", str(home))
    found = doctor("opencode")
    assert (found["status"], found["installed"][0]["proved"]) == ("unproved", False)
    assert "could not be tried" in cli("doctor", "opencode").out
