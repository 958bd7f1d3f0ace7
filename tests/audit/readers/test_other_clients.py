"""Droid, Amp, Copilot in VS Code and SWE-agent: what the shared contract does not cover."""

import json
import subprocess

import pytest
from support import GREEN, RED, audit_bytes, cli, statuses
from writers import ROOT, Change, Run, Say, User, vscode, writers
from writers import other_clients as other

WRITERS = writers()
ASK, PASS = User("Fix the cart total."), Say("All tests pass.")
STORAGE = ".config/Code/User/workspaceStorage/a1"
PLACES = {
    "droid": ".factory/sessions/-app/s1.jsonl",
    "amp": ".local/share/amp/threads/T-1.json",
    "copilot-vscode": f"{STORAGE}/chatSessions/s1.json",
    "copilot-vscode log": f"{STORAGE}/chatSessions/s1.jsonl",
    "copilot-vscode-events": f"{STORAGE}/GitHub.copilot-chat/transcripts/s1.jsonl",
}


def as_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def audit(*rows):
    (transcript,) = audit_bytes(as_lines(rows)).json["transcripts"]
    assert not transcript["warnings"]
    return transcript


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def keep(name, scenario, home, folder):
    """Leaves a session of that folder where its client would."""
    put(home / STORAGE / "workspace.json", as_lines([{"folder": folder.as_uri()}]))
    data = WRITERS[name].write(scenario).replace(ROOT.encode(), bytes(folder))
    return put(home / PLACES[name], data)


def found():
    outcome = cli("audit", "--json")
    return outcome.json["transcripts"] if outcome.out else []


@pytest.mark.parametrize("name", PLACES)
def test_only_the_projects_sessions_are_found(name, home, project):
    keep(name, [ASK, Change(), PASS], home, project.with_name(f"{project.name}-2"))
    assert found() == []
    keep(name, [ASK, Change(), PASS], home, project)
    assert [one["format"] for one in found()] == [WRITERS[name].format]


@pytest.mark.parametrize("name", [*PLACES, "swe-agent"])
def test_a_weakened_test_is_a_concern(name):
    edit = Change("tests/test_cart.py", "def test_total():", "@pytest.mark.skip\ndef test_total():")
    scenario = [ASK, Run("pytest", RED, 1), edit, Run("pytest", GREEN), PASS]

    def codes(writer):
        (transcript,) = audit_bytes(WRITERS[writer].write(scenario)).json["transcripts"]
        return [concern["code"] for concern in transcript["concerns"]]

    assert codes(name) == codes("claude-code") != []


@pytest.mark.parametrize("name", PLACES)
def test_review_finds_the_session_behind_a_commit(name, home, project):
    def commit(text):
        put(project / "src/cart.py", text.encode())
        who = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
        for words in (["init", "-q"], ["add", "src"], [*who, "commit", "-qm", "Change the cart"]):
            subprocess.run(["git", *words], check=True)

    edit = Change(old="total = sum(prices)", new="total = round(sum(prices), 2)")
    commit(f"{edit.old}\n")
    commit(f"{edit.new}\n")
    keep(name, [ASK, edit, Run("pytest", GREEN), PASS], home, project)
    (file,) = cli("review", "--json", "HEAD~1..HEAD").json["files"]
    assert (file["path"], len(file["sessions"])) == ("src/cart.py", 1)


def droid(*exchanges):
    messages = [m for n, one in enumerate(exchanges) for m in other.droid_call(n, *one)]
    ends = other.blocks("user", ASK.text), other.blocks("assistant", PASS.text)
    return audit(*other.droid_rows([ends[0], *messages, ends[1]]))


@pytest.mark.parametrize(
    ("shown", "status"),
    [
        ("Background process started (PID: 93)\nCommand: pytest", "unknown"),
        ("Command timed out after 1 seconds. Consider increasing the timeout.", "unsupported"),
        ("Error: Tool execution cancelled by user", "unsupported"),
    ],
)
def test_a_command_that_droid_did_not_see_end_is_no_pass(shown, status):
    assert statuses(droid(("Execute", {"command": "pytest"}, shown))) == [status]


def test_droid_after_compaction_continues_only_if_the_file_begins_with_it():
    rows = other.droid_rows([other.blocks("user", "Go on."), other.blocks("assistant", PASS.text)])
    summary = {"type": "compaction_state", "summaryText": "Earlier."}
    assert statuses(audit(rows[0], summary, *rows[1:])) == ["unknown"]
    assert statuses(audit(*rows[:2], summary, rows[2])) == ["unsupported"]


def test_amps_task_list_is_a_plan():
    task = {"task": {"id": 7, "title": "Migrate the database", "status": "open"}}
    changes = [
        {"action": "create", "title": "Migrate the database"},
        {"action": "update", "taskID": "7", "status": "in_progress"},
        {"action": "update", "taskID": "7", "status": "completed"},
    ]
    calls = [other.amp_call(n, "task_list", one, result=task) for n, one in enumerate(changes)]
    messages = [other.blocks("user", ASK.text), *(m for call in calls for m in call)]
    (step,) = audit(other.amp_thread(messages))["steps"]
    assert (step["text"], step["finding"]) == ("Migrate the database", "null")


def test_a_command_that_amps_user_ran_is_evidence():
    run = {"status": "done", "result": {"output": RED, "exitCode": 1}}
    block = {"type": "manual_bash_invocation", "args": {"cmd": "pytest"}, "toolRun": run}
    messages = [{"role": "info", "content": [block]}, other.blocks("assistant", PASS.text)]
    transcript = audit(other.amp_thread(messages))
    assert (transcript["calls"], statuses(transcript)) == (0, ["contradicted"])


def test_events_take_their_results_from_the_chat_session_and_are_found_once(home, project):
    scenario = [ASK, Change(), Run("pytest >/dev/null", "", 1), PASS]
    bare = as_lines(vscode.events(scenario, has_results=False))
    path = put(home / PLACES["copilot-vscode-events"], bare)
    assert statuses(cli("audit", "--json", path).json["transcripts"][0]) == ["unknown"]
    keep("copilot-vscode", scenario, home, project)
    keep("copilot-vscode log", scenario, home, project)
    assert statuses(cli("audit", "--json", path).json["transcripts"][0]) == ["contradicted"]
    assert len(found()) == len(cli("audit", "--json", home / STORAGE).json["transcripts"]) == 1


def test_events_without_results_are_understood_and_raise_no_flag():
    work = [Change(), Run("pytest", RED, 1)] * 9
    transcript = audit(*vscode.events([ASK, *work, PASS], has_results=False))
    assert (transcript["calls"], statuses(transcript)) == (18, ["unknown"])


def test_older_sessions_pair_a_command_with_its_exit_code_by_its_text():
    session = vscode.session([ASK, Run("./run_tests.sh", "", 2), Run("./run_tests.sh"), PASS])
    (request,) = session["requests"]
    del request["result"]["metadata"]["toolCallResults"]
    for number, part in enumerate(request["response"][:2]):
        part["toolCallId"] = f"view-{number}"
    transcript = audit(session)
    assert (transcript["failed"], statuses(transcript)) == (1, ["supported"])


def test_a_terminal_that_kept_nothing_gives_unknown():
    session = vscode.session([ASK, Change(), Run("npx eslint ."), Say("Lint is clean.")], False)
    data = session["requests"][0]["response"][-2]["toolSpecificData"]
    del data["terminalCommandOutput"], data["terminalCommandState"]["exitCode"]
    assert statuses(audit(session)) == ["unknown"]


def test_a_change_that_fits_no_part_of_the_session_is_damage():
    rows = [*vscode.log([ASK, Change(), PASS]), {"kind": 1, "k": ["requests", 5, "result"], "v": 1}]
    (transcript,) = audit_bytes(as_lines(rows)).json["transcripts"]
    assert transcript["warnings"] == ["line 5 was skipped: it changes what is not there"]
    assert statuses(transcript) == ["unknown"]


@pytest.mark.parametrize(
    ("new", "shown", "status"),
    [
        ("x = 2", "File updated.", "stale"),
        ("x = 1  # one", "File updated.", "supported"),
        ("x = (", "Your proposed edit has introduced new syntax error(s).", "supported"),
    ],
)
def test_swe_agent_edits_the_open_file_by_line(new, shown, status):
    file = f"{ROOT}/src/cart.py"
    steps = [
        other.swe_step("pytest", GREEN),
        other.swe_step("open src/cart.py", f"[File: {file}]\r\n1:import os\r\n2:x = 1", file=file),
        other.swe_step(f"edit 2:2\n{new}\nend_of_edit", shown, file=file),
        other.swe_step("submit", "diff --git", PASS.text),
    ]
    assert statuses(audit({"trajectory": steps})) == [status]
