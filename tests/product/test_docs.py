"""The manual's examples run, and its links lead somewhere.

A page is tried as a reader would try it, from top to bottom in an empty project that holds
`examples/`. A block under `<!-- file: NAME -->` is saved under that name, and so is a whole flow,
as `FLOW.yaml`. Each command of a `console` block must print what is shown.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import need
from support import REPOSITORY, Session, cli

from stepcheck.cli.catalogue import GROUPS, described
from stepcheck.cli.parser import parser_for

PLACES = ("*.md", "docs/**/*.md", "benchmarks/*.md")
PAGES = sorted(page for place in PLACES for page in REPOSITORY.glob(place))
BLOCK = re.compile(r"(?ms)(?:^<!-- file: (\S+) -->\n+)?^```(\w+)\n(.*?)^```")


def name_of(page):
    return page.relative_to(REPOSITORY).as_posix()


def blocks(language, page):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [text for file, kind, text in found if kind == language and not file]


def examples(language):
    return [
        pytest.param(page, text, id=f"{name_of(page)}-{number}")
        for page in PAGES
        for number, text in enumerate(blocks(language, page), 1)
    ]


def save_files(page):
    Path("examples").symlink_to(REPOSITORY / "examples")
    for file, kind, text in BLOCK.findall(page.read_text("utf-8")):
        if kind == "yaml" and text.startswith("flow: "):
            file = file or f"{text.split()[1]}.yaml"
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(text, encoding="utf-8")


@pytest.mark.parametrize(("page", "code"), examples("python"))
def test_python_examples_run(page, code):
    save_files(page)
    exec(code, {})


@pytest.mark.parametrize("page", [page for page in PAGES if blocks("console", page)], ids=name_of)
def test_commands_print_what_is_shown(page, home):
    """A line of `...` stands for any lines. Progress, on standard error, is not shown."""
    need(os.name == "posix", "the examples are for a POSIX shell")
    save_files(page)
    program = home / "bin" / "stepcheck"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m stepcheck "$@"\n')
    program.chmod(0o755)
    environment = os.environ | {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
    session = "".join(blocks("console", page))
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", session):
        done = subprocess.run(
            ["bash", "-c", command],
            input="",
            capture_output=True,
            text=True,
            timeout=120,
            env=environment,
        )
        expected, printed = (re.sub("time left: .*", "", text) for text in (shown, done.stdout))
        pattern = r"(?:.*\n)+".join(map(re.escape, expected.split("...\n")))
        assert re.fullmatch(pattern, printed), f"$ {command}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize(("page", "text"), examples("toml"))
def test_settings_examples_are_accepted(page, text, home, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    (home / "stepcheck").mkdir()
    (home / "stepcheck" / "stepcheck.toml").write_text(text)
    assert cli("audit", Session().save()).status == 0


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


@pytest.mark.parametrize("name", ["CONTRIBUTING.md", "docs/contributing/architecture.md"])
def test_the_paths_that_contributors_are_sent_to_exist(name):
    """A path starts at the repository or the package. Hidden ones may be made by a script."""
    spans = re.findall(r"`([^`]+)`", BLOCK.sub("", (REPOSITORY / name).read_text("utf-8")))
    words = (word for span in spans for word in span.split())
    paths = [word for word in words if re.fullmatch(r"\w[\w.-]*(/[\w./-]*|\.py)", word)]
    roots = (REPOSITORY, REPOSITORY / "src" / "stepcheck")
    assert paths
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []


def test_what_is_made_from_the_code_is_current():
    command = [sys.executable, REPOSITORY / "scripts" / "update-docs", "--check"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr


def parse(call):
    name, *words = shlex.split(re.split(r" [<>|&]", call)[0], comments=True)
    parser_for(name).parse(words)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks("sh", page)], ids=name_of)
def test_commands_without_output_are_well_formed(page):
    """These need a client, a server or the reader's files."""
    for call in re.findall(r"(?m)(?:^|/|&& )stepcheck (.*)", "".join(blocks("sh", page))):
        parse(call)


@pytest.mark.parametrize("name", [name for group in GROUPS.values() for name in group])
def test_the_examples_of_help_are_well_formed(name):
    parser = parser_for(name)
    for one in (parser, *parser.subcommands.values()):
        for call in described(one.name).examples:
            parse(call)


def test_every_page_is_in_the_readmes_index():
    readme = (REPOSITORY / "README.md").read_text("utf-8")
    assert [page for page in PAGES if f"({name_of(page)})" not in readme] == [
        REPOSITORY / "README.md"
    ]
