"""Walks a flow in the order in which it runs, and gives every expression and output a type."""

from collections.abc import Iterator
from typing import assert_never

from msgspec import UNSET, UnsetType

from stepcheck.flows.compiler.checks import shapes
from stepcheck.flows.compiler.checks.fitting import Traced, misfits
from stepcheck.flows.compiler.checks.references import (
    Declared,
    References,
    Scope,
    StepResult,
    own_verdict,
)
from stepcheck.flows.compiler.checks.shapes import shown, suggest
from stepcheck.flows.compiler.checks.subject import Subject, attempts_of, handlers_of, placed
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.expressions.types import either, infer, kinds_of
from stepcheck.flows.ir.base import Expr, ExprMap, Fn, Lit, Ref, Schema, record
from stepcheck.flows.ir.model import (
    ActionStep,
    Assertion,
    AssertStep,
    Attempt,
    CallStep,
    Escalate,
    ExprPredicate,
    Flow,
    ForeachStep,
    FromStep,
    HumanStep,
    IfStep,
    LetStep,
    Probe,
    Step,
)

_MAKE_A_CONDITION = {
    "string": "compare it inside the braces, as in `${{ x == 'yes' }}`",
    "number": "compare it, as in `${{ x == 0 }}`",
    "array": "test its length, as in `${{ len(x) > 0 }}`",
    "object": "test one of its fields",
}


def trace(subject: Subject) -> Traced:
    walk = _Walk(subject)
    walk.flow(subject.flow)
    return walk.traced


class _Walk:
    def __init__(self, subject: Subject) -> None:
        params = {
            param.name: Declared(at, usable_schema(subject, param.schema, f"{at}/schema"))
            for at, param in placed(subject.flow.params, "/params")
        }
        self.traced = Traced()
        self._report = self.traced.faults.append
        self._subject, self._scope = subject, Scope(params)
        self._references = References(subject, self._scope)
        self._acting: ActionStep | None = None
        """The action whose own output is in sight, though it has no verdict yet."""

    def flow(self, flow: Flow) -> None:
        self._steps(flow.body, "/body")
        # The flow's handlers may fire at any step, so they may read what any step leaves.
        self._handlers(flow, "")
        for at, output in placed(flow.outputs, "/outputs"):
            self._type(output.source, f"{at}/from")
            wanted = usable_schema(self._subject, output.schema, f"{at}/schema")
            for pointer, message, help in misfits(
                self._subject, self.traced, output.source, f"{at}/from", wanted, output.name
            ):
                self._report(Fault("wrong-output", f"output {message}", pointer, help))

    def _steps(self, steps: tuple[Step, ...] | UnsetType, pointer: str) -> None:
        visible = self._scope.steps.visible
        for at, step in placed(steps, pointer):
            self._checks(step.preflight, f"{at}/preflight")
            self._handlers(step, at)
            result = self._step(step, at)
            if step.step_id in visible or self._subject.is_broken(at):
                result = result._replace(in_doubt=True)
            visible[step.step_id] = result

    def _step(self, step: Step, at: str) -> StepResult:
        match step:
            case ActionStep():
                return self._action(step, at)
            case AssertStep():
                if isinstance(step.observe, FromStep):
                    self._archive(step.observe.from_step, f"{at}/observe/fromStep")
                self._checks(step.assertions, f"{at}/assertions")
            case CallStep():
                self._types(step.inputs, f"{at}/inputs")
                callee = self._subject.draft.callees.get(step.flow_ref.flow_id)
                return StepResult(at, step, _callee_output(callee) if callee else True, not callee)
            case HumanStep():
                self._presents(step, at)
                answer = _answer_output(self._subject, step, at)
                spoiled = answer is True and step.output_schema is not True
                return StepResult(at, step, answer, spoiled)
            case IfStep():
                self._branches(step, at)
            case ForeachStep():
                return StepResult(at, step, self._loop(step, at))
            case LetStep():
                self._let(step, at)
            case _:
                assert_never(step)
        return StepResult(at, step, None)

    def _action(self, step: ActionStep, at: str) -> StepResult:
        subject, steps = self._subject, self._scope.steps
        for pointer, attempt in attempts_of(step, at):
            self._types(attempt.args, f"{pointer}/args")
        self._checks(step.done_if, f"{at}/doneIf")

        mark, self._acting = steps.mark(), step
        given = _action_output(subject, step)
        in_doubt = given is None or subject.is_broken(f"{at}/binding/attempts/0")
        output = True if given is None or in_doubt else given
        if step.outputs is not UNSET:
            steps.visible[step.step_id] = StepResult(at, step, output, in_doubt)
            output, in_doubt = record(self._types(step.outputs, f"{at}/outputs")), False
        if step.output_schema is not UNSET:
            output = self._promised(step, at, output)
            in_doubt |= output is True and given is not True
        in_doubt |= subject.is_broken(f"{at}/outputs") or subject.is_damaged(f"{at}/outputSchema")
        result = steps.visible[step.step_id] = StepResult(at, step, output, in_doubt)
        self._checks(step.assertions, f"{at}/assertions")
        steps.take_since(mark)
        self._acting = None
        return result

    def _promised(self, step: ActionStep, at: str, output: Schema) -> Schema:
        promised = usable_schema(self._subject, step.output_schema, f"{at}/outputSchema")
        if clash := shapes.clash(output, promised, f"steps.{step.step_id}.output"):
            help = "describe what the step gives, or reshape that with `outputs`"
            message = f"`output_schema` can never be met: {clash}"
            self._report(Fault("wrong-output", message, f"{at}/outputSchema", help))
            return True
        return shapes.narrowed(output, promised)

    def _archive(self, name: str, pointer: str) -> None:
        result = self._references.step(name, pointer)
        if isinstance(result, Fault):
            self._report(result)
        elif not result.in_doubt and not isinstance(result.step, ActionStep):
            message = f"step `{name}` is not an action, so it archives no observation"
            help = "name an earlier action, or remove `from` to observe afresh"
            related = ((f"{result.pointer}/stepId", "the step is here"),)
            self._report(Fault("not-an-action", message, pointer, help, related=related))

    def _branches(self, step: IfStep, at: str) -> None:
        self._condition(step.cond, f"{at}/cond", "the condition of `if`")
        steps, variables = self._scope.steps, self._scope.vars
        step_mark, variable_mark = steps.mark(), variables.mark()
        self._steps(step.then, f"{at}/then")
        results, bound = steps.take_since(step_mark), variables.take_since(variable_mark)
        self._steps(step.otherwise, f"{at}/else")
        for name, result in results.items():
            steps.visible[name] = (
                result._replace(in_doubt=True) if name in steps.visible else result
            )
        for name, value in bound.items():
            other = variables.visible.get(name, value)
            variables.visible[name] = Declared(value.pointer, either([value.type, other.type]))

    def _loop(self, step: ForeachStep, at: str) -> Schema:
        scope, name = self._scope, step.item_name
        items = self._type(step.items, f"{at}/items")
        if "array" not in kinds_of(items):
            message = f"`foreach` needs a list, but this is {shapes.describe(items)}"
            help = "give it a YAML list, or one `${{ }}` whose value is a list"
            self._report(Fault("not-a-list", message, f"{at}/items", help))
        item = shapes.item(items)
        if outer := scope.items.visible.get(name):
            message = f"`iter.{name}` already names the item of an outer loop"
            related = ((outer.pointer, "the outer loop names it here"),)
            help = "give this loop another name with `as`"
            self._report(Fault("name-taken", message, f"{at}/as", help, related=related))
            item = True
        marks = scope.steps.mark(), scope.vars.mark(), scope.items.mark()
        scope.items.visible[name] = Declared(f"{at}/as", item)
        self._steps(step.body, f"{at}/body")
        scope.vars.take_since(marks[1])
        scope.items.take_since(marks[2])
        if outer:
            scope.items.visible[name] = outer
        return _loop_output(scope.steps.take_since(marks[0]))

    def _let(self, step: LetStep, at: str) -> None:
        visible = self._scope.vars.visible
        for name, schema in self._types(step.bindings, f"{at}/bindings").items():
            pointer = f"{at}/bindings/{name}"
            if earlier := visible.get(name):
                message = f"variable `{name}` is already bound"
                help = "choose another name: a variable is bound once and never changes"
                related = ((earlier.pointer, "it is first bound here"),)
                self._report(
                    Fault("name-taken", message, pointer, help, related=related, of_key=True)
                )
            visible[name] = (
                Declared(earlier.pointer, True) if earlier else Declared(pointer, schema)
            )

    def _handlers(self, owner: Step | Flow, at: str) -> None:
        for pointer, handler in handlers_of(owner, at):
            if isinstance(handler.action, Escalate):
                human, pointer = handler.action.human, f"{pointer}/action/human"
                self._checks(human.preflight, f"{pointer}/preflight")
                self._presents(human, pointer)
                self._handlers(human, pointer)

    def _presents(self, step: HumanStep, at: str) -> None:
        for pointer, expr in placed(step.presents, f"{at}/presents"):
            self._type(expr, pointer)

    def _checks(self, checks: tuple[Assertion, ...] | UnsetType, pointer: str) -> None:
        for at, check in placed(checks, pointer):
            if isinstance(check.predicate, ExprPredicate):
                self._condition(check.predicate.expr, f"{at}/predicate/expr", "a check")
            elif isinstance(check.predicate, Probe):
                self._types(check.predicate.args, f"{at}/predicate/args")

    def _condition(self, expr: Expr, pointer: str, what: str) -> None:
        schema = self._type(expr, pointer)
        kinds = kinds_of(schema)
        if "boolean" not in kinds:
            helps = (help for kind, help in _MAKE_A_CONDITION.items() if kind in kinds)
            message = f"{what} must be true or false, but this is {shapes.describe(schema)}"
            help = next(helps, "write a comparison, as in `${{ x == 0 }}`")
            self._report(Fault("not-a-condition", message, pointer, help))

    def _types(self, exprs: ExprMap, pointer: str) -> dict[str, Schema]:
        return {name: self._type(expr, f"{pointer}/{name}") for name, expr in exprs.items()}

    def _type(self, expr: Expr, pointer: str) -> Schema:
        if self._subject.is_broken(pointer):
            return True

        def type_of(ref: Ref, at: str) -> Schema:
            path, call = ref.ref, _call_around(expr, at.removeprefix(pointer))
            if self._acting and path == f"steps.{self._acting.step_id}.verdict":
                found: Schema | Fault = own_verdict(self._acting, at)
            else:
                optional = call is not None and call.fn == "coalesce"
                found = self._references.resolve(path, at, may_be_missing=optional)
            if isinstance(found, Fault):
                self._report(found)
                found = True
            elif call:
                self.traced.faults.extend(_impossible_values(call, path, found, at))
            self.traced.references[at] = found
            return found

        schema, faults = infer(expr, pointer, type_of)
        self.traced.faults.extend(faults)
        if self._subject.is_damaged(pointer):
            return True
        # Each step could otherwise double the size of the type that the last one made.
        return shapes.bounded(schema) if isinstance(expr, Fn) else schema


def _call_around(expr: Expr, within: str) -> Fn | None:
    """The call that has an argument at this place, a pointer relative to the expression."""
    for index in within.split("/")[2:-2:2]:
        if isinstance(expr, Fn):
            expr = expr.args[int(index)]
    return expr if isinstance(expr, Fn) else None


def _impossible_values(call: Fn, path: str, schema: Schema, at: str) -> Iterator[Fault]:
    """A comparison of the reference with a word that is not among its values."""
    values = schema.get("enum") if isinstance(schema, dict) else None
    if call.fn in ("eq", "ne") and values and all(isinstance(value, str) for value in values):
        for index, other in enumerate(call.args):
            if isinstance(other, Lit) and isinstance(other.lit, str) and other.lit not in values:
                message, help = f"`{path}` is never {shown(other.lit)}", suggest(other.lit, values)
                pointer = f"{at.rpartition('/')[0]}/{index}"
                yield Fault("impossible-value", message, pointer, help, "warning")


ANSWERS = {"judge": ("pass", "fail", "unknown"), "repairWorld": ("done", "cannotRepair")}


def usable_schema(subject: Subject, schema: object, pointer: str) -> Schema:
    """A schema that the author wrote, or the unknown type if it has an error."""
    if isinstance(schema, dict) and not subject.is_damaged(pointer):
        return True if subject.validators.flaw(schema) else schema
    return True


def _action_output(subject: Subject, step: ActionStep) -> Schema | None:
    """What the provider gives, before any projection. None if an action is unknown."""
    types = [_attempt_output(subject, attempt) for attempt in step.binding.attempts]
    known = [schema for schema in types if schema is not None]
    return either(known) if len(known) == len(types) else None


def _attempt_output(subject: Subject, attempt: Attempt) -> Schema | None:
    if not (offer := subject.offer_for(attempt)):
        return None
    if offer.described and isinstance(given := attempt.args.get(offer.described[0]), Lit):
        if isinstance(given.lit, dict) and not subject.validators.flaw(given.lit):
            described = {"properties": {offer.described[1]: given.lit}}
            return shapes.narrowed(offer.output_schema, described)
    return offer.output_schema


def _answer_output(subject: Subject, step: HumanStep, pointer: str) -> Schema:
    if step.mode == "provideInput":
        return usable_schema(subject, step.output_schema, f"{pointer}/outputSchema")
    answers = step.decisions or ANSWERS.get(step.mode)
    answer: Schema = {"type": "string", "enum": list(answers)} if answers else {"type": "string"}
    return record({"status" if step.mode == "judge" else "decision": answer})


def _callee_output(callee: Flow) -> Schema:
    return record({output.name: output.schema for output in callee.outputs})


def _loop_output(results: dict[str, StepResult]) -> Schema:
    outputs = {
        name: True if result.in_doubt or result.output is None else result.output
        for name, result in results.items()
    }
    return {"type": "array", "items": record(outputs)}
