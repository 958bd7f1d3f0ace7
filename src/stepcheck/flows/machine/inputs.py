"""Works out the values that a step or a flow is given, and those that a flow gives back."""

from collections.abc import Mapping
from typing import Any, assert_never

from msgspec import UNSET

from stepcheck.flows import marks
from stepcheck.flows.expressions.evaluate import Failure
from stepcheck.flows.expressions.values import in_words, kind_of
from stepcheck.flows.ir import model as ir
from stepcheck.flows.ir.base import Expr, Schema
from stepcheck.flows.ir.model import Flow
from stepcheck.flows.machine.conditions import INCOMPLETE, RunScope, known, truth
from stepcheck.flows.machine.context import Context

Values = dict[str, Any]


def resolve(cx: Context, step: ir.Step, scope: RunScope) -> Values | Failure:
    """Evaluates what a step is given: its arguments, condition, items or params."""
    match step:
        case ir.ActionStep():
            return evaluated(step.binding.attempts[0].args, scope)
        case ir.AssertStep():
            return {}
        case ir.LetStep():
            return evaluated(step.bindings, scope)
        case ir.IfStep():
            cond = truth(step.cond, scope)
            return cond if isinstance(cond, Failure) else {"cond": cond}
        case ir.ForeachStep():
            items = known(step.items, scope)
            if isinstance(items, list):
                return {"items": items, "as": step.item_name}
            if isinstance(items, Failure):
                return items
            return Failure("type", f"`foreach` needs a list, but got {in_words(kind_of(items))}")
        case ir.HumanStep():
            presents = [known(expr, scope) for expr in step.presents]
            return next((p for p in presents if isinstance(p, Failure)), {"presents": presents})
        case ir.CallStep():
            given = evaluated(step.inputs, scope)
            if isinstance(given, Failure):
                return given
            return completed(cx.program.callee(step.flow_ref), given, cx)
        case _:
            assert_never(step)


def evaluated(expressions: Mapping[str, Expr], scope: RunScope) -> Values | Failure:
    values = {}
    for name, expr in expressions.items():
        if isinstance(value := known(expr, scope), Failure):
            return value
        values[name] = value
    return values


def completed(flow: Flow, given: Mapping[str, Any], cx: Context) -> Values | Failure:
    """The flow's params, with their defaults."""
    if extra := given.keys() - {param.name for param in flow.params}:
        return Failure("param", f"flow `{flow.flow_id}` has no param `{min(extra)}`")
    values = {}
    for param in flow.params:
        value = given.get(param.name, param.default)
        if value is UNSET and param.required:
            return Failure("param", f"flow `{flow.flow_id}` needs the param `{param.name}`")
        if value is UNSET:
            value = None  # a null default is not written down
        elif fault := misfit(f"param `{param.name}`", param.schema, value, cx):
            return fault
        values[param.name] = value
    return values


def outputs_of(flow: Flow, scope: RunScope, cx: Context) -> Values | Failure:
    values = {}
    for output in flow.outputs:
        what = f"output `{output.name}`"
        if isinstance(value := known(output.source, scope), Failure):
            return Failure(value.code, f"{what} could not be worked out: {value.message}")
        if fault := misfit(what, output.schema, value, cx):
            return fault
        values[output.name] = value
    return values


def misfit(what: str, schema: Schema, value: Any, cx: Context) -> Failure | None:
    """Checks a value against a schema, and gives the failure if it does not fit.

    Holds the true value to the schema. The complaint quotes only the masked one.
    """
    if schema is True or not cx.validators.violations(
        schema, true := cx.vault.reveal(value, set())
    ):
        return None
    if marks.holds_reference(true):
        return Failure(INCOMPLETE, f"{what} cannot be held to its schema: {marks.LOST}")
    for violation in cx.validators.violations(schema, marks.shown(value)):
        place = f" at `{'.'.join(map(str, violation.path))}`" if violation.path else ""
        return Failure("schema", f"{what}{place} {violation.complaint}")
    return Failure("schema", f"{what} holds a secret that does not fit its schema")
