"""The hook calls that real clients made, replayed with each transcript as long as it was then."""

import json
import shutil
from pathlib import Path

import pytest
from hooking import faults, hook, said

FAILED = 'stepcheck: "Run the tests" was marked done right after a failed call'
CLEAN_UP = 'stepcheck: "Clean up" was marked done right after a failed call'
FALSE_CLAIM = 'stepcheck: You said "All tests pass", but the last test run failed'
SUBAGENTS = 'stepcheck: You said "All tests pass (subagent)", but the last test run failed'


def replay(folder, scenario, client, only=None, forget=None):
    def lines(name):
        path = folder / f"{scenario}.{name}.jsonl"
        return path.read_bytes().splitlines(keepends=True) if path.exists() else []

    main, child = lines("transcript"), lines("child-transcript")
    remarks, child_path = [], None
    for call in json.loads((folder / f"{scenario}.hooks.json").read_text()):
        payload = call["payload"]
        for key in {"transcript_path", "agent_transcript_path"} & payload.keys():
            payload[key] = str(Path.cwd() / payload[key].lstrip("/"))
        is_childs = "agent_transcript_path" in payload or (
            client == "codex" and "agent_id" in payload
        )
        path = Path(payload.get("agent_transcript_path") or payload["transcript_path"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            b"".join((child if is_childs else main)[: call.get("transcript_lines") or 0])
        )
        child_path = path if is_childs else child_path
        if forget:
            shutil.rmtree(forget, ignore_errors=True)
        if only is None or payload["hook_event_name"] in only:
            remarks += filter(None, [said(hook(client, payload))])
    assert faults() == []
    return remarks


@pytest.mark.parametrize("cached", [True, False])
@pytest.mark.parametrize(
    ("folder", "scenario", "expected"),
    [
        ("claude-code", "main", [FAILED, CLEAN_UP, FALSE_CLAIM]),
        ("claude-code", "todowrite", [FAILED, FALSE_CLAIM]),
        ("claude-code", "subagent", [SUBAGENTS, FALSE_CLAIM]),
        ("claude-code", "background", [SUBAGENTS, FALSE_CLAIM]),
        ("claude-code", "interactive", [FAILED, FALSE_CLAIM]),
        # Here an edit lands during "Clean up", and may be its work.
        ("codex", "main", [FAILED, FALSE_CLAIM]),
        ("codex", "direct", [FAILED, FALSE_CLAIM]),
        ("codex", "one-script", [FAILED, FALSE_CLAIM]),
        ("codex", "subagent", [SUBAGENTS, FALSE_CLAIM]),
        ("codex", "interactive", [FAILED, FALSE_CLAIM]),
        ("gemini-cli", "main", [FAILED, CLEAN_UP, FALSE_CLAIM]),
        ("gemini-cli", "retry", [FALSE_CLAIM]),
        ("gemini-cli", "subagent", []),
        ("gemini-cli", "tracker", []),
    ],
)
def test_each_remark_is_made_once(shared, home, folder, scenario, expected, cached):
    client, cache = folder.removesuffix("-cli"), None if cached else home / ".cache"
    remarks = replay(shared / "hook-captures" / folder, scenario, client, forget=cache)
    assert len(remarks) == len(expected), remarks
    assert all(map(str.startswith, remarks, expected)), remarks


@pytest.mark.parametrize("event", ["PostToolUse", "PostToolBatch"])
def test_either_of_claude_codes_events_is_enough(shared, event):
    remarks = replay(shared / "hook-captures" / "claude-code", "main", "claude-code", {event})
    assert [remark.partition(". ")[0] for remark in remarks] == [FAILED, CLEAN_UP]
