"""Every command that uses a ledger, once, on PostgreSQL and with no Temporal."""

import os
from pathlib import Path

import pytest
from consoles import ASK, console  # noqa: F401
from dispatching import eventually
from running import FAILED, PASSED, PAUSE, WAITING, Runner, effects, save

from stepcheck import answer_question, resume_run, run_flow

# ruff: noqa: F811

PASSWORD = "n0t-to-be-shown"


@pytest.fixture
def runner(postgres_url, monkeypatch, home):
    monkeypatch.setenv("STEPCHECK_LEDGER", postgres_url.replace("@", f":{PASSWORD}@"))
    runner = Runner()
    yield runner
    runner.close()
    left = [path.name for folder in (home, Path()) for path in folder.rglob("*")]
    assert not [name for name in left if "sqlite" in name or name.startswith("postgresql")]


def test_a_run_is_asked_about_edited_resumed_listed_and_cancelled(runner):
    assert runner.command("runs").runs == []
    flow = ASK + "  - {id: last, assert: [{file: %s}]}\n"
    assert runner.run(flow % "missing").end == WAITING
    assert runner.reply("yes").end == FAILED
    assert runner.preview(flow % "effects").exit != 2
    assert (runner.resume(flow % "effects").end, effects()) == (PASSED, ["it"])
    assert runner.show().verdicts == {"approve": "pass", "ship": "pass", "last": "pass"}
    runner.run(ASK, run="other")
    assert runner.cancel("other").status == "cancelled"
    assert [one["status"] for one in runner.command("runs").runs] == ["cancelled", "passed"]
    assert runner.command("ledger", "verify").sound
    for words in (("ledger", "path"), ("ledger", "verify"), ("show", "none")):
        result = runner.text(*words)
        assert PASSWORD not in result.out + result.err
    assert runner.command("ledger", "path").path.startswith("postgresql://postgres@127.0.0.1")


def test_after_a_kill_the_effect_is_adopted(runner):
    flow = f"""
    steps:
      - id: act
        run: echo act >> effects; {PAUSE}
        done_if: &made [{{file: effects}}]
        expect: *made
    """
    runner.crash(flow)
    assert (runner.resume().end, effects()) == (PASSED, ["act"])
    assert runner.command("ledger", "verify").sound


def test_a_killed_step_that_had_not_acted_is_repeated(runner):
    flow = f"""
    steps:
      - id: act
        run: {PAUSE}; echo act >> effects
        done_if: &made [{{file: effects}}]
        expect: *made
    """
    runner.crash(flow)
    assert (runner.resume().end, effects()) == (PASSED, ["act"])


def test_items_are_clarified_done_and_given_to_an_agent(runner):
    do = runner.command
    do("add", "Sort out the backups")
    question = do("clarify").question
    assert do("todo").question["id"] == question["id"]
    words = "List the backup jobs in backups.md. Done: backups.md lists each job with its schedule"
    assert do("answer", question["id"], words, "--clarify").state == "clarified"
    assert do("done", "i1").state == "done"
    parts = "--next", "Write hello in out.txt", "--done", "out.txt contains hello"
    do("add", "Greet", *parts, "--check", "grep hello out.txt")
    assert do("clarify", "i2").exit == 0
    agent = "bash -c 'cat > /dev/null; echo hello > out.txt; echo Written'"
    assert do("do", "i2", "--agent-command", agent).end == PASSED
    assert (do("show", "i2").state, do("todo").items) == ("done", [])
    assert "Written" in runner.text("show", "i2", "--evidence", "transcript").out


def test_the_python_api(runner, monkeypatch):
    url = os.environ["STEPCHECK_LEDGER"]
    monkeypatch.delenv("STEPCHECK_LEDGER")
    run = run_flow(save(ASK), ledger=url)
    answer_question(run.questions[0].id, "yes", ledger=url)
    assert (resume_run(run.id, ledger=url).status, effects()) == ("passed", ["it"])


def test_the_console(runner, console):
    assert "No question waits" in console.get().text
    runner.run(ASK, what="the-cargo")
    runner.command("add", "Pack the van")
    inbox = console.get()
    assert console.post("/questions/q1", inbox, answer="yes").status == 303
    eventually(lambda: runner.show().status == "passed")
    shown = {"/runs": "trial", "/runs/trial": "the-cargo", "/items": "van", "/items/i1": "van"}
    for path, words in shown.items():
        page = console.get(path)
        assert page.status == 200 and words in page.text and PASSWORD not in page.text


def test_two_projects_are_kept_apart(runner, project, monkeypatch):
    assert runner.run(ASK, what="ours").question["id"] == "q1"
    (project / "other" / ".git").mkdir(parents=True)
    monkeypatch.chdir("other")
    assert runner.command("runs").runs == [] and runner.show().is_refusal("trial")
    assert runner.run(ASK, what="theirs").question["id"] == "q1"
    assert (runner.reply("yes").end, effects()) == (PASSED, ["theirs"])
    monkeypatch.chdir(project)
    assert (runner.show().question["text"], effects()) == ("Ship ours?", [])
