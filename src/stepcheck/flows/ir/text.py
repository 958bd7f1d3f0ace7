"""An IR file's text: its JSON value, and where each part of it stands."""

import json
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple

from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck._util.text import text_of
from stepcheck.flows.diagnostics import Diagnostic, Fault, Source, Span
from stepcheck.flows.ir.wire import DEEPEST, TOO_DEEP, below

_ONLY_IN_IR = ("irVersion", "irHash", "flowId", "lockfileDigest")
_TOKEN = lazy(r'"(?:[^"\\]++|\\.)*+"?|[{}\[\]]|[^\s{}\[\],:"]++')
_LONGEST_INTEGER = 20
_SYNTAX_HELP = "JSON has no comments, trailing commas or single quotes; or compile the flow again"


class _DuplicateKeyError(ValueError):
    pass


class _Part(NamedTuple):
    pointer: str
    key: tuple[int, int] | None
    value: tuple[int, int]
    """For an object or array, its opening bracket."""


def loads(text: str, number: Callable[[str], Any] | None = None) -> Any:
    """As `json.loads`, but it refuses duplicate keys and reads `-0` as hashing needs it."""
    whole = number or _integer
    return json.loads(text, parse_int=whole, parse_float=number, object_pairs_hook=_object)


def is_ir(data: bytes) -> bool:
    """Whether a file holds IR rather than a flow's source.

    Told by the root's keys: a flow's source may be JSON too, since YAML includes it.
    """
    text = text_of(data).lstrip(" \t\r\n")
    own = {f"/{key}" for key in _ONLY_IN_IR}
    return text.startswith("{") and any(part.pointer in own for part in _parts(text))


class IrText:
    """An IR file, which can be parsed and can place faults in its text."""

    def __init__(self, file: str, data: bytes) -> None:
        source = Source(file, text_of(data))
        self._data, self._span, self.text = data, source.span, source.text

    def parse(self) -> Any | Diagnostic:
        try:
            text_of(self._data, "strict")
            return loads(self.text)
        except UnicodeDecodeError:
            at = self.text.index("\ufffd")
            message = "the file holds bytes that are not text"
            return Diagnostic("ir-syntax", message, self._span(at, at + 1), "save it as UTF-8")
        except json.JSONDecodeError as error:
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            message = f"this is not valid JSON: {cause[0].lower()}{cause[1:]}"
            span = self._span(error.pos, error.pos + 1)
            return Diagnostic("ir-syntax", message, span, _SYNTAX_HELP)
        except (_DuplicateKeyError, RecursionError):
            return self._repeated_or_deep()

    def locate(self, faults: list[Fault]) -> list[Diagnostic]:
        """Turns faults into diagnostics with spans.

        Places cost more than parsing, so they are only found for a file with faults.
        """
        parts = {part.pointer: part for part in _parts(self.text)} if faults else {}

        def span(pointer: str, *, of_key: bool = False) -> Span:
            while pointer not in parts:
                pointer = pointer.rpartition("/")[0]
            part = parts[pointer]
            is_scalar = self.text[part.value[0]] not in "{["
            return self._span(*(part.value if is_scalar and not of_key else part.key or part.value))

        return [fault.placed(span(fault.pointer, of_key=fault.of_key), span) for fault in faults]

    def _repeated_or_deep(self) -> Diagnostic:
        keys: dict[str, tuple[int, int]] = {}
        for part in _parts(self.text):
            if part.key and keys.setdefault(part.pointer, part.key) != part.key:
                first = (self._span(*keys[part.pointer]), "first given here")
                message, span = "this key is given twice", self._span(*part.key)
                return Diagnostic("ir-syntax", message, span, "remove one", related=(first,))
        return self.locate([replace(TOO_DEEP, pointer=part.pointer)])[0]


def _parts(text: str) -> Iterator[_Part]:
    """Every value, down to the first that is too deep. It makes do with broken JSON."""
    above: list[tuple[str, Iterator[int] | None]] = []  # an array has the indexes to come
    key = None
    for token in _TOKEN.finditer(text):
        if token[0] in "}]":
            del above[-1:]
            key = None
            continue
        pointer, indexes = above[-1] if above else ("", None)
        if indexes:
            pointer = below(pointer, next(indexes))
        elif key:
            pointer = below(pointer, _key(text[slice(*key)]))
        elif above:
            key = token.span()
            continue
        yield _Part(pointer, key, token.span())
        key = None
        if token[0] in "{[":
            if len(above) == DEEPEST:
                return
            above.append((pointer, count() if token[0] == "[" else None))


def _key(token: str) -> str:
    try:
        return str(json.loads(token)) if "\\" in token else token[1:-1]
    except ValueError:
        return token


def _integer(digits: str) -> int | float:
    is_double = digits == "-0" or len(digits) > _LONGEST_INTEGER
    return float(digits) if is_double else int(digits)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        raise _DuplicateKeyError("an object has the same key twice")
    return value
