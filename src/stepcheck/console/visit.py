"""One admitted request: what a page may ask of it, and the ways to reply."""

import re
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from stepcheck.console.guard import Form
from stepcheck.console.resuming import Resumer
from stepcheck.console.templating import TEMPLATES
from stepcheck.ledger.model import Ledger, Stream
from stepcheck.ledger.stamps import now_ms

_LISTED = 50


class Visit(NamedTuple):
    """One request for a page, with the open ledger."""

    request: Request
    ledger: Ledger
    resumer: Resumer

    @property
    def id(self) -> str:
        return str(self.request.path_params["id"])

    @property
    def form(self) -> Form:
        form: Form = self.request.scope["admission"].form
        return form

    def number(self, name: str) -> int | None:
        text = self.request.query_params.get(name)
        if text is not None and not re.fullmatch(r"[1-9][0-9]{0,11}", text):
            raise HTTPException(400, f"`{name}` is not a whole number above 0")
        return int(text) if text else None

    def stream(self, kind: str) -> Stream:
        if (found := self.ledger.stream(self.id)) is None or found.kind != kind:
            raise HTTPException(404, f"there is no {kind} `{self.id}`")
        return found

    def listed(self, kind: str) -> dict[str, Any]:
        """One page of streams, and the number at which the next begins."""
        status, before = self.request.query_params.get("status") or None, self.number("before")
        statuses = [status] if status else []
        found = self.ledger.streams(kind, statuses=statuses, before=before, limit=_LISTED + 1)
        older = found[_LISTED - 1].number if len(found) > _LISTED else None
        return {"streams": found[:_LISTED], "older": older, "before": before, "chosen": status}

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        return render(self.request, template, status, title_of=self._title_of, **values)

    def _title_of(self, stream: str) -> str:
        return found.listing.title if (found := self.ledger.stream(stream)) else ""

    def go_to(self, *parts: str) -> Response:
        return RedirectResponse(link(self.request, *parts), 303)


def render(request: Request, template: str, status: int, /, **values: Any) -> Response:
    values |= {"link": partial(link, request), "csrf": request.scope["admission"].csrf}
    # The reply to a form cannot be fetched again, so it cannot be kept current.
    values |= {"can_refresh": request.method == "GET", "shown_ms": now_ms()}
    return HTMLResponse(TEMPLATES.get_template(f"{template}.html").render(values), status)


def link(request: Request, *parts: object, **query: object) -> str:
    query["token"] = request.scope["admission"].token
    path = "/".join(quote(str(part), safe="") for part in parts)
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return f"/{path}?{given}"
