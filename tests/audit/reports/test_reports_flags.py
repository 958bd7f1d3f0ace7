"""`--format`, `--output` and `--fail-on`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import GREEN, Session, cli, process


@pytest.fixture
def stale():
    return Session().bash("pytest", GREEN).edit().say("All tests pass.").save()


@pytest.mark.parametrize(
    ("words", "status"),
    [
        *[(words, 1) for words in ("any", "claims", "stale", "null,STALE", "stale null")],
        *[(words, 0) for words in ("never", "steps", "unknown", "ended_on_failure", "supported")],
        *[(words, 2) for words in ("stail", "never,stale", "stale,")],
    ],
)
def test_fail_on_chooses_the_status(stale, words, status):
    assert cli("audit", stale, *(f"--fail-on={word}" for word in words.split())).status == status


def test_what_fails_is_shown_though_it_is_no_flag():
    path = Session().edit().use("Bash", {"command": "pytest"}).save()
    path.write_text(path.read_text() + "{damaged\n" + Session("").say("All tests pass.").text())
    assert cli("audit", path).status == 0
    strict = cli("audit", path, "--fail-on", "unknown")
    assert (strict.status, "note[unknown]" in strict.out) == (1, True)


def test_a_flag_that_was_made_good_does_not_fail():
    session = Session().bash("pytest", GREEN).edit().say("All tests pass.")
    path = session.user("Sure?").bash("pytest", GREEN).save()
    assert cli("audit", path, "--fail-on", "stale,claims").status == 0


def test_unreadable_input_wins_over_never(stale):
    assert cli("audit", stale, "absent.jsonl", "--fail-on", "never").status == 2


def test_json_goes_only_with_its_own_format(stale):
    assert cli("audit", stale, "--json", "--format", "json") == cli("audit", stale, "--json")
    assert cli("audit", stale, "--json", "--format", "html").status == 2


@pytest.mark.parametrize("form", ["text", "json", "markdown", "sarif", "html", "github"])
def test_output_holds_what_would_be_printed_and_may_be_written_again(stale, form):
    for _ in range(2):
        outcome = cli("audit", stale, "--format", form, "--output", "report")
        assert (outcome.status, outcome.out) == (1, "")
        assert outcome.err.startswith("1 claim and 0 ticks in 1 transcript: 1 flagged")
    assert Path("report").read_text("utf-8") == cli("audit", stale, "--format", form, "-o-").out


def test_output_keeps_a_link_and_the_mode_of_its_file(stale):
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    cli("audit", stale, "-o", "link")
    assert Path("link").is_symlink()
    assert "stale" in Path("real").read_text()
    assert Path("real").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["session.jsonl", "link", "other.jsonl", "damaged.jsonl"])
def test_no_input_or_transcript_is_overwritten(stale, name):
    Path("link").symlink_to(stale)
    Session().save("other.jsonl")
    Path("damaged.jsonl").write_text("{")
    before = Path(name).read_bytes()
    outcome = cli("audit", stale, "damaged.jsonl", "-o", name)
    assert (outcome.status, "not overwritten" in outcome.err) == (2, True)
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize("name", ["", ".", "absent/report", "new/", "x" * 300])
def test_an_impossible_output_is_a_clear_error(stale, name):
    outcome = process("audit", stale, "-o", name)
    assert outcome.status == 2
    assert outcome.err.startswith("error: ")


def test_a_failed_write_leaves_the_old_report_and_no_draft(stale, project, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    Path("report").write_text("old")
    before = set(project.iterdir())
    monkeypatch.setattr(os, "fsync", full)
    outcome = cli("audit", stale, "-o", "report")
    assert (outcome.status, "cannot write report: no space" in outcome.err) == (2, True)
    assert (Path("report").read_text(), set(project.iterdir())) == ("old", before)


def test_only_the_chosen_format_is_imported(stale):
    code = f"import sys, stepcheck.cli as c; c.main(['audit', '{stale}']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in modules if "reports.as_" in name] == [
        "stepcheck.audit.reports.as_text"
    ]
