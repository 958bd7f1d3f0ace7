"""Reads a model server's answer, and names the ways in which a call fails."""

import json
import re
from collections.abc import Container
from typing import Any

import msgspec
from msgspec import Struct

from stepcheck._util.text import text_of as body_text
from stepcheck.llm.routes import Route


class ModelError(Exception):
    """The call gave no answer that can be used. No message holds a key."""


class UnreachableError(ModelError):
    """No connection, no answer by the deadline, or a server that stayed busy or broken."""


class RefusedError(ModelError):
    """The server or the model turned the request down, so asking again would not help."""


class TruncatedError(ModelError):
    """The model ran out of tokens. `text` is what it had written by then."""

    def __init__(self, message: str, text: str) -> None:
        super().__init__(message)
        self.text = text


class UnusableError(ModelError):
    """An answer came, but it is too large or not of the form asked for."""


_OPTIONAL_FIELDS = r"""(?ix) (?P<temperature>temperature) | (?P<max_tokens>max_?tokens)
    | (?P<response_format>response[_ ]?format|json[_ ]?schema|structured[_ ]output)"""


class _Part(Struct):
    type: str = ""
    text: str | None = None


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


def text_of(body: bytes, route: Route) -> str:
    try:
        choice = msgspec.convert(_object(body).get("choices"), list[_Choice])[0]
    except (msgspec.ValidationError, ValueError, IndexError):
        words = route.quote(error_message(body)) or "does the URL end in /v1?"
        raise UnusableError(f"{route.url} sent no chat completion: {words}") from None
    content = choice.message.content or ""
    parts = [_Part("text", content)] if isinstance(content, str) else content
    has_refused = choice.message.refusal or any(part.type == "refusal" for part in parts)
    if has_refused or choice.finish_reason == "content_filter":
        raise RefusedError(f"{route.model} declined to answer")
    if choice.finish_reason == "error":  # a gateway has sent its status before the model fails
        raise UnusableError(f"{route.model} failed before the end of its answer")
    text = _without_thoughts("".join(part.text or "" for part in parts if part.type == "text"))
    if choice.finish_reason == "length":
        raise TruncatedError(f"{route.model} ran out of tokens", text)
    return text


def _without_thoughts(text: str) -> str:
    """Removes the `<think>` block that some servers leave in, with its drafts of the reply.

    The opening tag is missing if the chat template wrote it.
    """
    opening = text.lstrip()
    if opening.startswith("<think>") or ("</think>" in text and not opening.startswith(("{", "`"))):
        return text.partition("</think>")[2]
    return text


def error_message(body: bytes) -> str:
    """The server's error message, wherever in the body it is, or an empty text."""
    answer = _object(body)
    error = answer.get("error")
    places = (_error(body).get("message"), error, answer.get("message"), answer.get("detail"))
    return next((words for words in places if isinstance(words, str)), "")


def rejected_field(body: bytes, sent: Container[str]) -> str | None:
    """The optional field that an error is about, of those that were sent.

    Few servers fill in `param`. The rest name the field in the message, in a list of violations,
    or in an error that a gateway wraps, and some quote the whole request after it.
    """
    whole = body.decode("utf-8", "replace")
    for words in (str(_error(body).get("param")), error_message(body), whole):
        for found in re.finditer(_OPTIONAL_FIELDS, words):
            if found.lastgroup in sent:
                return found.lastgroup
    return None


def is_loading(body: bytes) -> bool:
    """Whether a 503 says that the model is on its way, as llama.cpp's `Loading model` does."""
    return re.search(r"(?i)\bloading\b", error_message(body)) is not None


def prompt_tokens(body: bytes) -> int:
    """How many tokens the server counted in the prompt, or 0 if it does not say."""
    match _object(body):
        case {"usage": {"prompt_tokens": int(count)}}:
            return count
    return 0


def _error(body: bytes) -> dict[str, Any]:
    error = _object(body).get("error")
    return error if isinstance(error, dict) else {}


def _object(body: bytes) -> dict[str, Any]:
    try:
        value = json.loads(body_text(body))
    except (ValueError, RecursionError):
        return {}
    if isinstance(value, list) and len(value) == 1:  # as Gemini sends its errors
        (value,) = value
    return value if isinstance(value, dict) else {}
