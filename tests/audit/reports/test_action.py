"""The GitHub Action: its scripts run as a runner would run them, and actionlint accepts it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import need
from repos import Repo
from support import GREEN, REPOSITORY, Outcome, Session

ACTION = (REPOSITORY / "action.yml").read_text()
SCRIPTS = REPOSITORY / "scripts" / "action"
DEFAULTS = {"paths": "", "transcripts": "", "fail-on": "", "sarif": "", "python": sys.executable}


@pytest.fixture
def runner(tmp_path_factory):
    need(shutil.which("bash"), "bash is not installed")
    folder = tmp_path_factory.mktemp("runner")
    program = folder / "stepcheck"
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m stepcheck "$@"\n')
    program.chmod(0o755)
    return folder


def step(name, runner, inputs, **variables):
    """Runs a step's script, with the variables that action.yml gives it."""
    values = {f"inputs.{key}": value for key, value in (DEFAULTS | inputs).items()}
    values["steps.install.outputs.program"] = runner / "stepcheck"
    (block,) = (part for part in ACTION.split("- id: ") if part.startswith(f"{name}\n"))
    variables |= {key: values[ref] for key, ref in re.findall(r"([A-Z_]+): \${{ (\S+) }}", block)}
    variables |= {"GITHUB_OUTPUT": runner / "output", "GITHUB_STEP_SUMMARY": runner / "summary"}
    variables |= {"RUNNER_TEMP": runner}
    script = re.search(r'run: bash "\$GITHUB_ACTION_PATH/(\S+)"', block)[1]
    environment = os.environ | {key: str(value) for key, value in variables.items()}
    command = ["bash", REPOSITORY / script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    return Outcome(done.returncode, done.stdout, done.stderr)


def false_claim(path):
    return Session().edit().say("All tests pass.").save(path)


def test_a_flag_is_annotated_summarised_and_fails_the_step(runner):
    false_claim("my logs/a.jsonl")
    (runner / "summary").write_text("earlier\n")
    outcome = step("audit", runner, {"paths": "my logs\n", "sarif": "new/out.sarif"})
    assert (outcome.status, (runner / "output").read_text()) == (1, "status=1\n")
    assert re.search(r"(?m)^::(warning|error) file=my logs/a.jsonl,line=4", outcome.out)
    assert re.match(r"(?s)earlier\n.*All tests pass", (runner / "summary").read_text("utf-8"))
    results = json.loads(Path("new/out.sarif").read_text())["runs"][0]["results"]
    assert [result["ruleId"] for result in results] == ["unsupported", "untested"]


@pytest.mark.parametrize(("fail_on", "status"), [("stale", 0), ("unsupported", 1), ("what", 2)])
def test_fail_on(runner, fail_on, status):
    inputs = {"paths": false_claim("a.jsonl"), "fail-on": fail_on}
    assert step("audit", runner, inputs).status == status


@pytest.mark.parametrize("is_fetched", [False, True])
def test_the_work_does_not_choose_its_own_settings(runner, monkeypatch, is_fetched):
    def git(*words):
        names = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
        return subprocess.check_output(["git", *names, *words], text=True).strip()

    git("init", "-q")
    for code in ("stale", "unsupported"):
        Path("stepcheck.toml").write_text(f'[audit]\ndisable = ["{code}"]\n')
        git("add", "stepcheck.toml")
        git("commit", "-qm", code)
    base, head = git("rev-parse", "HEAD~", "HEAD").split()
    if is_fetched:
        git("clone", "-q", "--depth=1", Path.cwd().as_uri(), "checkout")
        monkeypatch.chdir("checkout")
    inputs = {"paths": false_claim("a.jsonl")}
    changed = step("audit", runner, inputs, SETTINGS_COMMIT=base)
    assert changed.status == 1 and f"that of commit {base} applies" in changed.out
    same = step("audit", runner, inputs, SETTINGS_COMMIT=head)
    assert same.status == 0 and "::warning" not in same.out
    if not is_fetched:
        lost = step("audit", runner, inputs, SETTINGS_COMMIT="0" * 40)
        assert lost.status == 1 and "none applies" in lost.out
        chosen = {"SETTINGS_COMMIT": base, "STEPCHECK_CONFIG": "stepcheck.toml"}
        assert step("audit", runner, inputs, **chosen).status == 0


def test_paths_are_lines_or_patterns(runner):
    for name in ("a b/1.jsonl", "a b/2.jsonl", "[3].jsonl", "--help"):
        Session(name).bash("pytest", GREEN).say("All tests pass.").save(name)
    assert step("audit", runner, {"paths": "  a b/*.jsonl\r\n\n[3].jsonl\n--help"}).status == 0
    assert "4 transcripts" in (runner / "summary").read_text("utf-8")


@pytest.mark.parametrize("paths", ["", " \n", "absent/*.jsonl"])
def test_nothing_to_audit_fails(runner, paths):
    assert step("audit", runner, {"paths": paths}).status == 2


@pytest.mark.parametrize("name", ["paths", "fail-on", "sarif"])
def test_an_input_is_never_run(runner, name):
    inputs = {"paths": false_claim("a.jsonl"), name: '$(touch ran)"; touch ran; `touch ran`'}
    assert step("audit", runner, inputs).status in (1, 2)
    assert not Path("ran").exists()
    assert not re.search(r"run:.*\${{", ACTION)


def test_commands_are_switched_off_while_problems_are_shown(runner):
    out = step("audit", runner, {"paths": "##[group]absent"}).out
    assert re.search(r"(?s)::stop-commands::(\w{32})\n[^\n]*absent.*\n::\1::\n$", out)


@pytest.fixture
def pull_request(tmp_path_factory, monkeypatch):
    """Opens one on a bare remote, and checks its merge out as actions/checkout does."""

    def opened(layout, *, depth=1, later_commits=0):
        folder = tmp_path_factory.mktemp("pull")
        repo = Repo(folder / "work")
        repo.commit({"src/cart.py": "import tax\ntotal = 1\n"})
        repo.branch("topic")
        session = Session().edit(old="total = 1", new="total = 2 + 2").say("All tests pass.")
        sessions = {"s1": session.save(folder / "a.jsonl")}
        checkpoint = layout and repo.checkpoint(sessions, layout=layout)
        repo.commit({"src/cart.py": "import tax\ntotal = 2 + 2\n"}, checkpoint=checkpoint)
        for _ in range(later_commits):
            repo.git("commit", "-q", "--allow-empty", "-m", "More")
        head = repo.commit()
        repo.checkpoint({"s2": Session("Other work").text()}, layout="ref")
        repo.switch("main")
        base = repo.commit({"src/tax.py": "RATE = 20\n"})
        repo.branch("merged")
        merge = repo.merge("topic")
        repo.git("clone", "-q", "--mirror", ".", str(folder / "remote.git"))
        checkout = Repo(folder / "checkout")
        checkout.git("remote", "add", "origin", (folder / "remote.git").as_uri())
        checkout.git("fetch", "-q", *([f"--depth={depth}"] if depth else []), "origin", merge)
        checkout.git("checkout", "-q", merge)
        monkeypatch.chdir(checkout.root)
        return checkout, {"BASE_COMMIT": base, "HEAD_COMMIT": head}

    return opened


@pytest.mark.parametrize(
    ("layout", "options"),
    [("branch", {}), ("ref", {"later_commits": 55}), ("ref", {"depth": None})],
)
def test_with_no_paths_the_pull_request_is_reviewed(runner, pull_request, layout, options):
    checkout, event = pull_request(layout, **options)
    outcome = step("audit", runner, {"sarif": "out.sarif"}, **event)
    assert (outcome.status, (runner / "output").read_text()) == (1, "status=1\n")
    assert "::error file=src/cart.py,line=2,title=stepcheck%3A unsupported::" in outcome.out
    summary = (runner / "summary").read_text("utf-8")
    assert summary.startswith("## stepcheck: 1 flag, 1 file untested\n")
    results = json.loads(Path("out.sarif").read_text())["runs"][0]["results"]
    assert [result["ruleId"] for result in results] == ["unsupported", "untested"]
    assert len(checkout.git("for-each-ref").splitlines()) == 1  # no other work's checkpoint
    assert "depth" not in options or not Path(".git/shallow").exists()


def test_a_review_takes_transcripts(runner, pull_request):
    _, event = pull_request(None)
    alone = step("audit", runner, {}, **event)
    assert alone.status == 0 and "::no session found for 1 changed file%0A" in alone.out
    assert step("audit", runner, {"transcripts": "../*.jsonl"}, **event).status == 1
    assert step("audit", runner, {"transcripts": "a", "paths": "../a.jsonl"}, **event).status == 2


def test_what_the_remote_does_not_give_fails_the_review(runner, pull_request):
    checkout, event = pull_request("branch")
    checkout.git("-C", "../remote.git", "branch", "-D", "entire/checkpoints/v1")
    lost = step("audit", runner, {}, **event)
    assert lost.status == 2 and "not every record could be read" in lost.out
    refused = step("audit", runner, {}, **event | {"HEAD_COMMIT": "1" * 40})
    assert refused.status == 2 and "persist-credentials" in refused.out


def test_the_install_is_private_and_imports_nothing_from_the_checkout(runner):
    # A stand-in for the action's folder, since the real one needs a registry.
    wheel, info = runner / "stepcheck-0-py3-none-any.whl", "stepcheck-0.dist-info"
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: stepcheck\nVersion: 0\n")
        files.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        files.writestr(f"{info}/entry_points.txt", "[console_scripts]\nstepcheck = sys:exit\n")
        files.writestr(f"{info}/RECORD", "")
    for module in ("venv.py", "pip.py"):
        Path(module).write_text("raise SystemExit(9)")
    assert step("install", runner, {}, GITHUB_ACTION_PATH=wheel, PIP_NO_INDEX=1).status == 0
    program = Path((runner / "output").read_text().strip().removeprefix("program="))
    assert program.is_relative_to(runner)
    assert subprocess.run([program]).returncode == 0


def test_a_missing_python_is_explained(runner):
    outcome = step("install", runner, {"python": "no-such-python"})
    assert outcome.status == 2
    assert "setup-python" in outcome.out


def lint(program, *paths):
    found = shutil.which(program) or shutil.which(program, path=REPOSITORY / ".tools" / "bin")
    need(found, f"{program} is not installed; .ci/run installs it")
    done = subprocess.run([found, *paths], cwd=REPOSITORY, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_actionlint_accepts_the_workflow_and_the_action_that_it_uses():
    lint("actionlint", *(REPOSITORY / ".github/workflows").iterdir())


def test_shellcheck_accepts_the_scripts():
    ours = ("measure", "test", "test-clients", "test-installs", "install-clients", "../.ci/run")
    lint("shellcheck", *SCRIPTS.iterdir(), *(SCRIPTS.parent / name for name in ours))
