"""Reaches Temporal, and names what we put there."""

import asyncio
from functools import cache
from hashlib import sha256

from msgspec import Struct
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client, TLSConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError

from stepcheck._util.text import text_of
from stepcheck.errors import InputError, why_unreadable
from stepcheck.flows.cluster import faults
from stepcheck.flows.cluster.settings import Cluster
from stepcheck.ledger.postgres import PostgresLedger

_PATIENCE_S = 8


class Queues(Struct, frozen=True):
    runs: str
    steps: str


def queues_of(cluster: Cluster, ledger: PostgresLedger) -> Queues:
    """By default each database has its own, so that no worker is sent a run that it cannot read."""
    runs = cluster.task_queue or f"stepcheck-{ledger.identity[:12]}"
    return Queues(runs, cluster.step_queue or f"{runs}-steps")


def project_id(ledger: PostgresLedger) -> str:
    return sha256(f"{ledger.identity}\n{ledger.project}".encode()).hexdigest()[:16]


def workflow_id(ledger: PostgresLedger, run_id: str) -> str:
    return f"stepcheck/{project_id(ledger)}/{run_id}"


@cache
def _quiet_runtime() -> Runtime:
    return Runtime(telemetry=TelemetryConfig(logging=None))


async def connect(cluster: Cluster, *, may_log: bool = False) -> Client:
    """Temporal's core writes its warnings to standard output, where a command's result goes."""
    try:
        async with asyncio.timeout(_PATIENCE_S):
            client = await Client.connect(
                cluster.address,
                namespace=cluster.namespace,
                tls=_tls(cluster),
                api_key=cluster.api_key,
                runtime=None if may_log else _quiet_runtime(),
            )
            request = DescribeNamespaceRequest(namespace=cluster.namespace)
            await client.workflow_service.describe_namespace(request)
    except (RPCError, RuntimeError, ValueError, TimeoutError) as error:
        raise faults.explained(cluster, error) from None
    return client


def _tls(cluster: Cluster) -> TLSConfig | bool:
    try:
        files = {key: _plain(path.read_bytes()) for key, path in cluster.certificates.items()}
    except OSError as error:
        message = f"{error.filename}: {why_unreadable(error)}"
        raise InputError(message, "mend its path under [temporal]") from None
    for key, content in files.items():
        if b"-----BEGIN " not in content:
            message = f"Temporal's `{key}`, {cluster.certificates[key]}, is not a PEM file"
            raise InputError(message, "name a file with a `-----BEGIN` line")
    return cluster.tls and TLSConfig(
        server_root_ca_cert=files.get("tls-ca"),
        client_cert=files.get("tls-cert"),
        client_private_key=files.get("tls-key"),
    )


def _plain(content: bytes) -> bytes:
    """The SDK passes over a certificate that follows a byte order mark."""
    return text_of(content).encode()
