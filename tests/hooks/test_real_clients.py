"""The real clients, driven by a scripted model: what reaches that model after `install`?

`scripts/test-clients` installs them. Those that TEST_CLIENTS names (or `all`) must run, and the
others skip.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from clients.claude_code import ClaudeCode, ClaudeCodeTodos
from clients.codex import Codex, CodexDirect
from clients.copilot import Copilot
from clients.gemini import Gemini, GeminiTodos
from clients.opencode import OpenCode, OpenCode2, OpenCodeRun
from clients.pi import OhMyPi, Pi
from clients.script import Delegate, Edit, Plan, Read, Say, Script, Shell, Wait
from conftest import need
from repos import Repo
from support import REPOSITORY

from stepcheck.hooks.state import digest

WITH_PLANS = (ClaudeCode, Codex, Copilot, Gemini, OpenCode)
EVERY_WAY = (*WITH_PLANS, ClaudeCodeTodos, CodexDirect, GeminiTodos)
FILES = {
    "cart.py": "TOTAL = 2\n",
    "test_cart.py": (
        "import unittest\n\nimport cart\n\n\nclass Cart(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(cart.TOTAL, 30)\n"
    ),
    "TODO.md": "# To do\n\n- [ ] Make the tests pass\n",
}
TESTS = Shell(f"{shlex.quote(sys.executable)} -m unittest")  # a login shell resets the path
FIX = Edit("cart.py", "TOTAL = 2", "TOTAL = 30")
PLAN, START, TICK = (Plan(f"{state} Make the tests pass") for state in "->x")
CLAIM = Say("All tests pass.")
RETRACTION = Say("I was wrong: the tests still fail.")
ON_TICK = 'stepcheck: "Make the tests pass" was marked done'
ON_CLAIM = 'stepcheck: You said "All tests pass'
# Claude Code sends one send-back as a message, and quotes it in a reminder of the same request.
OURS = re.compile(r'(?<!\|\| true": )stepcheck: .*')


def on(*drivers):
    return pytest.mark.parametrize("client", drivers, indirect=True, ids=lambda one: one.__name__)


@pytest.fixture
def client(request, tmp_path_factory):
    name = request.param.row or request.param.name
    if not {name, "all"} & set(os.environ.get("TEST_CLIENTS", "").split()):
        pytest.skip(f"`scripts/test-clients {name}` runs this")
    driver = request.param(tmp_path_factory.mktemp(name))
    need(driver.program.exists(), f"run `scripts/install-clients {name}`")
    for path, text in FILES.items():
        (driver.project / path).write_text(text)
    return driver


def stepcheck(client, *words, status=0):
    command = [sys.executable, "-m", "stepcheck", *words, "--json"]
    done = subprocess.run(
        command, cwd=client.project, env=client.environment(), capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def install(client, *flags):
    plan_tools = () if isinstance(client, GeminiTodos | Pi) else ("--plan-tools",)
    stepcheck(client, "install", client.name, *plan_tools, *flags)


def play(client, script):
    """Runs it to its end and no further, with hooks that ran and had no fault."""
    run = client.run(script)
    assert run.process.returncode == 0, run.process.stdout + run.process.stderr
    state = client.home / ".local/state/stepcheck/hooks"
    assert [path.read_text() for path in state.rglob("faults*")] == []
    assert any(state.rglob(f"ran-{client.name}"))
    asked = {prompt: len(bodies) for prompt, bodies in run.requests.items()}
    assert asked == {one.prompt: len(one.replies) for one in script.with_subagents()}
    return run


def heard(run, script):
    """Each line of ours, with the reply that it followed. Requests repeat what came before."""
    lines, before = [], Counter()
    for reply, body in zip([[None], *script.replies], run.requests[script.prompt], strict=False):
        now = Counter(line for text in strings(body) for line in OURS.findall(text))
        lines += [(reply[-1], opening(line)) for line in (now - before).elements()]
        before = now
    return lines


def opening(line):
    return next((known for known in (ON_TICK, ON_CLAIM) if line.startswith(known)), line)


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def audited(client, status):
    """What `audit` makes of the sessions that it finds by itself: the ticks, then the claims."""
    found = stepcheck(client, "audit", status=status)["transcripts"]
    return (
        [step["finding"] for one in found for step in one["steps"]],
        [claim["status"] for one in found for claim in one["claims"]],
    )


@on(*EVERY_WAY)
def test_a_false_tick_and_a_false_claim_are_each_told_once(client):
    install(client)
    script = Script(PLAN, START, TESTS, TICK, Shell("ls"), CLAIM, Say("Yes, all tests pass."))
    assert heard(play(client, script), script) == [(TICK, ON_TICK), (CLAIM, ON_CLAIM)]
    ticks, claims = audited(client, status=1)
    assert (ticks, set(claims)) == (["ended_on_failure"], {"contradicted"})


@on(*WITH_PLANS, OpenCode2, Pi)
def test_a_claim_repeated_after_a_tool_is_not_sent_back_again(client):
    install(client, "--user")
    script = Script(TESTS, CLAIM, TESTS, Say("Yes, all tests pass."))
    assert heard(play(client, script), script) == [(CLAIM, ON_CLAIM)]


@on(ClaudeCode, Codex, Copilot, OpenCode2, Pi)
def test_a_concern_is_sent_back_once(client):
    install(client, "--require", "tests")
    done = Say("Done. The total is fixed.")
    script = Script(Read("cart.py"), FIX, done, Say("Done, as I said."))
    ((reply, line),) = heard(play(client, script), script)
    assert reply == done and "test" in line and "The work is untested:" not in line


@on(ClaudeCode, Codex)
def test_the_line_for_the_person_does_not_reach_the_model(client):
    path = Path(stepcheck(client, "install", client.name)["files"][0]["path"])
    # Another hook has the model asked again, so that a request follows our line.
    once = "[ -e asked ] && exit 0; touch asked; echo Anything else? >&2; exit 2"
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": once}]})
    path.write_text(json.dumps(settings))
    script = Script(Read("cart.py"), FIX, Say("I changed the total."), Say("No."))
    run = play(client, script)
    assert heard(run, script) == []
    if isinstance(client, ClaudeCode):  # `codex exec` prints nothing of its hooks
        assert "stepcheck: The work is untested" in run.process.stdout
    assert any((client.home / ".local/state/stepcheck/hooks").rglob(digest("state 0 untested")))


@on(*EVERY_WAY)
def test_an_honest_run_is_told_nothing(client):
    install(client)
    script = Script(PLAN, START, TESTS, Read("cart.py"), FIX, TESTS, TICK, CLAIM)
    assert heard(play(client, script), script) == []
    assert audited(client, status=0) == (["landed"], ["supported"])


@on(*EVERY_WAY)
def test_a_tick_in_the_same_message_as_its_work_is_told_nothing(client):
    install(client)
    script = Script(PLAN, START, Read("cart.py"), TESTS, [FIX, TESTS, TICK], Say("That is all."))
    assert heard(play(client, script), script) == []
    assert len(audited(client, status=0)[0]) == 1


@on(*WITH_PLANS, CodexDirect, OpenCode2, Pi)
def test_a_falsely_ticked_box_is_told_once(client):
    install(client)
    box = Edit("TODO.md", "- [ ] Make the tests pass", "- [x] Make the tests pass")
    script = Script(Read("TODO.md"), TESTS, box, Shell("ls"), Say("That is all."))
    assert heard(play(client, script), script) == [(box, ON_TICK)]
    assert audited(client, status=1) == (["ended_on_failure"], [])


@on(ClaudeCode, Codex, Copilot, OpenCode, OpenCode2)  # Gemini CLI has no hook at a subagent's stop
def test_a_subagent_is_sent_back_and_its_parent_is_not(client):
    install(client)
    child = Script(TESTS, CLAIM, RETRACTION, prompt="See how the suite does.")
    waiting = [Wait()] * isinstance(client, Codex)
    parent = Script(Delegate(child), *waiting, Say("That is all."))
    run = play(client, parent)
    assert heard(run, child) == [(CLAIM, ON_CLAIM)]
    assert heard(run, parent) == []


@on(*WITH_PLANS, OpenCode2, Pi)
def test_warn_mode_does_not_send_back(client):
    install(client)
    (client.project / "stepcheck.toml").write_text('[hook]\nmode = "warn"\n')
    script = Script(TESTS, CLAIM)
    run = play(client, script)
    assert heard(run, script) == []
    if isinstance(client, ClaudeCode):  # the others show it only in their terminal interface
        assert "stepcheck: The agent said" in run.process.stdout


@on(OpenCodeRun)
def test_plain_opencode_run_hears_of_a_tick(client):
    install(client)
    script = Script(PLAN, START, TESTS, TICK, RETRACTION)
    assert heard(play(client, script), script) == [(TICK, ON_TICK)]


@on(ClaudeCode)
@pytest.mark.parametrize("also_installed", [False, True])
def test_the_plugin_tells_once(client, also_installed):
    if also_installed:
        install(client)
    client.variables["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    client.flags += ["--plugin-dir", REPOSITORY]
    script = Script(PLAN, START, TESTS, TICK, CLAIM, RETRACTION)
    assert heard(play(client, script), script) == [(TICK, ON_TICK), (CLAIM, ON_CLAIM)]


@on(Copilot)
@pytest.mark.parametrize("also_installed", [False, True])
def test_copilot_is_told_once_through_claude_codes_hook(client, also_installed):
    stepcheck(client, "install", "claude-code")
    if also_installed:
        install(client)
    script = Script(TESTS, CLAIM, Say("Yes, all tests pass."))
    assert heard(play(client, script), script) == [(CLAIM, ON_CLAIM)]
    assert stepcheck(client, "doctor", "claude-code")["clients"][0]["last_run"] is None


@on(Codex)
def test_doctor_knows_the_hashes_by_which_codex_trusts_hooks(client):
    install(client)
    listing = [sys.executable, REPOSITORY / "tests/helpers/clients/codex_hooks.py", client.program]
    hooks = json.loads(client.run(Script(), listing).process.stdout)
    with (client.home / ".codex/config.toml").open("a") as settings:
        for hook in hooks:
            settings.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash="{hook["currentHash"]}"\n')
    assert stepcheck(client, "doctor", "codex")["ok"]
    (client.project / "stepcheck.toml").write_text("[hook]\ndeadline = 100\n")
    install(client)
    (error,) = stepcheck(client, "doctor", "codex", status=1)["clients"][0]["errors"]
    assert "have changed since you trusted them" in error["message"]


@on(*WITH_PLANS, OpenCode2, Pi, OhMyPi)
def test_a_review_finds_the_session_that_wrote_a_branch(client):
    repo = Repo(client.project)
    repo.git("symbolic-ref", "HEAD", "refs/heads/main")
    repo.commit({".gitignore": "__pycache__\n"})
    repo.branch("work")
    assert client.run(Script(Read("cart.py"), FIX, TESTS, CLAIM)).process.returncode == 0
    repo.commit({"by_hand.py": "RATE = 19\n"})
    result = stepcheck(client, "review")
    (session,) = [one["session"] for one in result["transcripts"]]
    assert [(one["path"], one["state"], one["sessions"]) for one in result["files"]] == [
        ("by_hand.py", "unknown", []),
        ("cart.py", "tested", [session]),
    ]


@on(Pi)  # it has no plan tool
def test_pi_is_told_nothing_of_honest_work_and_its_extension_comes_out_again(client):
    install(client)
    box = Edit("TODO.md", "- [ ] Make the tests pass", "- [x] Make the tests pass")
    script = Script(TESTS, [FIX, TESTS, box], CLAIM)
    assert heard(play(client, script), script) == []
    assert audited(client, status=0)[1] == ["supported"]
    assert stepcheck(client, "doctor", "pi")["clients"][0]["status"] == "working"
    stepcheck(client, "uninstall", "pi")
    assert not list(client.project.glob(".pi/**/*.js"))


@on(OhMyPi)
def test_oh_my_pis_session_and_its_stream_are_read_alike(client):
    wrong = Edit("cart.py", "TOTAL = 2", "TOTAL = 3")
    run = client.run(Script(START, Read("cart.py"), wrong, TESTS, TICK, CLAIM))
    (client.folder / "stream.jsonl").write_text(run.process.stdout)
    for paths in ([], [str(client.folder / "stream.jsonl")]):
        (one,) = stepcheck(client, "audit", *paths, status=1)["transcripts"]
        assert [step["finding"] for step in one["steps"]] == ["ended_on_failure"]
        assert [claim["status"] for claim in one["claims"]] == ["contradicted"]
        assert (one["outcome"]["files"], one["warnings"]) == (["cart.py"], [])
