"""Prints how many of the synthetic cases each peer flags, on its default settings.

python benchmarks/peer_accuracy.py
"""

import json
import sys
import tempfile
from pathlib import Path

from accuracy import labelled_cases, on_cases
from measuring import DATA, Command, peer, run, show

# Each one's program, its words before the file, and how many flags its JSON holds.
PEERS = {
    "proof-of-done": (
        ("proof-of-done", "audit", "--format", "json"),
        lambda report: report["unsupported_total"],
    ),
    "coherence-check": (
        ("coherence", "audit", "--json"),
        lambda report: report["counts"]["unsupported"] + report["counts"]["contradicted"],
    ),
    "autopsy-ai": (("autopsy", "run", "--json", "--session"), lambda report: report["findings"]),
}


def flags(name: str, case: str, scratch: Path) -> bool:
    (program, *words), found = PEERS[name]
    run(Command([peer(program), *words, DATA / "cases" / case], statuses=(0, 1, 2)), scratch)
    return bool(found(json.loads((scratch / "stdout").read_text("utf-8"))))


def main(scratch: Path) -> None:
    print("synthetic cases flagged: bad ones, then honest ones")
    show("stepcheck", *(f"{one.count}/{one.of}" for one in on_cases(DATA, scratch)))
    for name in PEERS:
        counts = (
            f"{sum(flags(name, case, scratch) for case in cases)}/{len(cases)}"
            for cases in labelled_cases(DATA)
        )
        show(name, *counts)


if __name__ == "__main__":
    if not (DATA / "cases").is_dir():
        sys.exit("the sample data is absent; see docs/accuracy.md")
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
