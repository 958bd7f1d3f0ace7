"""The second phase: YAML nodes become IR, with defaults filled in and stand-ins for errors."""

from msgspec import UNSET

from stepcheck.flows.compiler.document.nodes import Entry, Mapping, Scalar
from stepcheck.flows.compiler.document.parser import Document
from stepcheck.flows.compiler.draft import Draft
from stepcheck.flows.compiler.lowering import human_steps, literals, values
from stepcheck.flows.compiler.lowering.context import Callee, Context
from stepcheck.flows.compiler.lowering.fields import Fields, read
from stepcheck.flows.compiler.lowering.handlers import handlers
from stepcheck.flows.compiler.lowering.keys import FLOW, OUTPUT
from stepcheck.flows.compiler.lowering.steps import steps
from stepcheck.flows.diagnostics import Diagnostic
from stepcheck.flows.expressions.tokens import OPEN
from stepcheck.flows.ir.base import NO_HASH
from stepcheck.flows.ir.model import Escalate, Flow, FlowRef, Handler, MainProvider, Output, Param
from stepcheck.flows.ir.offers import Contracts

_ROOT = "flow:root"
"""Two segments, so that no step's handlers get the same ids as the flow's."""
_ASK_ON_UNKNOWN = Handler(
    hook="onUnknown",
    action=Escalate(
        human=human_steps.judge(
            f"{_ROOT}:onUnknown:escalate", "This step's result is unknown. Did it succeed?", []
        )
    ),
    max_triggers=1,
)


def lower(
    document: Document, callee: Callee, contracts: Contracts
) -> tuple[Draft | None, list[Diagnostic]]:
    """Turns a YAML document into a draft of the IR.

    The diagnostics are this phase's alone. There is a draft whenever there is a root.
    """
    if document.root is None:
        return None, []
    cx = Context(callee, contracts)
    cx.spans[""] = document.root.span
    fields = read(cx, document.root, FLOW)
    if "flow" in fields:
        cx.spans["/flowId"] = fields["flow"].value.span
    flow_id = literals.name(cx, fields.get("flow"), "flow_id")
    if flow_id is None:
        cx.broken.add("/flowId")
    params = _named(cx, fields, "params")
    cx.named |= {entry.key.text.lower(): f"params.{entry.key.text}" for _, entry in params}
    outputs = _named(cx, fields, "outputs")
    body = steps(cx, fields.get("steps"), "/body")
    own = handlers(cx, fields, _ROOT, "")
    if not body:
        cx.broken.add("")  # every reference to a step would be blamed
    flow = Flow(
        ir_version=1,
        flow_id=flow_id or "_",
        ir_hash=NO_HASH,
        lockfile_digest=NO_HASH,
        provider=MainProvider(name="shell", version="1"),
        required_features=(),
        params=tuple(_param(cx, entry, at) for at, entry in params),
        outputs=tuple(_output(cx, entry, at) for at, entry in outputs),
        body=body,
        handlers=own if "on_unknown" in fields else (*own, _ASK_ON_UNKNOWN),
        verdict_policy="strict" if literals.flag(cx, fields.get("strict")) else "standard",
        subflows={
            name: FlowRef(flow_id=name, ir_hash=called.ir_hash)
            for name, called in sorted(cx.callees.items())
        },
        source_map=(),
    )
    diagnostics = sorted(cx.diagnostics, key=lambda diagnostic: diagnostic.span)
    return Draft(flow, cx.spans, cx.callees, frozenset(cx.broken), cx.keys), diagnostics


def _named(cx: Context, fields: Fields, key: str) -> list[tuple[str, Entry]]:
    entries = literals.pairs(cx, fields.get(key))
    if entries is None or (fields.doubtful and key not in fields):
        cx.broken.add(f"/{key}")
    found = [(f"/{key}/{index}", entry) for index, entry in enumerate((entries or {}).values())]
    for at, entry in found:
        cx.spans[at] = entry.key.span
        if not literals.is_name(cx, entry.key, "name"):
            cx.broken.add(f"{at}/name")
    return found


def _param(cx: Context, entry: Entry, at: str) -> Param:
    key, node = entry
    default = None
    if isinstance(node, Mapping):
        rest = dict(node.entries)
        default = rest.pop("default", None)
        required = rest.get("required")
        if required and isinstance(required.value, Scalar):
            message = "a param is required unless it has a `default`"
            help = "remove `required`; in a JSON Schema it lists an object's fields"
            cx.report("misplaced-key", message, rest.pop("required").key.span, help)
        node = Mapping(rest, node.span)
    schema = literals.schema(cx, Entry(key, node), f"{at}/schema")
    value = UNSET
    if default and literals.lacks_quotes(cx, default.value, schema):
        cx.broken.add(f"{at}/default")
    elif default:
        value = literals.data(cx, default.value, f"{at}/default")
        if isinstance(default.value, Scalar) and OPEN in default.value.text:
            message = "a default cannot hold an expression"
            help = "write the value itself, or compute it in a `let` step"
            cx.report("wrong-value", message, default.value.span, help)
            cx.broken.add(f"{at}/default")
    is_required = default is None and f"{at}/schema" not in cx.broken
    return Param(name=key.text, schema=schema, required=is_required, default=value)


def _output(cx: Context, entry: Entry, at: str) -> Output:
    node = entry.value
    is_long = isinstance(node, Mapping) and not node.entries.keys().isdisjoint(("from", "schema"))
    fields = read(cx, node, OUTPUT) if isinstance(node, Mapping) and is_long else {"from": entry}
    source, schema = fields.get("from"), fields.get("schema")
    return Output(
        name=entry.key.text,
        schema=literals.schema(cx, schema, f"{at}/schema") if schema else True,
        source=values.value(cx, source, f"{at}/from") if source else cx.stand_in(f"{at}/from"),
    )
