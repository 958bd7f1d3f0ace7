"""The check that `clarify` offers, and the yes that sets it."""

import json
import subprocess
from pathlib import Path

import pytest
from backlogs import statuses
from consoles import Console
from support import cli
from terminals import Terminal

from stepcheck.items.offers.drawing import draw
from stepcheck.items.offers.project import Project

TASK = "Add `to_csv` to `export.py`"
SEARCH = "grep -qwF -e to_csv -- src/export.py"
ANYWHERE = "git grep --untracked -qwF -e {} -- ':!*.md' ':!*.txt' ':!*.rst'"


@pytest.fixture
def code(backlog):
    backlog.repo.commit({"src/export.py": "def to_json(): ...\n", "old.py": "x = 1\n"})
    return backlog


def shown(item="i1"):
    return cli("show", item, "--json").json


@pytest.mark.parametrize(
    ("task", "command"),
    [
        (TASK, SEARCH),
        ("Add to_csv() to export.py, like `to_xml`", SEARCH),
        ("Add a `--csv` flag", ANYWHERE.format("--csv")),
        ("Create the User model in src/user.py", "test -s src/user.py"),
        ("Delete old.py", "test ! -e old.py"),
        ("Remove `to_json` from export.py", "! grep -qwF -e to_json -- src/export.py"),
        ("Rename `to_json` to `as_json`", ANYWHERE.format("as_json")),
        ("make mypy --strict pass", "mypy --strict ."),
        ("Get npm run lint to pass", "npm run lint"),
        ("Make `go test ./...` pass", "go test ./..."),
        ("Make `pytest -k 'a or b'` pass", "pytest -k 'a or b'"),
        ("Add `to_json` to export.py", None),
        ("Remove the `to_json` warning", None),
        ("Remove the comments from old.py", None),
        ("Add support for Node.js", None),
        ("Make tests pass", None),
        ("Make the build pass", None),
        ("Email Sam about notes.md", None),
        ("Make `pytest; touch x` pass", None),
        ("Make `pytest $(touch x)` pass", None),
        ("Make `touch x` pass", None),
        ("Make `make test deploy` pass", None),
        ("Make `pytest --basetemp=/elsewhere` pass", None),
        ("Create `../outside.py`", None),
        ("pass", None),
        ("Write the results to `out.json` when `--json` is given", None),
        ("Add `--csv` to the README", None),
        ("Generate the types from schema.json", None),
    ],
)
def test_what_is_drawn_from_a_task(code, project, task, command):
    offer = draw(task, "", Project(project), is_for_agent=False)
    assert (offer and offer.command) == command
    if command and command.split()[0] in ("test", "grep", "git", "!"):
        assert subprocess.run(["bash", "-c", command]).returncode == 1


@pytest.mark.parametrize(
    ("task", "file", "content"),
    [
        ("Create `user.py`", "src/user.py", "x = 1"),
        ("Create `user.py`", "user.py", "x = 1"),
        ("Add `User` to user.py", "src/user.py", "class User: ..."),
        ("Create user.py in src/", "src/user.py", "x = 1"),
        ("Create `src/pkg/__init__.py`", "src/pkg/__init__.py", ""),
        ("Add `.gitkeep` to `logs/`", "logs/.gitkeep", ""),
        ("Add `build/` to .gitignore", ".gitignore", "build/"),
        ("Add dist/bundle.js to `.gitignore`", ".gitignore", "/dist/bundle.js"),
        ("Create `app/(auth)/login/page.tsx`", "app/(auth)/login/page.tsx", "x"),
        ("Create the schema in prisma/schema.prisma", "prisma/schema.prisma", "x"),
    ],
)
def test_an_offer_fails_before_the_work_and_passes_after(code, project, task, file, content):
    check = ["bash", "-c", draw(task, "", Project(project), is_for_agent=False).command]
    assert subprocess.run(check).returncode == 1
    (project / file).parent.mkdir(parents=True, exist_ok=True)
    (project / file).write_text(content)
    assert subprocess.run(check).returncode == 0


@pytest.mark.parametrize(
    ("name", "content", "command"),
    [
        ("pyproject.toml", b"[tool.pytest.ini_options]", "python3 -m pytest"),
        ("package.json", '{"scripts": {"test": "jest"}}'.encode("utf-16"), "npm test"),
        ("package.json", b'\xef\xbb\xbf{"scripts": {"test": "jest"}}\r\n', "npm test"),
        ("package.json", b'{"scripts": {"test": "echo no test specified"}}', None),
        ("package.json", b'{"scripts": [', None),
        ("Makefile", b"all:\r\ntest: all\r\n", "make test"),
        ("Makefile", b"test := 1\n", None),
        ("Cargo.toml", b"", "cargo test"),
        ("go.mod", b"", "go test ./..."),
    ],
)
def test_the_projects_test_command_is_read_from_its_files(project, name, content, command):
    (project / name).write_bytes(content)
    (project / "sub").mkdir()
    assert Project(project).test_command == command
    assert Project(project / "sub").test_command == (command and f"(cd .. && {command})")


def test_a_named_test_and_a_task_that_names_nothing(code, project):
    (project / "pytest.ini").touch()
    named, bare = (
        draw(task, "", Project(project), is_for_agent=False)
        for task in ("Fix test_dates", "Fix the parser")
    )
    assert named.command == "python3 -m pytest -k test_dates && python3 -m pytest"
    placed = draw("Contract test in tests/test_api.py", "", Project(project), is_for_agent=False)
    assert placed.command == "test -s tests/test_api.py && python3 -m pytest"
    assert (bare.command, bare.is_specific) == ("python3 -m pytest", False)


def test_a_list_is_worked_through_with_one_yes(code, project):
    code.repo.commit({"scripts/test": "#!/bin/sh\ntest -f list\n"})
    (project / "scripts/test").chmod(0o755)
    code.repo.git("commit", "-am", "Let it run")
    tasks = {
        "Add `to_csv` to `export.py`": "echo 'def to_csv(): ...' >> src/export.py",
        "Create src/user.py": "echo 'class User: ...' > src/user.py",
        "Add `to_xml`": "echo 'def to_xml(): ...' >> old.py",
    }
    (project / "TODO.md").write_text("".join(f"- [ ] {task}\n" for task in tasks))
    for task, script in tasks.items():
        (file := code.desk / f"{task.split()[1]}.json").parent.mkdir(exist_ok=True)
        file.write_text(json.dumps([script]))
    cli("add", "--from", "TODO.md")
    offered = cli("clarify")
    assert f"{SEARCH} && ./scripts/test" in offered.out and shown()["check"] is None
    for text in (offered.out, cli("todo").out, code.do().err):
        assert "stepcheck accept i1 i2 i3" in text
    assert cli("accept", "--all").status == 0
    assert statuses(code.do()) == dict.fromkeys(("i1", "i2", "i3"), "closed")
    assert cli("ledger", "verify").status == 0


def test_an_offer_changes_no_exit_status_and_needs_a_person(code, monkeypatch):
    cli("add", TASK, "--done", "export.py defines to_csv")
    cli("add", TASK, "--actor", "operator")
    assert cli("clarify", "i1", "--preview", "--json").json["items"][0]["offer"]
    assert cli("accept", "i1").status == 2
    assert cli("clarify", "i1").status == 0
    cli("clarify", "i2")
    assert "i2 is offered no check" in cli("accept", "i1", "i2").err
    with monkeypatch.context() as inside:
        inside.setenv("STEPCHECK_AGENT_STEP", "1")
        assert "only a person" in cli("accept", "--all").err
        for source in ([TASK], ["--from", "list.md"]):
            Path("list.md").write_text(f"- [ ] {TASK}\n")
            assert "only a person" in cli("add", *source, "--check", "true").err
    assert shown()["check"] is None
    cli("edit", "i1", "--text", "Something else")
    assert shown()["offer"] is None


@pytest.mark.parametrize(("keys", "check"), [("y\n", SEARCH), ("\n", None)])
def test_a_terminal_asks_in_place(code, keys, check):
    cli("add", TASK, "--done", "export.py defines to_csv")
    terminal = Terminal("clarify")
    try:
        terminal.expect(SEARCH)
        terminal.expect("[y/N]: ")
        terminal.type(keys)
        assert terminal.finish() == 0
    finally:
        terminal.close()
    assert (shown()["state"], shown()["check"]) == ("clarified", check)


def test_the_consoles_button_accepts_only_what_it_showed(code):
    cli("add", TASK)
    cli("clarify")
    console = Console()
    try:
        page = console.get("/items/i1")
        assert SEARCH in page.text
        assert console.post("/items/i1/accept", page, command="true").status == 422
        assert console.post("/items/i1/accept", page, command=page.hidden("command")).status == 303
    finally:
        console.close()
    assert (shown()["state"], shown()["check"]) == ("clarified", SEARCH)
