"""What a flow hands to the flows that it calls."""

from collections.abc import Iterator

from msgspec import UNSET

from stepcheck._util.words import listed
from stepcheck.flows.compiler.checks.fitting import Traced, misfits
from stepcheck.flows.compiler.checks.subject import Subject
from stepcheck.flows.compiler.checks.wording import suggest
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.expressions.hints import meant_name
from stepcheck.flows.ir.envelope import Flow
from stepcheck.flows.ir.steps import CallStep, Repair


def faults(subject: Subject, traced: Traced) -> Iterator[Fault]:
    callees = subject.draft.callees
    for at, step in subject.steps:
        if isinstance(step, CallStep) and (callee := callees.get(step.flow_ref.flow_id)):
            yield from _inputs(subject, traced, step, at, callee)
    for at, handler in subject.handlers():
        if isinstance(handler.action, Repair):
            callee = callees.get(handler.action.flow_ref.flow_id)
            if callee and (needed := _needed(callee)):
                yield Fault(
                    "missing-input",
                    f"the repair flow `{callee.flow_id}` has no default for {listed(needed)}",
                    f"{at}/action/flowRef",
                    "give each of its params a `default`: a repair is run with no inputs",
                )


def _needed(callee: Flow) -> list[str]:
    return [
        param.name for param in callee.params if param.required and param.default in (UNSET, None)
    ]


def _inputs(
    subject: Subject, traced: Traced, step: CallStep, at: str, callee: Flow
) -> Iterator[Fault]:
    params = {param.name: param for param in callee.params}
    missing = [name for name in _needed(callee) if name not in step.inputs]
    for name, expr in step.inputs.items():
        pointer = f"{at}/inputs/{name}"
        if name in params:
            for place, message, help in misfits(
                subject, traced, expr, pointer, params[name].schema, name
            ):
                yield Fault("wrong-input", f"input {message}", place, help)
            continue
        if meant := meant_name(name, missing[:200]):
            missing.remove(meant)  # one slip, so one message
        unused = [meant] if meant else [other for other in params if other not in step.inputs]
        message = f"flow `{callee.flow_id}` has no param `{name}`"
        yield Fault("unknown-input", message, pointer, suggest(name, unused), of_key=True)
    if missing and not subject.is_broken(f"{at}/inputs"):
        message = f"flow `{callee.flow_id}` needs {listed(missing)}"
        help = f"pass {'it' if len(missing) == 1 else 'them'}, as in `with: {{{missing[0]}: ...}}`"
        yield Fault("missing-input", message, f"{at}/flowRef", help)
