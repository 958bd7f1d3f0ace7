"""`stats` on how sessions ended, whatever they claimed."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from support import REPOSITORY, cli

STATES = ("sessions", "changed", "tested", "failing", "untested", "unknown")


@pytest.fixture(autouse=True)
def night():
    shutil.copytree(REPOSITORY / "examples" / "night", "night")


def sessions(*words):
    return {row["group"]: row for row in cli("stats", "--json", *words).json["sessions"]}


def test_a_session_that_claims_nothing_is_counted():
    found = sessions("night", "--by=agent,kind")
    assert list(found) == ["all", "claude-code", "codex", "copilot-cli", "gemini-cli"]
    assert [found["gemini-cli"][name] for name in STATES] == [1, 1, 0, 0, 1, 0]
    total = found["all"]
    assert (total["sessions"], total["changed"], total["failing_rate"]) == (5, 4, 0.25)


def test_concerns_and_gaps_are_shares_of_all_sessions():
    total = sessions("night")["all"]
    assert total["concerns"] == {"test-removed": 1}
    assert (total["with_flagged_concern_rate"], total["with_gap_rate"]) == (0.2, 0.2)
    assert "Sessions with each concern: 1 test-removed." in cli("stats", "night").out


def test_a_copy_counts_once():
    before = cli("stats", "night", "--json").out
    shutil.copy("night/refunds.jsonl", "night/again.jsonl")
    assert cli("stats", "night", "--json").out == before


def test_csv_leads_with_sessions_and_its_sums_of_entries_hold():
    rows = list(csv.DictReader(io.StringIO(cli("stats", "night", "--format=csv").out)))
    assert (rows[0]["subject"], rows[0]["untested_rate"]) == ("sessions", "0.25")
    assert sum(int(row["total"]) for row in rows if row["by"] == "total") == 3


def test_a_result_without_sessions_is_merged_with_a_note():
    saved = cli("stats", "night", "--json").json
    Path("new.json").write_text(json.dumps(saved))
    Path("old.json").write_text(json.dumps({k: v for k, v in saved.items() if k != "sessions"}))
    assert sessions("--merge", "old.json", "new.json") == sessions("night")
    assert "`old.json` does not say how" in cli("stats", "--merge", "old.json", "new.json").out


def test_states_that_do_not_add_up_are_refused():
    saved = cli("stats", "night", "--json").json
    saved["sessions"][0]["failing"] += 1
    Path("saved.json").write_text(json.dumps(saved))
    refused = cli("stats", "--merge", "saved.json")
    assert refused.status == 2 and "cannot be right" in refused.err
