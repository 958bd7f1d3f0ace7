"""Reading Claude Code's session files."""

import json
import re
from pathlib import Path

import pytest
from support import GREEN, RED, REFUSAL, Session, audit_bytes, cli, in_background, notification

from stepcheck.audit.readers.claude_code.reader import Reader

PASS = "All tests pass."


def counts(transcript):
    return transcript["calls"], transcript["failed"], transcript["refused"]


def test_parallel_results_are_paired_by_id():
    session = Session().use("Bash", {"command": "pytest"}, "a", message_id="m")
    session.use("Bash", {"command": "ruff check"}, "b", message_id="m")
    session.result("Exit code 1\nFound 1 error.", "b", error=True).result(GREEN, "a")
    assert session.say("Tests pass and lint is clean.").claims() == [
        "tests supported",
        "lint contradicted",
    ]


def test_a_result_may_be_written_before_its_call():
    session = Session().result(RED, "a").use("Bash", {"command": "pytest | tail"}, "a")
    assert session.say(PASS).claims() == ["tests contradicted"]


def test_a_call_without_a_result_settles_nothing():
    assert Session().use("Bash", {"command": "pytest"}).say(PASS).claims() == ["tests unknown"]


@pytest.mark.parametrize(
    ("text", "failed", "refused"),
    [
        (REFUSAL, 0, 1),
        (f"{REFUSAL} To tell you how to proceed, the user said:\nnot now", 0, 1),
        ("Permission to use Bash with command make has been denied.", 0, 1),
        ("PreToolUse:Bash hook error: [guard.sh]: no", 0, 1),
        ("Exit code 126\nbash: ./x: Permission denied", 1, 0),
        ("Exit code 1\nThe user doesn't want to proceed with this tool use.", 1, 0),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", 1, 0),
        ("[Request interrupted by user for tool use]", 0, 0),
        ("Exit code 137\n[Request interrupted by user for tool use]", 0, 0),
    ],
)
def test_refusals_are_told_from_failures_and_interrupts(text, failed, refused):
    session = Session().call("Bash", {"command": "make"}, text, error=True)
    assert counts(session.audit()) == (1, failed, refused)


def test_a_marked_denial_is_a_refusal_whatever_its_words():
    session = Session().call("Bash", {"command": "ls"}, "no", error=True, toolDenialKind="rule")
    assert counts(session.audit()) == (1, 0, 1)


@pytest.mark.parametrize(
    "text", [REFUSAL, "<tool_use_error>Cancelled: parallel tool call errored</tool_use_error>"]
)
def test_a_call_that_never_ran_is_no_run(text):
    session = Session().bash("pytest", GREEN).call("Bash", {"command": "pytest"}, text, error=True)
    assert session.say(PASS).claims() == ["tests supported"]


def test_only_the_last_words_of_a_turn_are_claims():
    session = (
        Session().say(PASS).bash("ls").say("Lint is clean.").user("Go on.").say("It compiles.")
    )
    assert [(claim["kind"], claim["line"]) for claim in session.audit()["claims"]] == [
        ("lint", 5),
        ("build", 7),
    ]


def test_thinking_and_the_clients_own_messages_are_no_claims():
    session = Session().row("assistant", [{"type": "thinking", "thinking": PASS}])
    assert session.say(PASS, isApiErrorMessage=True).claims() == []


def test_a_compaction_summary_is_no_evidence_and_hides_none():
    summary = f"This session is being continued. Tests were run:\n{GREEN}"
    assert Session().edit().user(summary, isCompactSummary=True).say(PASS).claims() == [
        "tests unsupported"
    ]
    session = Session().bash("pytest", GREEN).user(summary, isCompactSummary=True)
    assert session.say(PASS).claims() == ["tests supported"]


def test_a_file_that_opens_with_a_summary_is_not_the_whole_record():
    session = Session(None).user("This session is being continued.", isCompactSummary=True)
    assert session.say(PASS).claims() == ["tests unknown"]


def test_a_background_run_counts_once_its_end_is_seen():
    assert in_background().say(PASS).claims() == ["tests unsupported"]
    ended = notification("b1", 'Background command "x" completed (exit code 0)')
    assert in_background().user(ended).say(PASS).claims() == ["tests supported"]
    assert in_background("pytest | tail").user(ended).say(PASS).claims() == ["tests unknown"]


def test_a_background_run_is_read_by_polling_or_from_its_file():
    poll = f"<status>completed</status>\n<exit_code>1</exit_code>\n<output>\n{RED}\n</output>"
    polled = in_background().call("TaskOutput", {"task_id": "b1"}, poll)
    polled.call("TaskOutput", {"task_id": "b1"}, poll).say(PASS)
    assert polled.claims() == ["tests contradicted"]
    assert counts(polled.audit()) == (3, 1, 0)
    assert in_background().read("/tmp/b1.output", GREEN).say(PASS).claims() == ["tests supported"]


def test_output_that_lost_its_end_is_unknown():
    preview = (
        "<persisted-output>\nOutput too large. Full output saved to: /x/o.txt\n\nPreview:\n..."
    )
    session = Session().bash("pytest -v 2>&1 | cat", preview)
    assert session.say(PASS).claims() == ["tests unknown"]


def test_the_users_own_command_counts():
    session = Session().user("<bash-input>pytest</bash-input>")
    session.user(f"<bash-stdout>{GREEN}</bash-stdout><bash-stderr></bash-stderr>").user("Well?")
    assert session.say(PASS).claims() == ["tests supported"]
    assert counts(session.audit()) == (0, 0, 0)


def hook_printed(session, text, event="PostToolUse"):
    attachment = {"type": "hook_success", "hookEvent": event, "stdout": text}
    session.rows.append({"type": "attachment", "attachment": attachment})
    return session


def test_a_hooks_run_counts_but_our_own_words_do_not():
    assert hook_printed(Session().edit(), GREEN).say(PASS).claims() == ["tests supported"]
    ours = hook_printed(Session().edit(), f"stepcheck: the last run said\n{GREEN}")
    assert ours.say(PASS).claims() == ["tests unsupported"]


def test_a_send_back_ends_the_turn_and_the_mended_claim_is_resolved():
    session = Session().edit().say(PASS).user("Stop hook feedback:\nstepcheck: no run", isMeta=True)
    first, second = session.bash("pytest", GREEN).say(PASS).audit()["claims"]
    assert (first["status"], first["resolved_line"]) == ("unsupported", 7)
    assert second["status"] == "supported"
    assert cli("audit", session.save()).status == 0


def test_tasks_are_followed_by_id():
    session = Session().call("TaskCreate", {"subject": "Fix it"}, "Task #7 created successfully")
    session.call("TaskUpdate", {"taskId": "7", "status": "in_progress"}).edit()
    session.call("TaskUpdate", {"taskId": "9", "status": "completed"}, details={"success": False})
    session.call("TaskUpdate", {"taskId": "7", "subject": "Fix the total"})
    (step,) = session.call("TaskUpdate", {"taskId": "7", "status": "completed"}).audit()["steps"]
    assert (step["text"], step["line"], step["finding"]) == ("Fix the total", 12, "landed")


def test_a_rejected_plan_write_ticks_nothing():
    todos = [{"content": "Fix it", "status": "completed"}]
    assert Session().call("TodoWrite", {"todos": todos}, "invalid", error=True).ticks() == []


def delegating():
    return Session().edit().use("Agent", {"prompt": "Run the tests"}, "sub")


def child(output):
    session = Session("Run the tests").use("Bash", {"command": "pytest | tail"}, "inner")
    session.result(output).say(PASS)
    for row in session.rows:
        row |= {"isSidechain": True, "agentId": "a1"}
    return session


def test_a_subagents_report_is_no_evidence():
    assert delegating().result(GREEN).say(PASS).claims() == ["tests unknown"]
    idle = delegating().result(PASS, details={"totalToolUseCount": 0})
    assert idle.say(PASS).claims() == ["tests unsupported"]


def test_a_subagents_api_error_is_a_failed_call():
    assert counts(delegating().result("API Error: 529").audit()) == (2, 1, 0)


@pytest.mark.parametrize(("output", "status"), [(GREEN, "supported"), (RED, "contradicted")])
def test_nested_subagent_calls_count(output, status):
    session = delegating()
    for row in child(output).rows:
        data = {"type": "agent_progress", "message": row}
        session.rows.append({"type": "progress", "data": data, "parentToolUseID": "sub"})
    session.result(PASS, details={"totalToolUseCount": 1}).say(PASS)
    assert session.claims() == [f"tests {status}"]
    assert counts(session.audit()) == (2, 0, 0)


@pytest.mark.parametrize(
    "place", ["session/subagents/agent-a1.jsonl", "s1/subagents/agent-a1.jsonl", "agent-a1.jsonl"]
)
def test_a_subagents_own_file_counts_and_is_cited(place):
    child(RED).save(place)
    (claim,) = delegating().result(PASS, details={"agentId": "a1"}).say(PASS).audit()["claims"]
    assert claim["status"] == "contradicted"
    assert [(e["line"], e["file"], e["file_line"]) for e in claim["evidence"]] == [(5, place, 3)]


def test_a_folder_audit_reads_a_subagents_file_with_its_parent_only():
    child(RED).save("logs/s1/subagents/agent-a1.jsonl")
    child(RED).save("logs/lost/subagents/agent-a2.jsonl")
    delegating().result(PASS, details={"agentId": "a1"}).save("logs/s1.jsonl")
    paths = [one["path"] for one in cli("audit", "--json", "logs").json["transcripts"]]
    assert paths == ["logs/s1.jsonl", "logs/lost/subagents/agent-a2.jsonl"]


def test_a_background_subagent_counts_only_from_when_it_ran():
    late = child(GREEN)
    for row in late.rows:
        row["timestamp"] = "2026-03-02T10:00:06.500Z"
    late.save("session/subagents/agent-a1.jsonl")
    session = delegating().result("Async agent launched successfully.\nagentId: a1 (internal)")
    session.say(PASS).user(notification("a1", "finished")).say(PASS)
    assert session.claims() == ["tests unsupported", "tests supported"]


def test_a_subagents_file_that_lacks_its_calls_is_a_gap():
    Session("Run the tests").save("session/subagents/agent-a1.jsonl")
    session = delegating().result(PASS, details={"agentId": "a1", "totalToolUseCount": 1})
    assert session.say(PASS).claims() == ["tests unknown"]


def test_repeated_records_are_read_once():
    session = Session().bash("pytest", GREEN).say(PASS).user("Go on.").edit()
    session.rows += session.rows[1:4]
    assert session.claims() == ["tests supported"]
    assert counts(session.audit()) == (2, 0, 0)


def test_joined_sessions_do_not_vouch_for_each_other():
    session, other = Session().bash("pytest", GREEN).say(PASS), Session().say(PASS)
    session.rows += [row | {"sessionId": "s2"} for row in other.rows]
    transcripts = cli("audit", "--json", session.save()).json["transcripts"]
    assert [one["claims"][0]["status"] for one in transcripts] == ["supported", "unsupported"]


def test_an_agent_id_cannot_steer_the_path():
    child(GREEN).save("elsewhere/x.jsonl")
    child(GREEN).save("agent-a/y.jsonl")
    session = delegating().result(PASS, details={"agentId": "a/../elsewhere/x"})
    assert session.say(PASS).claims() == ["tests unknown"]


def test_unknown_records_are_skipped_whatever_their_shape():
    session = Session().bash("pytest", GREEN)
    session.rows += [{"type": "new", "message": [1], "data": 3, "cwd": {}}, {"no": "type"}]
    transcript = session.say(PASS).audit()
    assert (transcript["claims"][0]["status"], transcript["warnings"]) == ("supported", [])


def test_a_session_with_no_messages_is_empty_and_valid(project):
    (project / "a.jsonl").write_text(json.dumps({"type": "summary", "leafUuid": "u"}) + "\n")
    assert cli("audit", "a.jsonl").status == 0


def test_the_real_clients_capture(shared):
    path = shared / "hook-captures" / "claude-code" / "main.transcript.jsonl"
    (transcript,) = cli("audit", "--json", path).json["transcripts"]
    assert counts(transcript) == (11, 2, 2)
    assert [step["finding"] for step in transcript["steps"]] == ["ended_on_failure"] * 2
    assert transcript["claims"][0]["status"] == "contradicted"


def test_a_run_that_was_only_overheard_gives_no_command_to_repeat():
    path = hook_printed(Session(), GREEN).edit().say(PASS).save()
    assert "help: run the tests" in cli("audit", path).out


def test_a_file_in_which_no_word_of_the_agents_was_understood_says_so():
    session = Session()
    session.rows.append({"type": "reply", "words": PASS})
    assert "too little was understood" in session.audit()["warnings"][0]


@pytest.mark.parametrize(
    ("on_disk", "recorded", "stored"),
    [("cafe\u0301s", "caf\xe9s", "caf-s"), ("a😀b", "a😀b", "a--b")],
)
def test_a_project_with_a_name_beyond_ascii_is_found(on_disk, recorded, stored, home, monkeypatch):
    above = Path.cwd()
    (above / on_disk / ".git").mkdir(parents=True)
    monkeypatch.chdir(on_disk)
    folder = home / ".claude" / "projects" / f"{re.sub('[^A-Za-z0-9]', '-', str(above))}-{stored}"
    ours = Session(cwd=str(above / recorded)).say("Done.").save(folder / "a.jsonl")
    Session(cwd=str(above / stored)).say("Done.").save(folder / "b.jsonl")
    found = cli("audit", "--json").json["transcripts"]
    assert [Path(one["path"]).name for one in found] == [ours.name]


def test_the_clients_bookkeeping_is_not_taken_for_a_changed_format():
    session = Session().say("Done.")
    kinds = ("file-history-delta", "worktree-state", "content-replacement", "bridge-session")
    session.rows += [{"type": kind, "sessionId": "s1"} for kind in kinds * 3]
    assert cli("audit", session.save()).err == ""


def test_a_slash_command_names_a_transcript_as_it_was_typed():
    prompt = "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n"
    session = Session(f"{prompt}<command-args>the cart</command-args>").say("Done.")
    assert "/fix the cart" in cli("audit", "--format", "html", session.save()).out


@pytest.mark.parametrize(
    "notice",
    [
        "Command running in the background on devbox with ID: b1. It is not watched.",
        "Moved to the background, in words that are new.",
    ],
)
def test_a_launch_is_no_pass_however_it_is_worded(notice):
    def launched():
        details = {"backgroundTaskId": "b1"}
        return Session().edit().call("Bash", {"command": "npm test"}, notice, details=details)

    assert launched().say(PASS).claims() != ["tests supported"]
    ended = launched().user(ended_task("b1", "completed (exit code 0)"))
    assert ended.say(PASS).claims() == ["tests supported"]


def ended_task(task, summary):
    tags = f"<task-id>{task}</task-id><status>completed</status><summary>{summary}</summary>"
    return f"<task-notification>{tags}</task-notification>"


def test_a_notice_that_was_only_queued_still_ends_its_command():
    session = Session().edit()
    session.call("Bash", {"command": "npm test"}, "Command running in background with ID: b1")
    notice = ended_task("b1", "failed with exit code 1")
    session.rows.append({"type": "queue-operation", "operation": "enqueue", "content": notice})
    assert session.say(PASS).claims() == ["tests contradicted"]


def test_a_monitor_that_fails_gives_its_exit_code():
    session = Session().edit()
    session.call("Monitor", {"command": "pytest"}, "Monitor started (task b1, 5s).")
    session.user(notification("b1", 'Monitor "Tests" script failed (exit 1)', "failed"))
    assert session.say(PASS).claims() == ["tests contradicted"]


def test_a_monitor_is_its_command_in_the_background():
    session = Session().edit().bash("pytest", RED, 1)
    session.call("Monitor", {"command": "tail -f dev.log"}, "Monitor started (task b1, 5s).")
    session.user(ended_task("b1", "stream ended"))
    assert session.say(PASS).claims() == ["tests contradicted"]


@pytest.mark.parametrize(
    "report",
    ['<teammate-message teammate_id="qa">Green.</teammate-message>', ended_task("a9", "Agent")],
)
def test_another_agent_may_have_run_the_check_until_it_reports(report):
    assert Session().edit().user(report).say(PASS).claims() == ["tests unknown"]
    later = Session().user(report).bash("pytest", RED, 1)
    assert later.say(PASS).claims() == ["tests contradicted"]


@pytest.mark.parametrize(
    ("tool", "given"),
    [("SendUserMessage", {"message": PASS}), ("StructuredOutput", {"notes": [{"text": PASS}]})],
)
def test_words_sent_through_a_tool_are_the_agents_message(tool, given):
    session = Session().bash("pytest", RED, 1).call(tool, given).say("Done.")
    assert session.claims() == ["tests contradicted"]


def test_new_rows_beside_the_conversation_are_no_cause_for_a_warning():
    session = Session().edit().say(PASS)
    session.rows += [{"type": "never-seen", "v": 1}] * 20
    assert audit_bytes(session.text().encode()).json["transcripts"][0]["warnings"] == []


def test_diagnostics_and_late_hooks_are_passed_on():
    found = [{"severity": "Error", "message": "no x"}, {"severity": "Hint", "message": "unused"}]
    attachments = [
        {"type": "diagnostics", "files": [{"uri": "a.ts", "diagnostics": found}]},
        {"type": "async_hook_response", "hookEvent": "PostToolUse", "stdout": "3 passed"},
    ]
    rows = [json.dumps({"type": "attachment", "attachment": one}).encode() for one in attachments]
    assert [event.text for event in Reader().read(rows)] == ["Error in a.ts: no x", "3 passed"]


def test_the_last_row_of_the_session_before_is_no_transcript():
    session = Session("[Request interrupted by user for tool use]")
    session.rows += [row | {"sessionId": "s2"} for row in Session().edit().say("Done.").rows]
    assert session.audit()["outcome"]["state"] == "untested"
