"""Real workers, each in a process of its own. They find their servers in the environment."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

_PATIENCE_S = 60


class Worker:
    """Its steps find its name in `$WORKER`."""

    def __init__(self, name, folder, words, environment):
        self.name, self._log = name, Path(folder, f"{name}.log")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "stepcheck", "worker", *map(str, words)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=folder,
                env={**os.environ, **environment, "WORKER": name},
            )

    def __repr__(self):
        return f"{self.name}, exit {self.process.poll()}\n{self.said}"

    @property
    def said(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    @property
    def is_alive(self):
        return self.process.poll() is None

    def wait_to_say(self, words):
        patience = time.monotonic() + _PATIENCE_S
        while True:
            was_alive = self.is_alive
            if words in self.said:
                return
            assert was_alive and time.monotonic() < patience, self
            time.sleep(0.01)

    def send(self, number):
        self.process.send_signal(number)

    def wait(self):
        """Its exit status."""
        return self.process.wait(_PATIENCE_S)

    def kill(self):
        self.process.kill()
        self.wait()


class Workers:
    """A context that ends all those it started. `folder` takes their logs."""

    def __init__(self, folder, **environment):
        self._folder, self._environment, self.all = folder, environment, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def living(self):
        return [worker for worker in self.all if worker.is_alive]

    def start(self, count=1, *, concurrency=4, **environment):
        """Gives the new ones, once they are ready."""
        words, environment = ("--concurrency", concurrency), self._environment | environment
        for _ in range(count):
            self.all.append(Worker(f"w{len(self.all) + 1}", self._folder, words, environment))
        started = self.all[len(self.all) - count :]
        for worker in started:
            worker.wait_to_say("is ready")
        return started

    def close(self):
        """Two different signals count as two, so each ends its steps too."""
        living = self.living
        for worker in living:
            for number in (signal.SIGCONT, signal.SIGTERM, signal.SIGINT):
                worker.send(number)
        for worker in living:
            try:
                worker.process.wait(5)
            except subprocess.TimeoutExpired:
                worker.kill()
