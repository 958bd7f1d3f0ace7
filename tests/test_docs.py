"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import need
from support import REPOSITORY, Session, cli

from stepcheck.cli.formats import manual_table

PAGES = [*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").glob("*.md")]
RUNS = REPOSITORY / "docs" / "runs.md"


def blocks(language, pages=PAGES):
    pattern = rf"(?ms)^```{language}\n(.*?)^```"
    return [block for page in pages for block in re.findall(pattern, page.read_text("utf-8"))]


@pytest.fixture
def flows():
    for text in blocks("yaml", [RUNS]):
        Path(f"{text.split()[1]}.yaml").write_text(text, encoding="utf-8")


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code[:40])
def test_python_examples_run(code, flows):
    exec(code, {})


@pytest.mark.parametrize(
    ("page", "topic"),
    [("README.md", "ship.yaml"), ("docs/runs.md", "ship.yaml"), ("README.md", "stepcheck do")],
)
def test_runs_print_what_is_shown(page, topic, flows):
    """A line of `...` stands for any lines."""
    need(os.name == "posix", "the examples are for a POSIX shell")
    Path("examples").symlink_to(REPOSITORY / "examples")
    session = "".join(text for text in blocks("console", [REPOSITORY / page]) if topic in text)
    assert session
    program = 'stepcheck() { "$0" -m stepcheck "$@"; }'
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", session):
        words = ["bash", "-c", f"{program}; {command}", sys.executable]
        done = subprocess.run(words, input="", capture_output=True, text=True, timeout=120)
        expected, printed = (re.sub("time left: .*", "", text) for text in (shown, done.stdout))
        pattern = r"(?:.*\n)+".join(map(re.escape, expected.split("...\n")))
        assert re.fullmatch(pattern, printed), f"$ {command}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("text", blocks("toml"), ids=lambda text: text[:20])
def test_settings_examples_are_accepted(text, home, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    (home / "stepcheck").mkdir()
    (home / "stepcheck" / "stepcheck.toml").write_text(text)
    assert cli("audit", Session().save()).status == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


def test_the_table_of_formats_is_current():
    assert manual_table() in (REPOSITORY / "docs" / "formats.md").read_text("utf-8"), (
        "run scripts/update-docs"
    )
