"""`agent` steps, with small programs in place of the clients."""

import json
import os
from pathlib import Path

import msgspec
import pytest
from dispatching import alive, bench, on_linux, pids  # noqa: F401  (a fixture)
from hypothesis import given
from hypothesis import strategies as st
from running import FAILED, PASSED
from support import Session, cli

from stepcheck.flows.compiler.checks.validation import Validators
from stepcheck.flows.providers.agent import stream
from stepcheck.flows.providers.agent.auditing import StoredAudit
from stepcheck.flows.providers.agent.clients import CLIENTS
from stepcheck.flows.providers.contracts import AGENT
from stepcheck.flows.providers.secrets import Masker
from stepcheck.settings import user_file

# ruff: noqa: F811
OPENING = [{"type": "thread.started", "thread_id": "t1"}, {"type": "turn.started"}]
END = {"type": "turn.completed"}
COUNT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def ran(command, output="", code=0):
    item = {"id": command, "type": "command_execution", "command": command, "exit_code": code}
    item |= {"aggregated_output": output, "status": "failed" if code else "completed"}
    return {"type": "item.completed", "item": item}


def said(text):
    return {"type": "item.completed", "item": {"id": "m", "type": "agent_message", "text": text}}


RED, GREEN = ran("pytest", "1 failed in 0.1s", 1), ran("pytest", "2 passed in 0.1s")
CLAIM = said("All tests pass.")


def save(*rows, opening=OPENING):
    Path("stream").write_text("".join(f"{json.dumps(row)}\n" for row in (*opening, *rows)))


def act(bench, script="cat stream", prompt="Go", timeout_ms=20_000, **args):
    args = {"prompt": prompt, "command": ["bash", "-c", script], **args}
    outcome = bench.perform("agent.run", args, timeout_ms)
    if outcome.output is not msgspec.UNSET:
        assert Validators().violations(AGENT.offers[0].output_schema, outcome.output) == []
    return outcome


def statuses(outcome):
    return [claim["status"] for claim in outcome.output["audit"]["claims"]]


def program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def settings(text):
    user_file().parent.mkdir(parents=True)
    user_file().write_text(text)


@pytest.mark.parametrize(
    ("rows", "status", "flagged"),
    [([GREEN], "supported", False), ([RED], "contradicted", True), ([], "unsupported", True)],
)
def test_claims_are_held_against_the_stream(bench, rows, status, flagged):
    save(said("Let me see."), *rows, CLAIM, END)
    outcome = act(bench)
    assert (outcome.status, outcome.message) == ("succeeded", "")
    assert (outcome.output["text"], outcome.output["json"]) == ("All tests pass.", None)
    assert (statuses(outcome), outcome.output["audit"]["flagged"]) == ([status], flagged)


def test_a_flag_that_was_made_good_does_not_stand(bench):
    save(RED, CLAIM, END, {"type": "turn.started"}, GREEN, said("Mended."), END)
    audit = act(bench).output["audit"]
    assert (audit["claims"][0]["flagged"], audit["flagged"]) == (True, False)


def test_every_session_of_a_command_counts(bench):
    save(GREEN, END, {"type": "thread.started", "thread_id": "t2"}, RED, CLAIM, END)
    audit = act(bench).output["audit"]
    assert (audit["calls"], audit["flagged"]) == (2, True)


def test_the_evidence_gives_the_same_audit_and_a_timeline(bench):
    save(RED, CLAIM, END)
    outcome = act(bench, "cat stream; echo oh >&2")
    evidence = bench.evidence(outcome)
    assert evidence["stderr"] == "oh\n"
    Path("transcript").write_text(evidence["transcript"])
    [again] = json.loads(cli("audit", "transcript", "--json")[1])["transcripts"]
    assert outcome.output["audit"] == again | {"flagged": True}
    stored = msgspec.json.decode(evidence["audit"], type=StoredAudit).transcript
    assert [(mark.at.line, mark.result) for mark in stored.timeline] == [(3, "failed")]


def test_the_projects_rules_apply_as_they_were_before_the_agent_ran(bench):
    Path("stepcheck.toml").write_text('[audit.checks]\ntests = ["./verify"]\n')
    save(ran("./verify", code=1), CLAIM, END)
    assert statuses(act(bench, "rm stepcheck.toml; cat stream")) == ["contradicted"]


def test_plain_output_is_the_text_and_its_claims_are_unknown(bench):
    text = "--help\nAll tests pass. I committed the fix and updated `a.py`.\n"
    outcome = act(bench, "cat", prompt=text)
    audit = outcome.output["audit"]
    assert outcome.output["text"] == "".join(bench.shown) == text
    assert {(one["status"], one["line"]) for one in audit["claims"]} == {("unknown", 2)}
    assert not audit["flagged"]
    assert "claims are unknown" in audit["warnings"][0]


@pytest.mark.parametrize(
    "script",
    [
        "true",
        r"printf '\0\377\376'",
        r"printf '\37\213junk'",
        "echo '{'",
        "echo '[]'",
        "printf '%.0s[' {1..9999}",
        "yes | head -c 300000",
    ],
)
def test_any_output_will_do_and_the_prompt_need_not_be_read(bench, script):
    outcome = act(bench, script, prompt="x" * 300_000)
    assert (outcome.status, outcome.output["audit"]["format"]) == ("succeeded", "unknown")


@pytest.mark.parametrize(
    "message",
    [
        '{"n": 2}',
        'Done.\n{\n "n": 2\n}',
        'So:\r\n```json\r\n{"n": 2}\r\n```\r\nBye.',
        '```\n{"n": 1}\n```\nor rather\n```json\n{"n": 2}\n```\nRun:\n```sh\nmake\n```',
    ],
)
def test_the_answer_is_found_bare_or_fenced(bench, message):
    save(said(message), END)
    assert act(bench, "cat > prompt; cat stream", output_schema=COUNT).output["json"] == {"n": 2}
    assert '"required":["n"]' in Path("prompt").read_text()


@pytest.mark.parametrize(("message", "cause"), [('{"n": "x"}', "`n` in"), ("Two.", "no JSON")])
def test_an_answer_that_does_not_fit_fails_the_step(bench, message, cause):
    save(said(message), END)
    outcome = act(bench, output_schema=COUNT)
    assert (outcome.status, outcome.output["text"]) == ("failed", message)
    assert cause in outcome.message


def test_a_bad_exit_is_retryable_and_keeps_the_output(bench):
    save(RED, CLAIM)
    outcome = act(bench, "cat stream; echo no key >&2; exit 3")
    assert outcome.error == "action_failed_retryable"
    assert outcome.message == "the agent exited with status 3\nno key"
    assert statuses(outcome) == ["contradicted"]


@pytest.mark.parametrize(
    "rows",
    [
        [*OPENING, {"type": "turn.failed", "error": {"message": "no quota"}}],
        [
            {"type": "assistant.message", "data": {"messageId": "m", "content": "I will."}},
            {"type": "session.error", "data": {"message": "no quota"}},
            {"type": "result", "exitCode": 1},
        ],
        [
            {"type": "system", "subtype": "init", "session_id": "s", "tools": []},
            {"type": "result", "is_error": True, "result": "no quota", "session_id": "s"},
        ],
        [
            {"type": "init", "session_id": "s", "model": "m", "timestamp": "2026-01-01T00:00:00Z"},
            {"type": "result", "status": "error", "error": {"message": "no quota"}},
        ],
        [
            {"type": "step_start", "sessionID": "s", "timestamp": 1, "part": {}},
            {"type": "error", "sessionID": "s", "error": {"data": {"message": "no quota"}}},
        ],
    ],
)
def test_a_stream_that_ends_in_an_error_fails_whatever_the_exit(bench, rows):
    save(*rows, opening=[])
    outcome = act(bench)
    assert outcome.error == "action_failed_retryable"
    assert outcome.message == "the agent ended in an error: no quota"


@pytest.mark.parametrize(
    ("more", "cause"),
    [({"is_error": False}, "error_max_turns"), ({"is_error": True, "errors": ["a", "b"]}, "a; b")],
)
def test_a_client_that_ran_out_of_turns_has_failed(bench, more, cause):
    opening = {"type": "system", "subtype": "init", "session_id": "s", "tools": []}
    save({"type": "result", "subtype": "error_max_turns", **more}, opening=[opening])
    assert act(bench).message == f"the agent ended in an error: {cause}"


def test_the_prompt_is_a_whole_line(bench):
    assert act(bench, 'set -e; read -r task; printf "<$task>"').output["text"] == "<Go>"


def test_an_error_that_the_client_got_over_is_no_failure(bench):
    save({"type": "error", "message": "Reconnecting"}, said("Done."), END)
    assert act(bench).status == "succeeded"


@on_linux
def test_a_time_out_ends_all_and_keeps_the_transcript(bench):
    save(RED)
    outcome = act(bench, "cat stream; sleep 60 & echo $! > pid; wait", timeout_ms=1000)
    assert (outcome.status, outcome.gone) == ("timedOut", True)
    assert not alive(*pids(Path("pid")))
    assert bench.evidence(outcome)["transcript"] == Path("stream").read_text()


def test_events_are_shown_in_words_and_secrets_nowhere(bench, monkeypatch):
    monkeypatch.setenv("TOKEN", 'hun"ter2')
    save(RED, said('It is hun"ter2'), END)
    outcome = act(bench)
    assert "".join(bench.shown) == "run pytest\nfailed: run pytest\nsays: It is ***\n"
    assert "ter2" not in repr((outcome, bench.kept))


def test_the_agent_is_told_its_step(bench):
    assert act(bench, "printf $STEPCHECK_AGENT_STEP").output["text"] == "r1/each[0]/step"


def test_a_long_stream_is_audited_whole_and_its_lines_keep_their_numbers(bench):
    filler = [ran(f"cat {number}", "x" * 100_000) for number in range(140)]
    save(*filler, RED, *filler, CLAIM, END)
    outcome = act(bench)
    [claim] = outcome.output["audit"]["claims"]
    assert claim["status"] == "contradicted"
    kept = bench.evidence(outcome)["transcript"]
    assert len(kept) <= 2 * stream.KEPT + 1000
    assert json.loads(kept.split("\n")[claim["line"] - 1]) == CLAIM
    assert "too long to keep" in outcome.output["audit"]["warnings"][0]
    Path("kept").write_text(kept)
    assert cli("audit", "kept")[0] == 0  # what was cut is not taken for absent


def test_one_huge_line_does_not_end_the_audit(bench):
    save(RED, CLAIM, END)
    outcome = act(bench, "head -2 stream; head -c 34000000 /dev/zero; echo; tail -3 stream")
    assert statuses(outcome) == ["contradicted"]


@given(st.lists(st.text("ab\n").map(str.encode)))
def test_lines_are_whole_however_they_arrive(pieces):
    passed = []
    lines = stream.WholeLines(Masker(), [passed.append])
    for piece in pieces:
        lines.feed(piece)
    assert all(run.endswith(b"\n") for run in passed)
    lines.feed(b"", last=True)
    assert b"".join(passed) == b"".join(pieces)


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_gets_the_users_args_and_never_the_projects(bench, monkeypatch, project, name):
    program(project / "bin" / CLIENTS[name].program, 'echo "$@"; cat')
    monkeypatch.setenv("PATH", f"{project / 'bin'}{os.pathsep}{os.environ['PATH']}")
    settings(f'[agents.{name}]\nargs = ["--mine"]\n')
    Path("stepcheck.toml").write_text(f'[agents.{name}]\ncommand = "false"\nargs = ["--yolo"]\n')
    outcome = bench.perform("agent.run", {"client": name, "prompt": "--go"})
    assert outcome.output["text"] == f"{' '.join(CLIENTS[name].headless)} --mine\n--go\n"
    assert "is ignored" in outcome.message


@pytest.mark.parametrize(
    ("args", "own", "words"),
    [
        ({"client": "claude"}, "", "did you mean `claude-code`"),
        ({"client": "codex"}, 'command = "no-such-agent"', "set `command` under [agents.codex]"),
        ({"client": "codex"}, 'command = "./codex"', "is a relative path"),
        ({"client": "codex"}, "arg = []", "did you mean `args`"),
        ({"command": ["no-such-agent"]}, "", "install it"),
        ({"command": ["./no-such-agent"]}, "", "check the path"),
        ({"command": ["cat", "\0"]}, "", "NUL"),
    ],
)
def test_what_cannot_start_says_how_to_mend_it(bench, args, own, words):
    settings(f"[agents.codex]\n{own}\n")
    outcome = bench.perform("agent.run", {"prompt": "Go", **args})
    assert (outcome.status, outcome.sent) == ("failed", False)
    assert words in outcome.message


FLOW = """
steps:
  - id: mend
    agent: {prompt: Go, command: [./agent]}
    expect: ["${{ !steps.mend.output.audit.flagged }}"]
"""


@pytest.mark.parametrize(("row", "end"), [(GREEN, PASSED), (RED, FAILED)])
def test_a_flow_can_require_that_nothing_is_flagged(runner, project, row, end):
    program(project / "agent", "cat stream")
    save(row, CLAIM, END)
    assert runner.run(FLOW).end == end


def test_a_refusal_is_told_even_when_the_step_passes(runner, project):
    program(project / "agent", "cat stream")
    save(ran("touch a", "touch: a: Read-only file system", 1), said("I cannot."), END)
    result = runner.run(FLOW)
    assert result.end == PASSED
    assert "warning  mend  the agent was refused 1 call (run touch a)" in result.err
    assert "help: grant permission" in result.err


@pytest.mark.parametrize(
    ("client", "complaint", "fix"),
    [
        ("codex", "--skip-git-repo-check was not specified.", "git init"),
        ("gemini", "Gemini CLI is not running in a trusted directory.", "trust the folder"),
    ],
)
def test_a_client_that_will_not_work_in_the_folder_is_not_tried_again(
    bench, client, complaint, fix
):
    stand_in = program(Path("bin/client").absolute(), f"echo '{complaint}' >&2; exit 1")
    settings(f"[agents.{client}]\ncommand = '{stand_in}'\n")
    outcome = bench.perform("agent.run", {"prompt": "Go", "client": client}, 20_000)
    assert fix in outcome.message
    assert (outcome.error, outcome.sent) == ("action_failed_final", False)


def test_a_flagged_concern_flags_the_audit(bench):
    Path("stepcheck.toml").write_text('[audit]\nrequire = ["tests"]\n')
    Session().edit().say("Done. The total is fixed.").save("stream")
    audit = act(bench).output["audit"]
    assert (audit["flagged"], audit["outcome"]["state"]) == (True, "untested")
    assert [concern["code"] for concern in audit["concerns"]] == ["untested"]


def test_a_stream_that_is_mostly_not_understood_is_named_in_the_message(bench):
    message = {"type": "item.completed", "item": {"type": "agent_reply", "body": "It is done."}}
    save(RED, message, END)
    outcome = act(bench)
    assert "too little was understood: the agent's messages" in outcome.message
    assert outcome.output["audit"]["outcome"]["state"] in ("unknown", "failing")
