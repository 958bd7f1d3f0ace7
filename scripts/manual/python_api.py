"""The reference of the Python API, from its signatures and docstrings."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from enum import Enum
from typing import Any

import msgspec

import stepcheck
import stepcheck.provider
from manual.markdown import paragraph, table

_INTRODUCTION = """# Python API

These names are public, and keep working in later releases. Every other module and name is private.
For examples, see [the library's guide](../guides/library.md), [Runs](runs.md#from-python) and
[Providers](providers.md#plug-ins).
"""
# Their other members serve stepcheck itself.
_ONLY = {
    stepcheck.provider.Outcome: (),
    stepcheck.provider.Call: (
        *("action", "args", "folder", "run_id", "path", "idempotency_key", "secrets"),
        *("seconds_left", "is_over", "cut_short", "show"),
    ),
}


def page() -> Iterator[str]:
    yield _INTRODUCTION
    for module in (stepcheck, stepcheck.provider):
        yield f"## {module.__name__}\n"
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            yield f"### {name}\n"
            yield from _described(name, getattr(module, name))


def _described(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield f"The text `{value}`.\n"
        return
    if inspect.isfunction(value) or _has_own_constructor(value):
        yield f"`{name}{_signature(value)}`\n"
    if text := value.__doc__:
        yield paragraph(text)
    if inspect.isclass(value) and issubclass(value, Enum):
        yield paragraph(f"One of {', '.join(f'`{member.name}`' for member in value)}.")
    if inspect.isclass(value):
        if fields := [f"`{one}: {_short(kind)}`" for one, kind in _fields(value)]:
            yield paragraph(f"Fields: {', '.join(fields)}.")
        if methods := list(_methods(value)):
            yield table(("Member", "Does"), methods)


def _has_own_constructor(value: Any) -> bool:
    is_written = "__init__" in vars(value) and not dataclasses.is_dataclass(value)
    return is_written and not getattr(value, "_is_protocol", False)


def _fields(kind: type) -> Iterator[tuple[str, str]]:
    found: Any = ()
    if dataclasses.is_dataclass(kind):
        found = dataclasses.fields(kind)
    elif issubclass(kind, msgspec.Struct):
        found = msgspec.structs.fields(kind)
    for field in found:
        if _is_public(kind, field.name):
            yield field.name, inspect.formatannotation(field.type)


def _methods(kind: type) -> Iterator[tuple[str, str]]:
    for name, member in vars(kind).items():
        if not _is_public(kind, name):
            continue
        if isinstance(member, property):
            yield f"`{name}{_signature(member.fget).removeprefix('()')}`", member.__doc__ or ""
        elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
            yield f"`{name}{_signature(getattr(kind, name))}`", getattr(kind, name).__doc__ or ""


def _is_public(kind: type, name: str) -> bool:
    return name in _ONLY[kind] if kind in _ONLY else not name.startswith("_")


def _signature(function: Any) -> str:
    text = re.sub(r"^\(self(, )?", "(", str(inspect.signature(function, eval_str=True)))
    return _short(text.removesuffix(" -> None") if inspect.isclass(function) else text)


def _short(annotation: str) -> str:
    """Without modules' names, and with unions spelt as Python 3.14 spells them."""
    text = re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Z])", "", annotation)
    return re.sub(r"Optional\[((?:[^][]|\[[^][]*\])*)\]", r"\1 | None", text)
