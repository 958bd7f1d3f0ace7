"""All that Temporal knows. Each workflow is one activity, so no run makes its history long."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

DRIVE, SERVE = "stepcheck.drive.v1", "stepcheck.serve.v1"
NO_REPLY = "stepcheck.no-reply"
"""The type of the failure by which a worker says that it cannot use the ledger."""
NO_LIMIT = timedelta(days=3650)


@dataclass(frozen=True)
class Ticket:
    """What a workflow is given: ids, and nothing of a flow, its params or its output."""

    project: int
    run: str
    heartbeat_s: float
    order: str = ""
    """The hash under which the ledger keeps it."""


@workflow.defn(name="stepcheck.run.v1")
class RunWorkflow:
    """Has some worker drive a run until it stops. If that worker dies, another resumes the run."""

    @workflow.run
    async def run(self, ticket: Ticket) -> str:
        soon = RetryPolicy(timedelta(milliseconds=200), maximum_interval=timedelta(seconds=2))
        return await _activity(DRIVE, ticket, soon)


@workflow.defn(name="stepcheck.lane.v1")
class LaneWorkflow:
    """Borrows one of a worker's slots for a run's parallel rounds."""

    @workflow.run
    async def run(self, ticket: Ticket) -> str:
        return await _activity(SERVE, ticket, RetryPolicy(maximum_attempts=1))


async def _activity(name: str, ticket: Ticket, retries: RetryPolicy) -> str:
    result: str = await workflow.execute_activity(
        name,
        ticket,
        result_type=str,
        start_to_close_timeout=NO_LIMIT,
        heartbeat_timeout=timedelta(seconds=ticket.heartbeat_s),
        retry_policy=retries,
    )
    return result


def task_timeout(ticket: Ticket) -> timedelta:
    """How long a workflow's task may take, since a worker may die holding one."""
    return timedelta(seconds=min(max(ticket.heartbeat_s / 3, 1), 10))
