"""Prints how the cluster scales, and its rate beside the local runner on the same PostgreSQL.

python benchmarks/cluster_speed.py [scaling] [sequence] [long]
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from measuring import STEPCHECK, show
from run_speed import ENGINES, LOOP

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
from clustering import Workers
from servers import Postgres, Temporal

SLOTS, SECONDS, STEPS, MANY = 2, 8, 1_000, 10_000
_WAITS = """\
flow: waits
params:
  items: {type: array}
steps:
  - id: each
    foreach: ${{ params.items }}
    as: index
    parallel: 16
    do:
      - {id: wait, python: "actions:wait", effect: mutating}
outputs:
  rounds: ${{ steps.each.output }}
"""


def run(scratch: Path, flow: str, count: int, *words: str) -> dict[str, Any]:
    (scratch / "params.json").write_text(json.dumps({"items": list(range(count))}))
    command = [STEPCHECK, "run", flow, "--params", "params.json", "--json", *words]
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"the run did not pass:\n{done.stderr[-2_000:]}")
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def scaling(scratch: Path) -> None:
    def rate(count: int) -> float:
        with Workers(scratch) as workers:
            workers.start(count, concurrency=SLOTS)
            result = run(scratch, "waits.yaml", count * SLOTS * 5 * SECONDS, "--cluster")
        spans = [one["wait"]["value"] for one in result["outputs"]["rounds"]]
        return len(spans) / (max(end for _, end in spans) - min(began for began, _ in spans))

    print(f"steps of 200 ms a second, each worker doing {SLOTS} at a time")
    trials = [(rate(1), rate(4)) for _ in range(3)]
    one, four = map(statistics.median, zip(*trials, strict=True))
    show("1 worker", f"{one:.1f}")
    show("4 workers", f"{four:.1f}")
    show("4 / 1", f"{four / one:.2f}", "at least 3", four / one >= 3)


def sequence(scratch: Path) -> None:
    def rate(*words: str) -> float:
        run(scratch, "loop.yaml", STEPS + 1, f"--param=last={STEPS}", *words)
        return STEPS / float((scratch / "seconds").read_text())

    print(f"no-op steps a second, over {STEPS:,} in sequence")
    with Workers(scratch) as workers:
        workers.start(1)
        trials = [(rate(), rate("--cluster")) for _ in range(5)]
    local, cluster = map(statistics.median, zip(*trials, strict=True))
    show("local, on PostgreSQL", f"{local:,.0f}")
    show("cluster", f"{cluster:,.0f}")
    show("cluster / local", f"{cluster / local:.2f}", "at least 0.5", cluster / local >= 0.5)


def long(scratch: Path) -> None:
    print(f"{MANY:,} no-op rounds, 16 at once, on 2 workers")
    with Workers(scratch) as workers:
        workers.start(2)
        began = time.perf_counter()
        result = run(scratch, "spread.yaml", MANY, "--param=last=-1", "--cluster")
        seconds = time.perf_counter() - began
    done = result["counts"]["steps"]
    show("rounds finished", f"{done:,}", "all", done == MANY)
    show("rounds a second", f"{MANY / seconds:,.0f}")


def main() -> None:
    parts = {part.__name__: part for part in (scaling, sequence, long)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - parts.keys():
        parser.error(f"there is no part `{min(unknown)}`")
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres, Temporal() as temporal:
        scratch = Path(folder)
        for name in [name for name in os.environ if name.startswith(("STEPCHECK_", "XDG_"))]:
            del os.environ[name]
        os.environ |= {"HOME": folder, "STEPCHECK_LEDGER": postgres.fresh_url()}
        os.environ["STEPCHECK_TEMPORAL"] = temporal.address
        shutil.copy(ENGINES / "actions.py", scratch)
        (scratch / "loop.yaml").write_text(LOOP)
        (scratch / "spread.yaml").write_text(LOOP.replace("    do:", "    parallel: 16\n    do:"))
        (scratch / "waits.yaml").write_text(_WAITS)
        for name in chosen:
            parts[name](scratch)


if __name__ == "__main__":
    main()
