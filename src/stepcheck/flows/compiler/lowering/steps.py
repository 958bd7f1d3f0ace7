"""Lists of steps, and each kind that is neither an action nor a question."""

from msgspec import UNSET
from msgspec.structs import replace

from stepcheck.flows.compiler.document.nodes import Entry, Mapping, Scalar, Sequence
from stepcheck.flows.compiler.lowering import literals, values
from stepcheck.flows.compiler.lowering.actions import action, placeholder_attempt
from stepcheck.flows.compiler.lowering.assertions import checks
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.compiler.lowering.fields import Fields, needs, read
from stepcheck.flows.compiler.lowering.handlers import callee, handlers
from stepcheck.flows.compiler.lowering.human_steps import Base, base_of, human
from stepcheck.flows.compiler.lowering.keys import STEP
from stepcheck.flows.ir.model import (
    Abort,
    ActionStep,
    AssertStep,
    Binding,
    CallStep,
    ForeachStep,
    FromStep,
    Handler,
    IfStep,
    LetStep,
    Step,
)

_EXAMPLE = "start each step with `- id: NAME`, and put `run: SCRIPT` or another head below it"
_IN_BRACES = "put the condition inside `${{ }}`"
_SILENCE_ABORTS = Handler(hook="onUnknown", action=Abort(), max_triggers=1)


def steps(
    cx: Context, entry: Entry | None, at: str, *, may_be_empty: bool = False
) -> tuple[Step, ...]:
    if entry is None:
        return ()
    cx.spans[at] = entry.key.span
    node = entry.value
    if not (isinstance(node, Sequence) and (node.items or may_be_empty)):
        literals.refuse(cx, entry, "a list of steps", _EXAMPLE)
        if not (isinstance(node, Mapping) and "id" in node.entries):
            return ()
    return tuple(
        _step(cx, item, f"{at}/{index}") for index, item in enumerate(literals.items(entry))
    )


def _step(cx: Context, entry: Entry, at: str) -> Step:
    cx.spans[at] = entry.value.span
    fields = Fields()
    if isinstance(entry.value, Mapping):
        fields = read(cx, entry.value, STEP)
    else:
        literals.refuse(cx, entry, "steps", _EXAMPLE)
    base = base_of(_id(cx, fields.get("id"), f"{at}/stepId"))
    base["preflight"] = checks(cx, fields, "preflight", f"{at}/preflight") or UNSET
    base["handlers"] = handlers(cx, fields, base["step_id"], at) or UNSET
    if timeout := literals.duration(cx, fields.get("timeout")):
        base["timeout_ms"] = timeout
        cx.spans[f"{at}/timeoutMs"] = fields["timeout"].value.span
    if fields.two_heads:
        cx.broken.add(at)
    if fields.head is None:
        binding = Binding(attempts=(placeholder_attempt(cx, at),))
        return ActionStep(
            **base, effect="readonly", idempotent=True, binding=binding, assertions=()
        )
    if fields.head.provider:
        return action(cx, fields, fields.head, base, at)
    return _KINDS[fields.head.key.name](cx, fields, base, at)


def _id(cx: Context, entry: Entry | None, at: str) -> str:
    if entry:
        cx.spans[at] = entry.value.span
    if name := literals.name(cx, entry, "id"):
        return name
    cx.broken.add(at)
    if entry and isinstance(entry.value, Scalar) and entry.value.text:
        return literals.shown(entry.value.text)
    return f"unnamed:n{len(cx.broken)}"


def _assert(cx: Context, fields: Fields, base: Base, at: str) -> Step:
    assertions = checks(cx, fields, "assert", f"{at}/assertions")
    if not assertions:
        literals.refuse(cx, fields["assert"], "checks", "add a check, or remove the step")
    needs(cx, fields, "which", "from", "name the action whose observation to judge, with `from`")
    which = literals.word(cx, fields.get("which"), ("before", "after"))
    source = literals.name(cx, fields.get("from"), "id")
    if source is None:
        return AssertStep(**base, observe="fresh", assertions=assertions)
    cx.spans[f"{at}/observe"] = fields["from"].value.span
    observe = FromStep(from_step=source, which="before" if which == "before" else "after")
    return AssertStep(**base, observe=observe, assertions=assertions)


def _call(cx: Context, fields: Fields, base: Base, at: str) -> Step:
    flow = callee(cx, fields["call"], f"{at}/flowRef")
    wanted = {param.name: param.schema for param in flow.params} if flow else {}
    cx.spans[f"{at}/inputs"] = fields["call"].value.span
    if fields.doubtful and "with" not in fields:
        cx.broken.add(f"{at}/inputs")
    inputs = values.bindings(cx, fields.get("with"), f"{at}/inputs", wanted)
    return CallStep(**base, flow_ref=cx.pin(flow, f"{at}/flowRef"), inputs=inputs)


def _human(cx: Context, fields: Fields, base: Base, at: str) -> Step:
    step = human(cx, fields, base, at)
    if step.mode != "confirm" or "on_unknown" in fields:
        return step
    return replace(step, handlers=(*(step.handlers or ()), _SILENCE_ABORTS))


def _if(cx: Context, fields: Fields, base: Base, at: str) -> Step:
    node = fields["if"].value
    help = isinstance(node, Scalar) and values.as_condition(node.text)
    return IfStep(
        **base,
        cond=values.condition(cx, fields["if"], f"{at}/cond", help or _IN_BRACES),
        then=steps(cx, fields.get("then"), f"{at}/then"),
        otherwise=steps(cx, fields.get("else"), f"{at}/else", may_be_empty=True) or UNSET,
    )


def _foreach(cx: Context, fields: Fields, base: Base, at: str) -> Step:
    entry = fields["foreach"]
    if isinstance(entry.value, Sequence):
        items = values.value(cx, entry, f"{at}/items")
    else:
        help = "write `[a, b]`, or an expression such as `${{ params.hosts }}`"
        items = values.lone(cx, entry, f"{at}/items", "a list", help)
    name = literals.name(cx, fields.get("as"), "name")
    cx.spans[f"{at}/as"] = fields["as"].value.span if "as" in fields else entry.key.span
    if name is None and ("as" in fields or fields.doubtful):
        cx.broken.add(at)  # the body's references to the item cannot be judged
    parallel = literals.count(cx, fields.get("parallel")) or 1
    return ForeachStep(
        **base,
        items=items,
        item_name=name or "item",
        body=steps(cx, fields.get("do"), f"{at}/body"),
        parallel=parallel if parallel > 1 else UNSET,
        after=literals.name(cx, fields.get("after"), "name") or UNSET,
    )


def _let(cx: Context, fields: Fields, base: Base, at: str) -> Step:
    bindings = values.bindings(cx, fields["let"], f"{at}/bindings")
    if f"{at}/bindings" in cx.broken:
        # Written as a list, it still says which names later steps may read.
        listed = (item.value for item in literals.items(fields["let"]))
        names = (name for node in listed if isinstance(node, Mapping) for name in node.entries)
        bindings = {name: cx.stand_in(f"{at}/bindings") for name in names}
    elif not bindings:
        literals.refuse(cx, fields["let"], "names and values", "write `let: {NAME: value}`")
    cx.named |= {name.lower(): f"vars.{name}" for name in bindings}
    return LetStep(**base, bindings=bindings)


_KINDS = {
    "assert": _assert,
    "call": _call,
    "human": _human,
    "if": _if,
    "foreach": _foreach,
    "let": _let,
}
