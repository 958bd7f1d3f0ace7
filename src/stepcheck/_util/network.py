"""One HTTP exchange, which ends by a deadline whatever the server does."""

import math
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import (
    HTTPConnection,
    HTTPException,
    HTTPResponse,
    HTTPSConnection,
    InvalidURL,
)
from ipaddress import ip_address
from queue import Empty, SimpleQueue
from typing import Any, TypeVar
from urllib.parse import urlsplit
from urllib.request import AbstractHTTPHandler, OpenerDirector, ProxyHandler, Request

_GLANCE = 0.05  # seconds between looks at the stop flag
_Result = TypeVar("_Result")


class StoppedError(Exception):
    pass


def is_loopback(url: str) -> bool:
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified  # servers print 0.0.0.0 as their own


class Line(AbstractHTTPHandler):
    """Opens connections that another thread can cut. It sends each request once."""

    http_request = https_request = AbstractHTTPHandler.do_request_

    def __init__(self, until: float | None, stop: threading.Event | None = None) -> None:
        super().__init__()
        self._until = math.inf if until is None else until
        self._stop = stop or threading.Event()
        self._socket: socket.socket | None = None
        self._is_cut = False

    @property
    def has_connected(self) -> bool:
        """If not, once `run` has ended, nothing was sent and nothing will be."""
        return self._socket is not None

    def run(self, exchange: Callable[[], _Result]) -> _Result:
        """Raises `OSError`, `HTTPException` or `StoppedError`.

        A socket's timeout starts again with every byte and does not cover looking up a name, so
        the exchange runs in a thread that the caller need not wait for.
        """
        outcome: SimpleQueue[_Result | Exception] = SimpleQueue()

        def work() -> None:
            try:
                outcome.put(exchange())
            except (ValueError, InvalidURL):  # its message could quote a proxy's password
                outcome.put(HTTPException("its address, or the proxy's, is malformed"))
            except Exception as error:
                outcome.put(error)

        self.seconds_left()
        threading.Thread(target=work, daemon=True).start()
        try:
            while True:
                with suppress(Empty):
                    result = outcome.get(timeout=min(_GLANCE, self.seconds_left()))
                    break
        finally:
            self._hang_up()
        if isinstance(result, Exception):
            raise result
        return result

    def seconds_left(self) -> float:
        """Raises if it is time to give up."""
        if self._stop.is_set():
            raise StoppedError
        if (seconds := self._until - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds

    def send(self, request: Request, *, direct: bool) -> HTTPResponse:
        # Built by hand, so that it has no handler for redirects, nor for files and FTP.
        opener = OpenerDirector()
        opener.add_handler(self)
        if not direct:
            opener.add_handler(ProxyHandler())
        seconds = self.seconds_left()
        timeout = seconds if seconds < threading.TIMEOUT_MAX else None
        response: HTTPResponse | None = opener.open(request, timeout=timeout)
        if response is None:
            raise HTTPException("the proxy is not an HTTP proxy")
        return response

    def http_open(self, request: Request) -> Any:
        return self._open(HTTPConnection, request)

    def https_open(self, request: Request) -> Any:
        return self._open(HTTPSConnection, request)

    def _hang_up(self) -> None:
        self._is_cut = True
        if self._socket is not None:
            with suppress(OSError):
                # A TLS socket's own method drops the encryption first, while a write may go on.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def _open(self, kind: type[HTTPConnection], request: Request) -> Any:
        line = self

        class Connection(kind):  # type: ignore[valid-type, misc]
            response_class = _FinalResponse

            def connect(self) -> None:
                super().connect()
                line._socket = self.sock
                if line._is_cut:
                    raise TimeoutError

        return self.do_open(Connection, request)


class _FinalResponse(HTTPResponse):
    """The library waits past `100 Continue`, but takes `103 Early Hints` for the answer."""

    def _read_status(self) -> tuple[str, int, str]:
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if 102 <= status < 200 else status, reason
