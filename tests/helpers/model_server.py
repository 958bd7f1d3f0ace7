"""A scripted OpenAI-compatible server on loopback.

Each request gets the next answer of the script, and the last answer is repeated. An answer is the
model's text, or a function of the request's handler, such as those below.
"""

import json
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest


class Received(NamedTuple):
    path: str
    headers: dict
    body: dict


def http(status, body=b"", **headers):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()

    def answer(handler):
        handler.send_response(status)
        for name, value in ({"Content_Length": len(data)} | headers).items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(data)

    return answer


def says(content, finish="stop", **more):
    message = {"role": "assistant", "content": content, **more}
    return http(200, {"choices": [{"index": 0, "message": message, "finish_reason": finish}]})


def hangs_up(handler):
    """Closes the connection without a word."""


def stalls(handler):
    handler.server.closing.wait()


def drips(opening):
    """Sends the opening, then one byte after another for as long as anyone listens."""

    def answer(handler):
        handler.wfile.write(opening)
        while not handler.server.closing.wait(0.02):
            handler.wfile.write(b" ")

    return answer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.next_answer(Received(self.path, dict(self.headers), body))
        with suppress(ConnectionError):
            (says(answer) if isinstance(answer, str) else answer)(self)
        self.server.answered.set()

    def do_GET(self):
        self.server.requests.append(Received(self.path, dict(self.headers), {}))

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    daemon_threads = False

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.closing, self.answered = threading.Event(), threading.Event()
        self._script, self._lock = list(script), threading.Lock()

    @property
    def prompts(self):
        return [request.body["messages"][-1]["content"] for request in self.requests]

    def next_answer(self, request):
        with self._lock:
            self.requests.append(request)
            return self._script.pop(0) if len(self._script) > 1 else self._script[0]


@contextmanager
def serving(*script):
    with ModelServer(script) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
            thread.join()


@pytest.fixture
def model(monkeypatch):
    """`model(*script)` starts a server and routes both profiles to it. Retries do not pause."""
    monkeypatch.setattr("stepcheck.llm.client.FIRST_PAUSE_S", 0)
    with ExitStack() as servers:

        def start(*script):
            server = servers.enter_context(serving(*script))
            monkeypatch.setenv("STEPCHECK_MODEL_URL", server.url)
            monkeypatch.setenv("STEPCHECK_MODEL", "scripted")
            return server

        yield start
