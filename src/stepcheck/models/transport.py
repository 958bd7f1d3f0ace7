"""One HTTP exchange, which ends by a deadline whatever the server does."""

import socket
import threading
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection, IncompleteRead, InvalidURL
from ipaddress import ip_address
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import AbstractHTTPHandler, OpenerDirector, ProxyHandler, Request


class Response(NamedTuple):
    status: int
    retry_after: str
    body: bytes


def post(request: Request, *, until: float, most_bytes: int) -> Response:
    """Raises `OSError` or `HTTPException`. A body past `most_bytes` is cut one byte after them.

    A socket's timeout starts again with every byte and does not cover looking up a name, so the
    exchange runs in a thread that the caller need not wait for.
    """
    seconds = until - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    line = _Line()
    outcome: SimpleQueue[Response | Exception] = SimpleQueue()

    def exchange() -> None:
        try:
            outcome.put(_exchange(line, request, seconds, most_bytes))
        except (ValueError, InvalidURL):  # its message could quote a proxy's password
            outcome.put(HTTPException("its address, or the proxy's, is malformed"))
        except Exception as error:
            outcome.put(error)

    threading.Thread(target=exchange, daemon=True).start()
    try:
        result = outcome.get(timeout=seconds)
    except Empty:
        raise TimeoutError from None
    finally:
        line.hang_up()
    if isinstance(result, Exception):
        raise result
    return result


def is_loopback(url: str) -> bool:
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified  # servers print 0.0.0.0 as their own


class _Line(AbstractHTTPHandler):
    """Opens a connection that another thread can cut, which also stops the model's work."""

    http_request = https_request = AbstractHTTPHandler.do_request_

    def __init__(self) -> None:
        super().__init__()
        self._socket: socket.socket | None = None
        self._is_cut = False

    def http_open(self, request: Request) -> Any:
        return self._open(HTTPConnection, request)

    def https_open(self, request: Request) -> Any:
        return self._open(HTTPSConnection, request)

    def hang_up(self) -> None:
        self._is_cut = True
        if self._socket is not None:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _open(self, kind: type[HTTPConnection], request: Request) -> Any:
        line = self

        class Connection(kind):  # type: ignore[valid-type, misc]
            def connect(self) -> None:
                super().connect()
                line._socket = self.sock
                if line._is_cut:
                    raise TimeoutError

        return self.do_open(Connection, request)


def _exchange(line: _Line, request: Request, seconds: float, most_bytes: int) -> Response:
    # Built by hand, so that it has no handler for redirects, nor for files and FTP.
    opener = OpenerDirector()
    opener.add_handler(line)
    if not is_loopback(request.full_url):
        opener.add_handler(ProxyHandler())
    response = opener.open(request, timeout=seconds)
    if response is None:
        raise HTTPException("the proxy is not an HTTP proxy")
    with response:
        body = response.read(most_bytes + 1)
        if response.length and len(body) <= most_bytes:
            raise IncompleteRead(body, response.length)
        return Response(response.status, response.headers.get("Retry-After", ""), body)
