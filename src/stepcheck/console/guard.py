"""What every request must get past, and what every response carries."""

import ipaddress
import secrets
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import parse_qsl

from starlette.datastructures import ImmutableMultiDict, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stepcheck._util.patterns import lazy

_LONGEST_URL, _LONGEST_HEADERS, _LONGEST_BODY = 4 << 10, 32 << 10, 1 << 20
_MOST_FIELDS = 1_000
_HOST = lazy(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::([0-9]{1,5}))?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-store",
    # An address holds the token. Under `no-referrer`, our forms would have `Origin: null`.
    "Referrer-Policy": "strict-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}

Form = ImmutableMultiDict[str, str]


class Admission(NamedTuple):
    """What a page gets of a request that passed the guard."""

    csrf: str
    token: str
    """Every link carries it. A cookie would go to the servers on the host's other ports too."""
    form: Form


class Guard:
    """Checks each request's size, host, origin and tokens, and adds the security headers."""

    def __init__(self, app: ASGIApp, names: Collection[str], port: int) -> None:
        self._app, self._names, self._port = app, names, port
        self.token, self._csrf = secrets.token_urlsafe(32), secrets.token_urlsafe(32)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        try:
            scope["admission"] = await self._admit(Request(scope, receive))
        except HTTPException as refusal:
            app = PlainTextResponse(f"{refusal.detail}\n", refusal.status_code)
        except ClientDisconnect:
            return
        await app(scope, receive, send_guarded)

    async def _admit(self, request: Request) -> Admission:
        scope, headers = request.scope, request.headers
        if len(scope["raw_path"]) + len(scope["query_string"]) > _LONGEST_URL:
            raise HTTPException(414, "The address is too long.")
        if sum(len(name) + len(value) for name, value in headers.raw) > _LONGEST_HEADERS:
            raise HTTPException(431, "The headers are too large.")
        if not self._is_ours(host := headers.get("host", "").lower()):
            raise HTTPException(403, "The console does not go by that host name and port.")
        if any(origin.lower() != f"http://{host}" for origin in headers.getlist("origin")):
            raise HTTPException(403, "The request came from another site.")
        if not _matches(request.query_params.get("token"), self.token):
            raise HTTPException(403, "Open the whole address that `stepcheck serve` printed.")
        form = _form(await _body(request))
        if request.method not in ("GET", "HEAD") and not _matches(form.get("csrf"), self._csrf):
            raise HTTPException(403, "The form is not from this console. Reload its page.")
        return Admission(self._csrf, self.token, form)

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but cannot be a bare address."""
        match = _HOST.fullmatch(host)
        if not match or int(match[3] or 80) != self._port:
            return False
        try:
            ipaddress.ip_address(name := match[1] or match[2])
        except ValueError:
            return name in self._names
        return True


def _matches(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode("utf-8", "replace"), secret.encode())


async def _body(request: Request) -> bytearray:
    too_large = HTTPException(413, "The request is over 1 MB. `stepcheck answer` takes more.")
    if int(request.headers.get("content-length", 0)) > _LONGEST_BODY:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LONGEST_BODY:
            raise too_large
    return body


def _form(body: bytearray) -> Form:
    try:
        pairs = parse_qsl(body.decode(), True, errors="strict", max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise HTTPException(400, "The form is not UTF-8, or has too many fields.") from None
    return ImmutableMultiDict([(name, text.replace("\r\n", "\n")) for name, text in pairs])
