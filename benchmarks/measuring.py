"""Runs commands side by side, and installs the peers that they are compared with."""

import os
import shutil
import statistics
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

DATA = Path(os.environ.get("SHARED_DATA") or Path(__file__).parents[2] / "shared")
PEERS = ("proof-of-done==0.1.1", "coherence-check==0.11.1", "autopsy-ai==0.1.2")
STEPCHECK = Path(sys.executable).with_name("stepcheck")
_PEERS_FOLDER = Path(__file__).parents[1] / ".venv-peers"
# A process's peak memory starts at its parent's, so a small parent starts each one.
_TIMER = """
import os, sys, time
began, joined = time.perf_counter(), [(os.POSIX_SPAWN_DUP2, 1, 2)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=joined)
_, status, used = os.wait4(child, 0)
figures = used.ru_utime + used.ru_stime, used.ru_maxrss, time.perf_counter() - began
print(os.waitstatus_to_exitcode(status), *figures, file=sys.stderr)
"""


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
    is_first: bool = False
    """Whether each run starts with an empty cache."""


def peer(program: str, packages: Sequence[str] = PEERS) -> Path:
    if not (_PEERS_FOLDER / "bin" / program).exists():
        venv.create(_PEERS_FOLDER, with_pip=True)
        pip = _PEERS_FOLDER / "bin" / "pip"
        subprocess.run([pip, "install", "--quiet", *packages], check=True)
    return _PEERS_FOLDER / "bin" / program


def _environment(scratch: Path) -> dict[str, str]:
    cache = str(scratch / "cache")
    return {"PATH": os.environ["PATH"], "HOME": str(scratch), "XDG_CACHE_HOME": cache}


def run(command: Command, scratch: Path) -> Cost:
    """In `scratch`, which is also its home. What it prints is left in `stdout` there."""
    if command.is_first:
        shutil.rmtree(scratch / "cache", ignore_errors=True)
    (given := scratch / "stdin").write_bytes(command.stdin())
    words = [str(word) for word in command.words]
    with given.open("rb") as stdin, (scratch / "stdout").open("wb") as stdout:
        timed = subprocess.run(
            [sys.executable, "-ISc", _TIMER, *words],
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            cwd=scratch,
            env=_environment(scratch),
            check=True,
        )
    status, cpu, peak, wall = map(float, timed.stderr.split())
    with (scratch / "stdout").open("rb") as printed:
        start = printed.read(4_000).decode(errors="replace")
    if status not in command.statuses or "Traceback (most recent call last):\n" in start:
        sys.exit(f"{' '.join(words)[:200]} failed:\n{start}")
    return Cost(cpu, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1_024), wall)


def pages(paths: Iterable[str], ledger: str, scratch: Path) -> Iterator[Cost]:
    """What each request costs one new console, and its peak so far. It needs Linux."""
    words = [STEPCHECK, "serve", "--port", "0", "--ledger", ledger]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(words, cwd=scratch, env=_environment(scratch), **pipes) as server:
        try:
            address = urlsplit(server.stdout.readline().decode().strip())
            clock = ~server.pid << 3 | 2  # as clock_getcpuclockid(3) gives it
            for number, path in enumerate(("/console.css", *paths)):
                cpu, began = time.clock_gettime(clock), time.perf_counter()
                with closing(HTTPConnection(address.netloc)) as connection:
                    connection.request("GET", f"{path}?{address.query}")
                    response = connection.getresponse()
                    if not response.read() or response.status != 200:
                        sys.exit(f"{path} gave {response.status}")
                cpu, wall = time.clock_gettime(clock) - cpu, time.perf_counter() - began
                status = Path(f"/proc/{server.pid}/status").read_text()
                if number:  # the first only waits for the server to be up
                    yield Cost(cpu, int(status.split("VmHWM:")[1].split()[0]) * 1_024 / 1e6, wall)
        finally:
            server.terminate()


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
