"""Sends HTTP requests that end by a deadline, or on a stop, whatever the server does.

urllib3 would not do: it takes a gzip body that was cut short for a whole one, and `103 Early Hints`
for the answer.
"""

import math
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.client import (
    HTTPConnection,
    HTTPException,
    HTTPResponse,
    HTTPSConnection,
    IncompleteRead,
    InvalidURL,
)
from ipaddress import ip_address
from queue import Empty, SimpleQueue
from typing import Any, TypeVar
from urllib.error import URLError
from urllib.parse import urlsplit
from urllib.request import AbstractHTTPHandler, OpenerDirector, ProxyHandler, Request

CHUNK_BYTES = 1 << 16
_POLL_INTERVAL_S = 0.05  # between looks at the stop flag
_Result = TypeVar("_Result")


class StoppedError(Exception):
    """The caller's stop flag was set."""


def is_loopback(url: str) -> bool:
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified  # servers print 0.0.0.0 as their own


class Transport(AbstractHTTPHandler):
    """Sends each request once, on a connection that is cut at the deadline or on a stop."""

    http_request = https_request = AbstractHTTPHandler.do_request_

    def __init__(self, until: float | None, stop: threading.Event | None = None) -> None:
        super().__init__()
        self._until = math.inf if until is None else until
        self._stop = stop or threading.Event()
        self._socket: socket.socket | None = None
        self._is_cut = False

    @property
    def has_connected(self) -> bool:
        """Whether a connection was made. False after `run` proves that nothing is ever sent."""
        return self._socket is not None

    def run(self, exchange: Callable[[], _Result]) -> _Result:
        """Calls `exchange`, then hangs up. Raises `OSError`, `HTTPException` or `StoppedError`.

        A socket's timeout starts again with every byte and does not cover looking up a name, so
        the exchange runs in a thread that the caller need not wait for.
        """
        outcome: SimpleQueue[_Result | Exception] = SimpleQueue()

        def work() -> None:
            try:
                outcome.put(exchange())
            except (ValueError, InvalidURL):  # its message could quote a proxy's password
                outcome.put(HTTPException("its address, or the proxy's, is malformed"))
            except URLError as error:
                outcome.put(error.reason if isinstance(error.reason, Exception) else error)
            except Exception as error:
                outcome.put(error)

        self.seconds_left()
        threading.Thread(target=work, daemon=True).start()
        try:
            while True:
                with suppress(Empty):
                    result = outcome.get(timeout=min(_POLL_INTERVAL_S, self.seconds_left()))
                    break
        finally:
            self._hang_up()
        if isinstance(result, Exception):
            raise result
        return result

    def seconds_left(self) -> float:
        """The time until the deadline. Raises once that has passed, or on a stop."""
        if self._stop.is_set():
            raise StoppedError
        if (seconds := self._until - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds

    def send(self, request: Request) -> HTTPResponse:
        """Sends a request, through the environment's proxy unless it is for loopback."""
        # Built by hand, so that it has no handler for redirects, nor for files and FTP.
        opener = OpenerDirector()
        opener.add_handler(self)
        if not is_loopback(request.full_url):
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
        transport = self

        class Connection(kind):  # type: ignore[valid-type, misc]
            response_class = _FinalResponse

            def connect(self) -> None:
                super().connect()
                transport._socket = self.sock
                if transport._is_cut:
                    raise TimeoutError

        return self.do_open(Connection, request)


class _FinalResponse(HTTPResponse):
    """Skips interim responses such as `103 Early Hints`. The library skips only `100 Continue`."""

    def begin(self) -> None:
        super().begin()
        while 102 <= self.status < 200:
            self.headers = None  # type: ignore[assignment]  # as before any were read
            super().begin()


def body_chunks(response: HTTPResponse) -> Iterator[bytes]:
    """Yields the body as it arrives. Raises `IncompleteRead` if it is shorter than announced."""
    yield from iter(lambda: response.read1(CHUNK_BYTES), b"")
    if response.length:
        raise IncompleteRead(b"", response.length)
