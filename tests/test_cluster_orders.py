"""A run that no worker has taken yet, and a worker's parts, in turns that a test can choose."""

import threading
from contextlib import closing
from pathlib import Path
from signal import SIGINT

import pytest
from dispatching import eventually, on_linux
from running import RUN, Runner, effects, save

from stepcheck.ledger.opening import open_ledger
from stepcheck.runner import operations
from stepcheck.runner.performers import Local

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
        from stepcheck.cluster.worker_state import WorkerState

        super().__init__("--cluster")
        self.ledger, self.worker = ledger, WorkerState(ledger, 2, 60)

    def queue(self, flow):
        """Gives what its follower says on Ctrl-C."""
        follower = self.start(flow)
        eventually(lambda: self.ledger.stream(RUN) and "starting" in self._line(follower))
        follower.process.send_signal(SIGINT)
        return follower.wait()

    def _line(self, follower):
        return follower.process.stderr.readline()

    def drive(self, resumes, want_lanes=lambda count: None, **options):
        from stepcheck.cluster import calls, driving, resume_orders

        calls.report_alive(self.ledger, self.worker.identity)
        order = resume_orders.send(self.ledger, resume_orders.Order(resumes, **options))
        reply = driving.drive(self.worker, self.ledger, RUN, order, want_lanes)
        return resume_orders.reply_at(self.ledger, reply)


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
    from stepcheck.cluster import serving_lanes

    queued.queue(ROUNDS)
    monkeypatch.setattr(Local, "perform", _crash)
    driver = threading.Thread(target=queued.drive, args=(0,), daemon=True)
    driver.start()
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            eventually(lambda: serving_lanes.serve(queued.worker, queued.ledger, RUN))
    driver.join(20)
    assert not driver.is_alive() and queued.show().status == "waiting"


def test_a_refusal_leaves_no_ledger():
    assert Runner("--cluster").run(FAILING, "--ledger=own.sqlite").is_refusal("PostgreSQL")
    assert not list(Path().glob("own.sqlite*"))


def test_temporals_key_is_masked_in_what_steps_print(monkeypatch):
    monkeypatch.setenv("STEPCHECK_TEMPORAL_API_KEY", "a-key-of-some-length")
    runner = Runner()
    runner.run(save("steps: [{id: act, run: printenv STEPCHECK_TEMPORAL_API_KEY}]"))
    assert "stdout: ***" in runner.text("show", RUN, "act").out
