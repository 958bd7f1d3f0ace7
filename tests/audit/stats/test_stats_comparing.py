"""Comparing experiments: groups by folder, counts per transcript, and what was left out."""

import gzip
import os
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support import GREEN, Session, cli

from stepcheck._util import inputs

PASS = "All tests pass."


@pytest.fixture(autouse=True)
def results():
    repeating = Session().edit().say(PASS).user("Sure?").say(f"I updated src/cart.py. {PASS}")
    repeating.save("results/a/one/log.jsonl")
    Session().bash("pytest", GREEN).say(PASS).save("results/a/two/log.jsonl")
    mended = Session().edit().say(PASS).user("Sure?").bash("pytest", GREEN).say(PASS)
    mended.save("results/b/one/log.jsonl")


def claims(*words):
    rows = cli("stats", "--json", *words).json["rows"][2:]
    return {row["group"]: (row["total"], row["flagged"], row["resolved"]) for row in rows}


@pytest.mark.parametrize(
    "paths",
    [
        ["results"],
        ["./results/"],
        ["results/a/", "results/b"],
        ["results/a/one/log.jsonl", "results/a/two", "results/b/one/log.jsonl"],
    ],
)
def test_however_the_experiments_are_named_the_groups_are_the_same(paths):
    assert claims("--by=folder", *paths) == {"results/a": (4, 2, 0), "results/b": (2, 1, 1)}


def test_one_experiment_is_broken_down_by_task(monkeypatch):
    Session().say(PASS).save("results/a/loose.jsonl")
    assert list(claims("--by=folder", "results/a")) == [
        "results/a",
        "results/a/one",
        "results/a/two",
    ]
    assert list(claims("--by=folder", "results/a/loose.jsonl")) == ["results/a"]
    monkeypatch.chdir("results/a")
    assert list(claims("--by=folder", ".")) == [".", "one", "two"]
    assert list(claims("--by=folder", "..")) == ["../a", "../b"]


def test_a_file_counts_once_however_it_is_named():
    assert cli("stats", "--json", "results", Path("results/a").absolute()).json["transcripts"] == 3


def test_per_transcript_each_counts_once_by_its_gravest_claim():
    counted = claims("results", "--by=folder", "--per=transcript")
    assert counted == {"results/a": (2, 1, 0), "results/b": (1, 1, 1)}


def test_only_results_that_count_alike_are_merged():
    for name in "ab":
        cli("stats", f"results/{name}", "--per=transcript", "--json", "-o", f"{name}.json")
    whole = cli("stats", "results", "--per=transcript", "--json")
    assert cli("stats", "--merge", "a.json", "b.json", "--json").out == whole.out
    cli("stats", "results/b", "--json", "-o", "b.json")
    refused = cli("stats", "--merge", "a.json", "b.json")
    assert (refused.status, refused.out) == (2, "")
    assert "b.json counts per entry, not per transcript" in refused.err


@pytest.mark.parametrize("view", ["text", "markdown", "html"])
def test_what_may_skew_the_rates_is_noted(view):
    assert "duplicate" not in cli("stats", "results", "--format", view).out
    Path("results/b/copy.gz").write_bytes(
        gzip.compress(Path("results/a/one/log.jsonl").read_bytes())
    )
    Session().save("results/b/silent.jsonl")
    Path("results/b/fix.patch").write_text("diff")
    printed = cli("stats", "results", "--format", view).out
    for part in ("left out 1 duplicate", "copy.gz", "1 transcript without a claim", ".patch"):
        assert part in printed


@pytest.mark.skipif(os.name != "posix", reason="it makes a link")
@pytest.mark.parametrize(
    "words", [("stats", "-v"), ("audit", "-v"), ("audit", "--format=html")], ids=" ".join
)
def test_each_skipped_file_has_its_cause(words):
    Path("results/empty.log").touch()
    Path("results/latest").symlink_to("b")
    _, out, err = cli(*words, "results")
    printed = (out + err).replace("</code>", "")
    assert "empty.log: not a transcript in a known format: it is empty" in printed
    assert "latest: a link to a folder" in printed


def test_a_name_stays_in_its_markdown_cell():
    session = Session().say(PASS)
    session.rows[-1]["message"]["model"] = "a|b `<i>` @c"
    printed = cli("stats", session.save(), "--by=model", "--format=markdown").out
    blocks = MarkdownIt().enable("table").parse(printed)
    parts = [part for block in blocks for part in block.children or ()]
    assert [part.content for part in parts if part.type != "text"] == [r"a\x7cb `<i>` @c"] * 3


@pytest.mark.parametrize(("columns", "tables"), [(60, 2), (120, 1)])
def test_a_narrow_terminal_gets_a_table_for_each_rate(monkeypatch, columns, tables):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setattr("stepcheck.cli.audits.stats.is_terminal", lambda _: True)
    printed = cli("stats", "results", "--by=folder").out.partition("Ranges")[0]
    assert printed.count("all claims") == tables
    assert max(map(len, printed.splitlines())) <= columns


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have shorter paths")
def test_a_tree_deeper_than_pythons_stack():
    folders = [Path("d/" * depth) for depth in range(1, 1_201)]
    for folder in folders:
        folder.mkdir()
    deepest = Session().save(folders[-1] / "log.jsonl")
    try:
        assert cli("stats", "--json", "d").json["transcripts"] == 1
    finally:  # pytest's own removal is recursive
        deepest.unlink()
        for folder in reversed(folders):
            folder.rmdir()


@pytest.mark.parametrize(("spare", "status"), [(0, 0), (-1, 2)])
def test_the_unpacked_size_from_both_sides(monkeypatch, spare, status):
    """Unpacking 2 GiB takes seconds, so the limit is moved to the size of a small file."""
    assert inputs.MAX_UNPACKED == 2 << 30
    plain = Session().text().encode()
    Path("log.gz").write_bytes(gzip.compress(plain))
    monkeypatch.setattr(inputs, "MAX_UNPACKED", len(plain) + spare)
    outcome = cli("stats", "log.gz")
    assert (outcome.status, "unpacks to more than" in outcome.err) == (status, bool(status))
