"""Connects to Temporal, explains a failure to do so, and names our queues and workflows."""

import asyncio
from functools import cache
from hashlib import sha256

from msgspec import Struct
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client, TLSConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from stepcheck._util.text import text_of
from stepcheck.errors import InputError, why_unreadable
from stepcheck.flows.cluster.settings import Cluster
from stepcheck.ledger.postgres.store import PostgresLedger

_TIMEOUT_S = 8


class Queues(Struct, frozen=True):
    runs: str
    steps: str


def queues_of(cluster: Cluster, ledger: PostgresLedger) -> Queues:
    """Names the task queues.

    By default each database has its own, so that no worker is sent a run that it cannot read.
    """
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
    """Connects, and checks that the namespace exists.

    Temporal's core writes its warnings to standard output, where a command's result goes.
    """
    try:
        async with asyncio.timeout(_TIMEOUT_S):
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
        raise _explained(cluster, error) from None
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


_REFUSED = ("refuses us", "check STEPCHECK_TEMPORAL_API_KEY, or the certificate")
_BAD_PAIR = (
    "cannot be given our certificate",
    "name in `tls-key` the private key of `tls-cert`, with no passphrase",
)
# While it connects, the SDK gives only the text of its core's error. None of that text is shown,
# since it holds whatever the server sent.
_BY_WORDS = {
    "code: Unauthenticated": _REFUSED,
    "code: PermissionDenied": _REFUSED,
    "status: 401": _REFUSED,  # from a proxy
    "status: 403": _REFUSED,
    "KeyMismatch": _BAD_PAIR,
    "PrivateKeyParseError": _BAD_PAIR,
    "NotValidForName": (
        "has a certificate for another name",
        "use the name on its certificate in STEPCHECK_TEMPORAL",
    ),
    "InvalidCertificate(Expired": ("has a certificate that has expired", "renew it on the server"),
    "InvalidCertificate": (
        "has a certificate that is not trusted",
        "name the authority that signed it in `tls-ca` under [temporal]",
    ),
}


def _explained(cluster: Cluster, error: Exception) -> InputError:
    if fault := _cause(cluster, error):
        what, help = fault
        return InputError(f"Temporal at {cluster.address} {what}", help)
    return unreachable(cluster)


def _cause(cluster: Cluster, error: Exception) -> tuple[str, str] | None:
    status = error.status if isinstance(error, RPCError) else None
    if status == RPCStatusCode.NOT_FOUND:
        help = "create it, or set STEPCHECK_TEMPORAL_NAMESPACE"
        return f"has no namespace `{cluster.namespace}`", help
    if status in (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED):
        return _REFUSED
    return next((fault for words, fault in _BY_WORDS.items() if words in str(error)), None)


def unreachable(cluster: Cluster) -> InputError:
    message = f"Temporal cannot be reached at {cluster.address}"
    help = "start it, or mend STEPCHECK_TEMPORAL"
    if cluster.tls:
        help += "; TLS is on by `tls`, a certificate or an API key, and the server must match"
        return InputError(f"{message} over TLS", help)
    return InputError(message, f"{help}; if it wants TLS, set STEPCHECK_TEMPORAL_TLS=true")
