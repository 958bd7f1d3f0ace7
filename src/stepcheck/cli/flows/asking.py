"""Asks a question at the terminal."""

import os
import select
import sys
from collections.abc import Callable
from contextlib import suppress

from stepcheck._terminal.diagnostics import problem
from stepcheck.cli.running import painter, tell
from stepcheck.cli.terminal import wants_colour
from stepcheck.errors import InputError
from stepcheck.flows.machine.instances import Asked
from stepcheck.flows.machine.program import Program
from stepcheck.flows.runner import values
from stepcheck.flows.views import questions
from stepcheck.flows.views.text import clean, joined
from stepcheck.ledger.stamps import now_ms

_POLL_INTERVAL_S = 0.1


def ask(asked: Asked, program: Program, is_moot: Callable[[], bool]) -> str | None:
    """Asks until the answer is valid. None if the input ends, or the question becomes moot."""
    if is_moot() or not take_terminal():
        return None
    request, paint = asked.request, painter(sys.stderr)
    tell("\n" + joined(questions.asking(asked, now_ms(), paint)))
    choices = f" [{clean('/'.join(request.decisions))}]" if request.decisions else ""
    while True:
        tell(paint("bold", f"answer{choices}: "))
        if (text := typed_line(is_moot)) is None:
            tell("\n")
            return None
        try:
            if not text.strip():
                raise InputError("an empty line is no answer", "Ctrl-D leaves the question open")
            values.response_to(request, text, program, is_typed=True)
        except InputError as error:
            tell(problem("error", error.message, error.help, colour=wants_colour(sys.stderr)))
        else:
            tell("\n")
            return text


def take_terminal() -> bool:
    """Discards what was typed ahead, which cannot have been meant for this question."""
    if sys.platform == "win32":  # whose consoles cannot be polled
        return False
    import termios

    with suppress(OSError):
        if os.tcgetpgrp(sys.stdin.fileno()) != os.getpgrp():
            return False  # a job in the background would be stopped
    try:
        termios.tcflush(sys.stdin.fileno(), termios.TCIFLUSH)
    except termios.error:
        return False
    return True


def typed_line(is_moot: Callable[[], bool]) -> str | None:
    data = b""
    while not data.endswith((b"\n", b"\r")):
        if is_moot():
            return None
        try:
            if select.select([sys.stdin], [], [], _POLL_INTERVAL_S)[0]:
                if not (piece := os.read(sys.stdin.fileno(), 65_536)):
                    return None
                data += piece
        except OSError:
            return None
    return data.decode(sys.stdin.encoding, "surrogateescape").rstrip("\r\n")
