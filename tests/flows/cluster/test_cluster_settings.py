"""The settings under [temporal], as the server sees them."""

import asyncio
import sys
from contextlib import closing

import pytest
from clustering import Workers
from dispatching import eventually, on_linux
from running import PASSED, Runner
from servers import Temporal
from test_cluster_orders import ROUNDS

pytestmark = on_linux


@pytest.fixture
def runner(postgres_url, temporal, monkeypatch):
    monkeypatch.setenv("STEPCHECK_LEDGER", postgres_url)
    monkeypatch.setenv("STEPCHECK_TEMPORAL", temporal.address)
    with closing(Runner("--cluster")) as runner:
        yield runner


async def scheduled(address, namespace):
    """The queue and the heartbeat time-out, in seconds, of each activity."""
    from temporalio.client import Client

    client = await Client.connect(address, namespace=namespace)
    return {
        (activity.task_queue.name, activity.heartbeat_timeout.seconds)
        async for workflow in client.list_workflows()
        async for event in client.get_workflow_handle(workflow.id).fetch_history_events()
        if (activity := event.activity_task_scheduled_event_attributes).activity_id
    }


def test_the_namespace_and_queues_are_used_with_the_default_heartbeat(runner, project, monkeypatch):
    with Temporal("--namespace=team") as server:
        monkeypatch.setenv("STEPCHECK_TEMPORAL", server.address)
        for name, value in {"NAMESPACE": "team", "TASK_QUEUE": "a", "STEP_QUEUE": "b"}.items():
            monkeypatch.setenv(f"STEPCHECK_TEMPORAL_{name}", value)
        with Workers(project) as workers:
            workers.start()
            assert runner.run(ROUNDS).end == PASSED
        expected = {("a", 10), ("b", 10)}
        # The list of workflows lags behind them.
        eventually(lambda: asyncio.run(scheduled(server.address, "team")) == expected)


def test_an_unknown_namespace_is_named(runner, monkeypatch):
    monkeypatch.setenv("STEPCHECK_TEMPORAL_NAMESPACE", "nowhere")
    assert runner.text("worker").is_refusal("no namespace `nowhere`")


def test_without_the_extra_the_install_command_is_given(runner, monkeypatch):
    monkeypatch.setitem(sys.modules, "temporalio", None)
    assert runner.text("worker").is_refusal("pip install 'stepcheck[cluster]'")
