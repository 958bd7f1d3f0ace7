"""Performs HTTP actions and probes. A request is sent once: only the runner repeats one."""

import ssl
import zlib
from base64 import b64encode
from collections.abc import Iterator
from http.client import HTTPException, HTTPResponse, IncompleteRead
from typing import Any, NamedTuple
from urllib.parse import quote, unquote_to_bytes, urljoin, urlsplit, urlunsplit
from urllib.request import Request

import msgspec

from stepcheck import __version__
from stepcheck._util.canonical_json import as_text, canon
from stepcheck._util.network import CHUNK_BYTES, StoppedError, Transport, body_chunks
from stepcheck._util.patterns import lazy
from stepcheck._util.text import decoded
from stepcheck.flows.calls import Outcome, cut_mark
from stepcheck.flows.marks import to_bytes
from stepcheck.flows.providers.calls import Call, failed, seen, succeeded
from stepcheck.flows.providers.capture import KEPT
from stepcheck.flows.providers.plain import NotJsonError, plain
from stepcheck.flows.providers.texts import KEEP_BYTES, codec_of, search

_FOLD = lazy(r"\r?\n[ \t]+")
_REDIRECTS = (301, 302, 303, 307, 308)
_REDIRECTED_METHODS = ("GET", "HEAD")
_MAX_REDIRECTS = 10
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
_CODINGS = ("gzip", "x-gzip", "deflate")
# Any other word is a mistake of the server's, such as a charset, and its body is plain.
_UNSUPPORTED_CODINGS = ("br", "zstd", "compress", "x-compress", "dcb", "dcz")


class _UnsendableError(Exception):
    """The URL or a header cannot be sent as it is."""


class _Message(NamedTuple):
    method: str
    url: str
    """ASCII, and without a password."""
    headers: dict[str, str]
    body: bytes | None = None


class HttpProvider:
    def perform(self, call: Call) -> Outcome:
        try:
            message = _message_of(call)
        except _UnsendableError as error:
            return failed(f"{error}, so nothing was sent", sent=False)
        return _Exchange(call, message).outcome()

    def close(self) -> None:
        pass


class _Exchange:
    def __init__(self, call: Call, message: _Message) -> None:
        self._call, self._message = call, message
        self._is_probe = call.action == "http.check"
        self._transport = Transport(call.deadline, call.stop)
        self._name = f"{message.method} {message.url}"
        status = call.args.get("status", [])
        self._wanted_statuses = status if isinstance(status, list) else [status]

    def outcome(self) -> Outcome:
        try:
            return self._transport.run(self._follow)
        except StoppedError:
            message = f"{self._name} was stopped"
            return Outcome("lost", message=message, sent=self._transport.has_connected)
        except (OSError, HTTPException, EOFError, zlib.error) as error:
            return self._unanswered(error)

    def _unanswered(self, cause: Exception) -> Outcome:
        sent = self._transport.has_connected
        if self._call.seconds_left() == 0:
            message = f"{self._name} got no complete answer by the deadline"
        elif sent:
            message = f"{self._name} got no complete answer: {_describe(cause)}"
        else:
            message = f"{self._name} could not connect: {_describe(cause)}"
            retryable = not isinstance(cause, ssl.SSLCertVerificationError | HTTPException)
            return failed(message, retryable=retryable, sent=False)
        if self._is_probe:
            return failed(message, retryable=True, sent=sent)
        return Outcome("timedOut", message=message, sent=sent)

    def _follow(self) -> Outcome:
        message, hops = self._message, 0
        while True:
            request = Request(message.url, message.body, message.headers, method=message.method)
            with self._transport.send(request) as response:
                said = f"{self._name} answered HTTP {response.status}"
                if not self._is_redirect(response):
                    return self._answered(response, said + f" at {message.url}" * bool(hops))
                if hops == _MAX_REDIRECTS:
                    return self._answered(response, f"{said} after {hops} redirects")
                try:
                    message = _redirected(message, response.headers["Location"])
                except _UnsendableError as error:
                    return self._answered(response, f"{said}, which is not followed: {error}")
            hops += 1

    def _is_redirect(self, response: HTTPResponse) -> bool:
        return (
            self._message.method in _REDIRECTED_METHODS
            and response.status in _REDIRECTS
            and response.status not in self._wanted_statuses
            and "Location" in response.headers
        )

    def _answered(self, response: HTTPResponse, said: str) -> Outcome:
        status = response.status
        is_wanted = status in self._wanted_statuses if self._wanted_statuses else status // 100 == 2
        codings = _codings_in(_headers(response).get("content-encoding", ""))
        if unknown := _unsupported_among(codings):
            said += f", in a coding that cannot be read ({unknown}); set no `Accept-Encoding`"
        body = iter(()) if unknown else self._body(response, codings)
        errors = "replace" if self._is_probe else KEEP_BYTES
        texts = decoded(body, codec_of(response.headers.get_content_charset()), errors)
        if self._is_probe:
            if not (is_wanted and "contains" in self._call.args):
                return seen(is_wanted, said)
            if unknown:
                return failed(said)
            found, words = search(texts, as_text(self._call.args["contains"]))
            return seen(found, f"{said}, and the body {words}")
        unread = cut_mark(response.length or 0)
        content = {"text": unread, "json": unread} if unknown else self._content(texts)
        output = {"status": status, "headers": _headers(response), **content}
        if is_wanted:
            return succeeded(output, said)
        if status in _REDIRECTS and self._message.method not in _REDIRECTED_METHODS:
            place = _headers(response).get("location", "nowhere")
            said += f", pointing to {place}; only a GET or a HEAD follows a redirect"
        return failed(said, retryable=status == 429 or status // 100 == 5, details=output)

    def _body(self, response: HTTPResponse, codings: list[str]) -> Iterator[bytes]:
        chunks = body_chunks(response)
        for coding in codings:
            chunks = _decompressed(chunks, coding)
        for chunk in chunks:
            self._transport.seconds_left()
            yield chunk

    def _content(self, texts: Iterator[str]) -> dict[str, Any]:
        # Masking could break the JSON's syntax, so the dispatcher masks its values instead.
        capture, whole = self._call.capture(), bytearray()
        for text in texts:
            data = to_bytes(text)
            capture.feed(data)
            if capture.size <= 2 * KEPT:
                whole += data
        exact = capture.exact()
        if capture.size > 2 * KEPT:  # null would pass for what the server had said
            is_json = exact.lstrip().startswith(("{", "["))
            return {"text": exact, "json": cut_mark(capture.size) if is_json else None}
        try:
            value = msgspec.json.decode(whole)
            plain([value])  # as deep as it is in the output: what cannot be stored fails no step
        except (ValueError, msgspec.DecodeError, RecursionError, NotJsonError):
            value = None
        return {"text": exact, "json": value}


def _headers(response: HTTPResponse) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for name, value in response.headers.items():
        # The library reads Latin-1. A secret that is echoed must come back as itself, to be masked.
        try:
            text = value.encode("latin-1").decode()
        except UnicodeError:
            text = value
        values.setdefault(name.lower(), []).append(_FOLD.sub(" ", text).strip(" \t"))
    return {name: ", ".join(each) for name, each in values.items()}


def _describe(cause: Exception) -> str:
    match cause:
        case ssl.SSLCertVerificationError():
            return f"the certificate is not trusted ({cause.verify_message})"
        case ssl.SSLError(reason="WRONG_VERSION_NUMBER" | "RECORD_LAYER_FAILURE"):
            return "the server does not speak TLS there; it may want `http://`"
        case IncompleteRead() | EOFError():
            return "the connection closed before the end of the body"
        case zlib.error():
            return "the body is not packed as its `Content-Encoding` says"
        case OSError():
            words = cause.strerror or str(cause) or type(cause).__name__
            return words[0].lower() + words[1:]
        case HTTPException() if type(cause) is HTTPException:
            return str(cause)
    return "what came back is not well-formed HTTP"


def _message_of(call: Call) -> _Message:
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
            raise _UnsendableError(f"the header `{name}` holds a line break or a control character")
        if name.lower() not in _FRAMING:
            # The library writes Latin-1, so this sends the bytes of UTF-8.
            headers[name.lower()] = value.encode(errors="surrogateescape").decode("latin-1")
    return _Message(args.get("method", "GET").upper(), url, headers, body)


def _redirected(message: _Message, location: str) -> _Message:
    """The request to `location`. Once the origin changes, the flow's headers are dropped."""
    try:
        url, _ = _split_login(urljoin(message.url, quote(location.strip(), _URL_SAFE, "latin-1")))
    except ValueError:
        raise _UnsendableError("the URL is malformed") from None
    if _origin(url) == _origin(message.url):
        return message._replace(url=url)
    return _Message(message.method, url, _DEFAULT_HEADERS)


def _split_login(url: str) -> tuple[str, bytes]:
    """The URL as it is sent, and any `user:password` that it held."""
    if _CONTROL.search(url):
        raise _UnsendableError("the URL holds a line break or a control character")
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
        if _AMBIGUOUS_IN_HOST.search(host):
            raise _UnsendableError("the URL's host has two ASCII forms; write its `xn--` one")
        host = f"[{host}]" if ":" in host else host.encode("idna").decode()
    except ValueError:
        raise _UnsendableError("the URL's host or port is malformed") from None
    if parts.scheme not in _PORTS:
        raise _UnsendableError("the URL does not start with `http://` or `https://`")
    if not _HOST.fullmatch(host):
        raise _UnsendableError("the URL's host is missing or malformed")
    path, query = (quote(_LONE_PERCENT.sub("%25", part), _URL_SAFE) for part in parts[2:4])
    login = f"{parts.username}:{parts.password or ''}" if parts.username is not None else ""
    place = host if port is None else f"{host}:{port}"
    return urlunsplit((parts.scheme, place, path, query, "")), unquote_to_bytes(login)


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, _PORTS[parts.scheme] if parts.port is None else parts.port


def _codings_in(header: str) -> list[str]:
    """The codings that a `Content-Encoding` names, in the order in which they are undone."""
    names = (name.strip() for name in reversed(header.lower().split(",")))
    return [name for name in names if name in _CODINGS + _UNSUPPORTED_CODINGS]


def _unsupported_among(codings: list[str]) -> str | None:
    too_many = "nested" if codings[2:] else None
    return next((name for name in codings if name in _UNSUPPORTED_CODINGS), too_many)


def _decompressed(pieces: Iterator[bytes], coding: str) -> Iterator[bytes]:
    """Undoes one coding, in bounded memory. Raises `zlib.error`, or `EOFError` if cut short."""
    stream, data = None, b""
    for piece in pieces:
        data += piece
        while data:
            if stream is None or stream.eof:  # gzip may have several members, and padding after
                data = data if stream is None else data.lstrip(b"\0")
                if len(data) < 2:
                    break
                stream = zlib.decompressobj(_window_bits(coding, data))
            yield stream.decompress(data, CHUNK_BYTES)
            data = stream.unused_data if stream.eof else stream.unconsumed_tail
    if stream and not stream.eof:
        yield stream.flush()
    if data or (stream and not stream.eof):
        raise EOFError


def _window_bits(coding: str, start: bytes) -> int:
    if coding != "deflate":
        return zlib.MAX_WBITS | 16
    # Some servers leave out the wrapper that RFC 9110 asks for.
    is_wrapped = start[0] & 0x0F == zlib.DEFLATED and int.from_bytes(start[:2]) % 31 == 0
    return zlib.MAX_WBITS if is_wrapped else -zlib.MAX_WBITS
