"""A command on a real pseudo-terminal."""

import os
import re
import select
import subprocess
import sys

import pytest

termios = pytest.importorskip("termios")

ROWS, COLUMNS = 10, 50
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Terminal:
    def __init__(self, *words, program=(sys.executable, "-m", "stepcheck")):
        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (ROWS, COLUMNS))
        self.process = subprocess.Popen(
            [*program, *words],
            env=os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"},
            preexec_fn=lambda: os.login_tty(slave),
        )
        os.close(slave)
        self.data, self.seen = b"", 0

    @property
    def raw(self):
        return self.data.decode(errors="ignore")

    def read(self):
        assert select.select([self.master], [], [], 60)[0], self.raw
        try:
            piece = os.read(self.master, 65_536)
        except OSError:
            return False
        self.data += piece
        return bool(piece)

    def expect(self, text):
        while (at := ESCAPE.sub("", self.raw).find(text, self.seen)) < 0:
            assert self.read(), self.raw
        self.seen = at + len(text)

    def type(self, text):
        os.write(self.master, text.encode())

    def finish(self):
        while self.read():
            pass
        return self.process.wait()

    def close(self):
        self.process.terminate()
        self.finish()
        os.close(self.master)
