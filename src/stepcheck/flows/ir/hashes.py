"""A flow's hashes: what a step does, how it is judged, the whole flow, and its lock."""

from collections.abc import Iterable, Iterator
from typing import Any, get_args

from msgspec import UNSET
from msgspec.structs import replace

from stepcheck._util.canonical_json import digest
from stepcheck.flows.ir.base import Node
from stepcheck.flows.ir.model import (
    ActionStep,
    Attempt,
    ErrorClass,
    ExecutionMode,
    Flow,
    Handler,
    Param,
    Probe,
    Retry,
    Step,
)
from stepcheck.flows.ir.offers import Contract, Contracts
from stepcheck.flows.ir.walk import assertions_of, kind_of, steps_of, with_steps_changed
from stepcheck.flows.ir.wire import to_json

_BASE = "pointlock-ir/1"
# Nested steps are in neither table, so an edit inside a container leaves its hashes alone.
_EFFECT = {
    "action": ("effect", "idempotent", "binding", "outputs", "outputSchema"),
    "assert": (),
    "call": ("flowRef", "inputs"),
    "human": ("mode", "prompt", "presents", "decisions", "outputSchema"),
    "if": ("cond",),
    "foreach": ("items", "as"),
    "let": ("bindings",),
}
_JUDGE = ("preflight", "observe", "assertions")


def effect_hash(step: Step) -> str:
    kind = kind_of(step)
    return digest(f"{_BASE}/effectHash/{kind}", {"kind": kind} | _fields(step, _EFFECT[kind]))


def judge_hash(step: Step) -> str:
    return digest(f"{_BASE}/judgeHash/{kind_of(step)}", _fields(step, _JUDGE))


def ir_hash(flow: Flow) -> str:
    """The hash of a whole flow. It covers the step hashes as the flow stores them."""
    covered = set(flow.__struct_encode_fields__) - {"irHash", "sourceMap"}
    return digest(f"{_BASE}/irHash", _fields(flow, covered))


def rehashed(flow: Flow) -> Flow:
    """A copy of the flow with all three kinds of hash computed afresh."""
    flow = with_steps_changed(
        flow, lambda step: replace(step, effect_hash=effect_hash(step), judge_hash=judge_hash(step))
    )
    return replace(flow, ir_hash=ir_hash(flow))


def _fields(node: Node, keys: Iterable[str]) -> dict[str, Any]:
    node = _normal(node)
    names = dict(zip(node.__struct_encode_fields__, node.__struct_fields__, strict=True))
    values = {key: getattr(node, names[key]) for key in keys if key in names}
    return {key: to_json(value, _normal) for key, value in values.items() if value is not UNSET}


def _normal(node: Node) -> Node:
    """One spelling for what means the same."""
    match node:
        case Flow():
            return replace(node, required_features=tuple(sorted(node.required_features)))
        case Attempt():
            modes = _in_order(node.accept_execution_modes, ExecutionMode)
            return replace(node, accept_execution_modes=modes)
        case Retry():
            return replace(node, retry_on=_in_order(node.retry_on, ErrorClass))
        case Handler() if node.error_classes:
            return replace(node, error_classes=_in_order(node.error_classes, ErrorClass))
        case Param(default=None):
            return replace(node, default=UNSET)
    return node


def _in_order(values: tuple[str, ...], literal: Any) -> tuple[str, ...]:
    return tuple(value for value in get_args(literal) if value in values)


def lock_of(flow: Flow, contracts: Contracts) -> dict[str, Any]:
    """The lock: what the providers offer of the actions that a flow uses, with its digest.

    What is no longer on offer is left out, and so changes the digest. Callees have their own.
    """
    used: dict[str, set[str]] = {}
    for use in uses_of(flow):
        used.setdefault(use.provider or flow.provider.name, set()).add(use.action_name)
    providers = {
        name: _entry(contracts[name], used[name]) for name in sorted(used) if name in contracts
    }
    return {"providers": providers, "digest": digest("stepcheck/1/lock", {"providers": providers})}


def uses_of(flow: Flow) -> Iterator[Attempt | Probe]:
    """Every attempt and probe by which a flow uses a provider."""
    for _, step in steps_of(flow):
        if isinstance(step, ActionStep):
            yield from step.binding.attempts
        for assertion in assertions_of(step):
            if isinstance(assertion.predicate, Probe):
                yield assertion.predicate


def _entry(contract: Contract, used: set[str]) -> dict[str, Any]:
    actions = [
        {
            "name": offer.name,
            "inputSchema": offer.first_input_schema or offer.input_schema,
            "outputSchema": offer.first_output_schema or offer.output_schema,
            "protection": "standard",
            "readonly": offer.readonly,
        }
        for offer in sorted(contract.offers, key=lambda offer: offer.name)
        if offer.name in used
    ]
    return {"version": contract.version, "actions": actions}
