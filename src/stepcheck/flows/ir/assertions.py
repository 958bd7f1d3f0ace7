"""Assertions: what must hold, and by which channels it may be seen."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from stepcheck.flows.ir.expr import Expr, ExprMap
from stepcheck.flows.ir.names import UNIQUE, ActionName, AssertId, Count, Node, Prompt, ProviderName

VerifyChannel = Literal["dom", "uiTree", "vision", "api"]
_Long = Annotated[str, Meta(min_length=1, max_length=65_536)]
_Identifier = Annotated[str, Meta(min_length=1, max_length=4_096)]
_Length = Annotated[int, Meta(ge=0)] | Annotated[float, Meta(ge=0)]


class TextMatch(Node, frozen=True, kw_only=True):
    value: _Long
    mode: Literal["exact", "contains"]
    case_sensitive: bool


class SelectorContext(Node, frozen=True, kw_only=True):
    context_kind: Literal["native", "web"]
    context_id: _Identifier | UnsetType = UNSET


class Selector(Node, frozen=True, kw_only=True):
    role: Annotated[str, Meta(min_length=1, max_length=256)] | UnsetType = UNSET
    identifier: _Identifier | UnsetType = UNSET
    name: _Long | UnsetType = UNSET
    css: _Long | UnsetType = UNSET
    value: Annotated[str, Meta(max_length=65_536)] | UnsetType = UNSET
    text: TextMatch | UnsetType = UNSET
    context: SelectorContext | UnsetType = UNSET


class Region(Node, frozen=True, kw_only=True):
    x: int | float
    y: int | float
    width: _Length
    height: _Length


class _Predicate(Node, frozen=True, kw_only=True, tag_field="type"):
    pass


class ExprPredicate(_Predicate, frozen=True, kw_only=True, tag="expr"):
    expr: Expr


class ElementState(_Predicate, frozen=True, kw_only=True, tag="elementState"):
    selector: Selector
    state: Literal["present", "visible", "enabled", "absent"]


class ElementText(_Predicate, frozen=True, kw_only=True, tag="elementText"):
    selector: Selector
    match: TextMatch


class Visual(_Predicate, frozen=True, kw_only=True, tag="visual"):
    prompt: Prompt
    region: Region | UnsetType = UNSET


class Probe(_Predicate, frozen=True, kw_only=True, tag="probe"):
    """A read-only action whose `output.holds` decides."""

    provider: ProviderName | UnsetType = UNSET
    action_name: ActionName
    args: ExprMap


Predicate = ExprPredicate | ElementState | ElementText | Visual | Probe


class Poll(Node, frozen=True, kw_only=True):
    timeout_ms: Count
    interval_ms: Count


class Assertion(Node, frozen=True, kw_only=True):
    assert_id: AssertId
    predicate: Predicate
    verify_via: Annotated[tuple[VerifyChannel, ...], UNIQUE]
    on_missing_input: Literal["unknown"]
    vision_prompt: Prompt | UnsetType = UNSET
    poll: Poll | UnsetType = UNSET


Assertions = Annotated[tuple[Assertion, ...], Meta(min_length=1)]
