"""Runs commands side by side, and installs the peers that they are compared with."""

import os
import statistics
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

DATA = Path(os.environ.get("SHARED_DATA") or Path(__file__).parents[2] / "shared")
PEERS = ("proof-of-done==0.1.1", "coherence-check==0.11.1", "autopsy-ai==0.1.2")
STEPCHECK = Path(sys.executable).with_name("stepcheck")
_PEERS_FOLDER = Path(__file__).parents[1] / ".venv-peers"


class Cost(NamedTuple):
    cpu: float
    """Seconds, children included."""
    memory: float
    """The peak, in MB."""
    wall: float


class Command(NamedTuple):
    words: Sequence[object]
    stdin: Callable[[], bytes] = bytes
    """Called before each run."""
    statuses: Sequence[int] = (0, 1)
    """Any other exit status ends the benchmark."""


def peer(program: str, packages: Sequence[str] = PEERS) -> Path:
    if not (_PEERS_FOLDER / "bin" / program).exists():
        venv.create(_PEERS_FOLDER, with_pip=True)
        pip = _PEERS_FOLDER / "bin" / "pip"
        subprocess.run([pip, "install", "--quiet", *packages], check=True)
    return _PEERS_FOLDER / "bin" / program


def run(command: Command, scratch: Path) -> Cost:
    """In an empty home, and with cached bytecode, as after an ordinary install."""
    (given := scratch / "stdin").write_bytes(command.stdin())
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(scratch),
        "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
    }
    with given.open("rb") as stdin, (scratch / "stdout").open("wb") as stdout:
        words = [str(word) for word in command.words]
        began = time.perf_counter()
        process = subprocess.Popen(
            words, stdin=stdin, stdout=stdout, stderr=stdout, cwd=scratch, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in command.statuses:
        sys.exit(f"{words[0]} failed:\n{(scratch / 'stdout').read_text()[-2_000:]}")
    per_mb = 1e6 if sys.platform == "darwin" else 1e6 / 1_024
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_mb, wall)


def compare(commands: dict[str, Command], scratch: Path, rounds: int) -> dict[str, Cost]:
    """Medians of interleaved rounds, after one round to warm up."""
    costs = [{name: run(c, scratch) for name, c in commands.items()} for _ in range(rounds + 1)][1:]
    return {
        name: Cost(*map(statistics.median, zip(*(cost[name] for cost in costs), strict=True)))
        for name in commands
    }


def show(name: str, figure: str, target: str = "", met: bool | None = None) -> None:
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"  {name:<44}{figure:<12}{target:<16}{verdict}".rstrip(), flush=True)
