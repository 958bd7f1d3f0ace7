"""Sends a chat request to a model, with a few retries inside one deadline."""

import json
import random
import ssl
import time
from collections.abc import Sequence
from datetime import UTC
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import Any, Literal, NamedTuple
from urllib.request import Request

from stepcheck import __version__
from stepcheck._util.network import Transport, body_chunks
from stepcheck.llm import answers
from stepcheck.llm.answers import RefusedError, UnreachableError, UnusableError
from stepcheck.llm.routes import Route

_TRIES = 3
MAX_BYTES = 1 << 20
FIRST_PAUSE_S = 0.5  # it doubles
_MAX_LOADING_PAUSE_S = 2.0
_REJECTIONS = (400, 422)


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


class Shape(NamedTuple):
    """The JSON Schema of a reply. Not every server enforces it, so describe it in the prompt."""

    name: str
    schema: dict[str, Any]


class Completion(NamedTuple):
    text: str


class _Response(NamedTuple):
    status: int
    retry_after: str
    body: bytes


def complete(
    route: Route,
    messages: Sequence[Message],
    *,
    most_tokens: int,
    shape: Shape | None = None,
    until: float | None = None,
) -> Completion:
    """Returns the model's reply, or raises a `ModelError`.

    `until`, a time by `time.monotonic`, can bring the route's deadline forward.
    """
    latest = time.monotonic() + route.deadline
    until = latest if until is None else min(until, latest)
    body: dict[str, Any] = {
        "model": route.model,
        "messages": [message._asdict() for message in messages],
        "max_tokens": most_tokens,
        "temperature": 0,
        "stream": False,
    }
    if shape:
        wanted = {"name": shape.name, "strict": True, "schema": shape.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": wanted}
    response = _send(route, body, until)
    while response.status in _REJECTIONS and (field := answers.rejected_field(response.body, body)):
        _drop_field(body, field)
        response = _send(route, body, until)
    if response.status // 100 == 3:
        raise RefusedError(f"{route.url} redirects, which is never followed; set the final URL")
    if response.status // 100 != 2:
        raise RefusedError(f"{route.url} {_fault(route, response)}")
    if len(response.body) > MAX_BYTES:
        raise UnusableError(f"{route.url} sent more than the limit of {MAX_BYTES >> 20} MiB")
    _refuse_cut_prompt(route, body, answers.prompt_tokens(response.body), until)
    return Completion(answers.text_of(response.body, route))


def _drop_field(body: dict[str, Any], field: str) -> None:
    """Removes a field that the server rejected, or renames it as reasoning models want."""
    value = body.pop(field)
    if field == "max_tokens":
        body["max_completion_tokens"] = value


def _refuse_cut_prompt(route: Route, body: dict[str, Any], tokens: int, until: float) -> None:
    """Raises if the server silently cut the prompt to fit its context, as Ollama does.

    It then counts the context's size or half of it, give or take a few. A count that is so round
    may be chance, so a longer prompt is sent: if that counts the same, both were cut.
    """
    if tokens < 500 or (tokens + 4) % 512 > 8:
        return
    *earlier, last = body["messages"]
    longer = body | {"messages": [*earlier, last | {"content": last["content"] + " ." * 16}]}
    longer |= {"max_tokens": 1} if "max_tokens" in body else {}
    if answers.prompt_tokens(_send(route, longer, until).body) == tokens:
        raise RefusedError(
            f"{route.url} cut the prompt to {tokens:,} tokens, so its answer is not used; "
            "give the model a larger context (for Ollama, raise OLLAMA_CONTEXT_LENGTH)"
        )


def _send(route: Route, body: dict[str, Any], until: float) -> _Response:
    """Posts the request, and retries after a connection fault, 408, 429 or 5xx.

    A server that is loading its model is waited for until the deadline, and uses up no try.
    """
    attempt = waits = 0
    while True:
        asked_pause, is_loading = None, False
        try:
            response = _post(route, body, until)
        except (OSError, HTTPException) as error:
            if isinstance(error, TimeoutError):
                raise UnreachableError(f"{route.url} gave no answer by the deadline") from None
            fault = f"cannot be reached: {route.quote(str(error))}"
            if isinstance(error, ssl.SSLCertVerificationError):
                break
        else:
            if response.status not in (408, 429) and response.status < 500:
                return response
            fault, asked_pause = _fault(route, response), _seconds_in(response.retry_after)
            is_loading = response.status == 503 and answers.is_loading(response.body)
        if is_loading:
            waits += 1
            pause = min(FIRST_PAUSE_S * waits, _MAX_LOADING_PAUSE_S)
        else:
            attempt += 1
            pause = FIRST_PAUSE_S * 2 ** (attempt - 1) * random.uniform(0.75, 1)
        pause = max(asked_pause or 0, pause)
        if attempt == _TRIES:
            break
        if time.monotonic() + pause >= until:
            fault += "; the wait for another try would pass the deadline"
            break
        time.sleep(pause)
    raise UnreachableError(f"{route.url} {fault}")


def _post(route: Route, body: dict[str, Any], until: float) -> _Response:
    """Sends one request. It hangs up at the deadline, which also stops the model's work."""
    headers = {"Content-Type": "application/json", "User-Agent": f"stepcheck/{__version__}"}
    if route.key:
        headers["Authorization"] = f"Bearer {route.key}"
    request = Request(f"{route.url}/chat/completions", json.dumps(body).encode(), headers)
    transport = Transport(until)

    def exchange() -> _Response:
        with transport.send(request) as response:
            data = bytearray()
            for chunk in body_chunks(response):
                data += chunk
                if len(data) > MAX_BYTES:
                    break
            return _Response(response.status, response.headers.get("Retry-After", ""), bytes(data))

    return transport.run(exchange)


def _fault(route: Route, response: _Response) -> str:
    words = route.quote(answers.error_message(response.body))
    return f"answered HTTP {response.status}{': ' * bool(words)}{words}"


def _seconds_in(retry_after: str) -> float | None:
    """The wait that a `Retry-After` header asks for, in seconds or by a date."""
    try:
        if retry_after.strip().replace(".", "", 1).isdigit():
            return float(retry_after)
        date = parsedate_to_datetime(retry_after)
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
