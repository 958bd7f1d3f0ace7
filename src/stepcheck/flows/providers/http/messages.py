"""Builds the request for a call's arguments, and the one that follows a redirect."""

from base64 import b64encode
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes, urljoin, urlsplit, urlunsplit

from stepcheck import __version__
from stepcheck._util.canonical_json import as_text, canon
from stepcheck._util.patterns import lazy
from stepcheck.flows.marks import to_bytes
from stepcheck.flows.providers.calls import Call

_CONTROL = lazy(r"[\x00-\x1f\x7f-\x9f]")
_LONE_PERCENT = lazy(r"%(?![0-9A-Fa-f]{2})")
_HOST = lazy(r"[a-z0-9_.-]+|\[[0-9a-f:.]+\]")
# The library has the IDNA of 2003, which takes `faß.de` for `fass.de`: now another host.
_AMBIGUOUS_IN_HOST = lazy("[\u00df\u03c2\u200c\u200d]")
_URL_SAFE = "%/:=&?~+!$,;'@()*[]#"
_PORTS = {"http": 80, "https": 443}
_DEFAULT_HEADERS = {"user-agent": f"stepcheck/{__version__}", "accept": "*/*"}
_TEXT = "text/plain; charset=utf-8"
_FRAMING = ("content-length", "transfer-encoding")


class UnsendableError(Exception):
    """The URL or a header cannot be sent as it is."""


class Message(NamedTuple):
    method: str
    url: str
    """ASCII, and without a password."""
    headers: dict[str, str]
    body: bytes | None = None


def message_of(call: Call) -> Message:
    args, headers, body = call.args, dict(_DEFAULT_HEADERS), None
    url, login = _split_login(args["url"])
    if login:
        headers["authorization"] = f"Basic {b64encode(login).decode()}"
    if call.idempotency_key:
        headers["idempotency-key"] = call.idempotency_key
    if "json" in args:
        body, headers["content-type"] = canon(args["json"]).encode(), "application/json"
    elif "body" in args:
        body, headers["content-type"] = to_bytes(as_text(args["body"])), _TEXT
    given = {name: as_text(value) for name, value in args.get("headers", {}).items()}
    for secret in args.get("secrets", ()):
        given[secret["header"]] = secret.get("prefix", "") + call.secrets[secret["name"]]
    for name, value in given.items():
        if _CONTROL.search(value):
            raise UnsendableError(f"the header `{name}` holds a line break or a control character")
        if name.lower() not in _FRAMING:
            # The library writes Latin-1, so this sends the bytes of UTF-8.
            headers[name.lower()] = value.encode(errors="surrogateescape").decode("latin-1")
    return Message(args.get("method", "GET").upper(), url, headers, body)


def redirected(message: Message, location: str) -> Message:
    """The request to `location`. Once the origin changes, the flow's headers are dropped."""
    try:
        url, _ = _split_login(urljoin(message.url, quote(location.strip(), _URL_SAFE, "latin-1")))
    except ValueError:
        raise UnsendableError("the URL is malformed") from None
    if _origin(url) == _origin(message.url):
        return message._replace(url=url)
    return Message(message.method, url, _DEFAULT_HEADERS)


def _split_login(url: str) -> tuple[str, bytes]:
    """The URL as it is sent, and any `user:password` that it held."""
    if _CONTROL.search(url):
        raise UnsendableError("the URL holds a line break or a control character")
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
        if _AMBIGUOUS_IN_HOST.search(host):
            raise UnsendableError("the URL's host has two ASCII forms; write its `xn--` one")
        host = f"[{host}]" if ":" in host else host.encode("idna").decode()
    except ValueError:
        raise UnsendableError("the URL's host or port is malformed") from None
    if parts.scheme not in _PORTS:
        raise UnsendableError("the URL does not start with `http://` or `https://`")
    if not _HOST.fullmatch(host):
        raise UnsendableError("the URL's host is missing or malformed")
    path, query = (quote(_LONE_PERCENT.sub("%25", part), _URL_SAFE) for part in parts[2:4])
    login = f"{parts.username}:{parts.password or ''}" if parts.username is not None else ""
    place = host if port is None else f"{host}:{port}"
    return urlunsplit((parts.scheme, place, path, query, "")), unquote_to_bytes(login)


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, _PORTS[parts.scheme] if parts.port is None else parts.port
