"""Asks a model once, with a few retries inside one deadline, and never on another route."""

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
from stepcheck.llm import answers
from stepcheck.llm.errors import RefusedError, UnreachableError, UnusableError
from stepcheck.llm.routes import Route
from stepcheck.llm.transport import Response, post

TRIES = 3
MOST_BYTES = 1 << 20
FIRST_PAUSE = 0.5  # seconds; it doubles
_LONGEST_LOADING_PAUSE = 2.0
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


def complete(
    route: Route,
    messages: Sequence[Message],
    *,
    most_tokens: int,
    shape: Shape | None = None,
    until: float | None = None,
) -> Completion:
    """Raises a `ModelError`. `until`, by `time.monotonic`, can bring the deadline forward."""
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
        _do_without(body, field)
        response = _send(route, body, until)
    if response.status // 100 == 3:
        raise RefusedError(f"{route.url} redirects, which is never followed; set the final URL")
    if response.status // 100 != 2:
        raise RefusedError(f"{route.url} {_fault(route, response)}")
    if len(response.body) > MOST_BYTES:
        raise UnusableError(f"{route.url} sent more than the limit of {MOST_BYTES >> 20} MiB")
    _refuse_cut_prompt(route, body, answers.prompt_tokens(response.body), until)
    return Completion(answers.text_of(response.body, route))


def _do_without(body: dict[str, Any], field: str) -> None:
    """Reasoning models reject two fields that local servers need, and some take no schema."""
    value = body.pop(field)
    if field == "max_tokens":
        body["max_completion_tokens"] = value


def _refuse_cut_prompt(route: Route, body: dict[str, Any], tokens: int, until: float) -> None:
    """Ollama drops what does not fit its context, and answers as if it had read all.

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


def _send(route: Route, body: dict[str, Any], until: float) -> Response:
    """The first response that asking again would not change.

    A server that is loading its model is waited for until the deadline, and uses up no try.
    """
    attempt = waits = 0
    while True:
        asked_pause, is_loading = None, False
        try:
            response = post(_request(route, body), until=until, most_bytes=MOST_BYTES)
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", None)
            cause = cause if isinstance(cause, Exception) else error
            if isinstance(cause, TimeoutError):
                raise UnreachableError(f"{route.url} gave no answer by the deadline") from None
            fault = f"cannot be reached: {route.quote(str(cause))}"
            if isinstance(cause, ssl.SSLCertVerificationError):
                break
        else:
            if response.status not in (408, 429) and response.status < 500:
                return response
            fault, asked_pause = _fault(route, response), _seconds_in(response.retry_after)
            is_loading = response.status == 503 and answers.is_loading(response.body)
        if is_loading:
            waits += 1
            pause = min(FIRST_PAUSE * waits, _LONGEST_LOADING_PAUSE)
        else:
            attempt += 1
            pause = FIRST_PAUSE * 2 ** (attempt - 1) * random.uniform(0.75, 1)
        pause = max(asked_pause or 0, pause)
        if attempt == TRIES:
            break
        if time.monotonic() + pause >= until:
            fault += "; the wait for another try would pass the deadline"
            break
        time.sleep(pause)
    raise UnreachableError(f"{route.url} {fault}")


def _request(route: Route, body: dict[str, Any]) -> Request:
    headers = {"Content-Type": "application/json", "User-Agent": f"stepcheck/{__version__}"}
    if route.key:
        headers["Authorization"] = f"Bearer {route.key}"
    return Request(f"{route.url}/chat/completions", json.dumps(body).encode(), headers)


def _fault(route: Route, response: Response) -> str:
    words = route.quote(answers.complaint_in(response.body))
    return f"answered HTTP {response.status}{': ' * bool(words)}{words}"


def _seconds_in(retry_after: str) -> float | None:
    """The header holds either seconds or a date."""
    try:
        if retry_after.strip().replace(".", "", 1).isdigit():
            return float(retry_after)
        date = parsedate_to_datetime(retry_after)
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
