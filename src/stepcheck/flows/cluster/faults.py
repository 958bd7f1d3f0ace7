"""Puts a failure to reach Temporal into words that say what to do."""

from temporalio.service import RPCError, RPCStatusCode

from stepcheck.errors import InputError
from stepcheck.flows.cluster.settings import Cluster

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


def explained(cluster: Cluster, error: Exception) -> InputError:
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
