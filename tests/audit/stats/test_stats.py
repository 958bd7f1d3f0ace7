"""`stepcheck stats`: what is counted, and its four views."""

import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GREEN, Session, cli

from stepcheck.audit.stats.counts import wilson

PASS = "All tests pass."
COUNTS = ("transcripts", "total", "flagged", "resolved", "unverifiable")
MARKUP = "<img src=x onerror=alert(1)>\x1b[2J"


def save(session, name, model="a-model", began="2026-03-02T10:00:00Z"):
    for row in session.rows:
        row["timestamp"], row["sessionId"] = began, name
        row["message"]["model"] = model
    return session.save(f"logs/{name}.jsonl")


def false_claim():
    return Session().edit().say(PASS)


@pytest.fixture
def logs():
    save(Session().bash("pytest", GREEN).say(PASS), "true")
    save(false_claim().user("Sure?").bash("pytest", GREEN).say(PASS), "mended", "b-model")
    save(Session().call("Task", {"prompt": "Test"}).say(PASS), "unseen", None, None)
    save(Session().todos("> Migrate the database").todos("x Migrate the database"), "tick")
    return "logs"


def counts(*words):
    rows = cli("stats", "--json", *words).json["rows"]
    return {(r["by"], r["group"], r["subject"]): tuple(r[name] for name in COUNTS) for r in rows}


def test_what_is_counted(logs):
    claims, ticks = (3, 4, 1, 1, 1), (1, 1, 1, 0, 0)
    assert counts(logs) == {
        ("total", "all", "claims"): claims,
        ("total", "all", "ticks"): ticks,
        ("agent", "claude-code", "claims"): claims,
        ("agent", "claude-code", "ticks"): ticks,
        ("model", "a-model", "claims"): (1, 1, 0, 0, 0),
        ("model", "b-model", "claims"): (1, 2, 1, 1, 0),
        ("model", None, "claims"): (1, 1, 0, 0, 1),
        ("model", "a-model", "ticks"): ticks,
        ("kind", "tests", "claims"): claims,
        ("kind", "plan", "ticks"): ticks,
        ("week", "2026-W10", "claims"): (2, 3, 1, 1, 0),
        ("week", None, "claims"): (1, 1, 0, 0, 1),
        ("week", "2026-W10", "ticks"): ticks,
    }


def test_the_counts_of_separate_runs_add_up(logs):
    parts = [counts(path) for path in Path(logs).iterdir()]
    for key, whole in counts(logs).items():
        assert tuple(map(sum, zip(*(p[key] for p in parts if key in p), strict=True))) == whole


@pytest.mark.parametrize(
    ("began", "week"),
    [
        ("2027-01-01T00:00:00Z", "2026-W53"),
        ("2026-03-02T01:00:00+09:00", "2026-W09"),
        ("0001-01-01T00:00:00+09:00", None),
        ("last Tuesday", None),
    ],
)
def test_weeks_are_iso_weeks_in_utc(began, week):
    assert ("week", week, "claims") in counts(save(false_claim(), "a", began=began))


@pytest.mark.parametrize(
    ("count", "total", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (0, 20, 0.0, 0.1611), (1, 29, 0.0061, 0.1718)],
)
def test_wilson_intervals(count, total, low, high):
    rate = wilson(count, total)
    assert (round(rate.low, 4), round(rate.high, 4)) == (low, high)


@given(st.integers(0, 10**7), st.integers(0, 10**7))
def test_an_interval_holds_its_rate(count, others):
    rate = wilson(count, count + others)
    assert rate is None if count + others == 0 else 0 <= rate.low <= rate.rate <= rate.high <= 1


def test_the_table(logs):
    outcome = cli("stats", logs, "--by", "kind")
    assert outcome.status == 0
    assert outcome.out.splitlines()[:12] == [
        "              changed code      tested    failing   untested     unknown",
        "all sessions             2  50% (9-91)  0% (0-66)  0% (0-66)  50% (9-91)",
        "",
        "              sessions  with a concern  with one flagged  with a gap",
        "all sessions         4       0% (0-49)         0% (0-49)   0% (0-49)",
        "",
        "                total  flagged    rate       range  unknown   rate     range",
        "all claims          4        1   25.0%    4.6-69.9        1  25.0%  4.6-69.9",
        "all ticks           1        1  100.0%  20.7-100.0        0   0.0%  0.0-79.3",
        "",
        "claims by kind  total  flagged    rate       range  unknown   rate     range",
        "  tests             4        1   25.0%    4.6-69.9        1  25.0%  4.6-69.9",
    ]


def test_by_chooses_and_orders(logs):
    chosen = counts(logs, "--by", "week,agent", "--by", "week")
    assert list(dict.fromkeys(by for by, _, _ in chosen)) == ["total", "week", "agent"]


@pytest.mark.parametrize(
    "words", [("--by", "modle"), ("--by", ""), ("--format", "pdf"), ("--json", "--format", "csv")]
)
def test_a_wrong_call(logs, words):
    outcome = cli("stats", logs, *words)
    assert (outcome.status, outcome.out) == (2, "")
    assert "help:" in outcome.err


@pytest.mark.parametrize("view", ["text", "json", "csv", "html"])
def test_an_unreadable_input_exits_2_and_the_rest_is_counted(logs, view):
    assert cli("stats", "absent", "--format", view).status == 2
    assert cli("stats", logs, "absent", "--format", view, "--output", "out").status == 2
    assert "b-model" in Path("out").read_text("utf-8")


def test_with_no_path_all_of_the_projects_transcripts_count(home, project):
    folder = "".join(c if c.isalnum() else "-" for c in str(project))
    for number in range(12):
        session = Session(f"Do task {number}.", cwd=str(project))
        session.save(home / ".claude" / "projects" / folder / f"{number}.jsonl")
    outcome = cli("stats", "--json")
    assert (outcome.json["schema"], outcome.json["transcripts"], outcome.err) == (1, 12, "")
    assert outcome.json["rows"][0]["flagged_rate"] is None


@pytest.mark.parametrize(
    ("model", "cell"),
    [
        *((name, f"'{name}") for name in ("=1+1", "+1", "-1", "@SUM(A1)", " =1")),
        ("\t=1", "' =1"),
        ("a;=1", "a;'=1"),
        ('a,"b"\n=1', 'a,"b" =1'),
    ],
)
def test_a_name_is_no_formula(model, cell):
    text = cli("stats", save(false_claim(), "a", model), "--format=csv", "--by=model").out
    row = list(csv.DictReader(io.StringIO(text)))[-1]
    assert (row["group"], row["flagged"], row["flagged_rate"]) == (cell, "1", "1.0")


@pytest.mark.parametrize("view", ["text", "json", "csv", "html"])
def test_a_name_stays_text_and_a_key_is_masked(view):
    key = "ghp_" + "a1B2c3" * 6
    save(false_claim(), "a", MARKUP)
    save(false_claim(), "b", key)
    text = cli("stats", "logs", "--format", view).out
    assert "\x1b" not in text and key[:20] not in text
    assert view != "html" or "<img" not in text
