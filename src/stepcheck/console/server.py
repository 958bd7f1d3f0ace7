"""Listens, and serves the console until it is told to stop."""

import ipaddress
import socket

import uvicorn

from stepcheck.console.guard import Guard
from stepcheck.console.routes import application
from stepcheck.errors import InputError, cause_of

_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Server:
    def __init__(self, host: str, port: int, ledger: str | None) -> None:
        """From here on, connections wait to be served."""
        host = host.removeprefix("[").removesuffix("]")  # as an IPv6 address stands in a URL
        self._socket = _listen(host, port)
        bound, port = self._socket.getsockname()[:2]
        self.is_loopback = ipaddress.ip_address(bound).is_loopback
        names = {"localhost", host.lower()}
        if bound in _WILDCARDS:
            names.add(socket.gethostname().lower())
        self._guard = Guard(application(ledger), names, port)
        shown = _WILDCARDS.get(bound, bound)
        shown = f"[{shown}]" if ":" in shown else shown
        self.address = f"http://{shown}:{port}/?token={self._guard.token}"

    def run(self) -> None:
        config = uvicorn.Config(
            self._guard,
            http="h11",
            ws="none",
            lifespan="off",
            access_log=False,  # an address may hold the token
            log_level="error",
            proxy_headers=False,
            server_header=False,
            h11_max_incomplete_event_size=1 << 16,
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([self._socket])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, ValueError):
        message = f"--host `{host}` is not an address"
        raise InputError(message, "give one of this machine's, such as 127.0.0.1") from None
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        message = f"cannot listen on port {port} of {host}: {cause_of(error)}"
        raise InputError(message, "choose another --port or --host; port 0 is any free") from None
    # Connections inherit this. Without it a page waits for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
