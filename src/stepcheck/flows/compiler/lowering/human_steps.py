"""Compiles `human` steps, and the questions that a handler puts to a person."""

from typing import Any

from msgspec import UNSET

from stepcheck.flows.compiler.document.nodes import Entry
from stepcheck.flows.compiler.lowering import literals, values
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.compiler.lowering.fields import Fields, conflict
from stepcheck.flows.ir.base import NO_HASH, Expr
from stepcheck.flows.ir.model import HumanStep

Base = dict[str, Any]
"""The fields that every kind of step has."""
_A_WEEK_MS = 7 * 24 * 3_600_000
_LONGEST_PROMPT = 16_384
_MODES: dict[str, Any] = {"confirm": "confirm", "judge": "judge", "repair": "repairWorld"}


def base_of(step_id: str) -> Base:
    return {"step_id": step_id, "effect_hash": NO_HASH, "judge_hash": NO_HASH, "checkpoint": True}


def human(cx: Context, fields: Fields, base: Base, at: str) -> HumanStep:
    """The step for a `human` key."""
    prompt, presents = question(cx, fields["human"] if fields.lead else None, at)
    for item in literals.items(fields.get("show")):
        presents.append(values.value(cx, item, f"{at}/presents/{len(presents)}"))
    written = literals.word(cx, fields.get("mode"), list(_MODES))
    mode = _MODES[written or "confirm"]
    wanted = fields.get("input")
    if wanted:
        mode = "provideInput"
        if written:
            conflict(cx, fields["mode"].key, wanted.key, "remove `mode`: `input` asks for a value")
    elif fields.doubtful or ("mode" in fields and not written):
        cx.broken.add(at)  # what the answer will look like is not known
    return HumanStep(
        **{"timeout_ms": _A_WEEK_MS, **base},
        mode=mode,
        prompt=prompt,
        presents=tuple(presents),
        decisions=("yes", "no") if mode == "confirm" else UNSET,
        output_schema=literals.schema(cx, wanted, f"{at}/outputSchema") if wanted else UNSET,
        on_timeout="unknown",
    )


def judge(step_id: str, prompt: str, presents: list[Expr]) -> HumanStep:
    """A step that asks a person whether another step passed."""
    return HumanStep(
        **base_of(step_id),
        mode="judge",
        prompt=prompt,
        presents=tuple(presents),
        timeout_ms=_A_WEEK_MS,
        on_timeout="unknown",
    )


def question(cx: Context, entry: Entry | None, at: str) -> tuple[str, list[Expr]]:
    """The text as written, and one value for each of its `${{ }}`, in order."""
    node = literals.scalar(cx, entry)
    if node is None:
        cx.broken.add(f"{at}/prompt")
        return "?", []
    cx.spans[f"{at}/prompt"] = node.span
    if len(node.text) > _LONGEST_PROMPT:
        message = f"a question may have {_LONGEST_PROMPT:,} characters, not {len(node.text):,}"
        cx.report("wrong-value", message, node.span, "shorten it, and put the details in `show`")
    template = values.without_secrets(cx, node)
    return node.text, [
        values.hole_expr(cx, node, hole, f"{at}/presents/{index}")
        for index, hole in enumerate(template.holes if template else ())
    ]
