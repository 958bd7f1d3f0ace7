"""Checks what the author declares: names, schemas, defaults, inputs of calls, and questions."""

from collections.abc import Iterable, Iterator

from msgspec import UNSET

from stepcheck._util.words import listed
from stepcheck.flows.compiler.checks.dataflow import ANSWERS
from stepcheck.flows.compiler.checks.fitting import Traced, misfits
from stepcheck.flows.compiler.checks.shapes import pointer_to, suggest
from stepcheck.flows.compiler.checks.subject import Subject, attempts_of, checks_of, placed
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.expressions.hints import meant_name
from stepcheck.flows.ir.base import Lit
from stepcheck.flows.ir.model import ActionStep, CallStep, Flow, HumanStep, Repair


def declaration_faults(subject: Subject) -> Iterator[Fault]:
    """Finds repeated names, and faults in schemas and defaults."""
    flow = subject.flow
    ids = ((f"{at}/stepId", step.step_id) for at, step in subject.steps)
    yield from _repeats(subject, "step", ids, "step ids are unique in the whole flow")
    for at, step in subject.steps:
        for checks in checks_of(step, at):
            ids = ((f"{pointer}/assertId", check.assert_id) for pointer, check in checks)
            yield from _repeats(
                subject, "check", ids, "checks with no `id` take `c1`, `c2` and so on"
            )
    params, outputs = placed(flow.params, "/params"), placed(flow.outputs, "/outputs")
    yield from _repeats(subject, "param", ((f"{at}/name", p.name) for at, p in params))
    yield from _repeats(subject, "output", ((f"{at}/name", o.name) for at, o in outputs))

    for pointer, schema, owner in _schemas(subject):
        if isinstance(schema, dict) and not subject.is_damaged(pointer):
            if flaw := subject.validators.flaw(schema):
                message = f"the schema of {owner} {flaw.complaint}"
                yield Fault("invalid-schema", message, pointer_to(pointer, flaw.path), flaw.help)
    for at, param in params:
        if param.default is not UNSET and param.default is not None and not subject.is_damaged(at):
            default = Lit(param.default)
            for pointer, message, help in misfits(
                subject, Traced(), default, "", param.schema, param.name
            ):
                place = f"{at}/default{pointer.removeprefix('/lit')}"
                yield Fault("invalid-default", f"the default of {message}", place, help)


def _repeats(
    subject: Subject, noun: str, names: Iterable[tuple[str, str]], rule: str = ""
) -> Iterator[Fault]:
    first: dict[str, str] = {}
    for pointer, name in names:
        if subject.is_broken(pointer):
            continue
        if first.setdefault(name, pointer) != pointer:
            yield Fault(
                "duplicate-id",
                f"two {noun}s are called `{name}`",
                pointer,
                f"rename one of them{': ' * bool(rule)}{rule}",
                related=((first[name], "the first is here"),),
            )


def _schemas(subject: Subject) -> Iterator[tuple[str, object, str]]:
    for at, param in placed(subject.flow.params, "/params"):
        yield f"{at}/schema", param.schema, f"param `{param.name}`"
    for at, output in placed(subject.flow.outputs, "/outputs"):
        yield f"{at}/schema", output.schema, f"output `{output.name}`"
    for at, step in subject.steps:
        owner = f"step `{step.step_id}`"
        if isinstance(step, ActionStep | HumanStep) and step.output_schema is not UNSET:
            yield f"{at}/outputSchema", step.output_schema, owner
        elif isinstance(step, ActionStep):
            for pointer, attempt in attempts_of(step, at):
                if (offer := subject.offer_for(attempt)) and offer.described:
                    if isinstance(given := attempt.args.get(offer.described[0]), Lit):
                        yield f"{pointer}/args/{offer.described[0]}/lit", given.lit, owner
                        break  # fallbacks share the step's schema


def call_faults(subject: Subject, traced: Traced) -> Iterator[Fault]:
    """Checks what a flow hands to the flows that it calls."""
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


_MODES = {"judge": "judge", "repairWorld": "repair"}
_PASSWORDS = ("password", "passwd", "passphrase")


def question_faults(subject: Subject) -> Iterator[Fault]:
    """Checks what is asked of a person."""
    for at, step in subject.steps:
        if isinstance(step, HumanStep) and not subject.is_broken(f"{at}/mode"):
            if not subject.is_damaged(f"{at}/decisions"):
                yield from _decisions(step, f"{at}/decisions")
            if step.mode == "provideInput":
                yield from _passwords(step, f"{at}/outputSchema")


def _decisions(step: HumanStep, pointer: str) -> Iterator[Fault]:
    decisions = step.decisions or ()
    if step.mode == "confirm":
        if len(decisions) != 2 or decisions[0] == decisions[1]:
            message = "a confirmation needs exactly two different `decisions`"
            help = "list the answer that passes, then the one that fails, as in `[ship, hold]`"
            yield Fault("wrong-decisions", message, pointer, help)
    elif step.mode == "provideInput":
        if decisions:
            message = "a step that asks for `input` has no `decisions`"
            yield Fault("wrong-decisions", message, pointer, "use an `enum` in `input` instead")
    else:
        for at, decision in placed(decisions, pointer):
            if decision not in ANSWERS[step.mode]:
                message = f"`{decision}` is not an answer in mode `{_MODES[step.mode]}`"
                yield Fault("wrong-decisions", message, at, suggest(decision, ANSWERS[step.mode]))


def _passwords(step: HumanStep, pointer: str) -> Iterator[Fault]:
    pending: list[tuple[str, str, object]] = [(pointer, "", step.output_schema)]
    while pending:
        at, name, part = pending.pop()
        if isinstance(part, list):
            pending.extend((f"{at}/{index}", "", item) for index, item in enumerate(part))
        elif isinstance(part, dict):
            is_text = part.get("type", "string") == "string" and "enum" not in part
            named = at.endswith(f"/properties/{name}") and name.lower().endswith(_PASSWORDS)
            if part.get("format") == "password" or (named and is_text):
                yield Fault(
                    "password-input",
                    "this asks a person for a password, and answers are kept in the run's log",
                    at,
                    "read it from the environment with `${{ secrets.NAME }}` where it is used",
                )
            else:
                pending.extend((pointer_to(at, [key]), key, inner) for key, inner in part.items())
