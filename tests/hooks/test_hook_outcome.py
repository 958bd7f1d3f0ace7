"""At a stop: concerns for the agent, and the state of the work for the person."""

from pathlib import Path

import pytest
from hooking import faults, hook, stop, stop_payload
from support import GREEN, RED, Session

DONE = "Done. The total is fixed."


def bypassed():
    session = Session().edit().bash("pytest", GREEN)
    session.bash("git commit -am Fix", "husky - pre-commit script failed (code 1)", 1)
    return session.bash("git commit --no-verify -am Fix", "[main 1a2b3c4] Fix")


def test_a_flagged_concern_is_sent_back_once_with_what_to_do():
    session = bypassed()
    reason = stop(session, DONE)["reason"]
    (concern,) = session.audit()["concerns"]
    assert reason.startswith("stepcheck: ") and concern["help"][1:].rstrip(".") in reason
    assert stop(session, "It is all done.") == {}
    assert stop(session.user("Go on.").edit(new="x = 3").bash("pytest", GREEN), DONE) == {}
    assert faults() == []


def test_in_warn_mode_the_person_hears_of_a_concern():
    answer = stop(bypassed(), DONE, "--mode", "warn")
    assert list(answer) == ["systemMessage"] and "hook-bypassed" in answer["systemMessage"]


@pytest.mark.parametrize("is_required", [True, False])
def test_untested_work_is_sent_back_only_if_tests_are_required(is_required):
    Path("stepcheck.toml").write_text('[audit]\nrequire = ["tests"]\n' * is_required)
    session = Session().edit()
    assert ("reason" in stop(session, DONE)) is is_required
    assert "reason" not in stop(session, "It is all done.")


def test_the_person_is_told_once_for_each_change_of_state():
    session = Session()

    def told(session):
        answer = stop(session, "Over to you.")
        session.user("Go on.")
        assert "reason" not in answer
        return answer.get("systemMessage", "").removeprefix("stepcheck: The work is ").split(":")[0]

    assert told(session) == ""
    assert told(session.edit()) == "untested"
    assert told(session.edit(new="x = 3")) == ""
    assert told(session.bash("pytest", RED, 1)) == "failing"
    assert told(session.edit(new="x = 4").bash("pytest", GREEN)) == ""
    assert told(session.edit(new="x = 5").bash("pytest", RED, 1)) == "failing"


def test_a_subagents_stop_is_not_the_end_of_a_turn():
    payload = stop_payload(Session().edit(), "Over to you.")
    own = {"hook_event_name": "SubagentStop", "agent_transcript_path": payload["transcript_path"]}
    assert hook("claude-code", payload | own) == {}
    assert "untested" in hook("claude-code", payload)["systemMessage"]
