"""A run that no worker has taken yet, and a worker's parts, in turns that a test can choose."""

import threading
from contextlib import closing
from pathlib import Path
from signal import SIGINT

import pytest
from clustering import Workers
from dispatching import eventually, on_linux
from running import RUN, Runner, effects, save

from stepcheck.flows.runner import operations
from stepcheck.flows.runner.performers import LocalPerformer
from stepcheck.flows.runner.watching import Watcher
from stepcheck.items.doing.settling import settle
from stepcheck.ledger.opening import open_ledger

pytestmark = on_linux

FAILING = "steps: [{id: act, run: echo act >> effects; false, idempotent: true}]"
ROUNDS = """
steps:
  - id: each
    foreach: ${{ [1, 2] }}
    as: x
    parallel: 2
    do: [{id: act, run: 'true'}]
"""


class Queued(Runner):
    """The test stands where Temporal would, and hands the run to a worker's parts."""

    def __init__(self, ledger):
        from stepcheck.flows.cluster.worker_state import WorkerState

        super().__init__("--cluster")
        self.ledger, self.worker = ledger, WorkerState(ledger, 2, 60, settle)

    def queue(self, flow):
        """Gives what its follower says on Ctrl-C."""
        follower = self.start(flow)
        eventually(lambda: self.ledger.stream(RUN) and "starting" in self._line(follower))
        follower.process.send_signal(SIGINT)
        return follower.wait()

    def _line(self, follower):
        return follower.process.stderr.readline()

    def drive(self, resumes, want_lanes=lambda count: None, **options):
        from stepcheck.flows.cluster import calls, orders

        calls.report_alive(self.ledger, self.worker.identity)
        order = orders.send(self.ledger, orders.Order(resumes, **options))
        reply = orders.drive(self.worker, self.ledger, RUN, order, want_lanes)
        return orders.reply_at(self.ledger, reply)


@pytest.fixture
def queued(postgres_url, temporal, monkeypatch):
    monkeypatch.setenv("STEPCHECK_LEDGER", postgres_url)
    monkeypatch.setenv("STEPCHECK_TEMPORAL", temporal.address)
    with closing(open_ledger()) as ledger, closing(Queued(ledger)) as runner:
        yield runner


def _crash(*_, **__):
    raise ZeroDivisionError


def test_a_queued_run_waits_and_only_an_order_to_retry_it_does(queued, monkeypatch):
    assert "it waits for a worker" in queued.queue(FAILING).err
    assert "waits for a worker" in queued.text("runs").out
    with monkeypatch.context() as patch:
        patch.setattr(operations, "resume_locked", _crash)
        assert "unexpected ZeroDivisionError" in queued.drive(0).error
    queued.drive(0)
    once = effects()
    queued.drive(0)  # as Temporal may give it twice
    queued.drive(1, is_onward=True)  # as a follower may, just as the run fails
    assert once and effects() == once
    queued.drive(1)
    assert effects() == once * 2


def test_a_call_that_breaks_its_lane_is_in_doubt(queued, monkeypatch):
    from stepcheck.flows.cluster import lanes

    queued.queue(ROUNDS)
    monkeypatch.setattr(LocalPerformer, "perform", _crash)
    driver = threading.Thread(target=queued.drive, args=(0,), daemon=True)
    driver.start()
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            eventually(lambda: lanes.serve(queued.worker, queued.ledger, RUN))
    driver.join(20)
    assert not driver.is_alive() and queued.show().status == "waiting"


def _raising(error):
    def broken(*_, **__):
        raise error

    return broken


def test_only_a_fault_that_may_pass_sends_a_run_to_another_worker(queued, monkeypatch):
    from psycopg import errors

    from stepcheck.flows.cluster.orders import HandOverError
    from stepcheck.ledger.postgres.connections import _ledger_error

    queued.queue(FAILING)
    for fault in (errors.AdminShutdown(), errors.QueryCanceled()):
        monkeypatch.setattr(operations, "resume_locked", _raising(_ledger_error("db", fault)))
        with pytest.raises(HandOverError):
            queued.drive(0)
    for fault in (errors.InsufficientPrivilege(), errors.ProgramLimitExceeded()):
        monkeypatch.setattr(operations, "resume_locked", _raising(_ledger_error("db", fault)))
        assert "the ledger db" in queued.drive(0).error


def test_a_worker_with_another_ledger_ends_the_wait(queued, postgres, project, monkeypatch):
    monkeypatch.setenv("STEPCHECK_TEMPORAL_TASK_QUEUE", project.name)
    with Workers(project, STEPCHECK_LEDGER=postgres.fresh_url()) as workers:
        (worker,) = workers.start()
        assert queued.start(FAILING).wait().is_refusal("cannot use the ledger", f"resume {RUN}")
        assert f"giving up run {RUN}" in worker.said and "Traceback" not in worker.said
    assert queued.drive(0).error == "" and effects()


def test_claims_and_workers_go_once_nothing_can_need_them(queued):
    from stepcheck.flows.cluster import calls, lanes

    ledger, days = queued.ledger, calls.KEPT_DAYS

    def left_after(passed_days):
        older = f"updated_ms - {passed_days * 86_400_000}"
        ledger.rows(f"UPDATE stepcheck.streams SET updated_ms = {older}", {})
        ledger.rows(f"UPDATE stepcheck.workers SET seen = seen - interval '{passed_days} days'", {})
        calls.prune(ledger)
        tables = "stepcheck.claims", "stepcheck.workers"
        return [len(ledger.rows(f"SELECT FROM {table}", {})) for table in tables]

    queued.queue(ROUNDS + "  - {id: gate, human: 'Go?'}")
    driver = threading.Thread(target=queued.drive, args=(0,), daemon=True)
    driver.start()
    while driver.is_alive():
        lanes.serve(queued.worker, ledger, RUN)
    assert left_after(days + 1) == [2, 1]  # the run still waits
    queued.answer(queued.show().question, "yes")
    queued.drive(1)
    assert left_after(days - 1) == [2, 1]
    assert left_after(2) == [0, 0]
    assert queued.command("ledger", "verify").exit == 0


def test_a_worker_says_why_it_cannot_prune(queued, project, monkeypatch):
    monkeypatch.setenv("STEPCHECK_TEMPORAL_TASK_QUEUE", project.name)
    queued.ledger.rows("ALTER TABLE stepcheck.claims RENAME TO mislaid", {})
    with Workers(project) as workers:
        (worker,) = workers.start()
        worker.wait_to_say("cannot prune old claims today: the ledger")
        assert worker.is_alive


def test_a_driver_that_was_replaced_can_offer_nothing(queued):
    from stepcheck.flows.cluster.calls import Calls

    calls = Calls(queued.ledger, RUN)
    with queued.ledger.lock(RUN):
        key = calls.lock_key()
        assert calls.offer("early", None, key)
        queued.ledger.break_lock(RUN)
        with queued.ledger.lock(RUN):
            assert not calls.offer("late", None, key)
    assert calls.was_offered("early") and not calls.was_offered("late")


def test_a_follower_shows_the_run_before_it_asks_an_old_question(cluster_runner):
    from stepcheck.flows.cluster import routing

    seen = []

    class Asker(Watcher):
        can_ask = True

        def begin(self, *_):
            seen.append("begin")

        def ask(self, *_):
            seen.append("ask")
            return "yes"

    cluster_runner.run("steps: [{id: gate, human: 'Go?'}]")
    with closing(open_ledger()) as ledger:
        assert routing.resume(ledger, RUN, watcher=Asker()).state.status == "passed"
    assert seen == ["begin", "ask"]


def test_a_refusal_leaves_no_ledger():
    assert Runner("--cluster").run(FAILING, "--ledger=own.sqlite").is_refusal("PostgreSQL")
    assert not list(Path().glob("own.sqlite*"))


def test_temporals_key_is_masked_in_what_steps_print(monkeypatch):
    monkeypatch.setenv("STEPCHECK_TEMPORAL_API_KEY", "a-key-of-some-length")
    runner = Runner()
    runner.run(save("steps: [{id: act, run: printenv STEPCHECK_TEMPORAL_API_KEY}]"))
    assert "stdout: ***" in runner.text("show", RUN, "act").out
