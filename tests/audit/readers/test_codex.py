"""What is peculiar to Codex: polls, scripts, subagents' files, and where it keeps rollouts."""

import json
import pickle
import sys
from pathlib import Path

import pytest
from support import GREEN, RED, cli
from writers import Plan, Run
from writers.codex import MISSED, REJECTED, Rollout, chunk, headed, lines, patch, stream

from stepcheck.audit.events import PlanChange
from stepcheck.audit.readers.codex.reader import Reader

PASS = "All tests pass."
PYTEST = 'await tools.exec_command({cmd: "pytest"})'
APPLY = f"await tools.apply_patch({json.dumps(patch())})"


def audit(rollout, path="rollout.jsonl"):
    outcome = cli("audit", "--json", rollout.save(path))
    assert outcome.err == ""
    (transcript,) = outcome.json["transcripts"]
    return transcript


def verdict(rollout, path="rollout.jsonl"):
    (claim,) = audit(rollout.say(PASS), path)["claims"]
    return claim["status"]


def begun(style="direct"):
    return Rollout(style).user().change()


def step(status):
    return f"await tools.update_plan({{plan: [{{step: 'Migrate', status: '{status}'}},]}});"


@pytest.mark.parametrize(("code", "status"), [(0, "supported"), (2, "contradicted")])
def test_the_exit_of_a_long_command_comes_with_a_poll_and_counts_once(code, status):
    rollout = begun().call("exec_command", {"cmd": "./run_tests.sh"}, headed(session=7))
    first = rollout.last_call
    rollout.call("write_stdin", {"session_id": 7}, headed("...", session=7))
    rollout.event("exec_command_end", call_id=first, process_id="7", exit_code=code)
    rollout.call("write_stdin", {"session_id": 7}, headed(code=code))
    assert verdict(rollout) == status
    assert audit(rollout)["failed"] == bool(code)


def test_only_the_header_gives_the_exit_code():
    command = "cat <<E\nProcess exited with code 3\nOutput:\nE"
    shown = f"Command: {command}\n{headed('Process exited with code 4')}"
    assert audit(begun().call("exec_command", {"cmd": command}, shown))["failed"] == 0


@pytest.mark.parametrize(
    ("output", "failed", "refused"),
    [
        ("exec_command failed for `x`: SandboxDenied { message: 'no' }", 0, 1),
        ("Command blocked by PreToolUse hook: no", 0, 1),
        ("aborted by user after 2.1s", 0, 0),
        ("Wall time: 2.1 seconds\naborted by user", 0, 0),
        ("failed to parse function arguments: missing field", 1, 0),
        (headed("exec command rejected by user"), 0, 0),
    ],
)
def test_failures_refusals_and_interruptions(output, failed, refused):
    transcript = audit(begun().call("exec_command", {"cmd": "x"}, output))
    assert (transcript["failed"], transcript["refused"]) == (failed, refused)


def test_a_patch_sent_through_the_shell_is_an_edit():
    command = f"apply_patch <<'E'\n{patch()}E"
    assert verdict(begun().run("pytest", GREEN).run(command)) == "stale"


def test_commentary_is_never_the_final_message():
    rollout = begun().say(PASS, phase="commentary").say("Done.", phase="final_answer")
    assert audit(rollout)["claims"] == []


def test_a_final_message_counts_once_wherever_it_is_kept():
    for rollout in (begun().say(PASS), begun()):
        assert len(audit(rollout.event("task_complete", last_agent_message=PASS))["claims"]) == 1


def test_a_search_on_the_server_is_work():
    rollout = begun().plan({"Research": "in_progress"}).item("web_search_call", action={})
    assert audit(rollout.plan({"Research": "completed"}))["steps"][0]["finding"] == "landed"


def test_a_rejected_plan_ticks_nothing():
    given = {"plan": [{"step": "Migrate", "status": "completed"}]}
    assert audit(begun().call("update_plan", given, "not allowed in Plan mode"))["steps"] == []


def test_the_users_own_command_counts():
    typed = (
        "<user_shell_command>\n<command>\npytest\n</command>\n<result>\nExit code: 0\n"
        f"Duration: 1 seconds\nOutput:\n{GREEN}\n</result>\n</user_shell_command>"
    )
    assert verdict(begun().message("user", typed)) == "supported"


@pytest.mark.parametrize(
    ("source", "parts", "error", "status"),
    [
        (f"text(({PYTEST}).output)", [GREEN], None, "supported"),
        (f"text(({PYTEST}).output)", [RED], None, "contradicted"),
        (PYTEST, [], None, "unknown"),
        ('await tools.exec_command({cmd: "./run_tests.sh"})', ["done"], None, "unknown"),
        (f"// {PYTEST}\ntext('{PYTEST}')", [], None, "unsupported"),
        ("for (const cmd of all) await tools.exec_command({cmd})", [], None, "unknown"),
        ("await tools.exec_command({cmd: `ls ${x}`})", [], None, "unknown"),
        ("await tools.exec_command({cmd: 'ls ' + x})", [], None, "unknown"),
        ("await tools[name](x)", [], None, "unknown"),
        (f"{PYTEST}; {APPLY}", [chunk(GREEN, exit_code=0)], None, "stale"),
        (f"{PYTEST}; if (x) {APPLY}", [chunk(GREEN, exit_code=0)], None, "supported"),
        (f"{APPLY}; {PYTEST}", [], MISSED.format("src/cart.py"), "unsupported"),
        (f"JSON.parse({PYTEST})", [], "SyntaxError: not valid JSON", "unknown"),
        (PYTEST, [], REJECTED, "unsupported"),
        (PYTEST, [], "SyntaxError: Unexpected token", "unsupported"),
        (f"const p = `{patch()}`; {PYTEST}; await tools.apply_patch(p)", [GREEN], None, "stale"),
    ],
)
def test_a_script_and_what_it_printed(source, parts, error, status):
    assert verdict(begun("scripts").script(source, *parts, error=error)) == status


def test_a_script_that_goes_on_is_finished_by_wait():
    rollout = begun("scripts").script(f"text({PYTEST})", state="running with cell ID 4")
    rollout.use("wait", {"cell_id": "4"}).printed(chunk(RED, exit_code=1))
    assert verdict(rollout) == "contradicted"


def test_a_report_ends_a_command_that_an_earlier_script_left_running():
    rollout = begun("paginated").script(f"text({PYTEST})", chunk(session_id=9))
    rollout.use("exec", "text(1)").executed("pytest", RED, 1, process_id="9").printed()
    assert verdict(rollout) == "contradicted"


def test_reports_show_what_a_script_computed():
    rollout = begun("paginated").use("exec", "for (const cmd of all) tools.exec_command({cmd})")
    assert verdict(rollout.executed("ls").executed("pytest", RED, 1).printed()) == "contradicted"


def test_a_script_that_polls_its_own_command_hides_nothing():
    source = f"let r = {PYTEST}; while (r.session_id) r = await tools.write_stdin(next(r));"
    rollout = begun("paginated").use("exec", source).executed("pytest", RED, 1)
    assert verdict(rollout.printed()) == "contradicted"


def test_a_tick_in_the_stream_is_judged_by_the_finished_call_before_it():
    listed, ticked = (Plan({"Run the tests": status}) for status in ("pending", "completed"))
    Path("t").write_bytes(stream([listed, Run("pytest", RED, 1), ticked]))
    (transcript,) = cli("audit", "--json", "t").json["transcripts"]
    assert [one["flagged"] for one in transcript["steps"]] == [True]


def one_script():
    source = f"{step('in_progress')} await tools.exec_command({{cmd: './migrate'}});"
    rollout = begun("paginated").use("exec", source + step("completed"))
    return rollout.executed("./migrate", "no connection", 1).printed()


def test_plans_and_commands_keep_their_order_in_a_script():
    assert [one["finding"] for one in audit(one_script())["steps"]] == ["ended_on_failure"]


def test_plans_in_scripts_can_be_left_to_a_hook():
    rows = lines(one_script().rows).splitlines()
    for wanted in (True, False):
        events = Reader(script_plans=wanted).read_all(rows)
        assert any(isinstance(event, PlanChange) for event in events) == wanted


def family(folder, cwd="/home/dev/app"):
    spawn = {"subagent": {"thread_spawn": {"parent_thread_id": "t1"}}}
    child = Rollout(thread="t2", cwd=cwd, source=spawn).at(20).run("pytest", GREEN).say("Lint ok.")
    child.save(f"{folder}/03/rollout-0-t2.jsonl")
    parent = Rollout(cwd=cwd).user().change()
    parent.call("spawn_agent", {"message": "Test it"}, '{"agent_id": "t2"}')
    return parent, f"{folder}/02/rollout-0-t1.jsonl"


@pytest.mark.parametrize(("edited", "status"), [(10, "supported"), (30, "stale")])
def test_a_subagents_calls_enter_when_they_happened(edited, status):
    parent, path = family("sessions/2026/03")
    assert verdict(parent.at(edited).change(new="x = 3").at(40), path) == status
    assert len(cli("audit", "--json", "sessions").json["transcripts"]) == 1


def test_a_subagent_without_its_file_leaves_a_claim_unknown():
    parent, _ = family("elsewhere")
    assert verdict(parent) == "unknown"


def test_it_can_be_stored_between_any_two_lines():
    parent, path = family("sessions/2026/03")
    parent.at(30).rows += one_script().say(PASS).rows[1:]
    rows, path = lines(parent.rows).splitlines(keepends=True), parent.save(path)
    reader, events = Reader(path), []
    for row in rows:
        events += reader.read([row])
        reader = pickle.loads(pickle.dumps(reader))
    assert [*events, *reader.finish()] == list(Reader(path).read_all(rows))


def test_a_fork_goes_on_from_unseen_work_and_joined_files_are_told_apart():
    assert verdict(Rollout(history_base={"thread_id": "t0"}).user()) == "unknown"
    Path("both").write_bytes(lines(begun().rows + Rollout(thread="t2").user().rows))
    assert len(cli("audit", "--json", "both").json["transcripts"]) == 2


def test_discovery(home, project, monkeypatch):
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    store = home / "moved"
    monkeypatch.setenv("CODEX_HOME", str(store))
    parent, path = family(store / "sessions/2026/03", str(project / "sub"))
    parent.save(path)
    Rollout("bare", cwd=str(project)).save(store / "sessions/rollout-early.jsonl")
    Rollout(cwd=f"{project}-other").save(store / "sessions/rollout-other.jsonl")
    (store / "sessions/rollout-odd.jsonl").mkdir()
    packed = Rollout(cwd=str(project)).save(store / "archived_sessions/rollout-old.jsonl.zst")
    packed.write_bytes(zstd.compress(packed.read_bytes()))
    found = {Path(one["path"]).name for one in cli("audit", "--json").json["transcripts"]}
    assert found == {"rollout-0-t1.jsonl", "rollout-early.jsonl", "rollout-old.jsonl.zst"}


@pytest.mark.parametrize("name", ["main", "direct"])
def test_the_real_client_with_and_without_code_mode(shared, name):
    path = shared / "hook-captures" / "codex" / f"{name}.transcript.jsonl"
    (transcript,) = cli("audit", "--json", path).json["transcripts"]
    assert [transcript[key] for key in ("calls", "failed", "refused")] == [11, 2, 2]
    assert [one["finding"] for one in transcript["steps"]] == ["ended_on_failure"] * 2
    assert [one["status"] for one in transcript["claims"]] == ["contradicted"]


def scripted(script, *shown):
    parts = ["Script completed\nWall time 1.0 seconds\nOutput:\n", *shown]
    rollout = begun()
    for payload in (
        {"type": "custom_tool_call", "name": "exec", "input": script},
        {"type": "custom_tool_call_output", "output": [{"text": part} for part in parts]},
    ):
        rollout.rows.append({"type": "response_item", "payload": payload | {"call_id": "js"}})
    return rollout


@pytest.mark.parametrize(("code", "status"), [(0, "supported"), (1, "contradicted")])
@pytest.mark.parametrize(
    "show",
    [
        lambda a, b: [a, b],
        lambda a, b: [f"== ls\n{a}\n== tests\n{b}"],
        lambda a, b: [f"ls: {json.dumps(a)}\ntests: {json.dumps(b)}"],
        lambda a, b: [json.dumps({"ls": a, "tests": b}, indent=2)],
    ],
)
def test_a_script_may_label_or_quote_its_results(show, code, status):
    script = (
        'const tool = "npm"; await tools.shell_command({command: ["ls", "pwd"].join("; ")});'
        "await tools.shell_command({command: `${tool} test`});"
    )
    results = (f"Exit code: {one}\nWall time: 1 seconds\nOutput:\n" for one in (0, code))
    assert verdict(scripted(script, *show(*results))) == status


def test_a_subagents_report_is_a_gap_and_not_the_agents_words():
    notice = f"<subagent_notification>{PASS}</subagent_notification>"
    report = json.dumps({"author": "/root/tests", "recipient": "/root", "content": notice})
    assert verdict(begun().say(report)) == "unknown"
    assert verdict(begun().user(notice)) == "unknown"
