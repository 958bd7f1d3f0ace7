"""Expressions: a literal, a reference, or a function of other expressions."""

from dataclasses import dataclass
from typing import Any

from stepcheck.flows.ir.names import Name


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
