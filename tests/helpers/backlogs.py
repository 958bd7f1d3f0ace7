"""A repository with a backlog, and a stand-in agent that does what each item's script says."""

import json
import shlex
import sys
import time
from pathlib import Path

import pytest
from repos import Repo
from support import cli

# It finds its item by the first line of its prompt, and runs that item's script for this call.
AGENT = """
import json, pathlib, subprocess, sys
desk, prompt = pathlib.Path(sys.argv[1]), sys.stdin.read()
name = prompt.split()[2]
number = len(list(desk.glob(f"{name}.*.prompt")))
(desk / f"{name}.{number}.prompt").write_text(prompt)
scripts = json.loads((desk / f"{name}.json").read_text())
sys.exit(subprocess.call(["bash", "-ec", scripts[min(number, len(scripts) - 1)], str(desk)]))
"""


class Backlog:
    """In a script, `$0` is a folder outside the repository, for signals and counts."""

    def __init__(self, repo, desk):
        self.repo, self.desk = repo, desk
        (desk / "agent.py").write_text(AGENT)
        self.agent = [
            "--agent-command",
            shlex.join([sys.executable, f"{desk}/agent.py", str(desk)]),
        ]

    def add(self, name, *scripts, check=None, after=()):
        """An item whose check wants the file `name`, unless another is given."""
        (self.desk / f"{name}.json").write_text(json.dumps(scripts or [f"echo {name} > {name}"]))
        words = ["--next", f"Write {name} in {name}.txt", "--done", f"{name}.txt contains {name}"]
        words += ["--check", check or f"test -f {name}"]
        words += [word for one in after for word in ("--after", one)]
        item = cli("add", f"Write {name} today", *words, "--json").json["id"]
        assert cli("clarify", item).status == 0
        return item

    def do(self, *words):
        return cli("do", "--all", *self.agent, "--json", *words)

    def prompts(self, name):
        return [path.read_text() for path in sorted(self.desk.glob(f"{name}.*.prompt"))]

    def wait_for(self, name):
        for _ in range(3_000):
            if (self.desk / name).exists():
                return
            time.sleep(0.02)
        raise AssertionError(f"{name} never came")

    def files(self, branch):
        return self.repo.git("ls-tree", "-r", "--name-only", branch).split()


def statuses(result):
    return {item["id"]: item["status"] for item in result.json["items"]}


def state_of(item):
    return cli("show", item, "--json").json["state"]


def until(name):
    """A script's line that waits for a signal."""
    is_there = f'[ -e "$0/{name}" ]'
    return f"for _ in $(seq 1500); do {is_there} && break; sleep 0.02; done; {is_there}"


@pytest.fixture
def backlog(project, tmp_path_factory):
    (project / ".git").rmdir()
    repo = Repo(project)
    repo.commit({"list": "one\ntwo\n", ".gitignore": "*.local\n"})
    return Backlog(repo, Path(tmp_path_factory.mktemp("desk")))
