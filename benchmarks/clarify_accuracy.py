"""Prints a grader's figures beside their targets. Exits 1 if one is missed.

    python benchmarks/clarify_accuracy.py [DATA] [--grader rules|model] [--json]

DATA is the folder of public samples (see docs/accuracy.md). A row that a model skipped counts as
wrong.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from accuracy import Figure
from measuring import DATA

OURS = Path(__file__).resolve().parent.parent / "examples" / "golden" / "golden.jsonl"


class Result(NamedTuple):
    expected: str
    grade: str
    meets_contract: bool


def results(path: Path, grader: str) -> list[Result]:
    command = [sys.executable, "-m", "stepcheck", "grade", str(path), "--json", "--expect"]
    done = subprocess.run([*command, "--grader", grader], stdout=subprocess.PIPE)
    rows, grades = path.read_bytes().splitlines(), done.stdout.splitlines()
    if len(rows) != len(grades):
        sys.exit(f"{path}: {len(grades)} of {len(rows)} rows were graded")
    return [
        Result(
            row["expected"]["grade"], got["grade"], got["grade"] != "skipped" and "miss" not in got
        )
        for row, got in zip(map(json.loads, rows), map(json.loads, grades), strict=True)
    ]


def met(name: str, rows: list[Result], at_least: float = 0.0) -> Figure:
    return Figure(f"{name}: contract met", sum(r.meets_contract for r in rows), len(rows), at_least)


def agreement(name: str, rows: list[Result], at_least: float, at_most: float) -> list[Figure]:
    good = [row for row in rows if row.expected == "pass"]
    right = sum(row.grade == row.expected for row in rows)
    refused = sum(row.grade != "pass" for row in good)
    return [
        Figure(f"{name}: graded rightly", right, len(rows), at_least),
        Figure(f"{name}: good rows failed", refused, len(good), at_most=at_most),
    ]


def measure(data: Path, grader: str) -> list[Figure]:
    golden, cases, ours = (
        results(path, grader) for path in (data / "golden.jsonl", data / "cases.jsonl", OURS)
    )
    return [
        met("shared golden", golden, 1.0),
        *agreement("cases", cases, 0.85, 0.10),
        *agreement("held back", cases[2::3], 0.80, 1.0),
        *agreement("our golden", ours, 0.0, 1.0),
        met("our golden", ours),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure a grader's accuracy.")
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--grader", choices=("rules", "model"), default="rules")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if not (arguments.data / "clarify").is_dir():
        parser.error(f"{arguments.data} does not hold the sample data; see docs/accuracy.md")
    figures = measure(arguments.data / "clarify", arguments.grader)
    if arguments.json:
        print(json.dumps({"figures": [one._asdict() | {"met": one.met} for one in figures]}))
    else:
        print(*figures, sep="\n")
    return 0 if all(figure.met for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
