"""The runner's behaviour suite, on workers."""

import asyncio
import os
from contextlib import closing, suppress

import pytest
from clustering import Workers
from dispatching import eventually
from running import RUN, Runner, lines, touch

_PER_TEST = ("HOME", "USERPROFILE", "PYTEST_CURRENT_TEST", "STEPCHECK_PROJECT")


class Pool:
    """Workers that serve one test after another, since each takes a second or two to start."""

    def __init__(self, folder):
        self._folder, self._environment = folder, None
        self.workers = Workers(folder)

    def match_environment(self):
        """A test may set a secret, or the path, for its steps."""
        wanted = {name: value for name, value in os.environ.items() if name not in _PER_TEST}
        if wanted != self._environment or not self.workers.living:
            self.workers.close()
            self.workers.start(concurrency=16, HOME=str(self._folder))
            self._environment = wanted


class ClusterRunner(Runner):
    def __init__(self, pool):
        super().__init__("--cluster")
        self._pool = pool

    def text(self, *words):
        if words[0] in ("run", "resume"):
            self._pool.match_environment()
        return super().text(*words)

    def spawn(self, *words, **options):
        self._pool.match_environment()
        return super().spawn(*words, **options)

    def crash(self, flow, count=1):
        """Temporal is made to forget the run, so that it is the test that resumes it."""
        live = self.start(flow)
        eventually(lambda: len(lines("paused")) >= count or live.process.poll() is not None)
        assert (killed := live.kill()).exit < 0, killed
        for worker in self._pool.workers.living:
            worker.kill()
        asyncio.run(_terminate_workflow())
        touch("unpaused")


async def _terminate_workflow():
    from temporalio.service import RPCError

    from stepcheck.flows.cluster import connecting
    from stepcheck.flows.cluster.settings import find_cluster
    from stepcheck.ledger.opening import open_ledger

    client = await connecting.connect(find_cluster())
    with closing(open_ledger()) as ledger, suppress(RPCError):
        await client.get_workflow_handle(connecting.workflow_id(ledger, RUN)).terminate()


@pytest.fixture(scope="session")
def pool(postgres, temporal, tmp_path_factory):
    """Each test is a project of its own in one database."""
    pool = Pool(tmp_path_factory.mktemp("workers"))
    pool.variables = {
        "STEPCHECK_LEDGER": postgres.fresh_url(),
        "STEPCHECK_TEMPORAL": temporal.address,
    }
    with pool.workers:
        yield pool


@pytest.fixture
def cluster_runner(pool, project, monkeypatch):
    monkeypatch.setenv("STEPCHECK_PROJECT", str(project))  # wherever the test then goes
    for name, value in pool.variables.items():
        monkeypatch.setenv(name, value)
    return ClusterRunner(pool)
