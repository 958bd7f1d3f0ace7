"""Names that must be unique, and the schemas and defaults that the author wrote."""

from collections.abc import Iterable, Iterator

from msgspec import UNSET

from stepcheck.flows.compiler.checks.fitting import Traced, misfits
from stepcheck.flows.compiler.checks.subject import Subject, attempts_of, checks_of, placed
from stepcheck.flows.compiler.checks.wording import below
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.ir.expr import Lit
from stepcheck.flows.ir.steps import ActionStep, HumanStep


def faults(subject: Subject) -> Iterator[Fault]:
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
                yield Fault("invalid-schema", message, below(pointer, flaw.path), flaw.help)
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
