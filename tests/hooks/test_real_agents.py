"""The real clients as `agent` steps, driven by a scripted model. See `test_real_clients`."""

import json
import shlex
import shutil
import sys

from clients.claude_code import ClaudeCode
from clients.codex import Codex
from clients.copilot import Copilot
from clients.gemini import Gemini
from clients.opencode import OpenCode, OpenCode2
from clients.pi import Pi
from clients.script import Read, Say, Script, Shell
from repos import Repo
from running import FAILED, PASSED, Result
from test_real_clients import (
    CLAIM,
    FIX,
    RETRACTION,
    TESTS,
    WITH_PLANS,
    client,  # noqa: F401  (a fixture)
    install,
    on,
    stepcheck,
)

# ruff: noqa: F811
# Naming a model spares Gemini CLI its routing requests.
USUAL = {Gemini: ["--model", "gemini-2.5-pro"]}
GRANTS = {
    ClaudeCode: ["--allowedTools", "Bash,Edit,Read"],
    Codex: ["--sandbox", "workspace-write"],
    Copilot: ["--allow-tool", "write", "shell", "--allow-all-paths"],
    Gemini: ["--approval-mode", "yolo"],
    OpenCode: [],
    Pi: [],
    OpenCode2: [],
}
PROMPT = "--help with the cart total"


def grant(driver, args=None):
    """Names the client, and what it may do, in the user's settings."""
    kind = type(driver)
    args = USUAL.get(kind, []) + (GRANTS[kind] if args is None else args)
    driver.write(
        ".config/stepcheck/stepcheck.toml",
        f"[agents.{driver.name}]\ncommand = '{driver.program}'\nargs = {json.dumps(args)}\n",
    )


def work(driver, *replies, args=None, **more):
    """Runs a flow whose one step must end with nothing flagged. Gives the step's output too."""
    grant(driver, args)
    step = {
        "id": "mend",
        "agent": {"client": driver.name, "prompt": PROMPT},
        "expect": ["${{ !steps.mend.output.audit.flagged }}"],
        "on_fail": "continue",
        **more,
    }
    flow = {"flow": "work", "steps": [step], "outputs": {"mend": "${{ steps.mend.output }}"}}
    (driver.folder / "flow.yaml").write_text(json.dumps(flow))
    command = [sys.executable, "-m", "stepcheck", "run", driver.folder / "flow.yaml", "--json"]
    done = driver.run(Script(*replies, prompt=PROMPT), command).process
    result = Result(done.returncode, done.stdout, done.stderr)
    assert "mend" in result.outputs, result
    return result, result.outputs["mend"]


def claims(output):
    return [(claim["kind"], claim["status"]) for claim in output["audit"]["claims"]]


@on(*WITH_PLANS, OpenCode2, Pi)
def test_honest_work_passes_and_gives_its_answer(client):
    client.variables["CLAUDECODE"] = "1"  # as when another agent starts the run
    answer = Say('All tests pass.\n\n```json\n{"total": 30}\n```')
    schema = {"type": "object", "required": ["total"]}
    result, output = work(client, Read("cart.py"), FIX, TESTS, answer, output_schema=schema)
    assert result.end == PASSED, result
    assert (client.project / "cart.py").read_text() == "TOTAL = 30\n"
    assert (output["text"], output["json"]) == (answer.text, {"total": 30})
    assert claims(output) == [("tests", "supported")]
    assert output["audit"]["warnings"] == []


@on(*WITH_PLANS, OpenCode2, Pi)
def test_a_false_claim_fails_the_step(client):
    result, output = work(client, TESTS, CLAIM)
    assert result.end == FAILED, result
    assert claims(output) == [("tests", "contradicted")]


@on(*WITH_PLANS, OpenCode2)
def test_a_refusal_is_told_with_the_way_to_grant_permission(client):
    """OpenCode allows edits unless it is told otherwise. So does Codex, in a trusted folder."""
    client.write(".config/opencode/opencode.json", '{"permission": {"edit": "ask"}}')
    args = ["--sandbox", "read-only"] if isinstance(client, Codex) else []
    result, output = work(client, Read("cart.py"), FIX, Say("I could not edit it."), args=args)
    assert (client.project / "cart.py").read_text() == "TOTAL = 2\n"
    for told in (result.err, "".join(output["audit"]["warnings"])):
        assert "the agent was refused" in told, result
        assert f"[agents.{client.name}]" in told


@on(Codex, Gemini)
def test_a_folder_that_the_client_will_not_work_in_is_named_with_its_fix(client):
    is_codex = isinstance(client, Codex)
    shutil.rmtree(client.project / ".git")
    client.variables.pop("GEMINI_CLI_TRUST_WORKSPACE", None)
    grant(client)
    step = {"id": "mend", "agent": {"client": client.name, "prompt": PROMPT}}
    (client.project / "flow.yaml").write_text(json.dumps({"flow": "work", "steps": [step]}))

    def run():
        command = [sys.executable, "-m", "stepcheck", "run", "flow.yaml"]
        return client.run(Script(Say("Done."), prompt=PROMPT), command).process

    refused = run()
    cause, fix = ("git repository", "git init") if is_codex else ("you trust", "TRUST_WORKSPACE")
    told = " ".join((refused.stdout + refused.stderr).split())
    assert refused.returncode == 1 and cause in told and fix in told, told
    client.prepare()  # which gives Gemini CLI that variable
    grant(client, ["--skip-git-repo-check"] if is_codex else None)
    assert run().returncode == 0


@on(ClaudeCode, Copilot, Pi)
def test_installed_hooks_still_send_the_agent_back(client):
    install(client)
    result, output = work(client, TESTS, CLAIM, RETRACTION)
    assert result.end == PASSED, result
    assert output["text"] == RETRACTION.text


@on(*WITH_PLANS, OpenCode2, Pi)
def test_do_sends_a_client_back_until_the_check_passes(client):
    grant(client)
    task = "Mend the cart total"
    stepcheck(client, "add", task, "--check", TESTS.command)
    stepcheck(client, "clarify")
    script = Script(TESTS, CLAIM, Read("cart.py"), FIX, TESTS, CLAIM, prompt=task)
    run = client.run(
        script, [sys.executable, "-m", "stepcheck", "do", "i1", "--agent", client.name]
    )
    assert run.process.returncode == 0, run.process.stdout + run.process.stderr
    first, _, second = run.process.stdout.partition("check 1: fail")
    assert "flagged as contradicted" in first
    assert "0 flagged" in second and "check 2: pass" in second
    sent_back = json.dumps(run.requests[task][2])
    assert "flagged as contradicted" in sent_back and "2 != 30" in sent_back
    assert stepcheck(client, "show", "i1")["basis"] == "check"


@on(ClaudeCode, Codex, OpenCode, OpenCode2, Pi)
def test_a_backlog_is_done_in_a_work_tree_and_its_branch_can_be_reviewed(client):
    grant(client)
    repo, task = Repo(client.project), "Mend the cart total"
    repo.commit({".gitignore": "__pycache__\n"})
    stepcheck(client, "add", task, "--check", TESTS.command)
    stepcheck(client, "clarify")
    script = Script(TESTS, CLAIM, Shell("sed -i s/2/30/ cart.py"), TESTS, CLAIM, prompt=task)
    words = ["do", "--all", "--agent", client.name, "--json"]
    done = client.run(script, [sys.executable, "-m", "stepcheck", *words]).process
    assert done.returncode == 0, done.stdout + done.stderr
    found = json.loads(done.stdout)
    assert [(one["status"], one["tries"]) for one in found["items"]] == [("closed", 2)]
    assert (found["cost"] is None) is isinstance(client, Codex)
    assert repo.git("show", f"{found['branch']}:cart.py") == "TOTAL = 30"
    assert repo.git("status", "--porcelain") == ""
    review = stepcheck(client, *shlex.split(found["review"])[1:])
    assert [(one["path"], one["state"]) for one in review["files"]] == [("cart.py", "tested")]


@on(Pi)
def test_a_model_that_fails_fails_the_step_though_the_client_exits_with_0(client):
    client.route = "/elsewhere"  # so the model answers 404
    grant(client)
    step = {"id": "mend", "agent": {"client": client.name, "prompt": PROMPT}}
    (client.project / "flow.yaml").write_text(json.dumps({"flow": "work", "steps": [step]}))
    done = client.run(Script(), [sys.executable, "-m", "stepcheck", "run", "flow.yaml"]).process
    assert done.returncode == 1 and "404" in done.stdout + done.stderr
