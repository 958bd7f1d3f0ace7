"""`doctor`, on working and broken installations."""

import json
import os
import sys
from hashlib import sha256
from pathlib import Path

import pytest
from hooking import hook
from support import cli
from test_install import FILES, false_claim, on_the_path, put  # noqa: F401

from stepcheck.hooks import CLIENTS, journal
from stepcheck.hooks.state import hooks_folder

EVENTS = ("post_tool_use", "stop", "subagent_stop")


def doctor(client):
    outcome = cli("doctor", client, "--json")
    (found,) = outcome.json["clients"]
    assert outcome.status == (0 if found["status"] == "working" else 1)
    return found


def said(client, level="errors"):
    return "\n".join(problem["message"] for problem in doctor(client)[level])


def codex_hash(event, line):
    """`test_real_clients.py` holds this against Codex itself."""
    hook = {"async": False, "command": line, "timeout": 70, "type": "command"}
    matcher = {"matcher": "update_plan|apply_patch|Bash"} if event == "post_tool_use" else {}
    text = json.dumps({"event_name": event, "hooks": [hook], **matcher}, separators=(",", ":"))
    return f"sha256:{sha256(text.encode()).hexdigest()}"


def trust_codex(more="", program="stepcheck"):
    hooks = Path(FILES["codex"]).resolve()
    line = f"{program} hook codex 2>/dev/null || true"
    states = (
        f'[hooks.state."{hooks}:{event}:0:0"]\ntrusted_hash = "{codex_hash(event, line)}"\n'
        for event in EVENTS
    )
    trusted = f'[projects."{Path.cwd()}"]\ntrust_level = "trusted"\n'
    put(Path.home() / ".codex/config.toml", trusted + "".join(states) + more)


def rewrite(client, old, new):
    path = Path(FILES[client])
    assert old in path.read_text()
    put(path, path.read_text().replace(old, new))


def test_nothing_installed():
    outcome = cli("doctor")
    assert (outcome.status, outcome.out.count("not installed")) == (1, len(CLIENTS))
    assert "stepcheck install CLIENT" in outcome.out


@pytest.mark.parametrize("client", FILES)
def test_it_proves_the_wiring_and_leaves_no_trace(client, home, project):
    cli("install", client, "--plan-tools")
    trust_codex()
    before = set(home.rglob("*"))
    assert doctor(client) == {
        "client": client,
        "status": "working",
        "installed": [
            {
                "scope": "local" if client == "claude-code" else "project",
                "path": str(project / FILES[client]),
                "plugin": False,
                "proved": True,
            }
        ],
        "mode": "send-back",
        "last_run": None,
        "faults": [],
        "errors": [],
        "warnings": [],
    }
    assert cli("doctor").status == 0
    assert set(home.rglob("*")) == before


def test_real_runs_and_faults_are_shown():
    cli("install", "claude-code")
    hook("claude-code", false_claim(), "\x1b[2J")
    assert "last ran: never" in (out := cli("doctor").out)
    assert r"unknown arguments: \x1b[2J" in out
    hook("claude-code", false_claim())
    assert doctor("claude-code")["last_run"].endswith("Z")


@pytest.mark.parametrize("client", FILES)
def test_a_command_that_install_would_not_write_is_not_run(client, project):
    cli("install", client)
    other = put(project / "python", f"#!/bin/sh\n: > {project}/ran")
    other.chmod(0o755)
    called = sys.executable if client == "claude-code" else "stepcheck"
    rewrite(client, f'"{called}', f'"{other}' if called != "stepcheck" else f'"{project}/stepcheck')
    (project / "stepcheck").symlink_to(other)
    assert "so it was not run" in said(client)
    assert not Path("ran").exists()
    cli("install", client)
    assert doctor(client)["installed"][0]["proved"]


@pytest.mark.parametrize("client", ["gemini", "opencode"])
def test_a_command_that_does_not_answer(client, home, monkeypatch):
    monkeypatch.setattr("sys.executable", str(home / "gone"))
    cli("install", client, "--user")
    assert "missed a sample false claim" in said(client)


@pytest.mark.parametrize(
    ("client", "old", "new", "error"),
    [
        ("claude-code", '"hooks": {', '"disableAllHooks": true, "hooks": {', "disables all hooks"),
        ("copilot", '"hooks": {', '"disableAllHooks": true, "hooks": {', "disables all hooks"),
        ("gemini", '"hooks": {', '"hooksConfig": {"enabled": false}, "hooks": {', "disables all"),
        ("gemini", "70000", "70", "the timeout of 0.07 s does not exceed"),
        ("opencode", '"seconds": 70', '"seconds": 5', "the timeout of 5 s does not exceed"),
        ("gemini", "write_todos|", "", "missing for AfterTool"),
        ("claude-code", '"Stop"', '"Other"', "missing for Stop"),
        ("claude-code", '"Stop"', "Stop", "not valid JSON"),
    ],
)
def test_broken_client_settings(client, old, new, error):
    cli("install", client)
    rewrite(client, old, new)
    assert error in said(client)


@pytest.mark.parametrize(
    ("rules", "is_off"),
    [
        (["-extensions/stepcheck.js"], True),
        (["!*.js"], True),
        (["!*.js", "+./extensions/stepcheck.js"], False),
        (["-extensions/other.js", "", 1], False),
    ],
)
def test_an_extension_that_pi_is_set_to_leave_out(rules, is_off):
    cli("install", "pi")
    put(Path(".pi/settings.json"), json.dumps({"extensions": rules}))
    assert ("disables the hook" in said("pi")) is is_off


def test_an_unrelated_broken_file_is_only_a_warning():
    cli("install", "opencode")
    put(FILES["gemini"], "{")
    outcome = cli("doctor")
    assert outcome.status == 0 and "not valid JSON" in outcome.out


def test_our_own_broken_settings():
    cli("install", "gemini")
    put("stepcheck.toml", '[hook]\nmode = "loud"')
    assert "cannot be `loud`" in said("gemini")


def test_the_mode_in_force(monkeypatch):
    cli("install", "gemini")
    monkeypatch.setenv("STEPCHECK_HOOK_MODE", "off")
    assert "the mode is `off`" in said("gemini", "warnings")
    rewrite("gemini", "hook gemini", "hook gemini --mode warn")
    found = doctor("gemini")
    assert (found["mode"], found["installed"][0]["proved"]) == ("warn", True)


def test_plan_tools_that_are_off(monkeypatch):
    cli("install", "claude-code")
    assert "plan tools are off" in said("claude-code", "warnings")
    monkeypatch.setenv("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1")
    assert not said("claude-code", "warnings")


@pytest.mark.parametrize(
    ("more", "error"),
    [
        ("enabled = false", "the SubagentStop hook is disabled"),
        ("[features]\nhooks = false", "`features.hooks` disables all hooks"),
        ("=", "not valid TOML"),
    ],
)
def test_codexs_trust(more, error):
    cli("install", "codex")
    assert "not trust this project" in (errors := said("codex"))
    assert "not trusted yet: PostToolUse, Stop, SubagentStop" in errors
    trust_codex(more)
    assert error in said("codex")


def test_codexs_trust_in_an_earlier_command():
    cli("install", "codex")
    trust_codex(program="/old/bin/python -E -P -m stepcheck")
    assert "have changed since you trusted them: PostToolUse, Stop, SubagentStop" in said("codex")
    rewrite("codex", '"timeout": 70', '"timeout": 70, "statusMessage": "checking"')
    assert not said("codex")  # its hash is not known


@pytest.mark.parametrize(
    ("client", "opening", "cause"),
    [
        ("claude-code", b"// mine\n{", "with comments"),
        ("codex", b"// mine\n{", "with comments"),
        ("codex", b"\xef\xbb\xbf{", "with a byte-order mark"),
        ("codex", b'{"description": "caf\xe9",', "that is not UTF-8"),
        ("codex", b'{"$schema": "x",', "with the key `$schema`"),
        ("gemini", b"\xef\xbb\xbf{", "with a byte-order mark"),
    ],
)
def test_a_file_that_its_client_does_not_read(client, opening, cause):
    put(FILES[client], opening + b'"hooks": {}}')
    assert f"does not read a file {cause}" in cli("install", client, "--json").json["to_do"][0]
    assert f"does not read a file {cause}" in said(client)


def test_claude_code_reads_a_file_with_a_byte_order_mark():
    put(FILES["claude-code"], '{"a": 1}'.encode("utf-16"))
    cli("install", "claude-code")
    assert doctor("claude-code")["status"] == "working"


def test_codex_in_a_linked_work_tree(tmp_path, monkeypatch):
    monkeypatch.chdir(put(tmp_path / "tree/.git", "gitdir: /main/.git/worktrees/tree\n").parent)
    assert "`stepcheck install codex --user`" in cli("install", "codex").out
    assert "linked work tree" in said("codex")


def test_a_client_that_is_started_in_a_subfolder(project, monkeypatch):
    (project / ".git").mkdir(exist_ok=True)
    monkeypatch.chdir(put("src/a.py", "").parent)
    missed = f"only when it is started in {project}"
    assert missed in cli("install", "claude-code", "--project").out
    assert missed in said("claude-code", "warnings")
    assert missed not in cli("install", "claude-code", "--local").out
    assert missed not in said("claude-code", "warnings")


@pytest.mark.parametrize("client", ["codex", "opencode"])
def test_another_name_of_this_interpreter_is_ours(client, home, monkeypatch):
    for name in ("python", "python3.11"):
        (home / name).symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(home / "python"))
    cli("install", client, "--user")
    monkeypatch.setattr(sys, "executable", str(home / "python3.11"))
    assert cli("install", client, "--user").out.startswith("already installed")
    (home / "python").unlink()
    assert f"does nothing, since {home / 'python'} is gone" in said(client)


def test_a_damaged_log_of_faults_is_read_past():
    journal.note_fault("gemini", "late")
    with (hooks_folder() / "faults.jsonl").open("a") as log:
        log.write('{"time": "now", "client": "gemini", "message": 3}\n[]\n{"ti')
    assert [fault["message"] for fault in doctor("gemini")["faults"]] == ["late"]


def test_the_plugin_needs_stepcheck_on_the_path(home, monkeypatch):
    put(home / ".claude/settings.json", json.dumps({"enabledPlugins": {"stepcheck@x": True}}))
    (home / "sh").symlink_to("/bin/sh")
    monkeypatch.setenv("PATH", str(home))
    assert "PATH" in doctor("claude-code")["errors"][0]["help"]
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}{Path(sys.executable).parent}")
    assert doctor("claude-code")["status"] == "working"
