"""Prints `audit`'s CPU time beside its peers' and a decode-only floor, all from one run.

python benchmarks/speed.py
"""

import sys
import tempfile
from pathlib import Path

import corpus
from measuring import DATA, STEPCHECK, Command, compare, peer, run, show

FLOOR = """
import pathlib, sys
from stepcheck.audit.readers.claude_code.reader import Reader
for path in pathlib.Path(sys.argv[1]).iterdir():
    for line in path.open("rb"):
        try:
            Reader.decoder.decode(line)
        except ValueError:
            pass
"""


def ours(path: Path) -> Command:
    return Command([STEPCHECK, "audit", "--json", path])


def rival(path: Path) -> Command:
    return Command([peer("proof-of-done"), "audit", path, "--format", "json"])


def on_real_transcripts(scratch: Path) -> None:
    folder = corpus.unpack_all(scratch / "real")
    floor = Command([sys.executable, "-c", FLOOR, folder])
    commands = {"stepcheck": ours(folder), "proof-of-done": rival(folder), "decoding alone": floor}
    print(f"{len(corpus.real())} real transcripts")
    costs = compare(commands, scratch, 7)
    for name, cost in costs.items():
        show(name, f"{cost.cpu:.2f} s")
    for other, target in (("proof-of-done", 0.5), ("decoding alone", 3)):
        ratio = costs["stepcheck"].cpu / costs[other].cpu
        show(f"stepcheck / {other}", f"{ratio:.2f}", f"at most {target}", ratio <= target)


def on_one_small_file(scratch: Path) -> None:
    path = DATA / "cases" / "case-001.jsonl"
    commands = {
        "stepcheck": ours(path),
        "proof-of-done": rival(path),
        "coherence-check": Command([peer("coherence"), "audit", path, "--json"]),
        "autopsy-ai": Command([peer("autopsy"), "run", "--session", path, "--json"]),
    }
    print("one small file")
    costs = compare(commands, scratch, 15)
    for name, cost in costs.items():
        show(name, f"{cost.cpu * 1_000:.0f} ms")
    ratio = costs["stepcheck"].cpu / costs["proof-of-done"].cpu
    show("stepcheck / proof-of-done", f"{ratio:.2f}", "below 1", ratio < 1)


def on_one_huge_file(scratch: Path) -> None:
    print("one long session")
    small = compare({"": ours(corpus.one_session(scratch / "long.jsonl", 50))}, scratch, 3)[""]
    large = run(ours(corpus.one_session(scratch / "long.jsonl", 500)), scratch)
    show("memory at 500 MB", f"{large.memory:.0f} MB", "under 150", large.memory < 150)
    ratio = large.cpu / small.cpu
    show(
        f"time at 500 MB / at 50 MB ({small.cpu:.2f} s)", f"{ratio:.1f}", "at most 12", ratio <= 12
    )


if __name__ == "__main__":
    if not corpus.real():
        sys.exit("the sample data is absent; see docs/accuracy.md")
    with tempfile.TemporaryDirectory() as folder:
        on_real_transcripts(Path(folder))
        on_one_small_file(Path(folder))
        on_one_huge_file(Path(folder))
