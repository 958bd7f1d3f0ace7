"""Prints the runner's speed beside DBOS, LangGraph and a bare SQLite loop, all from one run.

python benchmarks/run_speed.py [--quick] [rate] [start] [growth]
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measuring import STEPCHECK, Command, Cost, peer, run, show

DURABLE_PEERS = ("dbos==3.9.0", "langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2")
ENGINES = Path(__file__).resolve().with_name("engines")
STEPS = 1_000
OURS, RIVALS = "stepcheck", ("DBOS", "LangGraph")
FLOORS = {"SQLite, two FULL commits": "FULL", "SQLite, FULL and NORMAL": "NORMAL"}
_DATABASE = "store.sqlite"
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
_QUESTION = """\
  - id: approve
    human: Go on?
"""

Figures = dict[str, float]


def ours(*words: object, status: int = 0) -> Command:
    return Command([STEPCHECK, *words, "--ledger", _DATABASE, "--json"], statuses=(status,))


def our_run(flow: str, steps: int, status: int = 0) -> Command:
    items = json.dumps(list(range(steps)), separators=(",", ":"))
    params = "--param", f"items={items}", "--param", f"last={steps - 1}"
    return ours("run", flow, "--run-id", "timed", *params, status=status)


def engines(steps: int) -> dict[str, Command]:
    def script(python: object, name: str, *more: str) -> Command:
        return Command([python, ENGINES / name, _DATABASE, steps, *more], statuses=(0,))

    theirs = peer("dbos", DURABLE_PEERS).with_name("python")
    return {
        OURS: our_run("loop.yaml", steps),
        "DBOS": script(theirs, "on_dbos.py"),
        "LangGraph": script(theirs, "on_langgraph.py"),
        **{name: script(sys.executable, "on_sqlite.py", sync) for name, sync in FLOORS.items()},
    }


def database_files(scratch: Path) -> list[Path]:
    return [path for path in scratch.glob(f"{_DATABASE}*") if path.is_file()]


def afresh(command: Command, scratch: Path) -> Cost:
    for path in database_files(scratch):
        path.unlink()
    return run(command, scratch)


def medians(trials: dict[str, Callable[[], Figures]], rounds: int) -> dict[str, Figures]:
    """Of interleaved rounds."""
    taken = [{name: trial() for name, trial in trials.items()} for _ in range(rounds)]
    return {
        name: {key: statistics.median(one[name][key] for one in taken) for key in figures}
        for name, figures in taken[0].items()
    }


def side_by_side(steps: int, scratch: Path, rounds: int) -> dict[str, Figures]:
    def trial(command: Command) -> Figures:
        (clock := scratch / "seconds").unlink(missing_ok=True)
        return afresh(command, scratch)._asdict() | {"between": float(clock.read_text())}

    for command in engines(1).values():  # to warm up
        trial(command)
    return medians({name: partial(trial, one) for name, one in engines(steps).items()}, rounds)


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


def run_and_resume(steps: int, scratch: Path) -> Figures:
    def figures(name: str, cost: Cost) -> Figures:
        size = sum(path.stat().st_size for path in database_files(scratch)) / 1e6
        return {f"{name}, s": cost.wall, f"{name}, CPU s": cost.cpu, f"{name}, ledger MB": size}

    first = figures("run", afresh(our_run("waits.yaml", steps, status=3), scratch))
    run(ours("answer", "q1", "yes"), scratch)
    return first | figures("resume", run(ours("resume", "timed"), scratch))


def growth(scratch: Path, is_quick: bool) -> None:
    few = STEPS // 5 if is_quick else STEPS
    run_and_resume(1, scratch)  # to warm up
    trials = {str(n): partial(run_and_resume, n, scratch) for n in (1, few, few * 10)}
    one, small, large = medians(trials, 1 if is_quick else 5).values()
    print(f"1, {few:,} and {few * 10:,} rounds, and the last against the second")
    for name in one:
        whole = large[name] / small[name]
        label = f"{name}: {one[name]:.2f}, {small[name]:.2f}, {large[name]:.2f}"
        show(label, f"{whole:.1f} times", "at most 12", whole <= 12)
        # Start-up flatters that ratio. Without it, the ratio is far noisier.
        if small[name] > one[name]:
            net = (large[name] - one[name]) / (small[name] - one[name])
            show("  the same, less a run of 1 round", f"{net:.1f} times", "at most 12", net <= 12)
        else:
            show("  the same, less a run of 1 round", "too short to tell")


def main() -> None:
    parts = {part.__name__: part for part in (rate, start, growth)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    parser.add_argument("--quick", action="store_true", help="one trial each, and shorter loops")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"there is no part `{min(unknown)}`")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        shutil.copy(ENGINES / "actions.py", scratch)
        (scratch / "loop.yaml").write_text(LOOP)
        (scratch / "waits.yaml").write_text(LOOP + _QUESTION)
        for name in arguments.parts or parts:
            parts[name](scratch, arguments.quick)


if __name__ == "__main__":
    main()
