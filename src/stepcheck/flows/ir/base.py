"""What the IR is built from: its scalar types, the base of its objects, and expressions."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta, Struct

ID = r"[A-Za-z_][A-Za-z0-9_]*"
SEGMENT = r"[A-Za-z_][A-Za-z0-9_-]*"
NO_HASH = "sha256:" + "0" * 64
"""Stands in until a flow is sealed."""


def _whole(what: str, pattern: str, longest: int | None = None) -> Meta:
    # `$` would let a trailing newline through.
    return Meta(pattern=rf"^(?:{pattern})(?![\s\S])", max_length=longest, description=what)


Name = Annotated[str, _whole("a name such as `build_dir`", ID, 128)]
Hash = Annotated[str, _whole("`sha256:` and 64 lower-case hex digits", r"sha256:[0-9a-f]{64}")]
FlowId = Annotated[str, _whole("an id such as `ship.web-app`", r"[A-Za-z_][A-Za-z0-9_.-]*", 256)]
StepId = Annotated[str, _whole("an id such as `build-app`", rf"{SEGMENT}(?::{SEGMENT})*", 256)]
AssertId = Annotated[str, _whole("an id such as `is-up`", SEGMENT, 128)]
Feature = Annotated[
    str, _whole("a feature such as `ui.tap.v1`", r"[a-z][a-zA-Z0-9]*(?:\.[a-zA-Z0-9]+)*\.v[0-9]+")
]
ActionName = Annotated[
    str,
    _whole("a name such as `shell.run`", r"[A-Za-z][A-Za-z0-9_]*(?:\.[A-Za-z][A-Za-z0-9_]*)*", 256),
]
ProviderName = Annotated[str, _whole("a lower-case name such as `shell`", r"[a-z][a-z0-9_-]*")]
Pointer = Annotated[str, _whole("a JSON Pointer such as `/body/0`", r"(?:/(?:[^/~]|~[01])*)*")]
RefPath = Annotated[
    str,
    _whole(
        "a path under `params`, `env`, `vars`, `iter`, `steps.ID.output` or `steps.ID.verdict`",
        rf"params(?:\.{ID})+|(?:env|vars|iter)\.{ID}|steps\.{SEGMENT}\.(?:output(?:\.{ID})*|verdict)",
        1_024,
    ),
]
Text = Annotated[str, Meta(min_length=1)]
Prompt = Annotated[str, Meta(min_length=1, max_length=16_384)]
Count = Annotated[int, Meta(ge=1)]
Schema = dict[str, Any] | bool
"""A JSON Schema, draft 2020-12."""
NON_EMPTY = Meta(min_length=1)
UNIQUE = Meta(extra_json_schema={"uniqueItems": True})


class Node(Struct, frozen=True, kw_only=True, rename="camel", forbid_unknown_fields=True):
    pass


class Expr:
    """Exactly one of the three below. They have no tag, so `wire` decodes them by their keys."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Lit(Expr):
    lit: Any


@dataclass(frozen=True, slots=True)
class Ref(Expr):
    ref: str


@dataclass(frozen=True, slots=True)
class Fn(Expr):
    fn: str
    args: tuple[Expr, ...]


ExprMap = dict[Name, Expr]


def record(required: dict[str, Schema], **optional: Schema) -> dict[str, Any]:
    """The schema of an object with these fields and no others."""
    return {
        "type": "object",
        "properties": required | optional,
        "required": list(required),
        "additionalProperties": False,
    }
