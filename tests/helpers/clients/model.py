"""A model server on loopback that follows a script and keeps what it was asked."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from clients.script import Say


class Model:
    def __init__(self, driver, script):
        self._driver, self._scripts = driver, list(script.with_subagents())
        self._lock = threading.Lock()
        self.requests = {one.prompt: [] for one in self._scripts}
        """The bodies of each agent's requests, by its prompt."""
        self.finished = threading.Event()
        self.url = None

    def answer(self, body):
        """The events of the reply."""
        with self._lock:
            self._driver.request = body
            return list(self._driver.stream(self._driver.parts(self._next_steps(body))))

    def _next_steps(self, body):
        # A parent's requests quote its subagent's prompt too, and a parent is listed first.
        script = next((one for one in self._scripts if one.prompt in json.dumps(body)), None)
        if script is None or self._driver.is_aside(body):
            return [Say("Cart")]
        asked = self.requests[script.prompt]
        asked.append(body)
        if all(len(self.requests[one.prompt]) >= len(one.replies) for one in self._scripts):
            self.finished.set()
        if len(asked) > len(script.replies):
            return [Say("The script has ended.")]
        return script.replies[len(asked) - 1]

    @contextmanager
    def serving(self):
        with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
            server.model, server.route = self, self._driver.route
            self.url = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield self
            finally:
                server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not self.path.partition("?")[0].endswith(self.server.route):
            self.send_error(404)
            return
        events = self.server.model.answer(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
