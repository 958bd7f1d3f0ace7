"""Prints the runner's speed beside DBOS, LangGraph and a bare SQLite loop, all from one run.

python benchmarks/run_speed.py [--quick] [rate] [start]
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from measuring import STEPCHECK, Command, Cost, peer, run, show

DURABLE_PEERS = ("dbos==3.9.0", "langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2")
ENGINES = Path(__file__).resolve().with_name("engines")
STEPS = 1_000
OURS, RIVALS = "stepcheck", ("DBOS", "LangGraph")
FLOORS = {"SQLite, two FULL commits": "FULL", "SQLite, FULL and NORMAL": "NORMAL"}
DATABASE = "store.sqlite"
LOOP = """\
flow: rounds
params:
  items: {type: array, items: {type: integer}}
  last: {type: integer}
steps:
  - id: each
    foreach: ${{ params.items }}
    as: index
    do:
      - id: act
        python:
          call: actions:act
          with:
            index: ${{ iter.index }}
            last: ${{ params.last }}
"""

Figures = dict[str, float]


def our_run(flow: str, steps: int) -> list[object]:
    items = json.dumps(list(range(steps)), separators=(",", ":"))
    params = "--param", f"items={items}", "--param", f"last={steps - 1}"
    return [STEPCHECK, "run", flow, "--run-id", "timed", *params, "--ledger", DATABASE, "--json"]


def engine(name: str, steps: int) -> Command:
    if name == OURS:
        words = our_run("loop.yaml", steps)
    elif name in FLOORS:
        words = [sys.executable, ENGINES / "on_sqlite.py", DATABASE, steps, FLOORS[name]]
    else:
        python = peer("dbos", DURABLE_PEERS).with_name("python")
        words = [python, ENGINES / f"on_{name.lower()}.py", DATABASE, steps]
    return Command(words, statuses=(0,))


def prepare(scratch: Path) -> None:
    shutil.copy(ENGINES / "actions.py", scratch)
    (scratch / "loop.yaml").write_text(LOOP)


def afresh(command: Command, scratch: Path) -> Cost:
    for path in scratch.glob(f"{DATABASE}*"):
        if path.is_file():
            path.unlink()
    return run(command, scratch)


def medians(trials: dict[str, Callable[[], Figures]], rounds: int) -> dict[str, Figures]:
    """Of interleaved rounds."""
    taken = [{name: trial() for name, trial in trials.items()} for _ in range(rounds)]
    return {
        name: {key: statistics.median(one[name][key] for one in taken) for key in figures}
        for name, figures in taken[0].items()
    }


def side_by_side(
    steps: int, scratch: Path, rounds: int, names: Sequence[str] = (OURS, *RIVALS, *FLOORS)
) -> dict[str, Figures]:
    def trial(command: Command) -> Figures:
        (clock := scratch / "seconds").unlink(missing_ok=True)
        return afresh(command, scratch)._asdict() | {"between": float(clock.read_text())}

    for name in names:  # to warm up
        trial(engine(name, 1))
    return medians({name: partial(trial, engine(name, steps)) for name in names}, rounds)


def rate(scratch: Path, is_quick: bool) -> None:
    print(f"steps a second, over {STEPS:,} steps")
    # From the first call to the last there is one whole step fewer than there are calls.
    found = side_by_side(STEPS + 1, scratch, 1 if is_quick else 5)
    rates = {name: STEPS / figures["between"] for name, figures in found.items()}
    for name, steps in rates.items():
        show(name, f"{steps:,.0f}")
    rival = max(RIVALS, key=rates.__getitem__)
    for other, target in ((rival, 1.5), *((floor, 0.5) for floor in FLOORS)):
        ratio = rates[OURS] / rates[other]
        show(f"{OURS} / {other}", f"{ratio:.2f}", f"at least {target}", ratio >= target)


def start(scratch: Path, is_quick: bool) -> None:
    print("CPU time of a whole one-step run")
    found = side_by_side(1, scratch, 1 if is_quick else 9)
    for name, figures in found.items():
        show(name, f"{figures['cpu'] * 1_000:,.0f} ms")
    rival = min(RIVALS, key=lambda name: found[name]["cpu"])
    ratio = found[OURS]["cpu"] / found[rival]["cpu"]
    show(f"{OURS} / {rival}", f"{ratio:.2f}", "at most 0.5", ratio <= 0.5)


def main() -> None:
    parts = {part.__name__: part for part in (rate, start)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    parser.add_argument("--quick", action="store_true", help="one trial each")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"there is no part `{min(unknown)}`")
    with tempfile.TemporaryDirectory() as folder:
        prepare(scratch := Path(folder))
        for name in arguments.parts or parts:
            parts[name](scratch, arguments.quick)


if __name__ == "__main__":
    main()
