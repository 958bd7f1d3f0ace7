"""Lowers a step's checks to the IR's assertions."""

from typing import Any

from msgspec import UNSET, UnsetType

from stepcheck.flows.compiler.document.nodes import Entry, Mapping, Node, Scalar
from stepcheck.flows.compiler.lowering import literals, values
from stepcheck.flows.compiler.lowering.arguments import arguments, use
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.compiler.lowering.fields import Fields, conflict, needs, read
from stepcheck.flows.compiler.lowering.keys import CHECK, STATES
from stepcheck.flows.expressions.tokens import OPEN
from stepcheck.flows.ir.base import Expr, Lit
from stepcheck.flows.ir.model import (
    Assertion,
    ElementState,
    ElementText,
    ExprPredicate,
    Poll,
    Probe,
    Selector,
    TextMatch,
)

_TIMEOUT_MS = 30_000
_INTERVAL_MS = 1_000
_LISTS = ("expect", "assert", "preflight", "done_if")
"""Numbered through in this order. Ids are unique in a step, and an edit of `preflight` or
`done_if` must not rename the checks that give the verdict."""


def checks(cx: Context, step: Fields, key: str, at: str) -> tuple[Assertion, ...]:
    if key not in step:
        return ()
    cx.spans[at] = step[key].key.span
    before = sum(len(literals.items(step.get(other))) for other in _LISTS[: _LISTS.index(key)])
    return tuple(
        _check(cx, item, f"c{before + index + 1}", f"{at}/{index}")
        for index, item in enumerate(literals.items(step[key]))
    )


def holds(assert_id: str, expr: Expr) -> Assertion:
    predicate = ExprPredicate(expr=expr)
    return Assertion(
        assert_id=assert_id, predicate=predicate, verify_via=(), on_missing_input="unknown"
    )


def _check(cx: Context, entry: Entry, assert_id: str, at: str) -> Assertion:
    node = entry.value
    cx.spans[at] = node.span
    if not isinstance(node, Mapping):
        if isinstance(node, Scalar) and (OPEN in node.text or node.value in (True, False)):
            return holds(assert_id, values.condition(cx, entry, f"{at}/predicate/expr"))
        literals.refuse(cx, entry, "checks", _as_check(node))
        return holds(assert_id, cx.stand_in(at))
    fields = read(cx, node, CHECK)
    if "id" in fields:
        cx.spans[f"{at}/assertId"] = fields["id"].value.span
        assert_id = literals.name(cx, fields["id"], "id") or assert_id
    head = fields.head
    if head is None:
        return holds(assert_id, cx.stand_in(at))
    if not head.provider:
        return holds(assert_id, values.condition(cx, fields["expr"], f"{at}/predicate/expr"))
    cx.spans[f"{at}/predicate"] = fields[head.key.name].key.span
    if head.key.name == "element":
        return element(cx, fields, assert_id) or holds(assert_id, cx.stand_in(at))
    if head.key.name != "uses":
        provider, action = head.provider, f"{head.provider}.check"
        args = arguments(cx, fields, head, head.leads[0].name, f"{at}/predicate/args")
    elif used := use(cx, fields, f"{at}/predicate", as_check=True):
        provider, action, args = used.provider, used.offer.name, used.args
    else:
        return holds(assert_id, cx.stand_in(at))
    args["timeout"] = Lit(literals.duration(cx, fields.get("timeout")) or _TIMEOUT_MS)
    if provider == "files" and args.get("absent") == Lit(True):
        for name in fields.keys() & {"contains", "sha256"}:
            help = "remove one: a file that is absent has no content"
            conflict(cx, fields["absent"].key, fields[name].key, help)
    return Assertion(
        assert_id=assert_id,
        predicate=Probe(provider=provider, action_name=action, args=args),
        verify_via=("api",),
        on_missing_input="unknown",
        poll=_poll(cx, fields, f"{at}/poll"),
    )


def _as_check(node: Node) -> str:
    text = node.text if isinstance(node, Scalar) else ""
    if help := values.as_condition(text):
        return help
    if " " in text and text == literals.shown(text):
        return f"if it is a command, write `run: {text}`; a condition goes inside `${{{{ }}}}`"
    return "write a condition inside `${{ }}`, or a probe such as `run: SCRIPT` or `file: PATH`"


def _poll(cx: Context, fields: Fields, at: str) -> Poll | UnsetType:
    needs(cx, fields, "every", "within", "say for how long to look, as in `within: 60s`")
    interval = literals.duration(cx, fields.get("every")) or _INTERVAL_MS
    within = literals.duration(cx, fields.get("within"))
    if within is None:
        return UNSET
    cx.spans[at] = fields["within"].value.span
    return Poll(timeout_ms=within, interval_ms=interval)


def element(cx: Context, fields: Fields, assert_id: str) -> Assertion | None:
    """Lowers an `element` check. None if it has a fault, which is reported."""
    if not fields.lead:
        return None
    keys = [key for key in ("name", "text", "contains") if key in fields]
    given: dict[str, Any] = {key: _text(cx, fields, key) for key in keys}
    given[fields.lead] = _text(cx, fields, "element")
    state: Any = literals.word(cx, fields.get("state"), STATES) or "visible"
    first, *others = [key for key in ("state", "text", "contains") if key in fields] or ["state"]
    for other in others:
        conflict(cx, fields[first].key, fields[other].key, "make two checks of it")
    if others or not all(given.values()):
        return None
    wanted = given.pop(first, None)
    selector = Selector(**given)
    predicate: ElementState | ElementText = ElementState(selector=selector, state=state)
    if wanted:
        mode: Any = "exact" if first == "text" else "contains"
        match = TextMatch(value=wanted, mode=mode, case_sensitive=True)
        predicate = ElementText(selector=selector, match=match)
    return Assertion(
        assert_id=assert_id,
        predicate=predicate,
        verify_via=("uiTree",) if selector.role or selector.name else ("dom",),
        on_missing_input="unknown",
    )


def _text(cx: Context, fields: Fields, key: str) -> str | None:
    node = literals.scalar(cx, fields[key])
    if node and OPEN in node.text:
        help = "write the text out, or use a `browser` check, which takes expressions"
        literals.refuse(cx, fields[key], "plain text", help)
        return None
    return node.text if node else None
