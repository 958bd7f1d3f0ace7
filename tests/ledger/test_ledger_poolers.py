"""A PostgreSQL ledger behind a real PgBouncer."""

from contextlib import ExitStack, closing
from pathlib import Path

import psycopg
import pytest
from conftest import need
from consoles import ASK
from ledgers import add
from running import PASSED, WAITING, Runner, effects
from servers import PgBouncer

from stepcheck.ledger.model import BusyError
from stepcheck.ledger.opening import open_ledger

SEND = "steps: [{id: send, run: touch sent, expect: [{file: sent}]}]"


@pytest.fixture
def pooled(postgres, postgres_url, monkeypatch):
    """`pooled(**settings)` starts PgBouncer, makes it the ledger, and gives its URL."""
    need(PgBouncer.find(), "`pgbouncer` is not installed; `.ci/run` shows how")
    with ExitStack() as servers:

        def start(**settings):
            url = servers.enter_context(PgBouncer(postgres, **settings)).before(postgres_url)
            monkeypatch.setenv("STEPCHECK_LEDGER", url)
            return url

        yield start


def open_sessions(url, count):
    """Leaves that many idle in the pool."""
    with ExitStack() as clients:
        for _ in range(count):
            clients.enter_context(psycopg.connect(url)).execute("SELECT 1")


@pytest.mark.parametrize(
    ("settings", "idle"),
    [
        ({"pool_mode": "transaction"}, 0),
        ({"pool_mode": "transaction"}, 4),
        ({"pool_mode": "transaction", "server_round_robin": 1}, 2),
        ({"pool_mode": "transaction", "server_round_robin": 1}, 3),
        ({"pool_mode": "transaction", "default_pool_size": 1}, 1),
        ({"pool_mode": "transaction", "server_reset_query_always": 1}, 2),
        ({"pool_mode": "statement"}, 0),
    ],
    ids=str,
)
def test_a_pooler_that_shares_sessions_is_refused_before_anything_acts(pooled, settings, idle):
    open_sessions(url := pooled(**settings), idle)
    result = Runner().run(SEND)
    assert result.is_refusal("PgBouncer", "transaction or statement mode", "pool_mode = session")
    assert not Path("sent").exists()
    with psycopg.connect(url, autocommit=True) as next_client:
        left = "SELECT current_setting('statement_timeout'), to_regnamespace('stepcheck')"
        assert next_client.execute(left).fetchall() == [("0", None)]


def test_session_mode_runs_and_locks(pooled):
    open_sessions(pooled(pool_mode="session"), 3)
    runner = Runner()
    assert runner.run(ASK).end == WAITING
    assert (runner.reply("yes").end, effects()) == (PASSED, ["it"])
    with closing(open_ledger()) as ledger, closing(open_ledger()) as rival:
        with ledger.lock("r9"), pytest.raises(BusyError), rival.lock("r9"):
            pass
        assert not rival.is_locked("r9")


def test_a_full_pool_in_session_mode_is_not_taken_for_a_shared_one(pooled):
    pooled(pool_mode="session", default_pool_size=1)
    with closing(open_ledger()) as ledger:
        assert add(ledger, "r1") == list(ledger.entries("r1"))
