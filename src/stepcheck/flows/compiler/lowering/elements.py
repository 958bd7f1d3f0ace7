"""`element` checks, as the IR's element predicates."""

from typing import Any

from stepcheck.flows.compiler.lowering import literals
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.compiler.lowering.fields import Fields, conflict
from stepcheck.flows.compiler.lowering.keys import STATES
from stepcheck.flows.expressions.tokens import OPEN
from stepcheck.flows.ir.assertions import Assertion, ElementState, ElementText, Selector, TextMatch


def element(cx: Context, fields: Fields, assert_id: str) -> Assertion | None:
    """None if it has a fault, which is reported."""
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
