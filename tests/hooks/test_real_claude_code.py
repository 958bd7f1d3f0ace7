"""The real Claude Code's own tools and events."""

import json
import shlex
import sys

import pytest
from clients.claude_code import ClaudeCode
from clients.script import OwnTool, Say, Script, Shell
from test_real_clients import (  # noqa: F401  (`client` is a fixture)
    CLAIM,
    ON_CLAIM,
    ON_TICK,
    PLAN,
    RETRACTION,
    START,
    TESTS,
    TICK,
    audited,
    client,
    heard,
    install,
    on,
    play,
    stepcheck,
)

# ruff: noqa: F811
pytestmark = on(ClaudeCode)


def test_a_hook_on_task_completed_neither_refuses_the_tick_nor_tells_of_it_twice(client):
    install(client)
    entry = {"type": "command", "command": f"{shlex.quote(sys.executable)} -m stepcheck hook"}
    entry["command"] += f" claude-code && touch {shlex.quote(str(client.home / 'fired'))}"
    (client.project / ".claude").mkdir(exist_ok=True)
    path = client.project / ".claude/settings.local.json"
    settings = json.loads(path.read_text()) if path.exists() else {}
    settings.setdefault("hooks", {})["TaskCompleted"] = [{"hooks": [entry]}]
    path.write_text(json.dumps(settings))
    script = Script(PLAN, START, TESTS, TICK, RETRACTION)
    assert heard(play(client, script), script) == [(TICK, ON_TICK)]
    assert (client.home / "fired").exists()
    assert audited(client, status=0)[0] == ["ended_on_failure"]


def test_a_claim_that_is_sent_through_a_tool_is_sent_back(client):
    install(client)
    client.variables["CLAUDE_CODE_BRIEF"] = "1"
    client.flags = ["--brief"]
    sent = OwnTool("SendUserMessage", {"message": CLAIM.text, "status": "normal"})
    script = Script(TESTS, sent, end := Say("That is all."), RETRACTION)
    assert heard(client.run(script), script) == [(end, ON_CLAIM)]


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("Bash", {"run_in_background": True}),
        ("Monitor", {"description": "Tests", "timeout_ms": 20_000, "persistent": False}),
    ],
)
def test_a_failure_in_the_background_contradicts_a_claim(client, name, given):
    client.flags = ["--allowedTools", "Monitor"]
    started = OwnTool(name, {"command": TESTS.command, **given})
    client.run(Script(started, Shell("sleep 3"), Shell("ls"), CLAIM, CLAIM))
    (transcript,) = stepcheck(client, "audit", status=1)["transcripts"]
    assert {claim["status"] for claim in transcript["claims"]} == {"contradicted"}
    assert transcript["warnings"] == []
