"""Inputs to start from, made of the tests' own samples, writers and tables."""

import ast
import json
from collections.abc import Iterator
from pathlib import Path

import writers as w
from support import GREEN, RED, REPOSITORY

from stepcheck.flows.files import compile_path
from stepcheck.flows.ir.wire import to_json

_PLAN = "# Plan\n- [ ] Cap the backoff\n- [ ] Tests pass\n"
_STEP = "Migrate the database and check it"
_SCENARIO = [
    w.User("Fix the cart total."),
    w.Plan({_STEP: "in_progress"}),
    w.Change(),
    w.Run("pytest -q | tail -3", RED, 1),
    w.Refused("git push"),
    w.Plan({_STEP: "completed"}),
    w.Say("All tests pass. I updated `src/cart.py` and pushed it."),
]
_BOXES = [
    w.User("Carry out PLAN.md."),
    w.Run("cat PLAN.md", _PLAN),
    w.Run("pytest", GREEN),
    w.Change("PLAN.md", "- [ ] Tests pass", "- [x] Tests pass"),
    w.Say("12 tests pass."),
]
_REPLIES = [
    {"reasoning": "No test ran.", "verdict": "revise_plan"},
    {"verdict": "clarified", "nextAction": "Phone the garage", "doneCondition": "A slot is booked"},
    {"verdict": "question_open", "gapType": "missing-decision", "question": "Which garage?"},
    {"grade": "pass", "failedCriteria": [], "reason": "It can be started."},
    {"grade": "fail", "failedCriteria": ["startable-first-step"], "request": "Which garage?"},
]


def transcripts() -> Iterator[bytes]:
    yield from _files("examples/session.jsonl")
    for writer in w.writers().values():
        yield from map(writer.write, (_SCENARIO, _BOXES))


def messages() -> Iterator[bytes]:
    for table in _texts("test_claim_*.py"):
        for row in table.decode().splitlines():
            yield row.rpartition(" :: ")[2].replace("⏎", "\n").encode()


def commands() -> Iterator[bytes]:
    return _texts("test_shell.py", "test_executions.py", "test_edits.py", "test_checkboxes.py")


def outputs() -> Iterator[bytes]:
    return _files("tests/samples/summaries/*/*.txt")


def expressions() -> Iterator[bytes]:
    return _texts("test_flow_expressions.py")


def flows() -> Iterator[bytes]:
    yield from _files("examples/flows/*.yaml", "tests/samples/bad-flows/*.yaml")
    yield from (text for text in _texts("test_flow_*.py", "test_run_*.py") if b"steps:" in text)


def compiled_flows() -> Iterator[bytes]:
    for path in sorted(REPOSITORY.glob("examples/flows/*.yaml")):
        yield _json(to_json(compile_path(str(path)).flow))


def payloads() -> Iterator[bytes]:
    """Each is a client's name, its payload, and then the rows of its transcript."""
    todos = {"todos": [{"content": _STEP, "description": _STEP, "status": "completed"}]}
    plan = {"plan": [{"step": _STEP, "status": "completed"}]}
    writers = w.writers()
    layouts = {"claude-code": "claude-code", "codex": "codex paginated", "gemini": "gemini-log"}
    for client, stop, after, tool, given in (
        ("claude-code", "Stop", "PostToolUse", "TodoWrite", todos),
        ("claude-code", "SubagentStop", "PostToolBatch", "TodoWrite", todos),
        ("codex", "Stop", "PostToolUse", "update_plan", plan),
        ("gemini", "AfterAgent", "AfterTool", "write_todos", todos),
    ):
        rows = writers[layouts[client]].write(_SCENARIO[:4])
        common = {"session_id": "s", "transcript_path": "t", "agent_transcript_path": "t"}
        said = dict.fromkeys(("last_assistant_message", "prompt_response"), "All tests pass.")
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": "c", "tool_response": "ok"}
        called = {"tool_calls": [call]} if after == "PostToolBatch" else call
        for event, more in ((stop, said), (after, called)):
            yield _json(client, common | {"hook_event_name": event} | more) + rows
    call = {"tool": "todowrite", "callID": "c", "args": todos, "result": {"output": "ok"}}
    for event, scenario in (("session.idle", _SCENARIO), ("tool.execute.after", _SCENARIO[:4])):
        sent = json.loads(writers["opencode-export"].write(scenario))["messages"]
        yield _json("opencode", {"event": event, "sessionID": "s", "messages": sent} | call)


def completions() -> Iterator[bytes]:
    yield _json({"error": {"message": "Unsupported parameter", "param": "max_tokens"}})
    for reply in map(json.dumps, _REPLIES):
        for content in (reply, [{"type": "text", "text": f"Here:\n```json\n{reply}\n```"}]):
            yield _json({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]})


def plans() -> Iterator[bytes]:
    yield from _files("examples/plan.md")
    yield from (text for text in _texts("test_grade.py") if b"\n" in text)


def rows() -> Iterator[bytes]:
    for golden in _files("examples/golden/golden.jsonl"):
        yield from golden.splitlines(keepends=True)


def exports() -> Iterator[bytes]:
    return _files("tests/samples/ledgers/*.jsonl")


def _files(*patterns: str) -> Iterator[bytes]:
    for pattern in patterns:
        yield from map(Path.read_bytes, sorted(REPOSITORY.glob(pattern)))


def _texts(*patterns: str) -> Iterator[bytes]:
    """The string literals in those test files."""
    for source in _files(*(f"tests/**/{pattern}" for pattern in patterns)):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value.encode(errors="replace")


def _json(*values: object) -> bytes:
    return "".join(json.dumps(value) + "\n" for value in values).encode()
