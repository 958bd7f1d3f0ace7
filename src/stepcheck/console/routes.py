"""The console's addresses, and what becomes of their faults."""

from collections.abc import Callable
from contextlib import closing
from importlib.resources import files

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from stepcheck.audit.reports.packaged import asset
from stepcheck.console.pages import audits, evidence, inbox, items, runs
from stepcheck.console.resuming import Resumer
from stepcheck.console.visit import Visit, render
from stepcheck.errors import InputError
from stepcheck.ledger.model import LedgerError
from stepcheck.ledger.opening import open_ledger

_Page = Callable[[Visit], Response]
_PAGES: dict[str, _Page] = {
    "GET /": inbox.show,
    "POST /questions/{id}": inbox.answer,
    "GET /runs": runs.listing,
    "GET /runs/{id}": runs.show,
    "GET /runs/{id}/steps/{number:int}": runs.step,
    "POST /runs/{id}/resume": runs.resume,
    "POST /runs/{id}/cancel": runs.cancel,
    "GET /items": items.listing,
    "GET /items/{id}": items.show,
    "GET /audits": audits.listing,
    "GET /audits/{id}": audits.show,
    "GET /evidence/{id}": evidence.show,
    "GET /evidence/{id}/audit": audits.of_evidence,
}


def application(location: str | None) -> Starlette:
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
