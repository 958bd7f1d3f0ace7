"""Real transcripts of every format, against counts that were made apart from stepcheck."""

import csv

import pytest
from conftest import SHARED
from support import cli

TABLE = SHARED / "transcripts" / "counts.tsv"
ROWS = (
    list(csv.DictReader(TABLE.read_text().splitlines(), delimiter="\t")) if TABLE.exists() else []
)
REFUSED = {"otel": "OpenTelemetry"}


@pytest.mark.parametrize("row", ROWS or [None], ids=lambda row: row and row["file"])
def test_counts(shared, row):
    outcome = cli("audit", "--json", shared / "transcripts" / row["file"])
    if row["format"] in REFUSED or row["file"] == "cursor/ide-store-dump.json":
        assert outcome.status == 2
        assert REFUSED.get(row["format"], "") in outcome.json["errors"][0]["message"]
        return
    transcripts = outcome.json["transcripts"]
    assert {one["format"] for one in transcripts} == {row["format"]}
    steps = [step for one in transcripts for step in one["steps"] if step["source"] == "plan"]
    counted = {
        "tool_calls": sum(one["calls"] for one in transcripts),
        "calls_failed": sum(one["failed"] for one in transcripts),
        "calls_refused": sum(one["refused"] for one in transcripts),
        "steps_ticked_done": len({step["text"] for step in steps}),
    }
    expected = {key: int(row[key]) for key in counted if row[key]}
    assert {key: counted[key] for key in expected} == expected
    assert outcome.err == ""
