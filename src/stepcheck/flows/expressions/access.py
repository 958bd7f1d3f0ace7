"""Lowers `a.b[0].c` to the longest legal reference, and a query for the rest."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from stepcheck._util.patterns import lazy
from stepcheck.flows.expressions.hints import ROOTS, meant_name, unknown_name
from stepcheck.flows.expressions.tokens import ParseError, Token
from stepcheck.flows.ir.base import ID, SEGMENT

MAX_PATH = 1_024
_ID = lazy(ID)
_SEGMENT = lazy(SEGMENT)
_SUBTRACTION = lazy(rf".*-(?:[0-9]*|{'|'.join(ROOTS)})")
_PLAIN_KEY = lazy(rf"\.({ID})|\[(-?[0-9]{{1,16}})\]")
_STEP_PARTS = ("output", "verdict")


class Key(NamedTuple):
    """One `.name` or `[index]` after a value."""

    value: str | int
    start: int
    end: int
    dotted: bool


def reference(root: Token, keys: Sequence[Key]) -> tuple[str, int]:
    """Builds the longest legal reference. Gives its path, and how many of the keys it takes up."""
    if root.text not in ROOTS:
        path = "".join(f".{key.value}" for key in keys[:4] if key.dotted)
        raise unknown_name(root, path)
    if not keys:
        help = f"name one of them: `{root.text}.NAME{'.output' * (root.text == 'steps')}`"
        raise _bad(f"`{root.text}` is not a value by itself", root.start, root.end, help)
    name = keys[0]
    if not (_SEGMENT if root.text == "steps" else _ID).fullmatch(str(name.value)):
        help = "a name has only letters, digits and `_`"
        if "-" in str(name.value):
            help = f"to subtract, put spaces around `-`; {help}"
        raise _bad(f"`{name.value}` cannot be a name in `{root.text}`", name.start, name.end, help)
    taken = 1
    if root.text == "steps":
        _check_step_part(root, keys)
        taken = 2
    if root.text == "params" or (root.text == "steps" and keys[1].value == "output"):
        while taken < len(keys) and keys[taken].dotted and _ID.fullmatch(str(keys[taken].value)):
            taken += 1
    path = ".".join([root.text, *(str(key.value) for key in keys[:taken])])
    if len(path) > MAX_PATH:
        message = f"this reference is over {MAX_PATH:,} characters long"
        raise _bad(message, root.start, keys[taken - 1].end, "use shorter names")
    return path, taken


def _check_step_part(root: Token, keys: Sequence[Key]) -> None:
    step = f"steps.{keys[0].value}"
    either = f"write `{step}.output` or `{step}.verdict`"
    if len(keys) == 1:
        raise _bad(f"`{step}` is not a value by itself", root.start, keys[0].end, either)
    part = keys[1]
    if part.value not in _STEP_PARTS:
        word = str(part.value)
        close = "verdict" if word in ("status", "outcome", "conclusion") else None
        close = close or meant_name(word, _STEP_PARTS) or f"output.{word}"
        message = f"a step has `output` and `verdict`, but no `{word}`"
        help = f"did you mean `{step}.{close}`?" if part.dotted else either
        raise _bad(message, part.start, part.end, help)


def _bad(message: str, start: int, end: int, help: str) -> ParseError:
    return ParseError(message, start, end, help, "bad-reference")


def query(keys: Sequence[Key]) -> str:
    return "$" + "".join(map(_selector, keys))


def _selector(key: Key) -> str:
    if isinstance(key.value, int):
        return f"[{key.value}]"
    if _ID.fullmatch(key.value):
        return f".{key.value}"
    if key.dotted and _SUBTRACTION.fullmatch(key.value):
        help = f"to subtract, put spaces around `-`; for a field, write `['{key.value}']`"
        raise _bad(f"`{key.value}` could be a field or a subtraction", key.start, key.end, help)
    escaped = json.dumps(key.value, ensure_ascii=False)[1:-1]
    return "['" + escaped.replace('\\"', '"').replace("'", "\\'") + "']"


def plain_keys(text: str) -> list[str | int] | None:
    """The keys of a query that has only `.name` and `[0]`, which needs no library."""
    if len(text) > MAX_PATH or _PLAIN_KEY.sub("", text) != "$" or text[0] != "$":
        return None
    found = _PLAIN_KEY.findall(text)
    if any(index and (str(int(index)) != index or abs(int(index)) >= 2**53) for _, index in found):
        return None
    return [name or int(index) for name, index in found]
