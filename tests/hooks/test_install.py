"""`install` and `uninstall`, on settings files as people keep them."""

import codecs
import io
import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hooking import stop_payload
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import RED, REPOSITORY, Session, cli

import stepcheck
from stepcheck._util.folders import state_folder
from stepcheck.hooks.state import digest

FILES = {
    "claude-code": ".claude/settings.local.json",
    "codex": ".codex/hooks.json",
    "copilot": ".github/hooks/stepcheck.json",
    "gemini": ".gemini/settings.json",
    "opencode": ".opencode/plugins/stepcheck.js",
}
THEIRS = {"type": "command", "command": "notify-send stepcheck hook done"}


@pytest.fixture(autouse=True)
def on_the_path(monkeypatch):
    """A project's hook calls `stepcheck` by its name."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def put(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def hooks_of(client):
    return json.loads(Path(FILES[client]).read_text())["hooks"]


def stop_hook(client):
    hooks = hooks_of(client)
    return (hooks.get("Stop") or hooks["AfterAgent"])[-1]["hooks"][-1]


def shell(command, payload=None, **variables):
    return subprocess.run(
        ["/bin/sh", "-c", command],
        input=json.dumps(payload),
        text=True,
        capture_output=True,
        env={"HOME": os.environ["HOME"], "PATH": "/nonexistent", **variables},
    )


def false_claim():
    return stop_payload(Session().bash("pytest", RED, 1), "All tests pass.")


@pytest.mark.parametrize("client", FILES)
def test_it_can_be_repeated_and_leaves_nothing_behind(client, project, monkeypatch):
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert cli("install", client, "--plan-tools").status == 0
    written = (project / FILES[client]).read_bytes()
    assert (sys.executable.encode() in written) == (client == "claude-code")
    assert cli("install", client, "--plan-tools").out.startswith("already installed")
    assert (project / FILES[client]).read_bytes() == written
    assert cli("uninstall", client).status == 0
    assert sorted(path.name for path in project.rglob("*")) == [".git", "src"]
    assert cli("uninstall", client).out.startswith("not installed")


@pytest.mark.parametrize(
    ("client", "events", "timeout"),
    [
        ("claude-code", ["PostToolBatch", "Stop", "SubagentStop"], 70),
        ("codex", ["PostToolUse", "Stop", "SubagentStop"], 70),
        ("gemini", ["AfterTool", "AfterAgent"], 70_000),
    ],
)
def test_events_and_timeouts(client, events, timeout):
    cli("install", client)
    assert (list(hooks_of(client)), stop_hook(client)["timeout"]) == (events, timeout)


def test_the_timeout_follows_a_longer_deadline():
    cli("install", "codex")
    put("stepcheck.toml", "[hook]\ndeadline = 200")
    cli("install", "codex")
    assert stop_hook("codex")["timeout"] == 210


@pytest.mark.parametrize(
    ("client", "variable", "moved", "usual"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", "settings.json", ".claude/settings.json"),
        ("codex", "CODEX_HOME", "hooks.json", ".codex/hooks.json"),
        ("copilot", "COPILOT_HOME", "hooks/stepcheck.json", ".copilot/hooks/stepcheck.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json", ".gemini/settings.json"),
        ("opencode", "OPENCODE_CONFIG_DIR", "plugins", ".config/opencode/plugins"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins", ".config/opencode/plugins"),
    ],
)
def test_the_users_settings(client, variable, moved, usual, home, monkeypatch):
    assert "commit" not in cli("install", client, "--user").out
    assert (home / usual).exists()
    assert f"`stepcheck uninstall {client} --user`" in cli("uninstall", client).out
    monkeypatch.setenv(variable, str(home / "moved"))
    cli("install", client, "--user")
    assert (home / "moved" / moved).exists()


def test_only_claude_code_has_local_settings():
    cli("install", "claude-code", "--local")
    assert [path.name for path in Path(".claude").iterdir()] == ["settings.local.json"]
    assert "use --user" in cli("install", "codex", "--local").err
    assert "did you mean `claude-code`" in cli("install", "claude").err


COMMENTED = """// mine
{
\t"theme": "a // b", /* dark */
\t"hooks": {
\t\t"AfterAgent": [
\t\t\t{"hooks": [{"command": "say"}]} // last, with a comma
\t\t]
\t},
\t"big": 1.0e400  // é  
}"""  # noqa: W291


@pytest.mark.parametrize(
    "content",
    [
        COMMENTED,
        COMMENTED.replace("\n", "\r\n"),
        COMMENTED.encode("utf-8-sig"),
        COMMENTED.encode("utf-16"),
        b'{"latin": "\xe9"}',
        *("", " \n", "{}", "{ }\n", "{\n}\n", "{\n  // none yet\n}\n"),
        '{"hooks": null}',
        '{"hooks":{"AfterAgent":[ ]},"experimental":{"taskTracker":false}}',
        '{\n    "hooks": {},\n    "experimental": {}\n}\n',
        '{"hooks": {"a": 1}, "hooks": {}}',
    ],
)
def test_all_else_is_kept_and_restored(content):
    path = put(FILES["gemini"], content)
    before = path.read_bytes()
    cli("install", "gemini", "--plan-tools")
    (found,) = cli("doctor", "gemini", "--json").json["clients"]
    assert found["installed"][0]["proved"] and not found["warnings"]
    # Gemini CLI itself does not start on a file with a byte-order mark.
    has_mark = before.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16))
    assert found["status"] == ("broken" if has_mark else "working")
    cli("uninstall", "gemini")
    assert path.read_bytes() == before


def test_new_lines_follow_the_files_style():
    path = put(FILES["gemini"], COMMENTED.replace("\n", "\r\n"))
    cli("install", "gemini")
    text = path.read_bytes().decode()
    assert text.count("\n") == text.count("\r\n")
    assert '"say"}]}, // last, with a comma\r\n\t\t\t{\r\n\t\t\t\t"hooks": [' in text


VALUES = st.recursive(
    st.none() | st.integers() | st.text('/*"\\,]}é\n', max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("ab"), inner, max_size=2),
    max_leaves=4,
)
EVENTS = st.dictionaries(st.sampled_from(["Stop", "Other"]), st.lists(VALUES, max_size=2))


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.fixed_dictionaries({}, optional={"a": VALUES, "hooks": EVENTS, "z": VALUES}),
    st.sampled_from([None, 0, 2, "\t"]),
    st.sampled_from(["\n", "\r\n", " // note\n", " /* , */ \n"]),
)
def test_uninstall_undoes_install(data, indent, line_end):
    text = json.dumps(data, indent=indent).replace("\n", line_end) + line_end
    path = put(FILES["claude-code"], text)
    assert cli("install", "claude-code", "--plan-tools").status == 0
    assert path.read_text().count("stepcheck hook") == 3
    cli("uninstall", "claude-code")
    assert path.read_bytes().decode() == text


def test_later_edits_survive_uninstall():
    cli("install", "claude-code", "--plan-tools")
    data = json.loads(Path(FILES["claude-code"]).read_text())
    data["hooks"]["Stop"][0]["hooks"].append(THEIRS)
    data["env"]["MINE"] = "1"
    path = put(FILES["claude-code"], data)
    cli("uninstall", "claude-code")
    left = {"hooks": {"Stop": [{"hooks": [THEIRS]}]}, "env": {"MINE": "1"}}
    assert path.read_text() == json.dumps(left, indent=2)


def test_plan_tools_that_the_user_switched_on_stay_on():
    path = put(FILES["gemini"], {"experimental": {"taskTracker": True}})
    assert "--plan-tools" not in cli("install", "gemini").out
    cli("install", "gemini", "--plan-tools")
    cli("uninstall", "gemini")
    assert json.loads(path.read_text()) == {"experimental": {"taskTracker": True}}


@pytest.mark.parametrize(
    "old",
    [
        "'/old place/python' -E -P -m stepcheck hook codex --mode warn 2>/dev/null || true",
        "/old/bin/stepcheck hook codex --mode=warn",
        "stepcheck hook codex --mode warn",
    ],
)
def test_an_old_entry_is_updated_where_it_is(old):
    wrapped = {"type": "command", "command": "make lint && stepcheck hook codex"}
    group = {"hooks": [THEIRS, {"type": "command", "command": old}, wrapped]}
    put(FILES["codex"], {"hooks": {"Stop": [group]}})
    cli("install", "codex")
    ((first, ours, last),) = (group["hooks"] for group in hooks_of("codex")["Stop"])
    assert (first, last, ours["timeout"]) == (THEIRS, wrapped, 70)
    assert ours["command"] == "stepcheck hook codex --mode warn 2>/dev/null || true"


def test_a_link_and_its_targets_permissions_are_kept(home):
    target = put(home / "dotfiles/gemini.json", "{}")
    target.chmod(0o640)
    link = Path(FILES["gemini"])
    link.parent.mkdir()
    link.symlink_to(target)
    cli("install", "gemini")
    assert link.is_symlink() and "AfterAgent" in target.read_text()
    assert (target.stat().st_mode & 0o777, list(target.parent.iterdir())) == (0o640, [target])


def tracked_link(path, target):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).symlink_to(target)
    for words in (["init", "-q"], ["add", "--force", path]):
        subprocess.run(["git", *words], check=True)


@pytest.mark.parametrize(
    ("client", "link", "target"),
    [
        ("gemini", ".gemini/settings.json", "{home}/other.json"),
        ("gemini", ".gemini/settings.json", "../.git/hooks/pre-commit"),
        ("claude-code", ".claude", "{home}"),
        ("codex", ".codex/config.toml", "{home}/other.toml"),
        ("opencode", ".opencode/plugins", "{home}"),
    ],
)
def test_a_cloned_link_out_of_the_project_is_not_followed(client, link, target, home, project):
    tracked_link(link, target.format(home=home))
    before = {*home.rglob("*"), *project.rglob("*")}
    for flags in ([], ["--dry-run"]):
        outcome = cli("install", client, "--plan-tools", *flags)
        assert (outcome.status, outcome.out) == (2, "")
        assert "by a link that came with the repository" in outcome.err
    assert {*home.rglob("*"), *project.rglob("*")} == before


def test_a_cloned_link_within_the_project_is_followed_and_named(project):
    target = put(project / "agents/gemini.json", "{}")
    tracked_link(FILES["gemini"], "../agents/gemini.json")
    assert f"(which is {target})" in cli("install", "gemini").out
    assert "AfterAgent" in target.read_text()


def test_a_link_in_a_home_folder_that_git_tracks_is_followed(home, project, monkeypatch):
    target = put(project / "gemini.json", "{}")
    monkeypatch.chdir(home)
    tracked_link(FILES["gemini"], target)
    assert cli("install", "gemini").status == 0 and "AfterAgent" in target.read_text()


def test_no_restart_is_asked_for_if_nothing_has_changed():
    assert "to do: restart" in cli("install", "codex").out
    assert "to do: restart" not in cli("install", "codex").out


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n"a": }', "not valid JSON: Expecting value: line 2"),
        ("{} /* open", "not valid JSON"),
        pytest.param("{} " + "/* " * 1_000_000, "not valid JSON", id="many open comments"),
        pytest.param("{}".ljust((4 << 20) + 1), "is larger than the limit of 4 MiB", id="large"),
        pytest.param("[" * 100_000, "not valid JSON", id="deep"),
        ("[]", "the whole file must be an object"),
        ('{"hooks": []}', "`hooks` must be an object"),
        ('{"hooks": {"Stop": {}}}', "`hooks.Stop` must be a list"),
    ],
)
@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_a_file_that_cannot_be_parsed_is_left_alone(command, content, cause):
    path = put(FILES["codex"], content)
    outcome = cli(command, "codex")
    assert (outcome.status, path.read_text()) == (2, content)
    assert f"hooks.json: {cause}" in outcome.err


def test_a_trailing_comma_is_named():
    put(FILES["gemini"], '{\n"a": [1], // last\n}')
    error = cli("install", "gemini").err
    assert "trailing comma" in error and "line 2" in error


def test_a_file_is_not_grown_past_what_uninstall_can_read():
    path = put(FILES["gemini"], "{}".ljust(4 << 20))
    assert "would grow past the limit of 4 MiB" in cli("install", "gemini").err
    assert path.stat().st_size == 4 << 20


@pytest.mark.parametrize(
    "damaged",
    [
        b"",
        b'{"blank": "\xe9"}',
        b'{"sources": {"hooks": "{"}}',
        b'{"made_file": true, "made_folders": -1}',
        pytest.param(b'{"a":' + b"[" * 100_000, id="deep"),
    ],
)
def test_with_a_damaged_note_uninstall_removes_just_the_hooks(damaged):
    cli("install", "gemini")
    (note,) = (state_folder() / "installs").rglob("*.json")
    note.write_bytes(damaged)
    assert cli("uninstall", "gemini").status == 0
    assert json.loads(Path(FILES["gemini"]).read_text()) == {}


def test_a_read_only_file_is_left_alone():
    put(FILES["codex"], "{}").chmod(0o444)
    assert "is read-only" in cli("install", "codex").err


def test_someone_elses_plugin_is_left_alone():
    path = put(FILES["opencode"], "// mine")
    assert "was not written by stepcheck" in cli("install", "opencode").err
    cli("uninstall", "opencode")
    assert path.read_text() == "// mine"


def test_a_dry_run_shows_a_diff_and_writes_nothing(home):
    key = "sk-ant-api03-" + "aB3dE5" * 8
    path = put(FILES["claude-code"], f'{{\n  "key": "{key}" // \x1b[2J\n}}')
    before = path.read_bytes()
    out = cli("install", "claude-code", "--dry-run").out
    assert out.startswith("would update") and '\n+    "Stop": [\n' in out
    assert key not in out and "\x1b" not in out
    result = cli("install", "claude-code", "--dry-run", "--json").json
    assert (result["schema"], result["files"][0]["action"]) == (1, "update")
    assert (path.read_bytes(), list(home.iterdir())) == (before, [])
    cli("install", "claude-code")
    assert '\n-    "Stop": [\n' in cli("uninstall", "claude-code", "--dry-run").out
    assert "Stop" in path.read_text()


@pytest.mark.parametrize(
    "config",
    [
        '# mine\r\nmodel = "m"  # fast\r\n',
        'model = "m"',
        "[tools]\nweb_search = true # yes\n\n[x]\nenabled = true\n",
        "[x]\r\nenabled = true\r\n[tools.update_plan]\r\nenabled = false # why\r\n",
        "[tools.update_plan]\n\n[x]\ny = 1\n",
        "tools = { web_search = true }\n",
        "tools.update_plan.enabled = false\n",
    ],
)
def test_codexs_plan_tool(config):
    path = put(".codex/config.toml", config)
    cli("install", "codex", "--plan-tools")
    text = path.read_bytes().decode()
    assert tomllib.loads(text)["tools"]["update_plan"]["enabled"] is True
    assert text.count("#") == config.count("#")
    later = "\n[projects.p]\n"
    put(path, text + later)
    cli("uninstall", "codex")
    assert path.read_bytes().decode() == config + later


@pytest.mark.parametrize("config", ["model = ", "tools = 3", "[tools]\nupdate_plan = true"])
def test_nothing_is_written_if_codexs_config_cannot_be_changed(config):
    path = put(".codex/config.toml", config)
    assert cli("install", "codex", "--plan-tools").status == 2
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], config)


@pytest.mark.parametrize(("typed", "is_on"), [("y\n", True), ("\n", False), ("", False)])
def test_on_a_terminal_it_offers_plan_tools(typed, is_on, monkeypatch):
    monkeypatch.setattr("stepcheck.cli.hooks.is_terminal", lambda stream: True)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    outcome = cli("install", "codex")
    assert "Switch them on?" in outcome.err and "trust the hooks" in outcome.out
    assert Path(".codex/config.toml").exists() == is_on == ("--plan-tools" not in outcome.out)


def test_the_command_needs_no_path_and_imports_nothing_from_the_project():
    cli("install", "claude-code")
    for name in ("stepcheck", "json"):
        put(f"{name}.py", "open('imported', 'w')")
    done = shell(stop_hook("claude-code")["command"], false_claim(), PYTHONPATH=".")
    assert json.loads(done.stdout)["decision"] == "block"
    assert not Path("imported").exists()


def test_an_odd_path_is_quoted_and_its_removal_is_harmless(home, monkeypatch):
    python = put(home / 'it\'s $HOME; "x"/python', '#!/bin/sh\necho "$6"')
    python.chmod(0o755)
    monkeypatch.setattr("sys.executable", str(python))
    monkeypatch.chdir(home)
    cli("install", "gemini", "--user")
    assert cli("install", "gemini", "--user").out.startswith("already installed")
    command = stop_hook("gemini")["command"]
    assert "$HOME" not in command and shell(command).stdout == "gemini\n"
    python.unlink()
    done = shell(command)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_claude_code_plugin_matches_install_and_fails_open():
    manifest, market, hooks = (
        json.loads((REPOSITORY / name).read_text())
        for name in (
            ".claude-plugin/plugin.json",
            ".claude-plugin/marketplace.json",
            "hooks/hooks.json",
        )
    )
    assert manifest["version"] == stepcheck.__version__
    assert market["plugins"][0]["name"] == manifest["name"]
    command = hooks["hooks"]["Stop"][0]["hooks"][0]["command"]
    cli("install", "claude-code")
    ours = json.dumps(stop_hook("claude-code")["command"])
    installed = json.dumps(hooks_of("claude-code")).replace(ours, json.dumps(command))
    assert hooks["hooks"] == json.loads(installed)
    assert shell(command).returncode == 0
    assert "block" in shell(command, false_claim(), PATH=str(Path(sys.executable).parent)).stdout


def as_released(path=".claude/settings.json"):
    """Version 0.1 put this machine's path into the shared file, with a note of what it made."""
    line = f"{sys.executable} -E -P -m stepcheck hook claude-code --mode warn 2>/dev/null || true"
    group = [{"hooks": [{"type": "command", "command": line, "timeout": 70}]}]
    hooks = dict.fromkeys(["PostToolBatch", "Stop", "SubagentStop"], group)
    file = put(path, {"hooks": hooks, "env": {"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}})
    note = {"made_file": True, "made_folders": 1, "sources": {"": "{}"}, "switched": True}
    put(state_folder() / f"installs/v1/{digest(str(file.resolve()))}.json", note)
    return file


def test_a_released_installation_is_found_and_removed():
    shared = as_released()
    (found,) = cli("doctor", "claude-code", "--json").json["clients"]
    assert found["status"] == "working" and "a team may commit" in found["warnings"][0]["message"]
    assert cli("uninstall", "claude-code").status == 0 and not shared.parent.exists()


def test_installing_again_moves_a_released_hook_with_its_mode_and_plan_tools():
    shared = as_released()
    assert cli("install", "claude-code", "--json").json["scope"] == "local"
    assert not shared.exists() and "--mode warn" in stop_hook("claude-code")["command"]
    assert "ENABLE_TODO_TOOLS" in Path(FILES["claude-code"]).read_text()


def test_a_hook_that_the_team_shares_is_portable_and_the_only_one(monkeypatch):
    cli("install", "claude-code")
    cli("install", "claude-code", "--project")
    assert cli("install", "claude-code").out.startswith("already installed")
    (shared,) = Path(".claude").iterdir()
    assert shared.name == "settings.json" and sys.executable not in shared.read_text()
    monkeypatch.setenv("PATH", "/nonexistent")
    assert "to do: put `stepcheck` on the PATH" in cli("install", "claude-code").out


def test_git_ignores_the_local_file_while_it_is_there():
    subprocess.run(["git", "init", "-q"], check=True)
    before = Path(".git/info/exclude").read_text()
    cli("install", "claude-code")
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""
    cli("uninstall", "claude-code")
    assert Path(".git/info/exclude").read_text() == before


@pytest.mark.parametrize(
    ("before", "kinds"),
    [
        ("", ["tests"]),
        ('# mine\r\n[hook]\r\nmode = "warn" # why\r\n', ["tests"]),
        ('[audit.checks]\ntests = ["./gate"] # ours\n', ["tests"]),
        ('[audit]\nrequire = "lint" # ours\n', ["lint", "tests"]),
    ],
)
def test_require_is_added_to_the_settings(before, kinds):
    path = put("stepcheck.toml", before)
    assert cli("install", "codex", "--require", "tests").status == 0
    text = path.read_bytes().decode()
    assert tomllib.loads(text)["audit"]["require"] == kinds
    kept = [line for line in before.splitlines(keepends=True) if not line.startswith("require")]
    assert all(line in text for line in kept) and text.count("#") == before.count("#")
    assert cli("install", "codex", "--require", "tests").out.startswith("already installed")


@pytest.mark.parametrize(("typed", "is_set"), [("y\n", True), ("\n", False)])
def test_on_a_terminal_it_offers_to_require_tests(typed, is_set, monkeypatch):
    monkeypatch.setattr("stepcheck.cli.hooks.is_terminal", lambda stream: True)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    outcome = cli("install", "opencode")
    assert "Require tests?" in outcome.err
    assert Path("stepcheck.toml").exists() == is_set == ("--require" not in outcome.out)
