"""Drives the machine: writes its events, then has its commands performed, until it stops."""

import threading
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from stepcheck.flows.machine import commands as c
from stepcheck.flows.machine import events as e
from stepcheck.flows.machine.instances import Asked
from stepcheck.flows.machine.machine import Machine
from stepcheck.flows.machine.program import Program
from stepcheck.flows.runner import values
from stepcheck.flows.runner.guard import is_in_agent_step
from stepcheck.flows.runner.journal import Journal
from stepcheck.flows.runner.performers import Performer
from stepcheck.flows.runner.signals import SignalListener
from stepcheck.flows.runner.watching import Watcher
from stepcheck.ledger.model import LedgerError
from stepcheck.ledger.stamps import actor, now_ms

_LONGEST_WAIT_S = 1
"""Then it looks again at whether its worker is draining."""


class Driver:
    """Takes one run forward in this process, until it finishes, waits or is interrupted."""

    def __init__(
        self,
        machine: Machine,
        program: Program,
        journal: Journal,
        performer: Performer,
        watcher: Watcher,
    ) -> None:
        self._machine, self._program, self._journal = machine, program, journal
        self._performer, self._watcher = performer, watcher
        self._results: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._signals = SignalListener(journal, performer, lambda: self._results.put(None))
        self._threads: set[threading.Thread] = set()
        self._unwritten: list[e.Draft] = []
        self._has_written = self._has_begun = False
        state = machine.state
        self._found = (state.stop, state.program) if state.stop else None

    def drive(self) -> int | None:
        """Runs until the machine stops. Gives the signal that interrupted it, if one did."""
        with self._signals:
            try:
                while not self._machine.is_over:
                    self._turn()
            except LedgerError:
                if self._signals.has_news:  # a takeover may be the cause, and says more
                    self._journal.catch_up(is_driver=True)
                raise
            finally:
                self._performer.leave()
                for thread in self._threads:
                    thread.join()
                if self._has_begun:
                    self._watcher.end()
        return self._signals.signal

    def _turn(self) -> None:
        machine, signals = self._machine, self._signals
        is_stopping = self._performer.stop.is_set() or signals.signal is not None
        is_stopping = is_stopping or self._performer.is_draining
        if signals.has_news:
            signals.has_news = False
            self._journal.catch_up(is_driver=True)
        if is_stopping and not machine.state.cancellation:
            machine.interrupt()
        turn = machine.advance(now_ms())
        self._unwritten += turn.events
        is_held_back = machine.is_planning and not machine.is_takeover
        if self._unwritten and not is_held_back and not self._is_uneventful():
            self._write()
        if machine.is_over:
            return None
        if turn.commands and machine.is_single:  # the usual case needs no thread
            ticket, command = turn.commands[0]
            return machine.deliver(ticket, self._perform(command, is_alone=True))
        for ticket, command in turn.commands:
            if isinstance(command, c.NameQuestion):  # threads would shuffle the numbers
                self._results.put(partial(machine.deliver, ticket, self._perform(command)))
            else:
                self._start(ticket, command)
        return self._ask() if machine.is_idle else self._wait()

    def _is_uneventful(self) -> bool:
        """A resume that finds nothing to do leaves no trace, however often it is tried."""
        if self._has_written or self._found is None:
            return False
        machine, marks = self._machine, (e.RunResumed, e.RunSuspended, e.RunFinished)
        is_as_found = self._found == (machine.state.stop, machine.state.program)
        only_marks = all(isinstance(draft[2], marks) for draft in self._unwritten)
        return only_marks and (machine.is_idle or is_as_found)

    def _write(self) -> None:
        self._journal.write(self._unwritten)
        self._has_written = True
        self._begin()
        self._watcher.recorded(self._unwritten)
        self._unwritten = []

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._watcher.begin(self._program, self._machine.state, self._machine.plan)

    def _perform(self, command: c.Command, *, is_alone: bool = False) -> Any:
        match command:
            case c.Dispatch() | c.Look():
                return self._performer.perform(command.request, is_alone=is_alone)
            case c.Reconcile():
                return self._performer.recall(command.call_id)
        return self._journal.ledger.next_id("q")

    def _start(self, ticket: int, command: c.Command) -> None:
        def work() -> None:
            result: Any
            try:
                result = self._perform(command)
            except BaseException as error:
                result = error
            self._results.put(lambda: take(result))

        def take(result: Any) -> None:
            self._threads.remove(thread)
            if isinstance(result, BaseException):
                raise result
            self._machine.deliver(ticket, result)

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        self._threads.add(thread)

    def _wait(self) -> None:
        wake_ms = self._machine.wake_at_ms
        seconds = _LONGEST_WAIT_S if wake_ms is None else (wake_ms - now_ms()) / 1000
        try:
            taken = [self._results.get(timeout=min(max(seconds, 0), _LONGEST_WAIT_S))]
        except Empty:
            return
        while not self._results.empty():
            taken.append(self._results.get())
        for take in filter(None, taken):
            take()

    def _ask(self) -> None:
        can_ask = self._watcher.can_ask and not is_in_agent_step()
        for asked in [*self._machine.state.open_questions.values()] if can_ask else []:
            self._begin()  # a resume may have written nothing so far
            if (text := self._watcher.ask(asked, partial(self._is_moot, asked))) is not None:
                return self._answer(asked, text)
            if self._is_moot(asked):
                return None
        head = self._journal.head
        self._journal.catch_up(is_driver=True)
        return self._machine.suspend() if self._journal.head == head else None

    def _is_moot(self, asked: Asked) -> bool:
        return asked.is_late(now_ms()) or self._signals.has_news or self._performer.stop.is_set()

    def _answer(self, asked: Asked, text: str) -> None:
        self._journal.catch_up(is_driver=True)
        if asked.is_open and not asked.is_late(now_ms()):
            response = values.response_to(asked.request, text, self._program, is_typed=True)
            event = e.HumanResponded(asked.request.request_id, response, actor())
            self._machine.state.apply(now_ms(), asked.key, event)
            self._unwritten.append((now_ms(), asked.key, event))
