"""One project has one ledger, whichever git work tree a command runs in."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import cli


@pytest.fixture
def within(monkeypatch):
    monkeypatch.delenv("STEPCHECK_LEDGER", raising=False)

    def run(folder, *words):
        monkeypatch.chdir(folder)
        return cli(*words)

    return run


def titles(result):
    return [item["title"] for item in result.json["items"]]


def test_work_trees_share_the_main_ones_file_with_no_git_process(
    backlog, project, within, monkeypatch
):
    before = within(project, "ledger", "path").out
    backlog.repo.git("worktree", "add", "--detach", str(tree := backlog.desk / "a tree"))
    monkeypatch.setattr(subprocess, "run", None)
    assert within(tree, "ledger", "path").out == within(project, "ledger", "path").out == before
    assert not within(tree, "add", "Water the plants").err
    assert titles(within(project, "todo", "--json")) == ["Water the plants"]


def test_a_bare_repository_and_a_submodule_are_each_one_project(backlog, project, within):
    git, desk = backlog.repo.git, backlog.desk
    git("clone", "--bare", ".", str(bare := desk / "bare.git"))
    git("-c", "protocol.file.allow=always", "submodule", "add", str(bare), "sub")
    for owner, name in ((bare, "a"), (bare, "b"), (project / "sub", "c")):
        git("-C", str(owner), "worktree", "add", str(desk / name))
    folders = (desk / "a", desk / "b", desk / "c", project / "sub", project)
    a, b, c, sub, main = (within(one, "ledger", "path").out for one in folders)
    assert a == b and c == sub and len({a, c, main}) == 3


def with_earlier_ledger(backlog, project, within):
    """A work tree whose path has a ledger from before it was linked."""
    (tree := backlog.desk / "tree").mkdir()
    within(tree, "add", "Old task")
    within(project, "add", "Main task")
    backlog.repo.git("worktree", "add", str(tree))
    listed = within(tree, "todo", "--json")
    assert titles(listed) == ["Old task"] and "a ledger of its own" in listed.err
    joining = re.search("`(.*)`", listed.err)[1]
    program = f'stepcheck() {{ {sys.executable} -m stepcheck "$@"; }}; {joining}'
    subprocess.run(["bash", "-ec", program], check=True)
    assert sorted(titles(within(project, "todo", "--json"))) == ["Main task", "Old task"]
    return tree


def test_a_work_trees_earlier_ledger_opens_and_can_be_joined(backlog, project, within):
    tree = with_earlier_ledger(backlog, project, within)
    shutil.move(Path(within(tree, "ledger", "path").out.strip()), backlog.desk)
    listed = within(tree, "todo", "--json")
    assert len(titles(listed)) == 2 and not listed.err


def test_on_postgres_too(backlog, project, within, postgres_url, monkeypatch):
    monkeypatch.setenv("STEPCHECK_LEDGER", postgres_url)
    with_earlier_ledger(backlog, project, within)
    backlog.repo.git("worktree", "add", str(new := backlog.desk / "new"))
    listed = within(new, "todo", "--json")
    assert len(titles(listed)) == 2 and not listed.err
