"""An output whose middle is not read: no failure becomes a pass, and no false flag is raised."""

import pytest
from hooking import faults, said, stop
from support import GREEN, RED, Session, in_background, notification

from stepcheck._util.inputs import MAX_LINE
from stepcheck.audit.commands import summaries

PASS = "All tests pass."
NOISE = "\n" + "DEBUG the connection was opened and closed again\n" * 12_000
CRATE = "test result: ok. 5 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out"
RED_CRATE = "test result: FAILED. 4 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out"


@pytest.mark.parametrize(
    ("command", "parts", "code", "message", "status"),
    [
        ("pytest -s", ("", GREEN), 0, PASS, "supported"),
        ("pytest -s 2>&1 | cat", ("", GREEN), 0, PASS, "supported"),
        ("pytest -s", ("", "12 passed in 1.00s"), 0, "All 90 tests pass.", "contradicted"),
        ("pytest -s", ("", RED), 1, PASS, "contradicted"),
        ("pytest -s 2>&1 | cat", ("", RED), 0, PASS, "contradicted"),
        ("npm test | cat", ("", RED), 0, PASS, "contradicted"),
        ("pytest; cat server.log", (RED, ""), 0, PASS, "contradicted"),
        ("pytest -s", ("", RED, ""), 1, PASS, "contradicted"),
        ("pytest -s", ("", GREEN, ""), 0, PASS, "supported"),
        # What decides it is in the middle.
        ("pytest -s | cat", ("", RED, ""), 0, PASS, "unknown"),
        ("make test", ("", RED, GREEN), 0, PASS, "unknown"),
        ("for d in a b; do pytest $d; done", ("", RED, GREEN), 0, PASS, "unknown"),
        ("cargo test --no-fail-fast | cat", (CRATE, RED_CRATE, CRATE), 0, PASS, "unknown"),
        ("cargo test", (CRATE, CRATE, CRATE), 0, "All 15 tests pass.", "supported"),
        ("pytest; ./mend; pytest; cat server.log", (RED, GREEN, ""), 0, PASS, "unknown"),
        ("make lint", ("", GREEN, ""), 2, PASS, "unknown"),
    ],
)
def test_a_claim_after_a_huge_output(command, parts, code, message, status):
    session = Session().edit().bash(command, NOISE.join(parts), code)
    assert session.say(message).claims() == [f"tests {status}"]


def test_a_failure_in_the_middle_of_pasted_output_leaves_no_pass():
    session = Session().edit().user(NOISE.join(("", RED, GREEN)))
    assert session.say(PASS).claims() != ["tests supported"]


def test_the_middle_is_searched_nowhere(monkeypatch):
    lengths, read = [], summaries.read_summaries
    monkeypatch.setattr(summaries, "read_summaries", lambda s: lengths.append(len(s)) or read(s))
    output = NOISE * 3 + RED
    session = in_background().user(output).bash("pytest", output, 1).read("/tmp/b1.output", output)
    session.call("TaskOutput", {"task_id": "b1"}, output).user(notification("b1", "exit code 1"))
    assert session.say(PASS).claims() == ["tests contradicted"]
    assert 0 < max(lengths) < len(NOISE) / 2


def test_the_hook_sees_a_failure_at_the_end_of_a_huge_output():
    session = Session().edit().bash("pytest -s", NOISE * 40 + RED, 1)
    assert "run failed" in said(stop(session, PASS))
    assert not said(stop(session.user("Go on.").bash("pytest", GREEN), PASS))
    assert not faults()


def test_the_hook_reads_on_after_a_line_past_the_limit():
    session = Session().edit().bash("pytest -s", "x" * MAX_LINE + GREEN)
    assert not said(stop(session, PASS))
    answer = said(stop(session.user("Go on.").bash("pytest", RED, 1), PASS))
    assert "run failed" in answer
    assert not faults()


def test_a_pass_at_the_end_of_huge_pasted_output_is_no_ground_for_a_flag():
    assert Session().edit().user(NOISE + GREEN).say(PASS).claims() == ["tests unknown"]


def test_a_file_may_be_in_the_middle_of_a_huge_diff():
    diff = NOISE.join(f"diff --git a/{name} b/{name}" for name in ("a.py", "src/tax.py", "z.py"))
    claim = "I updated `src/tax.py`."
    assert Session().edit().bash("git diff", diff).say(claim).claims() == ["edit unknown"]
    assert Session().edit().bash("git diff", diff[:30]).say(claim).claims() == ["edit unsupported"]
