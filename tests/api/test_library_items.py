"""Items, through the Python API."""

import pytest

import stepcheck as sc

AGENT = ["sh", "-c", "echo hello > greeting.txt"]


def greeting():
    item = sc.add_item("Create greeting.txt. Done when greeting.txt contains hello")
    offered = sc.clarify_item(item.id)
    assert offered.check is None
    assert offered.offer == "git grep --untracked -q . -- ':(glob)**/greeting.txt'"
    return sc.clarify_item(item.id, accept=offered.offer)


def test_an_agent_does_an_item(backlog):
    item = greeting()
    assert sc.close_item(item.id).state == "clarified"
    assert sc.do_item(item.id, AGENT).status == "passed"
    assert sc.list_items() == []
    assert [(one.state, one.basis) for one in sc.list_items(everything=True)] == [("done", "check")]


def test_a_backlog_leaves_the_tree_alone(backlog, project):
    assert sc.do_backlog(AGENT) is None
    greeting()
    assert sc.do_backlog(AGENT, jobs=2).status == "passed"
    assert "greeting.txt" in backlog.files("stepcheck/r1")
    assert not (project / "greeting.txt").exists() and sc.list_items() == []


def test_a_question_is_answered(project):
    item = sc.clarify_item(sc.add_item("Sort out the backups").id)
    assert item.state == "question_open" and "backups" in item.question
    answer = "List the backup jobs in backups.md. Done when backups.md lists each job"
    assert sc.clarify_item(item.id, answer=answer).state == "clarified"
    assert sc.close_item(item.id).basis == "word"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sc.add_item(3), "`text`"),
        (lambda: sc.add_item("Go", after="i1"), "not a list"),
        (lambda: sc.add_item("Go", after=["i9"]), "no item `i9`"),
        (lambda: sc.do_item("i1", "nobody"), "no client"),
        (lambda: sc.do_item("i1", []), "empty"),
        (lambda: sc.do_item("i1", AGENT, tries=0), "`tries`"),
    ],
)
def test_bad_arguments_are_refused(project, call, cause):
    with pytest.raises(sc.InputError, match=cause):
        call()
