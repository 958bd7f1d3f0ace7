"""The lock: what providers offered when a flow was compiled, cut down to what the flow uses."""

from collections.abc import Iterator
from typing import Any

from stepcheck._util.canonical_json import digest
from stepcheck.flows.ir.assertions import Probe
from stepcheck.flows.ir.envelope import Flow
from stepcheck.flows.ir.offers import Contract, Contracts
from stepcheck.flows.ir.steps import ActionStep, Attempt
from stepcheck.flows.ir.walk import assertions_of, steps_of


def lock_of(flow: Flow, contracts: Contracts) -> dict[str, Any]:
    """What is no longer on offer is left out, and so changes the digest. Callees have their own."""
    used: dict[str, set[str]] = {}
    for use in uses_of(flow):
        used.setdefault(use.provider or flow.provider.name, set()).add(use.action_name)
    providers = {
        name: _entry(contracts[name], used[name]) for name in sorted(used) if name in contracts
    }
    return {"providers": providers, "digest": digest("stepcheck/1/lock", {"providers": providers})}


def uses_of(flow: Flow) -> Iterator[Attempt | Probe]:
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
            "inputSchema": offer.input_schema,
            "outputSchema": offer.output_schema,
            "protection": "standard",
            "readonly": offer.readonly,
        }
        for offer in sorted(contract.offers, key=lambda offer: offer.name)
        if offer.name in used
    ]
    return {"version": contract.version, "actions": actions}
