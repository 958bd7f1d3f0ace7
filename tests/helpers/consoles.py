"""A real `stepcheck serve`, a client with no cookies, and a ledger with something of each kind."""

import html
import re
import struct
import zlib
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import pytest
from running import Live
from support import Session

HOSTILE = "</textarea></pre></title>\"'><script>alert(1)</script><img src=x onerror=alert(2)>"
ASK = """
params: {what: {type: string, default: it}}
steps:
  - id: approve
    human: Ship ${{ params.what }}?
    show: ["${{ params.what }}", "--- a/t.py\\n+++ b/t.py\\n@@ -1 +1 @@\\n-assert x\\n+pass\\n"]
  - id: ship
    run: echo ${{ params.what }} | tee -a effects
    expect: [{file: effects}]
"""
FORM = """
steps:
  - id: ask
    human: Which window?
    input:
      type: object
      required: [name, minutes, urgent, zone]
      properties:
        name: {type: string}
        minutes: {type: integer, minimum: 1}
        urgent: {type: boolean}
        zone: {enum: [eu, 7]}
        hosts: {type: array}
outputs:
  window: ${{ steps.ask.output }}
"""
FAILS = """
steps:
  - id: charge
    run: echo charged >> effects; test -e mended
"""


class Reply(NamedTuple):
    status: int
    headers: object
    content: bytes

    @property
    def text(self):
        return html.unescape(re.sub(r"<[^>]*>", "", self.content.decode()))

    def hidden(self, name):
        return re.search(f'name="{name}" value="([^"]*)"', self.content.decode())[1]

    def links(self, start):
        return re.findall(f'href="({start}[^"?]*)', self.content.decode())


class Console:
    def __init__(self, *words):
        self.live = Live(["serve", "--port", "0", *words])
        self.address = self.live.process.stdout.readline().strip()
        assert self.address, self.live.wait()
        parts = urlsplit(self.address)
        self.port, self.token = parts.port, parts.query.removeprefix("token=")
        self.host = parts.hostname
        self.origin = f"http://{parts.netloc}"

    def send(self, method, target, body=None, **headers):
        connection = HTTPConnection(self.host, self.port, timeout=60)
        try:
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def signed(self, path):
        return f"{path}{'&' if '?' in path else '?'}token={self.token}"

    def get(self, path="/", **headers):
        return self.send("GET", self.signed(path), **headers)

    def post(self, path, form, **fields):
        """`form` is the page that the form is on."""
        body = urlencode({"csrf": form.hidden("csrf")} | fields, doseq=True)
        return self.send("POST", self.signed(path), body, Origin=self.origin)

    def close(self):
        self.live.process.terminate()
        return self.live.wait()


@pytest.fixture
def console(runner):
    """It starts before the ledger exists."""
    started = Console()
    yield started
    if not started.live.process.stdout.closed:
        assert started.close().err.count("\n") == 1  # its greeting, and no fault


def png():
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0)
    chunks = header, b"IDAT" + zlib.compress(b"\0\0"), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def save_transcript(words):
    folder = Path.home() / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(Path.cwd()))
    session = Session(cwd=str(Path.cwd())).edit().bash("pytest", "1 failed in 0.1s", 1)
    session.say(f"All tests pass {words}").save(folder / "one.jsonl")
    return folder / "one.jsonl"
