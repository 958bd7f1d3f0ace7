"""What any JSON value must be before it can be decoded and hashed."""

from collections.abc import Iterator
from typing import Any

from stepcheck._util.canonical_json import is_finite
from stepcheck._util.patterns import lazy
from stepcheck.flows.diagnostics import Fault

DEEPEST = 256
"""Room for the deepest YAML around the deepest expression, and well within Python's stack."""
TOO_DEEP = Fault(
    "ir-too-deep",
    f"the JSON is nested more than {DEEPEST} levels deep",
    "",
    "move the inner steps to a flow of their own, or split the expression with `let`",
)
_SURROGATE = lazy("[\ud800-\udfff]")


def below(pointer: str, key: str | int) -> str:
    return f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"


def unhashable(root: Any) -> Iterator[Fault]:
    waiting: list[tuple[Any, str, int]] = [(root, "", 1)]
    while waiting:
        value, pointer, depth = waiting.pop()
        if isinstance(value, dict | list):
            if depth > DEEPEST:
                yield Fault(TOO_DEEP.code, TOO_DEEP.message, pointer, TOO_DEEP.help)
                return
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(key, str) and not key.isascii():
                    waiting.append((key, below(pointer, key), depth))
                if not (isinstance(item, str) and item.isascii()):
                    waiting.append((item, below(pointer, key), depth + 1))
        elif isinstance(value, str) and _SURROGATE.search(value):
            message = "this string holds half of a surrogate pair"
            yield Fault("ir-bad-value", message, pointer, "write the whole character")
        elif isinstance(value, int | float) and not is_finite(value):
            advice = "write a number between -1.7e308 and 1.7e308, or a string"
            yield Fault("ir-bad-value", "this number is not finite", pointer, advice)
