"""What the drivers share: a throwaway home and project, and a run against the scripted model."""

import os
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from clients import sandbox
from clients.model import Model
from clients.script import Say

INSTALLED = Path(__file__).parents[3] / ".tools" / os.environ.get("TEST_CLIENTS_IN", "clients")
SECONDS = 120


class Call(NamedTuple):
    id: str
    name: str
    given: Any


class Run(NamedTuple):
    process: subprocess.CompletedProcess
    requests: dict[str, list]
    """The bodies of each agent's requests, by its prompt."""


class Driver(ABC):
    name: str
    """As `stepcheck install` knows it."""
    row = ""
    """Its name in versions.txt, if that is another."""
    executable: str
    route: str
    """How the path of its model requests ends."""

    def __init__(self, folder):
        self.folder, self.home, self.project = folder, folder / "home", folder / "project"
        self.program = (
            INSTALLED / (self.row or self.name) / "node_modules" / ".bin" / self.executable
        )
        self.variables = {}
        self.flags = []
        self.request = None
        """The body of the request that is being answered."""
        self._calls = 0
        for made in (self.home, self.project, folder / "tmp"):
            made.mkdir(parents=True)
        subprocess.run(["git", "init", "-q", self.project], env=self.environment(), check=True)
        self.prepare()

    def environment(self):
        """All that a client, its hooks and its commands get."""
        programs = [Path(one).parent for one in (sys.executable, shutil.which("node")) if one]
        return {
            "PATH": os.pathsep.join([*map(str, programs), "/usr/bin", "/bin"]),
            "HOME": str(self.home),
            "TMPDIR": str(self.folder / "tmp"),
            "LANG": "C.UTF-8",
            **self.variables,
        }

    def run(self, script, command=None):
        """Gives the client the script's prompt, or else runs `command`, which may start it."""
        session = partial(self._session, script, command)
        folders = [self.folder, INSTALLED]  # either may lie under /tmp
        return sandbox.call(session, folders=folders, environment=self.environment())

    def _session(self, script, command):
        with Model(self, script).serving() as model:
            os.environ.update(self.connect(model.url))
            process = self.execute(command) if command else self.converse(script.prompt, model)
        return Run(process, model.requests)

    def converse(self, prompt, model):
        return self.execute([self.program, *self.arguments(prompt), *self.flags])

    def execute(self, command):
        return subprocess.run(
            command,
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=SECONDS,
        )

    def parts(self, steps):
        """One message: each part is a text or a `Call`."""
        parts = []
        for step in steps:
            if isinstance(step, Say):
                parts.append(step.text)
                continue
            for name, given in self.calls(step):
                self._calls += 1
                parts.append(Call(f"call_{self._calls}", name, given))
        return parts

    def is_aside(self, body):
        """Whether a request is for a title or the like, and so takes no step of the script."""
        return not body.get("tools")

    def write(self, path, text):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(text, encoding="utf-8")

    @abstractmethod
    def prepare(self):
        """Settings that let it run unattended and offline."""

    @abstractmethod
    def connect(self, url):
        """Points it at the model. Returns the variables for that."""

    @abstractmethod
    def arguments(self, prompt): ...

    @abstractmethod
    def calls(self, step):
        """The name and input of each tool call that makes up a step."""

    @abstractmethod
    def stream(self, parts):
        """The server-sent events of one message."""
