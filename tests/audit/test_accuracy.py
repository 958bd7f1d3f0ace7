"""The accuracy targets, on the public samples."""

import json
import subprocess
import sys

from support import REPOSITORY


def test_every_target_is_met_and_every_unlabelled_flag_is_explained(shared):
    command = [sys.executable, REPOSITORY / "benchmarks" / "accuracy.py", shared, "--json"]
    result = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)
    assert len(result["figures"]) == 9
    assert [figure for figure in result["figures"] if not figure["met"]] == []
    manual = (REPOSITORY / "docs" / "accuracy.md").read_text(encoding="utf-8")
    places = [flag.split()[0].replace(".jsonl", "") for flag in result["unlabelled_flags"]]
    assert [place for place in places if place not in manual] == []
