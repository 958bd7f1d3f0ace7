"""Runs flows as a user does, so that one suite can serve every ledger and way of running."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from textwrap import dedent

import pytest
from dispatching import eventually
from support import cli

RUN = "trial"
FLOW = "flow.yaml"


class Result:
    """What a command gave. The fields of its JSON are attributes."""

    def __init__(self, exit, out, err):
        self.exit, self.out, self.err = exit, out, err

    def __repr__(self):
        return f"exit {self.exit}\n{self.out}\n{self.err}"

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        assert self.out, self
        return json.loads(self.out)[name]

    @property
    def end(self):
        return self.status, self.exit

    @property
    def verdicts(self):
        """By path: the verdict, or for a step without one its state."""
        return {step["path"]: step["verdict"] or step["state"] for step in self.steps}

    @property
    def question(self):
        assert len(self.questions) == 1, self
        return self.questions[0]

    @property
    def causes(self):
        return {need["path"]: need["cause"] for need in self.consent}

    @property
    def fates(self):
        return {step["path"]: step["fate"] for step in self.plan}

    def step(self, path):
        return next(step for step in self.steps if step["path"] == path)

    def is_refusal(self, *words):
        """Exit 2, with those words and something to do about it."""
        is_helpful = "help:" in self.err and "Traceback" not in self.err
        return self.exit == 2 and is_helpful and all(word in self.err for word in words)


PASSED, FAILED, WAITING, UNKNOWN = ("passed", 0), ("failed", 1), ("waiting", 3), ("unknown", 4)


class Live:
    """A command in a process of its own."""

    def __init__(self, words, **options):
        command = [sys.executable, "-m", "stepcheck", *words]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes, **options)

    def wait(self):
        out, err = self.process.communicate(timeout=120)
        return Result(self.process.returncode, out, err)

    def kill(self):
        self.process.kill()
        return self.wait()


class Runner:
    """A flow is a `Path`, or the YAML that follows its name. Params are keywords."""

    def __init__(self, *run_options):
        self._run_options, self._live = run_options, []

    def run(self, flow, *words, run=RUN, **params):
        return self.command(*self._run(flow, words, run, params))

    def resume(self, flow=None, *words, run=RUN):
        return self.command("resume", run, *(("--flow", save(flow)) if flow else ()), *words)

    def repeat(self, flow, *steps):
        return self.resume(flow, *(f"--repeat={step}" for step in steps))

    def preview(self, flow=None, *words):
        return self.resume(flow, "--preview", *words)

    def answer(self, question, value):
        return self.command("answer", question["id"], value)

    def reply(self, value, run=RUN):
        """Answers the one open question, and goes on."""
        answered = self.answer(self.show(run=run).question, value)
        assert answered.exit == 0, answered
        return self.resume(run=run)

    def cancel(self, run=RUN):
        return self.command("cancel", run)

    def show(self, *words, run=RUN):
        return self.command("show", run, *words)

    def command(self, *words):
        return self.text(*words, "--json")

    def text(self, *words):
        return Result(*cli(*words))

    def start(self, flow, *words, run=RUN, **params):
        return self.spawn(*self._run(flow, words, run, params))

    def spawn(self, *words, **options):
        self._live.append(Live([*map(str, words), "--json"], **options))
        return self._live[-1]

    def crash(self, flow, count=1):
        """Kills the driver once that many steps have come to their `PAUSE`, and lifts it."""
        live = self.start(flow)
        eventually(lambda: len(lines("paused")) >= count or live.process.poll() is not None)
        assert (killed := live.kill()).exit < 0, killed
        touch("unpaused")

    def close(self):
        for live in self._live:
            if live.process.poll() is None:
                live.process.terminate()
            if not live.process.stdout.closed:
                live.wait()

    def _run(self, flow, words, run, params):
        texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in params.items()}
        pairs = (f"--param={name}={text}" for name, text in texts.items())
        return "run", save(flow), "--run-id", run, *self._run_options, *pairs, *words


ALSO_ON_CLUSTER = pytest.mark.parametrize("runner", ["sqlite", "cluster"], indirect=True)


@pytest.fixture
def runner(request, tmp_path_factory, monkeypatch):
    if getattr(request, "param", "sqlite") == "cluster":
        runner = request.getfixturevalue("cluster_runner")
    else:
        ledger = tmp_path_factory.mktemp("sqlite") / "ledger.sqlite"
        monkeypatch.setenv("STEPCHECK_LEDGER", str(ledger))
        runner = Runner()
    yield runner
    runner.close()


PAUSE = "test -e unpaused || { echo $$ >> paused; sleep 60; }"
"""Shell text that holds a step where `Runner.crash` is to find it."""


GATE = "{id: gate, human: 'Go on?'}"


def act(name, more="", said=None):
    return f"{{id: {name}, run: 'echo {said or name} >> effects', {more}}}"


def flow(*steps, head=""):
    return f"{head}\nsteps:\n" + "".join(f"  - {step}\n" for step in steps)


def until(name):
    """Shell text that waits for a file."""
    return f"for _ in $(seq 2000); do test -e {name} && break; sleep 0.01; done; test -e {name}"


def save(flow, name=FLOW):
    if isinstance(flow, Path):
        return flow
    Path(name).write_text(f"flow: {Path(name).stem}\n{dedent(flow)}", encoding="utf-8")
    return Path(name)


def touch(name):
    Path(name).touch()


def lines(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []


def effects():
    """Each step that acts adds a line to this file."""
    return lines("effects")


def ledger_files():
    return [
        path for path in Path(os.environ["STEPCHECK_LEDGER"]).parent.rglob("*") if path.is_file()
    ]


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append(self)
        status, body = self.server.respond(self)
        if status:
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    """Takes a function from a request to a status and a body. With no status, it hangs up."""
    servers = []

    def start(respond):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.respond, server.asked = respond, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
