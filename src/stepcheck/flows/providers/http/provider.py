"""Performs HTTP actions and probes. A request is sent once: only the runner repeats one."""

import ssl
import zlib
from collections.abc import Iterator
from http.client import HTTPException, HTTPResponse, IncompleteRead
from typing import Any
from urllib.request import Request

import msgspec

from stepcheck._util.canonical_json import as_text
from stepcheck._util.network import StoppedError, Transport, body_chunks
from stepcheck._util.patterns import lazy
from stepcheck._util.text import decoded
from stepcheck.flows.calls import Outcome, cut_mark
from stepcheck.flows.marks import to_bytes
from stepcheck.flows.providers.calls import Call, failed, seen, succeeded
from stepcheck.flows.providers.capture import KEPT
from stepcheck.flows.providers.http.codings import codings_in, decompressed, unsupported_among
from stepcheck.flows.providers.http.messages import Message, UnsendableError, message_of, redirected
from stepcheck.flows.providers.plain import NotJsonError, plain
from stepcheck.flows.providers.texts import KEEP_BYTES, codec_of, search

_FOLD = lazy(r"\r?\n[ \t]+")
_REDIRECTS = (301, 302, 303, 307, 308)
_REDIRECTED_METHODS = ("GET", "HEAD")
_MAX_REDIRECTS = 10


class HttpProvider:
    def perform(self, call: Call) -> Outcome:
        try:
            message = message_of(call)
        except UnsendableError as error:
            return failed(f"{error}, so nothing was sent", sent=False)
        return _Exchange(call, message).outcome()

    def close(self) -> None:
        pass


class _Exchange:
    def __init__(self, call: Call, message: Message) -> None:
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
                    message = redirected(message, response.headers["Location"])
                except UnsendableError as error:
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
        codings = codings_in(_headers(response).get("content-encoding", ""))
        if unknown := unsupported_among(codings):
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
            chunks = decompressed(chunks, coding)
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
