"""A dispatcher with real providers, and what it showed and kept."""

import os
import subprocess
import sys
import threading
import time
from hashlib import sha256
from pathlib import Path

import pytest
from msgspec.structs import replace

from stepcheck.flows.calls import Request
from stepcheck.flows.marks import shown
from stepcheck.flows.providers.contracts import contracts
from stepcheck.flows.providers.dispatcher import Dispatcher

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


class Bench:
    def __init__(self, folder, **options):
        self.folder, self.scratch = folder, folder / "scratch"
        self.stop, self.kept, self.shown = threading.Event(), {}, []
        self.dispatcher = Dispatcher(
            **{
                "run_id": "r1",
                "folder": folder,
                "scratch": self.scratch,
                "contracts": contracts(),
                "secret_names": ["TOKEN"],
                "stop": self.stop,
                "keep": self.keep,
                "show": lambda _, text: self.shown.append(text),
            }
            | options
        )

    def keep(self, content):
        self.kept[sha256(content).hexdigest()] = content
        return sha256(content).hexdigest()

    def perform(self, action, args, timeout_ms=20_000, key="key1"):
        request = Request(
            call_id="c1",
            path="each[0]/step",
            provider=action.partition(".")[0],
            action=action,
            args=args,
            timeout_ms=timeout_ms,
            idempotency_key=key,
        )
        outcome = self.dispatcher.perform(request)
        return replace(outcome, output=shown(outcome.output))

    def run(self, script, **args):
        return self.perform("shell.run", {"script": script, **args})

    def evidence(self, outcome):
        return {each.name: self.kept[each.hash].decode() for each in outcome.evidence}

    def stop_at(self, name):
        """Interrupts once the step has written that file."""
        threading.Thread(target=lambda: (pids(self.folder / name), self.stop.set())).start()


@pytest.fixture
def bench(project):
    bench = Bench(project)
    yield bench
    bench.dispatcher.close()


def driver(code):
    """Another process, with a `bench` in the current folder."""
    start = "from dispatching import *; bench = Bench(Path.cwd())\n"
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    return subprocess.Popen([sys.executable, "-c", start + code], env=env, stdout=subprocess.PIPE)


def eventually(condition):
    until = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < until
        time.sleep(0.005)


def pids(path, count=1):
    eventually(lambda: path.exists() and path.read_text().count("\n") >= count)
    return [int(word) for word in path.read_text().split()]


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False
