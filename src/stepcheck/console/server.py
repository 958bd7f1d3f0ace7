"""Serves the console: its socket, its routes and its error pages."""

import ipaddress
import socket
from collections.abc import Callable
from contextlib import closing
from importlib.resources import files

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from stepcheck.audit.reports.html.page import asset
from stepcheck.console.guard import Guard
from stepcheck.console.pages import audits, inbox, items, runs
from stepcheck.console.resuming import Resumer
from stepcheck.console.visit import Visit, render
from stepcheck.errors import InputError, cause_of
from stepcheck.ledger.model import LedgerError
from stepcheck.ledger.opening import open_ledger

_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_Page = Callable[[Visit], Response]
_PAGES: dict[str, _Page] = {
    "GET /": inbox.show,
    "POST /questions/{id}": inbox.answer,
    "GET /runs": runs.listing,
    "GET /runs/{id}": runs.show,
    "GET /runs/{id}/steps/{number:int}": runs.step,
    "GET /runs/{id}/audits/{number:int}": audits.of_agent,
    "POST /runs/{id}/resume": runs.resume,
    "POST /runs/{id}/cancel": runs.cancel,
    "GET /items": items.listing,
    "GET /items/{id}": items.show,
    "POST /items/{id}/clarify": items.clarify_now,
    "POST /items/{id}/accept": items.accept_check,
    "GET /audits": audits.listing,
    "GET /audits/{id}": audits.show,
    "GET /evidence/{id}": audits.evidence,
    "GET /evidence/{id}/audit": audits.of_evidence,
}


class Server:
    """The console's listening socket, and the address that opens it."""

    def __init__(self, host: str, port: int, ledger: str | None) -> None:
        """From here on, connections wait to be served."""
        host = host.removeprefix("[").removesuffix("]")  # as an IPv6 address stands in a URL
        self._socket = _listen(host, port)
        bound, port = self._socket.getsockname()[:2]
        self.is_loopback = ipaddress.ip_address(bound).is_loopback
        names = {"localhost", host.lower()}
        if bound in _WILDCARDS:
            names.add(socket.gethostname().lower())
        self._guard = Guard(_application(ledger), names, port)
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


def _application(location: str | None) -> Starlette:
    resumer = Resumer(location)

    def route(line: str, page: _Page) -> Route:
        def respond(request: Request) -> Response:
            # Opened anew each time, so that a ledger is found as soon as it exists.
            with closing(open_ledger(location, create=False)) as ledger:
                return page(Visit(request, ledger, resumer))

        method, path = line.split()
        return Route(path, respond, methods=[method])

    own = files("stepcheck.console") / "assets"
    styles = asset("base.css") + asset("audit.css") + (own / "console.css").read_text("utf-8")
    routes = [
        *(route(line, page) for line, page in _PAGES.items()),
        _fixed("/console.css", styles, "text/css"),
        _fixed("/console.js", (own / "console.js").read_text("utf-8"), "text/javascript"),
        _fixed("/audit.js", asset("audit.js"), "text/javascript"),
        _fixed("/favicon.ico", "", "image/x-icon"),
    ]
    handlers = dict.fromkeys((HTTPException, InputError, Exception), _fault)
    return Starlette(routes=routes, exception_handlers=handlers)


def _fixed(path: str, content: str, media_type: str) -> Route:
    return Route(path, lambda request: Response(content, media_type=media_type))


def _fault(request: Request, error: Exception) -> Response:
    headers = None
    match error:
        case HTTPException():
            status, message, help, headers = error.status_code, error.detail, "", error.headers
            title = {404: "Not found", 409: "Nothing was changed"}.get(status, "Refused")
        case LedgerError():
            status, title = 500, "The record cannot be read"
            message, help = error.message, error.help
        case InputError():
            status, title, message, help = 422, "That cannot be done", error.message, error.help
        case _:
            status, title = 500, "This page cannot be shown"
            message = "the record may be damaged, or stepcheck has a bug"
            help = "run `stepcheck ledger verify`; the console's terminal has the details"
    response = render(request, "fault", status, title=title, message=message, help=help)
    response.headers.update(headers or {})
    return response
