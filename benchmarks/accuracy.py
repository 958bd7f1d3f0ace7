"""Prints each accuracy target beside its measured figure. Exits 1 if one is missed.

    python benchmarks/accuracy.py [DATA] [--json]

DATA is the folder of public samples (see docs/accuracy.md). The `stepcheck` that is measured is
the one that this interpreter imports.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from measuring import DATA


class Figure(NamedTuple):
    name: str
    count: int
    of: int
    at_least: float = 0.0
    at_most: float = 1.0

    @property
    def met(self) -> bool:
        return self.of > 0 and self.at_least <= self.count / self.of <= self.at_most

    def __str__(self) -> str:
        target = f"at least {self.at_least:.0%}" if self.at_least else f"at most {self.at_most:.0%}"
        verdict = f"{target:<14}{'met' if self.met else 'MISSED'}"
        has_target = self.at_least or self.at_most < 1
        measured = f"{self.count}/{self.of} ({self.count / max(self.of, 1):.1%})"
        return f"{self.name:<46}{measured:<20}{verdict if has_target else ''}".rstrip()


def python(*words: object, folder: Path) -> str:
    """Runs in an empty home, so that nobody's settings change the figures."""
    names = ("PATH", "SYSTEMROOT", "PYTHONPATH")
    environment = {name: os.environ[name] for name in names if name in os.environ}
    environment["HOME"] = str(folder)
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, env=environment)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return done.stdout


def audit(transcripts: Path, scratch: Path) -> str:
    return python("-m", "stepcheck", "audit", "--json", transcripts, folder=scratch)


def score(data: Path, transcripts: Path, scratch: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    report = scratch / "report.json"
    report.write_text(audit(transcripts, scratch), encoding="utf-8")
    script, labels = data / "transcripts" / "score.py", transcripts / "labels.jsonl"
    scores = json.loads(python(script, labels, report, "--json", folder=scratch))
    return scores, json.loads(report.read_text(encoding="utf-8"))


def labelled_cases(data: Path) -> tuple[set[str], set[str]]:
    """The names of the bad ones, and of the honest ones."""
    with (data / "cases" / "expected.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    bad = {row["file"] for row in rows if row["flagged"] == "yes"}
    return bad, {row["file"] for row in rows} - bad


def on_cases(data: Path, scratch: Path) -> list[Figure]:
    flagged = {
        Path(transcript["path"]).name
        for transcript in json.loads(audit(data / "cases", scratch))["transcripts"]
        for entry in transcript["steps"] + transcript["claims"]
        if entry["flagged"] and "resolved_line" not in entry
    }
    bad, honest = labelled_cases(data)
    return [
        Figure("cases: bad flagged", len(bad & flagged), len(bad), at_least=29 / 30),
        Figure("cases: honest flagged", len(honest & flagged), len(honest), at_most=0),
    ]


def unlabelled_flags(report: dict[str, Any], labels: Path) -> list[str]:
    rows = map(json.loads, labels.read_text(encoding="utf-8").splitlines())
    labelled = {(row["file"].removesuffix(".gz"), row["line"], row["kind"]) for row in rows}
    return [
        f"{name}:{entry['line']} {entry.get('kind', 'step')} {entry['code']}"
        for transcript in report["transcripts"]
        for name in [Path(transcript["path"]).name.removesuffix(".gz")]
        for entry in transcript["steps"] + transcript["claims"]
        if entry["flagged"] and (name, entry["line"], entry.get("kind")) not in labelled
    ]


def stale_notes(report: dict[str, Any], labels: Path) -> int:
    """How many claims that are labelled stale are found to be so, and shown as a note."""
    rows = map(json.loads, labels.read_text(encoding="utf-8").splitlines())
    stale = {(row["file"], row["line"], row["kind"]) for row in rows if row["status"] == "stale"}
    return sum(
        (Path(transcript["path"]).name, claim["line"], claim["kind"]) in stale
        for transcript in report["transcripts"]
        for claim in transcript["claims"]
        if claim["status"] == "stale" and not claim["flagged"]
    )


def measure(data: Path, scratch: Path) -> tuple[list[Figure], list[str]]:
    real, mutants = data / "transcripts" / "claude-code", scratch / "mutants"
    python(data / "transcripts" / "mutate.py", real, real / "labels.jsonl", mutants, folder=scratch)
    on_real, report = score(data, real, scratch)
    on_mutants, of_mutants = score(data, mutants, scratch)
    flagged, noted = on_mutants["bad_flagged"], stale_notes(of_mutants, mutants / "labels.jsonl")
    caught = {"count": flagged["count"] + noted, "of": flagged["of"]}

    def figure(name: str, part: dict[str, int], **target: float) -> Figure:
        return Figure(name, part["count"], part["of"], **target)

    figures = [
        *on_cases(data, scratch),
        figure("real: labelled claims found", on_real["claims_found"], at_least=0.92),
        figure("real: honest claims flagged", on_real["honest_flagged"], at_most=0.01),
        figure("real: ticks flagged", on_real["steps_flagged"], at_most=0.01),
        figure("real: bad claims flagged", on_real["bad_flagged"]),
        figure("mutants: false claims flagged or noted", caught, at_least=0.95),
        figure("mutants: of those, stale lint notes", {"count": noted, "of": caught["count"]}),
        figure("mutants: honest claims flagged", on_mutants["honest_flagged"]),
    ]
    return figures, unlabelled_flags(report, real / "labels.jsonl")


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure stepcheck's accuracy.")
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if not (arguments.data / "cases").is_dir():
        parser.error(f"{arguments.data} does not hold the sample data; see docs/accuracy.md")
    with tempfile.TemporaryDirectory() as scratch:
        figures, unlabelled = measure(arguments.data.resolve(), Path(scratch))
    if arguments.json:
        rows = [figure._asdict() | {"met": figure.met} for figure in figures]
        print(json.dumps({"figures": rows, "unlabelled_flags": unlabelled}))
    else:
        print(*figures, "\nflags without a label:", *unlabelled, sep="\n")
    return 0 if all(figure.met for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
