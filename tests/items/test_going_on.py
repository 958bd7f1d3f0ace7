"""`answer --resume`, and what is said of an agent's run that passed."""

import pytest
from backlogs import state_of
from consoles import Console
from support import cli

WAYS = pytest.mark.parametrize("what", ["i1", "--all"])


@pytest.mark.parametrize(("last", "status"), [("flow.yaml", 0), ("nothing", 1)])
def test_an_answer_can_resume_its_run(project, last, status):
    steps = f"[{{id: ask, human: Go on}}, {{id: last, assert: [{{file: {last}}}]}}]"
    (project / "flow.yaml").write_text(f"flow: f\nsteps: {steps}\n")
    assert cli("run", "flow.yaml").status == 3
    result = cli("answer", "q1", "yes", "--resume", "--json")
    assert (result.status, result.json["run"]) == (status, "r1")


def test_a_supervised_run_stays_so(project):
    (project / "flow.yaml").write_text(
        "flow: f\nsteps: [{id: a, run: touch a}, {id: b, run: touch b}]\n"
    )
    asked = cli("run", "flow.yaml", "--supervise", "--json").json["questions"][0]
    assert cli("answer", asked["id"], asked["choices"][0], "--resume").status == 3
    assert (project / "a").exists() and not (project / "b").exists()


@WAYS
def test_an_answer_can_resume_an_agents_run(backlog, what):
    backlog.add("a", check="true")
    assert cli("do", what, *backlog.agent).status == 3
    assert cli("answer", "q1", "yes", "--resume").status == 0
    assert state_of("i1") == "done"


def test_an_items_question_has_no_run_to_resume(project):
    cli("add", "Sort out the backups")
    cli("clarify")
    result = cli("answer", "q1", "List the jobs in jobs.md", "--resume")
    assert result.status == 2 and "--clarify" in result.err
    assert state_of("i1") == "question_open"


@WAYS
def test_a_pass_is_not_told_as_a_count_of_steps(backlog, what):
    backlog.add("a")
    done = cli("do", what, *backlog.agent, "-v")
    texts = [done.out, done.err, cli("runs").out, cli("show", "r1").out, cli("show", "i1").out]
    console = Console()
    try:
        texts += [console.get(path).text for path in ("/", "/runs", "/runs/r1", "/items/i1")]
    finally:
        console.close()
    assert done.status == 0 and not [text for text in texts if " verified" in text]
    assert ("on i1 was accepted" if what == "i1" else "joined the branch") in texts[2]
