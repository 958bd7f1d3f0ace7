"""A worker's performer: a lone call is made on the spot, and concurrent ones by any worker."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from os import urandom

from stepcheck.flows.calls import Outcome, Request
from stepcheck.flows.cluster.calls import Calls, Claim, Work
from stepcheck.flows.cluster.worker_state import WorkerState
from stepcheck.flows.runner.journal import TakenOverError
from stepcheck.flows.runner.performers import LocalPerformer, is_gone
from stepcheck.ledger.model import TransientError
from stepcheck.ledger.postgres.store import PostgresLedger

_NEVER_SENT = Outcome("lost", message="no worker had begun it", sent=False)
_BOUND_TO_DRIVER = ("browser",)
"""Its page lives in one process."""
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.005, 0.1
_CLAIM_CHECK_INTERVAL_S = 0.25
_MOST_PROBE_TRIES = 10
"""It may be the probe itself that brings its workers down."""


class SharingPerformer:
    def __init__(
        self,
        local: LocalPerformer,
        ledger: PostgresLedger,
        run_id: str,
        worker: WorkerState,
        want_lanes: Callable[[int], None],
    ) -> None:
        self._local, self._run_id = local, run_id
        self._worker, self._want_lanes = worker, want_lanes
        self.stop = local.stop
        self._calls = Calls(ledger, run_id)
        # Should this be a rival's already, the driver's first event is refused before any offer.
        self._lock_key = self._calls.lock_key()
        self._awaited: dict[str, Future[Outcome]] = {}
        self._news = threading.Condition()
        self._fault: BaseException | None = None
        self._is_closed = self._has_left = False
        self._asked_to_stop: set[str] = set()
        self._probe_names = (f"look-{token}-{n}" for token in [urandom(6).hex()] for n in count())
        self._collector = threading.Thread(target=self._collect, daemon=True)
        self._collector.start()

    @property
    def is_draining(self) -> bool:
        return self._worker.draining.is_set()

    def perform(self, request: Request, *, is_alone: bool = False) -> Outcome:
        is_bound = request.provider in _BOUND_TO_DRIVER
        if is_alone or is_bound or self._local.vault.is_needed_for(request.args):
            with self._worker.slot(self.stop):
                return self._local.perform(request)
        if request.idempotency_key:
            return self._hand_over(request.call_id, request)
        for _ in range(
            _MOST_PROBE_TRIES
        ):  # a probe changes nothing, so one that was lost is made again
            with self._news:
                name = next(self._probe_names)
            outcome = self._hand_over(name, request)
            if outcome.status != "lost" or self.stop.is_set() or self.is_draining:
                break
        return outcome

    def recall(self, call_id: str) -> Outcome:
        was_offered = self._calls.was_offered(call_id)
        if not self._calls.withhold(call_id):
            return self._await(call_id)
        # One that was never offered may have been made by the earlier driver itself.
        outcome = _NEVER_SENT if was_offered else self._local.recall(call_id)
        self._calls.settle(call_id, outcome)  # that driver may wake, and wait for it
        return outcome

    def leave(self) -> None:
        self._has_left = True
        self._local.leave()

    def close(self) -> None:
        with self._news:
            self._is_closed = True
            self._news.notify()
        self._collector.join()
        self._local.close()

    def _hand_over(self, call: str, request: Request) -> Outcome:
        work = Work(request, str(self._local.folder), self._local.secret_names, self._local.nonce)
        if not self._calls.offer(call, work, self._lock_key):
            raise TakenOverError(self._run_id)
        return self._await(call)

    def _await(self, call: str) -> Outcome:
        result: Future[Outcome] = Future()
        with self._news:
            if self._fault:
                raise self._fault
            self._awaited[call] = result
            self._news.notify()
        return result.result()

    def _collect(self) -> None:
        try:
            self._collect_until_closed()
        except BaseException as error:
            with self._news:
                self._fault = error
                for result in self._awaited.values():
                    result.set_exception(error)
        finally:
            self._want_lanes(0)

    def _collect_until_closed(self) -> None:
        changed = checked = time.monotonic()
        while True:
            with self._news:
                while not self._awaited and not self._is_closed:
                    self._want_lanes(0)
                    self._news.wait()
                    changed = time.monotonic()
                if not (calls := list(self._awaited)):
                    return
            self._want_lanes(len(calls))
            if time.monotonic() - checked > _CLAIM_CHECK_INTERVAL_S:
                self._give_up_some(calls)
                checked = time.monotonic()
            for call, outcome in self._calls.results(calls).items():
                with self._news:
                    self._awaited.pop(call).set_result(outcome)
                changed = time.monotonic()
            quiet_s = time.monotonic() - changed
            time.sleep(min(max(quiet_s / 10, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S))

    def _give_up_some(self, calls: list[str]) -> None:
        is_stopped = self.stop.is_set()  # read first, since leaving sets it last
        if self._has_left or self._worker.is_leaving:
            raise TransientError("this worker has let go of it")
        if is_stopped or self.is_draining:
            for call in set(calls) - self._asked_to_stop:
                if self._calls.withhold(call):
                    self._calls.settle(call, _NEVER_SENT)
                elif is_stopped:
                    self._calls.ask_to_stop(call)
                    self._asked_to_stop.add(call)
        for claim in self._calls.claims(calls):
            if claim.worker.is_dead() or claim.silent_s > self._worker.heartbeat_s:
                self._calls.settle(claim.call, self._lost(claim))

    def _lost(self, claim: Claim) -> Outcome:
        gone = is_gone(self._run_id, claim.worker)
        fate = "died" if gone else "fell silent, and may yet act"
        return Outcome("lost", message=f"its worker, {claim.worker.name}, {fate}", gone=gone)
