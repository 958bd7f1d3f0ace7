"""Resumes runs in the background, each in a `stepcheck resume` that may outlive the console."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from tempfile import TemporaryFile
from typing import NamedTuple

from stepcheck.errors import InputError
from stepcheck.flows.machine.consent import Need
from stepcheck.flows.machine.events import RunFinished
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.runner import operations
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.ledger.model import Head, Ledger, Stream
from stepcheck.ledger.opening import open_ledger
from stepcheck.ledger.url import is_postgres

_POLL_INTERVAL_S = 0.1
_LONGEST_COMPLAINT = 2_000
_FLOWS_REMEMBERED = 8


class ResumeRequest(NamedTuple):
    """What a Resume button's form said."""

    length: str = ""
    """Of the run's record, when the form was shown."""
    repeat: Sequence[str] = ()
    version: str = ""
    """Of the edited flow, if that was chosen."""


class ResumeFailure(NamedTuple):
    """Why a resume did not go on."""

    message: str
    needs: Sequence[Need] = ()
    is_edited: bool = False
    length: int | None = None
    """Of the run's record. Once that has grown, this is old news."""


class Resumer:
    """Resumes runs in background threads, one at a time for each run."""

    def __init__(self, location: str | None) -> None:
        self.location, self._lock = location, threading.Lock()
        self._answered_again: dict[str, bool] = {}
        """Has a key for each run that a thread is seeing to."""
        self._setbacks: dict[str, ResumeFailure] = {}
        self._requests: dict[str, ResumeRequest] = {}
        self._kept: dict[str, tuple[Head, Program]] = {}

    def after_answer(self, run_id: str) -> None:
        with self._lock:
            if run_id in self._answered_again:
                self._answered_again[run_id] = True
            else:
                self._begin(run_id, None)

    def on_request(self, run_id: str, request: ResumeRequest, file: str | None) -> None:
        """Does nothing if the run is being resumed already. `file` is the edited flow's."""
        with self._lock:
            if run_id not in self._answered_again:
                self._requests[run_id] = request
                self._begin(run_id, request.repeat, file)

    def has_taken(self, run_id: str, request: ResumeRequest) -> bool:
        """Whether this is the last request that was acted on."""
        with self._lock:
            return self._requests.get(run_id) == request

    def kept_flow(self, run: Stream, look: Callable[[], Snapshot]) -> Program:
        """The run's copy of its flow. A page asks each second, so the last few are remembered."""
        if (known := self._kept.get(run.id)) is None or known[0] != run.head:
            known = run.head, look().program
            self._kept = dict([*self._kept.items(), (run.id, known)][-_FLOWS_REMEMBERED:])
        return known[1]

    def is_busy(self, run_id: str) -> bool:
        return run_id in self._answered_again

    def setback(self, run_id: str, length: int) -> ResumeFailure | None:
        found = self._setbacks.get(run_id)
        return found if found and found.length in (None, length) else None

    def _begin(self, run_id: str, repeat: Sequence[str] | None, file: str | None = None) -> None:
        self._answered_again[run_id] = False
        self._setbacks.pop(run_id, None)
        threading.Thread(target=self._work, args=(run_id, repeat, file), daemon=True).start()

    def _work(self, run_id: str, repeat: Sequence[str] | None, file: str | None) -> None:
        while True:
            try:
                with closing(open_ledger(self.location, create=False)) as ledger:
                    setback = self._go_on(ledger, run_id, repeat, file)
                    if setback and (stream := ledger.stream(run_id)):
                        self._setbacks[run_id] = setback._replace(length=stream.head.length)
            except Exception as error:  # nobody else would hear of it
                help = error.help if isinstance(error, InputError) else ""
                self._setbacks[run_id] = ResumeFailure(f"{error}\n{help}".strip())
            with self._lock:
                if not self._answered_again.pop(run_id):
                    return
                self._answered_again[run_id], repeat = False, None

    def _go_on(
        self, ledger: Ledger, run_id: str, repeat: Sequence[str] | None, file: str | None
    ) -> ResumeFailure | None:
        if repeat is not None:
            return self._resume(operations.look(ledger, run_id).state, repeat, file)
        while True:
            # A driver at work may take the answer up, or may end without having seen it.
            while ledger.is_locked(run_id):
                time.sleep(_POLL_INTERVAL_S)
            if not _holds_an_answer(run := operations.look(ledger, run_id).state):
                return None
            setback = self._resume(run, (), None)
            if setback is None or not ledger.is_locked(run_id):
                return setback

    def _resume(
        self, run: RunState, repeat: Sequence[str], file: str | None
    ) -> ResumeFailure | None:
        location, variables = self.location, dict(os.environ)
        if location and is_postgres(location):  # anyone can read a process's arguments
            variables["STEPCHECK_LEDGER"], location = location, None
        options = [("ledger", location), ("supervise", run.supervision), ("flow", file)]
        options += (("repeat", name) for name in repeat)
        # With -P, a `stepcheck` folder in the project is not taken for this package.
        words = [sys.executable, "-P", "-m", "stepcheck", "resume", run.run_id, "--json"]
        words += (f"--{name}={value}" for name, value in options if value)
        # Files, since a pipe would break if the console ended first.
        with TemporaryFile() as out, TemporaryFile() as err:
            status = subprocess.call(
                words,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                env=variables,
                start_new_session=True,
            )
            out.seek(0)
            try:
                needs = [Need(**need) for need in json.load(out)["consent"]]
            except (ValueError, KeyError):
                err.seek(max(err.seek(0, 2) - _LONGEST_COMPLAINT, 0))
                said = err.read().decode("utf-8", "replace").strip()
                return ResumeFailure(said or f"`stepcheck resume` ended with status {status}")
        refusal = ResumeFailure("Nothing was run: a repeat needs your consent.", needs, bool(file))
        return refusal if needs else None


def _holds_an_answer(run: RunState) -> bool:
    """One that no driver has acted on. To resume without one would retry failures unasked."""
    if isinstance(run.stop, RunFinished):
        return False
    asked = (it.question for it in run.instances.values() if it.question)
    return any(one.answer and not one.closed for one in asked)
