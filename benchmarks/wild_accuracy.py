"""Scores the audit on real sessions.

    python benchmarks/wild_accuracy.py [DATA]

It prints only counts, so that new projects stay unseen. Exits 1 if a target is missed.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from accuracy import Figure, audit, python
from measuring import DATA

TARGETS = {
    "wrong flags gone": 0.95,
    "claims found": 0.85,
    "claims found, not in English": 0.65,
    "found claims that are claims": 0.93,
    "ci, merge and deploy claims found": 0.70,
    "claims decided": 0.88,
    "states right": 0.90,
    "failing or untested, and not called tested": 1.0,
    "shortcuts shown": 0.70,
    "admitted gaps found": 0.70,
    "found gaps that are gaps": 0.70,
}


def figures(wild: Path, transcripts: list[dict[str, object]], scratch: Path) -> list[Figure]:
    report = scratch / "report.json"
    report.write_text(json.dumps({"transcripts": transcripts}), encoding="utf-8")
    scores = json.loads(python(wild / "score.py", wild / "labels", report, folder=scratch))
    return [Figure(name, *pair, at_least=TARGETS.get(name, 0)) for name, pair in scores.items()]


def main() -> int:
    parser = argparse.ArgumentParser(description="Score the audit on real sessions.")
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    wild = parser.parse_args().data.resolve() / "wild"
    if not wild.is_dir():
        parser.error(f"{wild} is not there; see docs/accuracy.md")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        transcripts = json.loads(audit(wild / "sessions", scratch))["transcripts"]
        found = figures(wild, transcripts, scratch)
    print(f"{len(transcripts)} sessions", *found, sep="\n")
    return 0 if all(figure.met for figure in found) else 1


if __name__ == "__main__":
    sys.exit(main())
