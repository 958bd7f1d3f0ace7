"""Checks a flow's references, types and effects: the compiler's third and fourth phases.

They read only the IR, so they serve IR files too.
"""

from collections.abc import Iterable
from itertools import chain

from stepcheck.flows.compiler.checks import binding, declarations, effects
from stepcheck.flows.compiler.checks.dataflow import trace
from stepcheck.flows.compiler.checks.subject import Subject
from stepcheck.flows.compiler.draft import Draft
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.ir.offers import Contracts

__all__ = ["bind", "check"]


def check(draft: Draft, contracts: Contracts) -> list[Fault]:
    """Whether the flow makes sense in itself. The contracts give the types of actions' outputs."""
    subject = Subject(draft, contracts)
    traced = trace(subject)
    faults = chain(
        declarations.declaration_faults(subject),
        traced.faults,
        declarations.call_faults(subject, traced),
        declarations.question_faults(subject),
        effects.recovery_faults(subject),
        effects.verification_faults(subject),
    )
    return _worth_saying(draft, faults)


def bind(draft: Draft, contracts: Contracts) -> list[Fault]:
    """Whether the providers offer what the flow asks of them."""
    subject = Subject(draft, contracts)
    return _worth_saying(draft, binding.binding_faults(subject, trace(subject)))


def _worth_saying(draft: Draft, faults: Iterable[Fault]) -> list[Fault]:
    return [fault for fault in dict.fromkeys(faults) if not draft.is_broken(fault.pointer)]
