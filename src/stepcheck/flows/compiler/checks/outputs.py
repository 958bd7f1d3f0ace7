"""The type of each kind of step's output."""

from stepcheck.flows.compiler.checks import shapes
from stepcheck.flows.compiler.checks.scope import Result
from stepcheck.flows.compiler.checks.subject import Subject
from stepcheck.flows.expressions.schemas import either, object_of
from stepcheck.flows.ir.envelope import Flow
from stepcheck.flows.ir.expr import Lit
from stepcheck.flows.ir.names import Schema
from stepcheck.flows.ir.steps import ActionStep, Attempt, HumanStep

ANSWERS = {"judge": ("pass", "fail", "unknown"), "repairWorld": ("done", "cannotRepair")}


def usable(subject: Subject, schema: object, pointer: str) -> Schema:
    """A schema that the author wrote, or the unknown type if it has an error."""
    if isinstance(schema, dict) and not subject.is_damaged(pointer):
        return True if subject.validators.flaw(schema) else schema
    return True


def of_attempts(subject: Subject, step: ActionStep) -> Schema | None:
    """What the provider gives, before any projection. None if an action is unknown."""
    types = [_of_attempt(subject, attempt) for attempt in step.binding.attempts]
    known = [schema for schema in types if schema is not None]
    return either(known) if len(known) == len(types) else None


def _of_attempt(subject: Subject, attempt: Attempt) -> Schema | None:
    if not (offer := subject.offer_for(attempt)):
        return None
    if offer.described and isinstance(given := attempt.args.get(offer.described[0]), Lit):
        if isinstance(given.lit, dict) and not subject.validators.flaw(given.lit):
            described = {"properties": {offer.described[1]: given.lit}}
            return shapes.narrowed(offer.output_schema, described)
    return offer.output_schema


def of_answer(subject: Subject, step: HumanStep, pointer: str) -> Schema:
    if step.mode == "provideInput":
        return usable(subject, step.output_schema, f"{pointer}/outputSchema")
    answers = step.decisions or ANSWERS.get(step.mode)
    answer: Schema = {"type": "string", "enum": list(answers)} if answers else {"type": "string"}
    return object_of({"status" if step.mode == "judge" else "decision": answer})


def of_callee(callee: Flow) -> Schema:
    return object_of({output.name: output.schema for output in callee.outputs})


def of_rounds(results: dict[str, Result]) -> Schema:
    outputs = {
        name: True if result.in_doubt or result.output is None else result.output
        for name, result in results.items()
    }
    return {"type": "array", "items": object_of(outputs)}
