"""`stats --merge`, and the example flow that is built on it."""

import json
import os
import sys
from pathlib import Path

import pytest
from running import FAILED, PASSED, Runner
from support import GREEN, REPOSITORY, Session, cli

FLEET = REPOSITORY / "examples" / "flows" / "audit-fleet.yaml"
FOLDERS = ["east", "-west $(side)", "quiet"]
do = Runner().text


@pytest.fixture(autouse=True)
def folders(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    Session().bash("pytest", GREEN).say("All tests pass.").save("east/true.jsonl")
    Session().edit().say("All tests pass.").save("east/false.jsonl")
    Session("Fix the tax.").edit().say("All tests pass.").save(f"{FOLDERS[1]}/false.jsonl")
    Session().todos("> Migrate it").todos("x Migrate it").save(f"{FOLDERS[1]}/tick.jsonl")
    Session().say("Hello").save("quiet/none.jsonl")


def parts(*words):
    for number, folder in enumerate(FOLDERS):
        cli("stats", "--json", f"--output={number}.json", *words, "--", folder)
    return [f"{number}.json" for number in range(len(FOLDERS))]


@pytest.mark.parametrize("runner", ["sqlite", "cluster"], indirect=True)
def test_the_fleets_result_is_that_of_all_the_folders_at_once(runner):
    result = runner.run(FLEET, folders=FOLDERS)
    assert result.end == PASSED, result
    whole = cli("stats", "--json", "--", *FOLDERS)
    assert Path(result.outputs["stats"]).read_text() == whole.out
    assert (whole.json["transcripts"], whole.json["rows"][0]["flagged"]) == (5, 2)


def test_a_folder_without_transcripts_fails_the_fleet():
    Path("empty").mkdir()
    assert Runner().run(FLEET, folders=["empty"]).end == FAILED


def test_views_breakdowns_and_errors_carry_over():
    Path("east/broken.jsonl.gz").write_bytes(b"\x1f\x8b")
    files = parts()
    Path("0.json").write_text(Path("0.json").read_text(), encoding="utf-16", newline="\r\n")
    for words in (["--json"], ["--format=csv", "--by=week,kind"]):
        merged, whole = (
            do("stats", "--merge", *files, "./1.json", *words),
            do("stats", *words, "--", *FOLDERS),
        )
        assert (merged.exit, merged.out) == (2, whole.out)
    assert "5 transcripts, merged from 3 files" in do("stats", "--merge", *files).out


def test_what_cannot_be_merged_is_refused():
    files = parts("--by=kind")
    cli("stats", "--json", "--output=all.json", "east")
    assert do("stats", "--merge", "all.json", *files).is_refusal("0.json", "by agent")
    assert do("stats", "--merge", "east/true.jsonl").is_refusal("not the JSON of `stats`")
    assert do("stats", "--merge").is_refusal("nothing to merge")
    saved = json.loads(Path("0.json").read_text())
    saved["rows"][0]["flagged"] = 9
    Path("0.json").write_text(json.dumps(saved))
    assert do("stats", "--merge", *files).is_refusal("0.json", "cannot be right")


def test_only_a_running_total_replaces_a_merged_file():
    files = parts()
    assert do("stats", "--merge", *files, "--output=0.json").is_refusal("not overwritten")
    cli("stats", "--merge", *files, "--output=0.json", "--json")
    assert json.loads(Path("0.json").read_text())["transcripts"] == 5


def test_counts_that_another_tool_saved_with_a_point():
    text = cli("stats", "--json", "east").out
    Path("saved.json").write_text(json.dumps(json.loads(text, parse_int=float)))
    assert cli("stats", "--merge", "saved.json", "--json").out == text
