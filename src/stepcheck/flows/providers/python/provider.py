"""Calls Python functions in a long-lived child, which can be killed where a thread cannot."""

import marshal
import os
import sys
import time
from pathlib import Path
from threading import Lock
from typing import Any

from msgspec.structs import replace

from stepcheck.flows.calls import Outcome
from stepcheck.flows.providers.calls import Call, failed, invalid, seen, succeeded
from stepcheck.flows.providers.capture import Capture
from stepcheck.flows.providers.processes import NotStartedError, Process, ending, variables
from stepcheck.flows.providers.python.child import HEADER, SCRIPT, framed

_PROBE = "python.check"
_EXIT_TIMEOUT_S = 2.0  # seconds for a child to run its `atexit` functions


class PythonProvider:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._idle: list[_Child] = []
        self._lock = Lock()

    def perform(self, call: Call) -> Outcome:
        if "\0" in call.args["call"]:
            return invalid("`call` holds a NUL; write it as `module:function`")
        try:
            child = self._take() or _Child(self._scratch, call.folder)
        except NotStartedError as error:
            return failed(str(error), sent=False)
        except OSError as error:  # its pipes could not be made
            return failed(str(NotStartedError.of("cannot start Python", error)), sent=False)
        try:
            outcome, printed = child.perform(call)
        except BaseException:
            child.kill()
            raise
        if child.has_answered:
            with self._lock:
                self._idle.append(child)
        else:
            child.close()
        if not printed:
            return outcome
        return replace(outcome, evidence=(call.attach("output", printed.encode(), "text/plain"),))

    def close(self) -> None:
        while child := self._take():
            child.dismiss()

    def _take(self) -> "_Child | None":
        with self._lock:
            while self._idle:
                if (child := self._idle.pop()).is_alive():
                    return child
                child.close()
        return None


class _Child:
    def __init__(self, scratch: Path, folder: Path) -> None:
        self._replies, reply_end = os.pipe()
        lifeline_end, self._lifeline = os.pipe()
        theirs = (reply_end, lifeline_end)
        # `-P` keeps the script's folder off the path, where our modules would hide the flow's.
        argv = [sys.executable, "-P", "-u", SCRIPT, str(folder), *map(str, theirs)]
        try:
            self._process = Process(
                scratch, argv, folder, {}, call=None, files=theirs, one_stream=True
            )
        except BaseException:
            _close(self._replies, self._lifeline)
            raise
        finally:
            _close(*theirs)
        self.has_answered = False
        self._calls = 0
        self._reply = bytearray()
        self._call: Call | None = None
        self._printed: Capture | None = None
        self._process.stream(self._print)
        self._process.listen(self._replies, self._reply.extend)

    def is_alive(self) -> bool:
        return self._process.status() is None

    def perform(self, call: Call) -> tuple[Outcome, str]:
        """The outcome, and what the function printed."""
        process = self._process
        self._call, self._printed = call, None
        self._calls += 1
        env = variables(call) | process.set_call(self._calls)
        process.send(framed((call.args["call"], call.args.get("with", {}), env)))
        process.pump(call)
        while not self._has_reply() and process.status() is None and not call.is_over():
            process.pump(call)
        process.exchange(0)  # what it printed just before
        self.has_answered = self._has_reply()
        if self.has_answered:
            process.set_call(None)
            outcome = _outcome(call.action == _PROBE, *marshal.loads(self._reply[HEADER:]))
            self._reply.clear()
        else:
            outcome = self._give_up(call)
        self._call = None
        return outcome, self._printed.text() if self._printed else ""

    def _has_reply(self) -> bool:
        return len(self._reply) >= HEADER + int.from_bytes(self._reply[:HEADER])

    def _give_up(self, call: Call) -> Outcome:
        status = self._process.status()
        self._process.end()
        self._process.drain()
        if status is None:
            return call.cut_short(gone=self._process.gone)
        message = f"Python {ending(status)} while it ran `{call.args['call']}`"
        return replace(failed(message, retryable=True), gone=self._process.gone)

    def _print(self, data: bytes) -> None:
        if call := self._call:
            self._printed = self._printed or call.capture(live=call.action != _PROBE)
            self._printed.feed(data)

    def dismiss(self) -> None:
        self._process.send(b"", last=True)
        until = time.monotonic() + _EXIT_TIMEOUT_S
        while self.is_alive() and time.monotonic() < until:
            self._process.exchange(0.002)
        if self.is_alive():
            self._process.end()
        self.close()

    def kill(self) -> None:
        self._process.end()
        self.close()

    def close(self) -> None:
        self._call = None
        self._process.exchange(0)  # notices if nobody else holds its output
        self._process.close()
        _close(self._replies, self._lifeline)


def _outcome(is_probe: bool, kind: str, value: Any) -> Outcome:
    if kind != "returned":
        return failed(value, retryable=kind == "raised", sent=kind != "unusable")
    if not is_probe:
        return succeeded({"value": value})
    if isinstance(value, bool):
        return seen(value, f"returned {value}")
    return failed(f"returned {_kind(value)}, and a check must return True or False")


def _kind(value: object) -> str:
    return "None" if value is None else f"a value of type `{type(value).__name__}`"


def _close(*pipes: int) -> None:
    for pipe in pipes:
        os.close(pipe)
