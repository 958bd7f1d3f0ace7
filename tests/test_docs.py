"""The manual's examples run, and its links lead somewhere."""

import re

import pytest
from support import REPOSITORY, Session, cli

from stepcheck.cli.formats import manual_table

PAGES = [*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").glob("*.md")]


def blocks(language):
    pattern = rf"(?ms)^```{language}\n(.*?)^```"
    return [block for page in PAGES for block in re.findall(pattern, page.read_text("utf-8"))]


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code[:40])
def test_python_examples_run(code):
    exec(code, {})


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
